// The keyboard. Keys that act on a picture work where no control has the focus.
import { ask } from "./bulk.js";
import * as editor from "./editor.js";
import { list } from "./pictures.js";
import { columns, select, showGrid, toggle } from "./tiles.js";
import { $, Dialog, draw, focusStage, html, state } from "./ui.js";
import { viewer } from "./viewer.js";
import * as work from "./work.js";

// [keys, as they are shown, what they do, the action]. Only moving repeats while a key is held.
const MOVES = [["j arrowright", "J or →", "Next picture", () => editor.step(1)], ["k arrowleft", "K or ←", "Previous picture", () => editor.step(-1)]];
const ONE = [
  ["enter", "Enter", "Save and go on; Shift+Enter is a new line", () => work.save()],
  ["e", "E", "Edit the caption; Tab leaves the box and keeps the edit", editor.startTyping],
  ["escape", "Esc", "Discard the edit", work.discard],
  ["1 2 3", "1 to 3", "Take an alternative", (key) => editor.takeAlternative(key - 1)],
  ["d", "D", "Drop the least sure phrase", editor.dropPhrase],
  ["n", "N", "Take the newer caption", editor.takeNewer],
  ["t", "T", "Add a keyword", () => $("new-keyword").focus()],
  ["b", "B", "Save for the near-duplicates too", editor.saveBurst],
  ["c", "C", "Copy the caption", editor.copyCaption],
  ["z", "Z", "Zoom in or out", () => viewer.toggle()],
];
const GRID = [
  ["enter", "Enter", "Open the picture", () => showGrid(false)],
  ["space", "Space", "Select it; with Shift, up to it", (_, event) => toggle(list.open, event.shiftKey)],
  ["ctrl+a", "Ctrl+A", "Select all", () => select(list.order, true)],
  ["escape", "Esc", "Select none", () => select([...list.selected], false)],
  ["a", "A", "Accept the selected", () => ask("accept")],
  ["arrowdown arrowup", "↓ or ↑", "Move by a row", (key) => editor.step(key === "arrowdown" ? columns : -columns)],
  ["pagedown pageup", "PgDn or PgUp", "Move by a screen", (key) => editor.step((list.last - list.first + 1 - 2 * columns) * (key === "pageup" ? -1 : 1))],
  ["home end", "Home or End", "First or last", (key) => editor.step(key === "end" ? Infinity : -Infinity)],
];
const REVIEW = [
  ["u ctrl+z", "U or Ctrl+Z", "Undo the last edit or save", work.undo],
  ["g", "G", "Grid, or one picture", () => showGrid(!state.isGrid)],
];
const ANYWHERE = [["/", "/", "Search", () => (draw({ showsFilters: true }), $("search")?.focus())], ["?", "?", "This list", () => showShortcuts()]];

const stored = (use) => { try { return use(localStorage); } catch { return null; } };
let usesLetters = stored((storage) => storage.getItem("cutline-keys")) !== "off";

function setUsesLetters({ target }) {
  usesLetters = target.checked;
  stored((storage) => storage.setItem("cutline-keys", usesLetters ? "on" : "off"));
}

export function showShortcuts() {
  const groups = { "Anywhere": [...MOVES, ...REVIEW, ...ANYWHERE], "One picture": ONE, "The grid": GRID };
  draw({ dialog: () => html`<${Dialog} title="Shortcuts">
    <label class="check"><input type="checkbox" checked=${usesLetters} onchange=${setUsesLetters} />Use single-key shortcuts</label>
    ${Object.entries(groups).map(([title, keys]) => html`<h3>${title}</h3><dl>${keys.map(([, shown, does]) => html`<dt><kbd>${shown}</kbd></dt><dd>${does}</dd>`)}</dl>`)}
    <div class="buttons"><button class="primary">Close</button></div>
  <//>` });
}

function actionFor(event, key) {
  const { target } = event;
  if (target.matches("textarea, input:is([type=text], [type=search])")) {
    if (key === "escape") return () => (target.id === "caption" && work.discard(), focusStage());
    if (key !== "enter" || event.shiftKey) return null;
    return { caption: () => work.save(), search: focusStage }[target.id];
  }
  if (target.matches("select") || (target.matches("input") && key.startsWith("arrow"))) return null;
  if (target.matches("a, button, summary, input") && (key === "enter" || key === "space")) return null;
  if (!usesLetters && key.length === 1) return null;
  const onPicture = list.open ? (state.isGrid ? GRID : ONE) : [];
  const keys = state.section === "review" ? [...onPicture, ...MOVES, ...REVIEW, ...ANYWHERE] : ANYWHERE;
  return keys.find(([names]) => names.split(" ").includes(key))?.[3];
}

let isPointing = false;
addEventListener("keydown", (event) => {
  [isPointing, list.isTouched] = [false, true];
  if (event.isComposing || event.altKey || !event.key || state.dialog || state.signIn) return;
  const key = (event.ctrlKey || event.metaKey ? "ctrl+" : "") + (event.key === " " ? "space" : event.key.toLowerCase());
  const action = key === "ctrl+z" && event.shiftKey ? null : actionFor(event, key);
  if (!action) return;
  event.preventDefault();
  if (!event.repeat || /^(j|k|arrow\w+|page\w+)$/.test(key)) action(key, event);
});

// A control that was clicked gives the focus up, or Enter would press it again.
const release = () => isPointing && !state.dialog && !state.signIn && !document.activeElement.matches("textarea, [type=text], [type=search]") && focusStage();
addEventListener("pointerdown", () => (isPointing = list.isTouched = true), true);
addEventListener("wheel", () => (list.isTouched = true), { passive: true });
addEventListener("click", ({ target }) => target.matches("select, option") || release());
addEventListener("change", release);
