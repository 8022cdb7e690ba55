// One picture: its caption, keywords and words, and what else Cutline has to offer.
import { call } from "./api.js";
import * as edits from "./edits.js";
import { thumbnail } from "./images.js";
import * as pictures from "./pictures.js";
import { list, rows, seen, server } from "./pictures.js";
import { Badge } from "./tiles.js";
import { $, complain, copy, counted, draw, html, sentence } from "./ui.js";
import { Viewer } from "./viewer.js";
import { Why } from "./why.js";
import * as work from "./work.js";

const [ALTERNATIVES, BURST_SHOWN, WORD_LINES] = [3, 12, 8];
let detail = null; // the evidence for what is shown, once it has come
let [wanted, timer] = [null, 0];
const leftOut = new Set(); // near-duplicates that are not to get the caption

function detailOf(row) {
  const key = [server.run, row.id, row.version, row.caption, row.confidence].join();
  if (key !== wanted) {
    wanted = key;
    clearTimeout(timer);
    timer = setTimeout(async () => { // not for each picture of a quick run
      const reply = row.confidence !== null && (await call("GET", `/api/pictures/${row.id}`).catch(() => null));
      if (key !== wanted) return;
      detail = reply && { ...reply, key };
      draw();
      pictures.poll();
    }, 60);
  }
  return detail?.id === row.id ? detail : null;
}

function alternatives() {
  const [row, proposal] = [seen(list.open), detailOf(seen(list.open))?.proposal];
  const texts = new Set(proposal ? [proposal.caption, ...proposal.alternatives] : []);
  return [...texts].filter((text) => text !== row.caption && text !== newer()?.caption).slice(0, ALTERNATIVES);
}

function newer() {
  const [row, held] = [rows.get(list.open), seen(list.open)];
  return row.caption && row.version === held.version && row.caption !== held.caption && !pictures.isDone(row) ? row : null;
}

const doubts = () => seen(list.open).phrases.find((form) => form.text === work.shown(list.open).caption);
const isTodo = (id) => ["doubtful", "ready"].includes(rows.get(id).state) && !edits.isEdited(id) && !work.isPending(id);
let burst = []; // as last drawn, so that a key saves the ones that were on screen

export const takeAlternative = (place) => alternatives()[place] && work.edit({ caption: alternatives()[place] });
export const dropPhrase = () => doubts()?.without && work.edit({ caption: doubts().without });
export const copyCaption = () => copy(work.shown(list.open).caption);

export function takeNewer() {
  if (!newer()) return;
  pictures.refresh(list.open);
  work.edit({ caption: undefined }); // keywords and words that were edited stay
}

export function saveBurst() {
  const chosen = burst.filter((id) => !leftOut.has(id));
  if (chosen.length) work.save(chosen);
}

export function step(by) {
  const at = list.order.indexOf(list.open);
  pictures.open(list.order[at < 0 ? 0 : Math.min(Math.max(at + by, 0), list.order.length - 1)]);
}

export function startTyping() {
  $("caption").focus();
  $("caption").setSelectionRange($("caption").value.length, $("caption").value.length);
}

async function remove(id) {
  await call("DELETE", `/api/pictures/${id}`).catch(complain);
  pictures.poll();
}

/** The marks lie behind the box, in a copy of its text that also gives it its height. */
function Caption({ id, caption }) {
  const marked = doubts()?.marked ?? [];
  const parts = caption.split(/(\s+)/).map((part, at) => (marked.includes(at / 2) ? html`<mark>${part}</mark>` : part));
  const oninput = ({ target }) => work.edit({ caption: target.value, typed: target.value }, { isTyping: true });
  return html`<div class="caption-box"><div>
    <div aria-hidden="true" dir="auto">${parts}${" "}</div>
    <textarea key=${id} id="caption" aria-label="Caption" dir="auto" rows="1" maxlength="20000" value=${caption} oninput=${oninput}
      placeholder=${seen(id).state === "waiting" ? "Captioning…" : "Describe the picture"} />
  </div></div>`;
}

