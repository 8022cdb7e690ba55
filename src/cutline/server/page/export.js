// Download what was reviewed.
import { request } from "./api.js";
import { Dialog, closeDialog, complain, counted, draw, html } from "./ui.js";
import * as work from "./work.js";

async function fetched(format) {
  await work.sent();
  return request("GET", `/api/export?format=${format}`);
}

async function download(format) {
  const file = await fetched(format).then((reply) => reply.blob()).catch(complain);
  closeDialog();
  if (!file) return;
  const href = URL.createObjectURL(file);
  Object.assign(document.createElement("a"), { href, download: `reviewed.${format}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

export async function offerExport() {
  const reply = await fetched("csv").catch(complain);
  if (!reply) return;
  const count = Number(reply.headers.get("X-Row-Count"));
  await reply.blob();
  draw({ dialog: () => html`<${Dialog} title="Export the reviewed set">
    ${count ? html`<p>${counted(count, "caption")}, saved from this page. <code>cutline learn</code> and <code>cutline apply</code> read both forms.</p>`
      : html`<p>There is nothing to export yet. Save a caption first.</p>`}
    <div class="buttons">
      ${count > 0 && html`<button type="button" class="primary" onclick=${() => download("csv")}>CSV</button>
        <button type="button" onclick=${() => download("jsonl")}>JSON Lines</button>`}
      <button>Close</button>
    </div>
  <//>` });
}
