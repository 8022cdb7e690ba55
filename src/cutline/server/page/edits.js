// What was typed and is not yet saved. It lives in the browser's storage, which tabs share.
import { complain, draw } from "./ui.js";

const PREFIX = "cutline-edit-";
const FIELDS = ["caption", "keywords", "newKeyword", "words"];
const edits = new Map();

/**
 * Any of FIELDS, saveKeywords and saveWords; the picture's name and folder, and the version
 * that the edit began with; `typed`, the last caption typed by hand, kept when another
 * takes its place; and `sending`, a save that the server has not yet confirmed.
 */
export const get = (id) => edits.get(id) ?? {};
export const all = () => [...edits];
export const isSending = (id) => Boolean(get(id).sending);
export const isEdited = (id) => !isSending(id) && FIELDS.some((name) => get(id)[name] !== undefined);
export let areStored = true;

export function put(id, edit) {
  if (edit) edits.set(id, edit);
  else edits.delete(id);
  try {
    if (edit) localStorage.setItem(PREFIX + id, JSON.stringify(edit));
    else localStorage.removeItem(PREFIX + id);
  } catch {
    if (areStored) complain("This browser keeps nothing for the page, so save before you reload.");
    areStored = false;
  }
}

function load(key) {
  if (!key?.startsWith(PREFIX)) return;
  const stored = localStorage.getItem(key);
  if (stored) edits.set(key.slice(PREFIX.length), JSON.parse(stored));
  else edits.delete(key.slice(PREFIX.length));
}

try {
  Object.keys(localStorage).forEach(load);
} catch { /* `put` says so */ }
addEventListener("storage", ({ key }) => (load(key), draw()));