function Notices({ id, caption }) {
  const [row, form, { typed }] = [rows.get(id), doubts(), edits.get(id)];
  if (work.isConflict(id)) {
    return html`<div id="conflict" class="note bad" role="alert">
      <p>${seen(id).stamp !== row.stamp ? "The picture was replaced." : "Changed elsewhere."} ${pictures.isDone(row) ? html`It now says <q dir="auto">${row.caption}</q>` : "It now has no saved caption."}</p>
      <button onclick=${work.takeNewest}>Keep that</button><button onclick=${work.keepMine}>Use mine</button>
    </div>`;
  }
  return html`
    ${row.error && html`<p class="note bad">${sentence(row.error)}</p>`}
    ${form && html`<div id="doubt" class="note">
      <p>Least sure of ${form.marked.map((at, nth) => html`${nth > 0 && ", "}<mark>${form.text.split(/\s+/)[at].replace(/[.,]$/, "")}</mark>`)}.</p>
      ${form.without && html`<button onclick=${dropPhrase}>Drop “${form.phrase}”<kbd>D</kbd></button>`}
    </div>`}
    ${newer() && html`<div id="newer" class="note good">
      <p>${seen(id).quick && !row.quick ? "The writer’s caption:" : "Cutline now says:"} <q dir="auto">${row.caption}</q></p>
      <button onclick=${takeNewer}>Use it<kbd>N</kbd></button>
    </div>`}
    ${typed && typed !== caption && html`<div id="typed" class="note">
      <p>You typed: <q dir="auto">${typed}</q></p><button onclick=${() => work.edit({ caption: typed })}>Bring it back</button>
    </div>`}`;
}

const SaveToo = ({ row, name, isOn, what }) => html`<label class="hint check">
  <input type="checkbox" checked=${isOn} onchange=${() => work.edit({ [name]: !isOn })} />
  ${row.dropped ? `Export these ${what}` : `Write these ${what} to an XMP sidecar`}
</label>`;

function Keywords({ row, fields, suggested = [] }) {
  const { keywords, newKeyword } = fields;
  const change = (keywords, more) => work.edit({ keywords, saveKeywords: true, ...more });
  const add = (text) => change(work.withKeywords(keywords, text), { newKeyword: "" });
  const oninput = ({ target: { value } }) => (value.includes(",") ? add(value) : work.edit({ newKeyword: value, saveKeywords: true }, { isTyping: true }));
  const offered = [...new Set([...row.keywords, ...suggested])].filter((word) => work.union(keywords, [word]) !== keywords);
  return html`<section aria-labelledby="keywords-title">
    <h3 id="keywords-title">Keywords</h3>
    <div id="keywords" class="chips">
      ${keywords.map((word) => html`<button class="chip" aria-label="Remove the keyword ${word}" onclick=${() => change(keywords.filter((other) => other !== word))}>${word}</button>`)}
      <input key=${row.id} id="new-keyword" type="text" aria-label="Add a keyword" placeholder="Add…" maxlength="200" value=${newKeyword} oninput=${oninput}
        onkeydown=${({ key, isComposing }) => key === "Enter" && !isComposing && (newKeyword.trim() ? add(newKeyword) : work.save())} />
    </div>
    ${offered.length > 0 && html`<div class="chips">${offered.map((word) => html`
      <button class="chip offered" aria-label="Add the keyword ${word}" onclick=${() => change([...keywords, word])}>${word}</button>`)}</div>`}
    ${!fields.keywordsAreFixed && html`<${SaveToo} row=${row} name="saveKeywords" isOn=${fields.saveKeywords} what="keywords" />`}
  </section>`;
}

