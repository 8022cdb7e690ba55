// Editing, saving and undoing. The page goes on at once; saves reach the server in order.
import { Offline, call } from "./api.js";
import * as edits from "./edits.js";
import * as pictures from "./pictures.js";
import { list, rows, seen, server } from "./pictures.js";
import { complain, counted, draw, focusStage, folded, number, say, sentence, state } from "./ui.js";

const UNDO_STEPS = 200;
const PART = 50; // pictures in one request

const wordsOf = (text) => folded(text).match(/[\p{L}\p{N}]+/gu) ?? [];
const says = (text, phrase) => ` ${wordsOf(text).join(" ")} `.includes(` ${wordsOf(phrase).join(" ")} `);

/** Cutline's keywords go with the words that were corrected; after a rewrite, all that it does not say. */
export function keywordsAfter({ keywords, drafted, caption: proposed }, caption) {
  const from = proposed ?? "";
  const [old, now] = [wordsOf(from).filter((word) => word.length > 2), new Set(wordsOf(caption))];
  const isRewritten = 2 * old.filter((word) => now.has(word)).length <= old.length;
  const goes = (word) => drafted.includes(word) && !says(caption, word) && (isRewritten || says(from, word));
  return caption === from ? keywords : keywords.filter((word) => !goes(word));
}

export const isSame = (word, other) => word.toLowerCase() === other.toLowerCase();
/** The very same list if it has them all. */
export const union = (keywords, more) => more.reduce((kept, word) => (kept.some((other) => isSame(word, other)) ? kept : [...kept, word]), keywords);
export const withKeywords = (keywords, typed) => union(keywords, typed.split(",").map((word) => word.trim()).filter(Boolean));

/** What the editor shows, which is what a save writes. */
export function shown(id) {
  const [row, edit] = [seen(id), edits.get(id)];
  const caption = edit.caption ?? row.caption ?? "";
  const keywordsAreFixed = Boolean(server.write === "xmp" || row.dropped || row.keywords_written);
  return {
    caption,
    keywords: edit.keywords ?? keywordsAfter(row, caption),
    newKeyword: edit.newKeyword ?? "",
    words: edit.words ?? row.words,
    keywordsAreFixed,
    saveKeywords: keywordsAreFixed || Boolean(edit.saveKeywords),
    saveWords: Boolean(row.words_written || edit.saveWords),
    // Text typed before the files were read is no licence to replace a person's caption.
    version: edits.isEdited(id) || edit.sending ? edit.version ?? (row.state === "saved" ? "" : row.version) : row.version,
  };
}

const queue = [];
const queued = new Map(); // how many jobs each picture is in
export const isPending = (id) => edits.isSending(id) || queued.get(id) > 0;
export const isConflict = (id) => Boolean(rows.get(id).version) && !isPending(id) && shown(id).version !== rows.get(id).version;
let draining = null;
export const sent = () => (state.isOffline ? null : draining);
export const backlog = () => queue.reduce((sum, job) => sum + job.ids.length, 0);

// Each step has a label, and a save's id, or a picture's earlier edit, or both.
const steps = (() => {
  try {
    return JSON.parse(sessionStorage.getItem("cutline-undo")) ?? [];
  } catch {
    return [];
  }
})();
export const lastStep = () => steps.at(-1);
addEventListener("pagehide", () => edits.areStored && sessionStorage.setItem("cutline-undo", JSON.stringify(steps)));
addEventListener("beforeunload", (event) => {
  const isUnstored = queue.some((job) => job.isBulk || !job.changes) || (!edits.areStored && edits.all().length);
  if (isUnstored) event.preventDefault();
});

function remember(step) {
  steps.push(step);
  steps.splice(0, steps.length - UNDO_STEPS);
}

function edited(id, changes) {
  const [row, { sending, ...edit }] = [seen(id), edits.get(id)];
  return { ...edit, name: row.name, folder: server.folder, version: shown(id).version, ...changes };
}

/** One undoable change to the open picture. A run of typing is one step. */
export function edit(changes, { isTyping = false } = {}) {
  const id = list.open;
  if (!(isTyping && lastStep()?.isTyping && lastStep().id === id)) remember({ label: "the edit", id, edit: edits.get(id), isTyping });
  edits.put(id, edited(id, changes));
  draw();
}

/** Back to the newest from the server. What was typed stays on offer. */
export function discard() {
  const id = list.open;
  const { name, folder, typed } = edits.get(id);
  if (edits.isEdited(id)) {
    remember({ label: "discarding the edit", id, edit: edits.get(id) });
    edits.put(id, typed ? { name, folder, typed } : null);
    state.message = "Discarded the edit.";
  }
  draw();
}

export function takeNewest() {
  pictures.refresh(list.open);
  discard();
}

export function keepMine() {
  const { caption } = shown(list.open);
  pictures.refresh(list.open);
  edit({ caption, version: rows.get(list.open).version });
}

const newId = () => crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);

