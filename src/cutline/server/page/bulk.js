// Changes to many pictures: each is counted before it is made, and undone in one step.
import { Component } from "./vendor/preact.js";
import * as edits from "./edits.js";
import { isDone, list, seen, server } from "./pictures.js";
import { select } from "./tiles.js";
import { Dialog, closeDialog, counted, draw, html, number } from "./ui.js";
import * as work from "./work.js";

const EXAMPLES = 3;

function pattern({ find = "", matchCase, wholeWords }) {
  const literal = find.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
  const edge = String.raw`[[\p{L}\p{N}\p{M}]--[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]]`; // those have no spaces
  return new RegExp(wholeWords ? `(?<!${edge})${literal}(?!${edge})` : literal, matchCase ? "gv" : "giv");
}

/** "A man" at the start of a sentence, replaced by "a woman", keeps its capital. */
function replaced(caption, found, { replacement = "", matchCase }) {
  const cased = (old, at) => (!matchCase && !at && old[0] !== old[0].toLowerCase() ? replacement.replace(/^./u, (first) => first.toUpperCase()) : replacement);
  const text = caption.replace(found, cased);
  return text === caption ? caption : text.replace(/ +/g, " ").replace(/ (?=[.,;!?](\s|$))/g, "").trim();
}

// `plan(form)` gives a function from a row to its change, or to nothing if it has none.
const ACTIONS = {
  accept: {
    title: "Accept",
    about: "Their captions are written as they stand. As you did not open them, they stay marked as Cutline’s and are not learnt.",
    unchanged: "done already, or with no caption",
    plan: () => (row) => !isDone(row) && row.caption && { how: "accepted", caption: row.caption, keywords: server.write === "xmp" || row.dropped ? row.keywords : undefined },
    remark: (rows) => [["doubtful", rows.filter((row) => row.state === "doubtful")], ["with only a quick caption so far", rows.filter((row) => row.quick)]]
      .filter(([, some]) => some.length).map(([what, some]) => `Of those, ${number(some.length)} ${what}. `),
  },
  add: {
    title: "Add keyword",
    about: "Each picture’s keywords are written to its XMP sidecar. Captions stay as they are.",
    unchanged: "with that keyword already",
    inputs: { keyword: "Keyword" },
    plan: ({ keyword = "" }) => (row) => work.withKeywords(row.keywords, keyword) !== row.keywords && { keywords: work.withKeywords(row.keywords, keyword) },
  },
  remove: {
    title: "Remove keyword",
    about: "The remaining keywords are written to each picture’s XMP sidecar. Captions stay as they are.",
    unchanged: "without that keyword",
    inputs: { keyword: "Keyword" },
    plan: ({ keyword = "" }) => (row) => row.keywords.some((word) => work.isSame(word, keyword.trim())) && { keywords: row.keywords.filter((word) => !work.isSame(word, keyword.trim())) },
  },
  replace: {
    title: "Find and replace",
    about: "Changed captions are written. Those that await review still do.",
    unchanged: "without a match",
    inputs: { find: "Find", replacement: "Replace with" },
    checks: { wholeWords: "Whole words", matchCase: "Match case" },
    plan: (form, found = pattern(form)) => (row) => {
      const caption = form.find && row.caption && replaced(row.caption, found, form);
      if (!caption || caption === row.caption) return null;
      const keywords = work.keywordsAfter(row, caption);
      return { caption, ...((server.write === "xmp" || (row.keywords_written && keywords.length < row.keywords.length)) && { keywords }) };
    },
  },
};

class BulkDialog extends Component {
  state = { wholeWords: true };
  rows = [...list.selected].map(seen); // as they were when the dialog opened

  render({ action }, form) {
    const { title, about, unchanged, inputs = {}, checks = {}, plan, remark } = action;
    const free = this.rows.filter((row) => row.version && !edits.isEdited(row.id) && !work.isPending(row.id));
    const changeOf = plan(form);
    const changes = free.map((row) => [row, changeOf(row)]).filter(([, change]) => change);
    const isBlank = Object.keys(inputs).slice(0, 1).some((name) => !form[name]?.trim());
    const skipped = [[isBlank ? 0 : free.length - changes.length, unchanged], [this.rows.length - free.length, "with unsaved edits, or not yet read"]];
    const submit = () => {
      if (!changes.length) return;
      work.saveMany(changes.map(([{ id, version }, change]) => ({ id, version, how: "edited", ...change })), `“${title}” on ${counted(changes.length, "picture")}`);
      if (action === ACTIONS.accept) select([...list.selected], false);
      closeDialog();
    };
    const keywords = inputs.keyword ? [...new Set(free.flatMap((row) => row.keywords))].slice(0, 200) : [];
    return html`<${Dialog} title=${title} submit=${submit}>
      ${Object.entries(inputs).map(([name, label]) => html`<label>${label}
        <input type="text" list="known" maxlength="200" autocomplete="off" value=${form[name]} oninput=${(event) => this.setState({ [name]: event.target.value })} /></label>`)}
      <datalist id="known">${keywords.map((word) => html`<option value=${word} />`)}</datalist>
      ${action.checks && html`<div class="buttons start">${Object.entries(checks).map(([name, label]) => html`<label class="check">
        <input type="checkbox" checked=${form[name]} onchange=${() => this.setState({ [name]: !form[name] })} />${label}</label>`)}</div>`}
      <p id="bulk-count" role="status"><b>${number(changes.length)} of ${counted(this.rows.length, "picture")} will change.</b>${" "}
        ${remark?.(changes.map(([row]) => row))}
        ${skipped.filter(([count]) => count).map(([count, why]) => `Left alone: ${number(count)} ${why}. `)}</p>
      ${inputs.find && [...new Map(changes.map((pair) => [pair[0].caption, pair])).values()].slice(0, EXAMPLES).map(([row, { caption }]) => html`<p class="hint"><del>${row.caption}</del><br /><ins>${caption}</ins></p>`)}
      <p class="hint">${about}</p>
      <div class="buttons">
        <button class="primary" disabled=${!changes.length}>${action.inputs ? "Change" : "Accept"} ${counted(changes.length, "picture")}</button>
        <button type="button" onclick=${closeDialog}>Cancel</button>
      </div>
    <//>`;
  }
}

export const ask = (name) => list.selected.size && draw({ dialog: () => html`<${BulkDialog} action=${ACTIONS[name]} />` });

export function BulkBar() {
  const { size } = list.selected;
  const isAll = size > 0 && size === list.order.length;
  return html`<div id="bulk" class="strip" role="group" aria-label="Selection">
    <label class="check"><input type="checkbox" checked=${isAll} indeterminate=${size > 0 && !isAll} onchange=${() => select(list.order, !size)} />
      ${size ? `${number(size)} selected` : `Select all ${number(list.order.length)}`}</label>
    ${Object.entries(ACTIONS).map(([name, { title }]) => html`<button disabled=${!size} onclick=${() => ask(name)}>${title}…</button>`)}
  </div>`;
}