/** A picture's text may hold a password, so it is written only when someone edits or ticks it. */
function Words({ row, fields }) {
  const oninput = ({ target }) => work.edit({ words: target.value, saveWords: true }, { isTyping: true });
  return html`<section aria-labelledby="words-title">
    <div class="meta"><h3 id="words-title">Words in the picture</h3>
      ${fields.words && html`<button class="link" aria-label="Copy the words" onclick=${() => copy(fields.words)}>Copy</button>`}</div>
    <textarea key=${row.id} id="words" aria-labelledby="words-title" dir="auto" rows=${Math.min(row.words.split("\n").length, WORD_LINES)} maxlength="20000" placeholder="None read" value=${fields.words} oninput=${oninput} />
    ${fields.words && !row.words_written && html`<${SaveToo} row=${row} name="saveWords" isOn=${fields.saveWords} what="words" />`}
  </section>`;
}

function Burst({ id }) {
  const others = pictures.groupOf(rows.get(id)).filter((other) => other !== id && isTodo(other));
  burst = others.slice(0, BURST_SHOWN);
  const count = burst.filter((other) => !leftOut.has(other)).length;
  const toggle = (other) => (leftOut.delete(other) || leftOut.add(other), draw());
  return burst.length > 0 && html`<section id="burst" aria-labelledby="burst-title">
    <h3 id="burst-title">${counted(others.length, "near-duplicate")} to review</h3>
    <div class="chips">${burst.map((other) => html`<label key=${other} title=${rows.get(other).name}>
      ${thumbnail(rows.get(other))}<input type="checkbox" aria-label=${rows.get(other).name} checked=${!leftOut.has(other)} onchange=${() => toggle(other)} />
    </label>`)}</div>
    <button disabled=${!count} onclick=${saveBurst}>Save for this and ${count} more<kbd>B</kbd></button>
  </section>`;
}

export function Editor() {
  const id = list.open;
  const [row, fields] = [seen(id), work.shown(id)];
  const about = detailOf(row);
  const isCutlines = !pictures.isDone(row) && !edits.isEdited(id);
  const insert = (fact) => work.edit({ caption: fields.caption.replace(/[.\s]*$/, (end) => ` ${fact}${end}`) });
  const next = rows.get(list.order[list.order.indexOf(id) + 1]);
  return html`<div id="editor">
    <section class="main" aria-labelledby="name">
      <${Viewer} row=${row} next=${next} />
      <div class="form">
        <div class="meta"><h2 id="name">${row.name}</h2><${Badge} id=${id} isLong /></div>
        <${Caption} id=${id} caption=${fields.caption} />
        <div class="buttons">
          <button id="accept" class="primary" onclick=${() => work.save()}>${isCutlines ? "Accept" : "Save"}<kbd>Enter</kbd></button>
          <button class="wide-only" onclick=${startTyping}>Edit<kbd>E</kbd></button>
          <button onclick=${() => step(-1)}>Back<kbd>K</kbd></button>
          <button onclick=${() => step(1)}>Skip<kbd>J</kbd></button>
          <button onclick=${copyCaption}>Copy<kbd>C</kbd></button>
          ${row.dropped && html`<button class="quiet" onclick=${() => remove(id)}>Remove</button>`}
        </div>
        <div class="offers">
          <${Notices} id=${id} caption=${fields.caption} />
          <ol id="alternatives" aria-label="Alternatives">${alternatives().map((text, at) => html`<li>
            <button class="plain" onclick=${() => takeAlternative(at)}><kbd>${at + 1}</kbd><span dir="auto">${text}</span></button>
          </li>`)}</ol>
          ${about?.evidence.suggestions.length > 0 && html`<div class="chips"><span class="hint">Said of similar pictures; add if true:</span>
            ${about.evidence.suggestions.map((fact) => html`<button class="chip offered" onclick=${() => insert(fact)}>${fact}</button>`)}</div>`}
        </div>
      </div>
    </section>
    <div class="side">
      <${Keywords} row=${row} fields=${fields} suggested=${about?.proposal.keywords} />
      <${Words} row=${row} fields=${fields} />
      <${Burst} id=${id} />
      ${about && html`<${Why} detail=${about} caption=${fields.caption} />`}
    </div>
  </div>`;
}
