// The server's pictures, kept up to date, and the order in which they are listed.
import { Offline, call } from "./api.js";
import * as edits from "./edits.js";
import { complain, draw, folded, number, say, state } from "./ui.js";

const RANKS = { doubtful: 0, ready: 1, waiting: 2, failed: 3, accepted: 4, saved: 5 };
const AHEAD = 6; // pictures after the open one that the server captions first

export const isDone = (row) => RANKS[row.state] >= RANKS.accepted;
export const SHOWS = {
  open: ["To review", (row) => !isDone(row)],
  doubtful: ["Doubtful", (row) => row.state === "doubtful"],
  ready: ["Confident", (row) => row.state === "ready"],
  edited: ["Edited, not saved", (row) => edits.isEdited(row.id)],
  failed: ["Failed", (row) => row.state === "failed"],
  done: ["Done", isDone],
  accepted: ["Accepted unopened", (row) => row.state === "accepted"],
  all: ["All", () => true],
};
export const CONFIDENCES = {
  any: ["Any confidence", () => true],
  ...Object.fromEntries([40, 60].map((n) => [`<${n}`, [`Under ${n}%`, (c) => c !== null && Math.round(c * 100) < n]])),
  ...Object.fromEntries([60, 80, 90].map((n) => [`>${n}`, [`${n}% or more`, (c) => c !== null && Math.round(c * 100) >= n]])),
};
const byName = (a, b) => (a.sortName < b.sortName ? -1 : a.sortName > b.sortName ? 1 : 0);
export const SORTS = {
  least: ["Least sure first", (a, b) => RANKS[a.state] - RANKS[b.state] || (isDone(a) ? 0 : a.confidence - b.confidence) || byName(a, b)],
  most: ["Surest first", (a, b) => (b.confidence ?? -1) - (a.confidence ?? -1) || byName(a, b)],
  name: ["By name", byName],
};

export const rows = new Map();
export const server = { run: "", folder: null, write: "txt", suffixes: [], working: true, scanning: true, isLoaded: false };
export const filters = { show: "open", folder: "", confidence: "any", sort: "least", text: "", by: "words", grouped: false };
export const list = {
  order: [], // ids
  open: null,
  selected: new Set(),
  first: 0, // the places that are on screen
  last: 0,
  sorts: 0, // how often the person had it sorted
  isTouched: false, // whether the person has begun
};

// What a person is looking at or has selected stays as they saw it, whatever arrives.
const held = new Map();
export const seen = (id) => held.get(id) ?? rows.get(id);
export const refresh = (id) => held.has(id) && held.set(id, rows.get(id));

export function hold() {
  const ids = new Set([...list.selected, ...(list.open && !state.isGrid ? [list.open] : [])]);
  for (const id of held.keys()) if (!ids.has(id)) held.delete(id);
  for (const id of ids) if (!held.has(id)) held.set(id, rows.get(id));
}

function follow(old, row) {
  const isInHand = row.id === list.open && document.activeElement?.matches("#editor textarea, #editor input");
  if (!old.caption || !old.version || (old.version !== row.version && !isInHand)) held.set(row.id, row);
  else if (old.version === row.version && old.caption === row.caption) {
    held.set(row.id, old.confidence === null ? row : { ...row, keywords: old.keywords, drafted: old.drafted });
  }
}

let summary = null;
/** Counts by filter, the subfolders, and the ids in each group of near-duplicates. */
export function summarised() {
  if (summary) return summary;
  const [states, folders, groups] = [Object.fromEntries(Object.keys(RANKS).map((name) => [name, 0])), new Set(), new Map()];
  let quick = 0;
  for (const row of rows.values()) {
    states[row.state]++;
    quick += row.quick ? 1 : 0;
    for (let folder = row.folder; folder && !folders.has(folder); folder = parentOf(folder)) folders.add(folder);
    if (row.group && row.group !== row.id) (groups.get(row.group) ?? groups.set(row.group, [row.group]).get(row.group)).push(row.id);
  }
  const done = states.saved + states.accepted;
  return (summary = { counts: { ...states, quick, done, open: rows.size - done, all: rows.size }, folders: [...folders].sort(), groups });
}

export const groupOf = (row) => (summarised().groups.get(row.group) ?? []).filter((id) => rows.has(id));
const parentOf = (name) => name.slice(0, Math.max(name.lastIndexOf("/"), 0));

/** Takes in rows, and says if any is new, gone or newly captioned: only such a one moves others. */
function absorb(given) {
  let isNews = false;
  for (const row of given) {
    const old = rows.get(row.id);
    isNews ||= Boolean(!old || row.gone || old.state === "waiting" || (old.quick && !row.quick && !isDone(row)));
    if (row.gone) {
      for (const among of [rows, held, list.selected]) among.delete(row.id);
      continue;
    }
    const sortName = old?.sortName ?? folded(row.name).replace(/\d+/g, (digits) => digits.padStart(12, "0"));
    rows.set(row.id, { keywords: [], drafted: [], words: "", phrases: [], ...row, sortName, folder: parentOf(row.name) });
    if (held.has(row.id)) follow(held.get(row.id), rows.get(row.id));
  }
  if (given.length) summary = null;
  return isNews;
}

let answered = new Set(); // pictures that a save has told us of since the last poll began
/** Rows from the reply to this page's own change. */
export function accept(given) {
  absorb(given);
  for (const { id } of given) {
    answered.add(id);
    refresh(id);
  }
}

let found = null; // by what they show: each id's place