/** Saves the open picture and goes on. `others` get its caption and keywords, unopened. */
export function save(others = []) {
  const id = list.open;
  const [row, fields] = [seen(id), shown(id)];
  if (isConflict(id)) return say("It was changed elsewhere. Choose which caption to keep.");
  if (!fields.caption.trim() || !fields.version) return say("There is no caption to save yet.");
  const keywords = withKeywords(fields.keywords, fields.newKeyword);
  const change = { id, version: fields.version, caption: fields.caption };
  const areOnDisk = row.keywords_written && keywords.join() === row.keywords.join();
  if (server.write === "xmp" || (fields.saveKeywords && !areOnDisk)) change.keywords = keywords;
  if (fields.saveWords && !(row.words_written && fields.words === row.words)) change.words = fields.words;
  const copies = others.map(seen).map(({ id, version, keywords, drafted }) => ({
    id, version, how: "accepted", caption: change.caption,
    keywords: change.keywords && union(keywords.filter((word) => !drafted.includes(word)), change.keywords),
  }));
  const saveId = newId();
  remember({ label: `the save of ${row.name}${others.length ? ` and ${number(others.length)} more` : ""}`, id, edit: edits.get(id), saveId });
  edits.put(id, edited(id, { caption: fields.caption, keywords, newKeyword: "", sending: { saveId, change, at: performance.timeOrigin + performance.now() } }));
  enqueue({ saveId, changes: [change, ...copies] });
  state.message = `Saving ${row.name}…`;
  const following = list.order[list.order.indexOf(id) + 1];
  pictures.open(pictures.isDone(row) ? following ?? id : pictures.nextToReview(isPending));
  focusStage();
}

export function saveMany(changes, label) {
  const saveId = newId();
  remember({ label, saveId });
  enqueue({ saveId, changes, isBulk: true });
  say(`Saving ${counted(changes.length, "picture")}…`);
}

export function undo() {
  const step = steps.pop();
  if (!step) return say("There is nothing to undo.");
  const { id, saveId, label } = step;
  if (id) {
    const { sending, ...earlier } = step.edit;
    const { name, folder, typed } = edits.get(id);
    edits.put(id, earlier.name || typed ? { name, folder, ...earlier, typed: earlier.typed ?? typed } : null);
  }
  if (saveId) enqueue({ saveId, label, ids: id ? [id] : [] });
  state.message = saveId ? `Undoing ${label}…` : `Undid ${label}.`;
  pictures.open(rows.has(id) ? id : list.open);
}

function enqueue(job) {
  job.ids ??= job.changes.map((change) => change.id);
  for (const id of job.ids) queued.set(id, (queued.get(id) ?? 0) + 1);
  if (queue.push(job) === 1) draining = drain();
}

async function drain() {
  for (let job; (job = queue[0]); ) {
    const done = [];
    try {
      await run(job, done);
    } finally {
      queue.shift();
      for (const id of job.ids) queued.set(id, queued.get(id) - 1);
    }
    if (job.changes && !done.length) steps.splice(0, Infinity, ...steps.filter((step) => step.saveId !== job.saveId));
    state.message = report(job, done);
    if (!job.changes) pictures.rearrange(); // what was put back may have left the list
    draw();
  }
  pictures.poll();
}

async function run({ saveId, changes, ids }, done) {
  for (let at = 0; at === 0 || at < changes?.length; at += PART) {
    const part = changes?.slice(at, at + PART);
    const reply = await persistently(part ? "PUT" : "DELETE", `/api/pictures/saves/${saveId}`, part && { changes: part });
    const failures = reply.failures ?? Object.fromEntries((part?.map((change) => change.id) ?? ids).map((id) => [id, reply.message]));
    pictures.accept(reply.pictures ?? []);
    for (const row of reply.pictures ?? []) confirm(saveId, row);
    for (const id in failures) if (edits.get(id).sending?.saveId === saveId) edits.put(id, { ...edits.get(id), sending: undefined });
    const problems = Object.entries(failures).map(([id, why]) => `${rows.get(id)?.name ?? edits.get(id).name ?? "A picture"} was not ${part ? "saved" : "put back"}. ${sentence(why)}`);
    if (problems.length || reply.message) complain(...(problems.length ? problems : [reply]));
    done.push(...(reply.pictures ?? []));
    if (changes?.length > PART) say(`Saved ${number(done.length)} of ${number(changes.length)}…`);
  }
}

/** Whatever was typed or queued for the picture meanwhile builds on the version just written. */
function confirm(saveId, { id, version }) {
  const edit = edits.get(id);
  const later = [...queue.slice(1).flatMap((job) => job.changes ?? []), edit.sending?.change];
  for (const change of later) if (change?.id === id) change.version = version;
  if (edit.sending?.saveId === saveId) edits.put(id, null);
  else if (edit.name) edits.put(id, { ...edit, version });
}

/** The reply or the refusal. A save that is sent twice is done once, so waiting out the server is safe. */
async function persistently(...request) {
  for (;;) {
    const reply = await call(...request).catch((error) => error);
    if (!(reply instanceof Offline)) return reply;
    await new Promise((retry) => setTimeout(retry, 1000));
  }
}

function report({ changes, label, isBulk }, done) {
  if (!done.length) return changes ? "Not saved." : "Not undone.";
  if (!changes) return `Undid ${label}.`;
  if (isBulk || done.length > 1) return `Saved ${counted(done.length, "picture")}.`;
  const [{ name, sidecars }] = done;
  return sidecars.length ? `Saved ${sidecars.join(" and ")}.` : `Saved ${name} in the library.`;
}

/** Sends the saves that a reload or a closed tab cut short. */
export function resume() {
  const unsent = edits.all().map(([, edit]) => edit).filter((edit) => edit.sending && edit.folder === server.folder);
  for (const { sending } of unsent.sort((a, b) => a.sending.at - b.sending.at)) enqueue({ saveId: sending.saveId, changes: [sending.change] });
}
