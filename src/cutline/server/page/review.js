// The review section: filters, the list, and one picture or the grid.
import { choose } from "./adding.js";
import { call } from "./api.js";
import { BulkBar } from "./bulk.js";
import { Editor } from "./editor.js";
import * as edits from "./edits.js";
import { offerExport } from "./export.js";
import * as pictures from "./pictures.js";
import { filter, filters, list, rows, server, summarised } from "./pictures.js";
import { Tiles, showGrid } from "./tiles.js";
import { complain, counted, draw, html, number, say, state } from "./ui.js";
import * as work from "./work.js";

const EVERYTHING = { show: "all", folder: "", confidence: "any", text: "" };
const editedCount = () => edits.all().filter(([id]) => rows.has(id) && edits.isEdited(id)).length;
const labels = (choices) => Object.entries(choices).map(([value, [label]]) => [value, label]);

const Choice = ({ name, label, options }) => html`<select aria-label=${label} onchange=${(event) => filter({ [name]: event.target.value })}>
  ${options.map(([value, text]) => html`<option key=${value} value=${value} selected=${value === filters[name]}>${text}</option>`)}
</select>`;

function rescan() {
  say("Reading the folder again.");
  call("POST", "/api/pictures/scan").then(pictures.poll, complain);
}

function Filters() {
  const { folders } = summarised();
  const counts = { ...summarised().counts, edited: editedCount() };
  return html`<div id="filters" class="strip ${state.showsFilters ? "unfolded" : ""}" role="search">
    <div class="switch" role="group" aria-label="View">
      <button aria-pressed=${!state.isGrid} onclick=${() => showGrid(false)}>One</button>
      <button aria-pressed=${state.isGrid} onclick=${() => showGrid(true)}>Grid</button>
    </div>
    <${Choice} name="show" label="Show" options=${labels(pictures.SHOWS).map(([value, label]) => [value, `${label} (${number(counts[value])})`])} />
    <button class="narrow-only" aria-expanded=${Boolean(state.showsFilters)} onclick=${() => draw({ showsFilters: !state.showsFilters })}>Find</button>
    <div class="more">
      <div class="search">
        <input id="search" type="search" aria-label="Search the pictures" placeholder="Search" maxlength="500" value=${filters.text} oninput=${(event) => filter({ text: event.target.value })} />
        <${Choice} name="by" label="Search by" options=${[["words", "names and text"], ["picture", "what it shows"]]} />
      </div>
      ${folders.length > 0 && html`<${Choice} name="folder" label="Folder" options=${[["", "All folders"], ...folders.map((name) => [name, name])]} />`}
      <${Choice} name="confidence" label="Confidence" options=${labels(pictures.CONFIDENCES)} />
      <${Choice} name="sort" label="Sort" options=${labels(pictures.SORTS)} />
      <label class="check"><input type="checkbox" checked=${filters.grouped} onchange=${() => filter({ grouped: !filters.grouped })} />Group alike</label>
      <button class="link" title="The list holds still while you work" onclick=${() => filter({})}>Sort again</button>
      ${server.folder && html`<button class="link" onclick=${rescan}>Rescan</button>`}
    </div>
  </div>`;
}

/** In place of a picture: what is left to do, if anything. */
function Rest() {
  const { counts } = summarised();
  const [left, edited] = [counts.doubtful + counts.ready, editedCount()];
  const show = (show, label) => html`<button onclick=${() => filter({ ...EVERYTHING, show })}>${label}</button>`;
  const isFiltered = filters.text || filters.folder || filters.confidence !== "any" || filters.show !== "open";
  if (work.backlog()) return html`<section id="rest" class="blank"><span class="spinner" /><h2>Saving…</h2></section>`;
  const [title, isFinished] = !list.order.length && isFiltered ? ["Nothing matches"]
    : left || counts.waiting ? ["End of this list"]
    : counts.failed || edited ? ["Almost done"] : ["All reviewed", true];
  return html`<section id="rest" class="blank">
    ${isFinished && html`<span class="mark" aria-hidden="true">✓</span>`}
    <h2>${title}</h2>
    <p>${number(counts.done)} of ${counted(counts.all, "picture")} done.</p>
    <div class="buttons">
      ${left + counts.waiting > 0 && show("open", `${number(left + counts.waiting)} to review`)}
      ${counts.failed > 0 && show("failed", `${number(counts.failed)} failed`)}
      ${edited > 0 && show("edited", `${number(edited)} edited, not saved`)}
      ${filters.text && filters.show !== "all" ? html`<button onclick=${() => filter({ show: "all" })}>Search all pictures</button>` : show("all", "Show all")}
      ${isFinished && html`<button onclick=${offerExport}>Export</button>`}
    </div>
  </section>`;
}

const Welcome = () => html`<section class="blank">
  <div class="dropzone">
    <img src="/page/icon.svg" alt="" />
    <h2>Drop pictures or a folder here</h2>
    <p>Or paste one. Cutline drafts a caption for each, and learns from every one you correct.</p>
    <div class="buttons">
      <button class="primary" onclick=${() => choose({ isFolder: false })}>Choose pictures</button>
      <button onclick=${() => choose({ isFolder: true })}>Choose a folder</button>
    </div>
    <p class="hint">${server.folder ? `There are no pictures in ${server.folder}.` : html`To save sidecars beside your pictures, run <code>cutline serve FOLDER</code>`}</p>
    ${server.folder && html`<button class="link" onclick=${rescan}>Rescan</button>`}
  </div>
</section>`;

export function Review() {
  if (!rows.size) return server.scanning ? html`<section class="blank"><span class="spinner" /><p>Looking for pictures…</p></section>` : html`<${Welcome} />`;
  return html`<${Filters} />
    ${state.isGrid && html`<${BulkBar} />`}
    <div id="review-body">
      ${list.order.length > 0 && html`<${Tiles} key=${state.isGrid} />`}
      ${state.isGrid && list.order.length ? null : list.open ? html`<${Editor} />` : html`<${Rest} />`}
    </div>`;
}