function matching() {
  const { show, folder, confidence, text, by } = filters;
  const words = by === "words" ? folded(text).split(/\s+/).filter(Boolean) : [];
  const searched = (row) => (row.searched ??= folded([row.name, row.caption, ...row.keywords, row.words].join(" ")));
  return [...rows.values()].filter((row) =>
    SHOWS[show][1](row) && CONFIDENCES[confidence][1](row.confidence) && (!folder || row.name.startsWith(`${folder}/`)) &&
    (!found || found.has(row.id)) && words.every((word) => searched(row).includes(word) || folded(edits.get(row.id).caption ?? "").includes(word)));
}

/** The first `fixed` places stay as they are, and the rest is filtered and sorted anew. */
function arrange(fixed) {
  const head = new Set(list.order.slice(0, fixed).filter((id) => rows.has(id)));
  let rest = matching().filter((row) => !head.has(row.id));
  rest.sort(found ? (a, b) => found.get(a.id) - found.get(b.id) : SORTS[filters.sort][1]);
  if (filters.grouped) rest = [...Map.groupBy(rest, (row) => row.group ?? row.id).values()].flat();
  list.order = [...head, ...rest.map((row) => row.id)];
}

/** Puts what has arrived in its place, but never behind the cursor nor, once work has begun, on screen. */
export function rearrange() {
  const cursor = list.order.indexOf(list.open);
  const hasBegun = list.isTouched || (state.isGrid && server.isLoaded);
  arrange(1 + (hasBegun ? Math.max(cursor, list.last) : state.isGrid ? -1 : cursor));
  if (!list.order.includes(list.open)) list.open = nextToReview() ?? null;
  hold();
}

/** Only the person's own action sorts what is on screen, or behind the cursor. */
export function sortAgain() {
  arrange(0);
  list.sorts++;
  const listed = new Set(list.order);
  for (const id of list.selected) if (!listed.has(id)) list.selected.delete(id);
  open(list.order[0]);
}

let searches = 0;
export async function filter(changes) {
  Object.assign(filters, changes);
  const [mine, text] = [++searches, filters.text.trim()];
  if (filters.by === "picture" && text) {
    say("Searching…");
    await new Promise((go) => setTimeout(go, 250)); // for the rest of the word
    const reply = mine === searches && (await call("GET", `/api/pictures/search?${new URLSearchParams({ text })}`).catch(complain));
    if (mine !== searches) return;
    if (!reply) return say("");
    found = new Map(reply.ids.map((id, place) => [id, place]));
    state.message = `Best fit first, of the ${number(reply.searched)} that Cutline has looked at.`;
  } else if (found) [found, state.message] = [null, ""];
  sortAgain();
}

export function open(id) {
  if (id && !list.order.includes(id)) list.order.splice(Math.max(list.order.indexOf(list.open), 0), 0, id);
  list.open = id ?? null;
  hold();
  draw();
}

/** The next that awaits review, from the top again if none follows; one with a caption if any. */
export function nextToReview(isPending = edits.isSending) {
  const at = list.order.indexOf(list.open);
  const around = [...list.order.slice(at + 1), ...list.order.slice(0, Math.max(at, 0))];
  const next = (...states) => around.find((id) => states.includes(rows.get(id).state) && !isPending(id));
  return next("doubtful", "ready") ?? next("waiting");
}

let [since, timer, isPolling, isDue, problem] = [0, 0, false, false, null];

export async function poll() {
  clearTimeout(timer);
  if (isPolling) return void (isDue = true);
  [isPolling, isDue, answered] = [true, false, new Set()];
  const at = Math.max(list.order.indexOf(list.open), 0);
  const wanted = new Set([...(state.isGrid ? [] : list.order.slice(at, at + AHEAD + 1)), ...list.order.slice(list.first, list.last + 1).slice(0, 100)]);
  const query = new URLSearchParams({ run: server.run, since, wanted: [...wanted].join() });
  const reply = await call("GET", `/api/pictures/changes?${query}`).catch((error) => void (error instanceof Offline || complain(error)));
  try {
    if (reply) take(reply);
  } finally {
    isPolling = false;
    timer = setTimeout(poll, isDue || reply?.more ? 0 : document.hidden ? 10000 : !reply?.working ? 1500 : rows.size ? 400 : 100);
  }
}

let loaded;
export const whenLoaded = new Promise((resolve) => (loaded = resolve));
let unconfirmed = new Set(); // of an earlier run of the server, and not yet listed by this one

function take(reply) {
  const status = () => JSON.stringify([server.run, server.working, server.scanning, server.isLoaded]);
  const before = status();
  if (reply.server) unconfirmed = new Set(rows.keys());
  Object.assign(server, reply.server, { run: reply.run, working: reply.working, scanning: reply.scanning });
  const pictures = reply.pictures.filter((row) => !answered.has(row.id)); // those may be behind
  if (pictures.length === reply.pictures.length) since = reply.since;
  else if (reply.server) since = 0;
  for (const { id } of reply.pictures) unconfirmed.delete(id);
  for (const id of reply.more ? [] : unconfirmed) {
    if (reply.scanning && !rows.get(id)?.dropped) continue;
    pictures.push({ id, gone: true });
    unconfirmed.delete(id);
  }
  if (absorb(pictures)) rearrange();
  if (!server.isLoaded && !reply.more) loaded();
  server.isLoaded ||= !reply.more;
  if (reply.problem && reply.problem !== problem) complain(`The sidecar is saved, but ${reply.problem}. Rescan tries again.`);
  problem = reply.problem;
  if (pictures.length || before !== status()) draw();
}
