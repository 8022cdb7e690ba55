// Pictures and folders that are dropped, pasted or chosen.
import { call } from "./api.js";
import * as pictures from "./pictures.js";
import { complain, counted, number, say } from "./ui.js";

const MOST_BYTES = 64 * 1024 ** 2; // the server would close the connection in mid-send

/** [name, file] for each file, at any depth. */
async function filesIn(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((resolve, reject) => entry.file(resolve, reject))]];
  const [reader, found] = [entry.createReader(), []];
  for (let part; (part = await new Promise((resolve, reject) => reader.readEntries(resolve, reject))).length; ) {
    for (const inner of part) found.push(...(await filesIn(inner)));
  }
  return found;
}

/** Of a folder's files, only those named like pictures; a file given by itself is always tried. */
async function add(files) {
  if (location.hash === "#library") location.hash = "#review";
  const isPicture = (name) => !/(^|\/)\./.test(name) && pictures.server.suffixes.includes(name.slice(name.lastIndexOf(".")).toLowerCase());
  const wanted = files.filter(([name]) => !name.includes("/") || isPicture(name));
  const added = [];
  for (const [name, file] of wanted) {
    say(`Adding ${number(added.length + 1)} of ${number(wanted.length)}…`);
    try {
      if (file.size > MOST_BYTES) throw new Error("It is over the limit of 64 MiB; serve its folder instead.");
      await file.slice(0, 1).arrayBuffer(); // or else a file that cannot be read would look like a lost server
      added.push(await call("POST", `/api/pictures?${new URLSearchParams({ name })}`, file));
      if (added.length === 1) pictures.poll();
    } catch (error) {
      complain(`${name} was not added. ${error.message}`);
    }
  }
  pictures.accept(added.filter(({ id }) => wanted.length === 1 && !pictures.rows.has(id)));
  if (wanted.length === 1 && added.length && !document.activeElement.matches("textarea")) pictures.open(added[0].id);
  const [done, others] = [added.filter(pictures.isDone).length, files.length - wanted.length];
  say(`Added ${counted(added.length, "picture")}${done ? `, ${number(done)} of them reviewed before` : ""}.${others ? ` Passed over ${counted(others, "other file")}.` : ""}`);
  pictures.poll();
}

const named = (files) => [...files].map((file) => [file.webkitRelativePath || file.name, file]);

export function choose({ isFolder }) {
  const input = Object.assign(document.createElement("input"), { type: "file", multiple: true, webkitdirectory: isFolder });
  input.onchange = () => add(named(input.files));
  input.click();
}

addEventListener("paste", (event) => {
  const { files } = event.clipboardData;
  const text = event.clipboardData.getData("text/plain").trim();
  // A document's text comes with a picture of itself; a file manager's file comes with its name.
  const isText = text && (event.target.matches?.("input, textarea") || ![...files].some((file) => text.includes(file.name)));
  if (!files.length || isText) return;
  event.preventDefault();
  add(named(files));
});
addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("dropping");
});
addEventListener("dragleave", (event) => event.relatedTarget || document.body.classList.remove("dropping"));
addEventListener("drop", async (event) => {
  document.body.classList.remove("dropping");
  const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
  if (!items.length) return;
  event.preventDefault();
  const found = items.map((item) => { // the browser takes the items back once this handler returns
    const entry = item.webkitGetAsEntry();
    return entry?.isDirectory ? filesIn(entry).catch((error) => (complain(`${entry.name} was not added. ${error.message}`), [])) : named([item.getAsFile()]);
  });
  add((await Promise.all(found)).flat());
});
