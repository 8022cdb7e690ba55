// The pictures as a grid or as a column. Only those on screen are in the document.
import { Component } from "./vendor/preact.js";
import * as edits from "./edits.js";
import { thumbnail } from "./images.js";
import * as pictures from "./pictures.js";
import { list, seen } from "./pictures.js";
import { draw, focusStage, html, percent, sentence, state } from "./ui.js";
import * as work from "./work.js";

const STATES = { doubtful: "Doubtful", ready: "Confident", waiting: "Captioning…", failed: "Failed", accepted: "Accepted", saved: "Saved" };
const [ROW_REM, TILE_REM, TILE_WIDTH_REM] = [7, 20, 15];
export let columns = 1;
let anchor = null; // where a range selected with Shift begins

export function Badge({ id, isLong }) {
  const row = seen(id);
  if (work.isPending(id)) return html`<span class="badge">Saving…</span>`;
  if (edits.isEdited(id)) return html`<span class="badge edited">${work.isConflict(id) ? "Conflict" : "Not saved"}</span>`;
  if (row.state !== "doubtful" && row.state !== "ready") return html`<span class="badge ${row.state}">${STATES[row.state]}</span>`;
  if (row.quick) return html`<span class="badge" title="The writer’s caption is on its way">Quick${isLong && " caption"}</span>`;
  return html`<span class="badge ${row.state}"><span class=${isLong ? "" : "unseen"}>${STATES[row.state]}, </span>${percent(row.confidence)}</span>`;
}

export function select(ids, isOn) {
  for (const id of ids) list.selected[isOn ? "add" : "delete"](id);
  pictures.hold();
  draw();
}

export function toggle(id, isRange) {
  const places = [isRange && list.order.includes(anchor) ? anchor : id, id].map((one) => list.order.indexOf(one));
  anchor = id;
  select(list.order.slice(Math.min(...places), Math.max(...places) + 1), !list.selected.has(id));
}

export function showGrid(isGrid, id = list.open ?? list.order[0]) {
  state.isGrid = isGrid;
  list.selected.clear();
  history.replaceState(null, "", isGrid ? "#grid" : "#review");
  pictures.open(id);
  focusStage();
}

/** The names of a series differ at their ends, so it is the middle that goes. */
function shortName(path) {
  const letters = [...path.slice(path.lastIndexOf("/") + 1)];
  return (letters.length > 28 ? [...letters.slice(0, 11), "…", ...letters.slice(-13)] : letters).join("");
}

function tile(id, place) {
  const row = seen(id);
  const caption = work.shown(id).caption || (row.error && sentence(row.error));
  const alike = pictures.groupOf(row);
  const onclick = (event) => (state.isGrid && (event.shiftKey || event.ctrlKey || event.metaKey) ? toggle(id, event.shiftKey) : showGrid(false, id));
  return html`<li key=${id} aria-setsize=${list.order.length} aria-posinset=${place + 1} class=${list.selected.has(id) ? "selected" : ""}>
    <button class="plain" aria-current=${id === list.open ? "true" : undefined} onclick=${onclick} title=${`${row.name}\n${caption ?? ""}`}>
      ${thumbnail(row)}
      <span class="about">
        <span class="clamp caption" dir="auto">${caption || html`<span class="skeleton" />`}</span>
        <span class="under"><${Badge} id=${id} /><span class="hint clamp name">${shortName(row.name)}</span></span>
      </span>
    </button>
    ${state.isGrid && html`<label class="pick"><input type="checkbox" aria-label="Select ${row.name}" checked=${list.selected.has(id)} onclick=${(event) => toggle(id, event.shiftKey)} /></label>`}
    ${state.isGrid && alike.length > 1 && html`<button class="alike" title="Select these near-duplicates" onclick=${() => select(alike.filter((other) => list.order.includes(other)), true)}>${alike.length} alike</button>`}
  </li>`;
}

export class Tiles extends Component {
  observer = new ResizeObserver(() => this.measure());

  componentDidMount() {
    this.observer.observe(this.element);
  }

  componentWillUnmount() {
    this.observer.disconnect();
  }

  componentDidUpdate() {
    if (!this.height || (this.shown === list.open && this.sorts === list.sorts)) return;
    [this.shown, this.sorts] = [list.open, list.sorts];
    const top = Math.floor(Math.max(list.order.indexOf(list.open), 0) / columns) * this.rowPx;
    const room = this.height - this.rowPx * (state.isGrid ? 1 : 3); // the next two show as well
    this.element.scrollTop = Math.min(top, Math.max(this.element.scrollTop, top - room));
  }

  measure = () => {
    const { clientWidth, clientHeight, scrollTop } = this.element;
    [this.width, this.height, this.top] = [clientWidth, clientHeight, scrollTop];
    this.forceUpdate();
  };

  render() {
    this.rem ??= parseFloat(getComputedStyle(document.documentElement).fontSize);
    const { rem, width = 0, height = 0, top = 0 } = this;
    columns = state.isGrid ? Math.max(Math.floor(width / (TILE_WIDTH_REM * rem)), 2) : 1;
    const rowPx = (this.rowPx = Math.round((state.isGrid ? TILE_REM : ROW_REM) * rem));
    const lines = Math.ceil(list.order.length / columns);
    const first = Math.max(Math.min(Math.floor(top / rowPx), lines - Math.ceil(height / rowPx)), 0);
    [list.first, list.last] = [first * columns, (first + Math.ceil(height / rowPx) + 1) * columns - 1];
    const start = Math.max(first - 1, 0);
    const ids = height ? list.order.slice(start * columns, list.last + 1) : [];
    return html`<section id="tiles" class=${state.isGrid ? "grid" : "column"} aria-label="Pictures" ref=${(element) => void (this.element = element)} onscroll=${this.measure}>
      <ol style=${{ height: `${lines * rowPx}px`, paddingTop: `${start * rowPx}px`, gridAutoRows: `${rowPx}px`, "--columns": columns }}>
        ${ids.map((id, at) => tile(id, start * columns + at))}
      </ol>
    </section>`;
  }
}
