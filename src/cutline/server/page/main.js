// The frame of the page: its sections, and what it has to tell.
import { render } from "./vendor/preact.js";
import { choose } from "./adding.js";
import { SignIn } from "./api.js";
import { Review } from "./review.js";
import * as edits from "./edits.js";
import { offerExport } from "./export.js";
import { showShortcuts } from "./keys.js";
import { Library, describe } from "./library.js";
import * as pictures from "./pictures.js";
import { list, rows, server } from "./pictures.js";
import { $, copy, draw, drawWith, html, number, state } from "./ui.js";
import * as work from "./work.js";

const PROBLEMS_SHOWN = 200;

const Header = () => html`<header class="bar">
  <h1><img src="/page/icon.svg" alt="" />Cutline</h1>
  <nav aria-label="Sections">
    <a href=${state.isGrid ? "#grid" : "#review"} aria-current=${state.section === "review" ? "page" : undefined}>Review</a>
    <a href="#library" aria-current=${state.section === "library" ? "page" : undefined}>Library</a>
    <a href="/docs" class="wide-only">API</a>
  </nav>
  <div class="actions">
    <button class="quiet wide-only" onclick=${showShortcuts}>Shortcuts</button>
    <button onclick=${offerExport}>Export</button>
    <button onclick=${() => choose({ isFolder: false })}>Add<span class="wide-only"> pictures</span></button>
  </div>
</header>`;

/** Refusals, and text that was typed for a picture that has gone. */
function Problems() {
  const isOrphan = ([id, edit]) => !rows.has(id) && edit.folder === server.folder && edit.typed;
  const orphans = server.isLoaded && !server.scanning ? edits.all().filter(isOrphan) : [];
  const hidden = state.problems.length - PROBLEMS_SHOWN;
  return html`<div id="problems" role="alert">
    ${state.isOffline && html`<p id="offline" class="note bad">The server is not answering. What you type and save is kept, and sent when it is back.</p>`}
    ${state.library?.writable === false && html`<p class="note bad">The library ${state.library.path} is read-only, so nothing can be saved.</p>`}
    ${state.problems.length > 0 && html`<div class="note bad">
      <ul tabindex="0">${state.problems.slice(0, PROBLEMS_SHOWN).map((text) => html`<li>${text}</li>`)}${hidden > 0 && html`<li>And ${number(hidden)} more.</li>`}</ul>
      <button onclick=${() => draw({ problems: [] })}>Dismiss</button>
    </div>`}
    ${orphans.map(([id, { name, typed }]) => html`<div class="note">
      <p>${name} is no longer here; if it comes back, so does what you typed: <q dir="auto">${typed}</q></p>
      <button onclick=${() => copy(typed)}>Copy</button><button onclick=${() => (edits.put(id, null), draw())}>Discard</button>
    </div>`)}
  </div>`;
}

function Status() {
  const { counts } = pictures.summarised();
  const step = state.section === "review" && work.lastStep();
  const progress = [
    work.backlog() > 1 && `${number(work.backlog())} being saved`,
    counts.waiting ? `Captioning ${number(counts.waiting)}` : counts.quick && `The writer has ${number(counts.quick)} to go`,
    counts.failed && `${number(counts.failed)} failed`,
    counts.all && `${number(counts.done)} of ${number(counts.all)} done`,
  ];
  return html`<div class="status">
    <p id="message" role="status">${state.message}</p>
    ${step && html`<button id="undo" class="link" title="Undo ${step.label}" onclick=${work.undo}>Undo<kbd>U</kbd></button>`}
    <p id="progress" class="hint">${progress.filter(Boolean).join(" · ")}</p>
    ${state.library && html`<p class="hint wide-only" title=${state.library.path}>Corrections go to ${state.library.name}</p>`}
  </div>`;
}

const Page = () => html`<${Header} />
  <main id="stage" tabindex="-1">${state.section === "library" ? html`<${Library} />` : html`<${Review} />`}</main>
  <footer>
    <${Problems} /><${Status} />
    <p class="unseen" role="status">${list.open && `${pictures.seen(list.open).name}. ${pictures.seen(list.open).caption ?? ""}`}</p>
  </footer>
  ${state.dialog?.()}
  ${state.signIn && html`<${SignIn} />`}`;

function route() {
  const section = location.hash === "#library" ? "library" : "review";
  if (section === "review") state.isGrid = location.hash === "#grid";
  pictures.hold();
  draw({ section });
}

drawWith(() => render(html`<${Page} />`, $("page")));
addEventListener("hashchange", route);
addEventListener("focus", pictures.poll);
route();
pictures.poll();
pictures.whenLoaded.then(work.resume).then(describe);
