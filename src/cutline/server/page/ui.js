// The page's state and small helpers. Text only ever enters the page as text, never as markup.
import htm from "./vendor/htm.js";
import { Component, h } from "./vendor/preact.js";

export const html = htm.bind(h);
export const $ = (id) => document.getElementById(id);
export const number = (count) => count.toLocaleString("en");
export const percent = (share) => `${Math.round(share * 100)}%`;
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const sentence = (text) => text.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase()).replace(/[^.!?]$/, "$&.");
/** For comparing: without case or accents. */
export const folded = (text) => text.toUpperCase().normalize("NFKD").replace(/[\u0300-\u036f]/g, "");

export const state = {
  section: "review", // or "library"
  isGrid: false,
  isOffline: false,
  dialog: null, // a function that gives the open dialog
  signIn: null, // while the token is asked for: a function to call once it is right
  message: "",
  problems: [],
  library: null, // what /api/library said
};

let paint = () => {};
export const drawWith = (given) => (paint = given);
/** Draws at once, not in a later task: the next key must meet the page that this one made. */
export function draw(changes) {
  Object.assign(state, changes);
  paint();
}

export const say = (message) => draw({ message });
/** Problems add up, and stay until they are dismissed. */
export const complain = (...problems) => draw({ problems: [...new Set([...state.problems, ...problems.map((p) => p.message ?? p)])] });
/** Where shortcuts work. */
export const focusStage = () => $("stage")?.focus({ preventScroll: true });

export async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
  } catch { // plain HTTP on another machine has no navigator.clipboard
    const put = (event) => (event.clipboardData.setData("text/plain", text), event.preventDefault());
    addEventListener("copy", put);
    const isCopied = document.execCommand("copy");
    removeEventListener("copy", put);
    if (!isCopied) return complain("The browser refused to copy.");
  }
  say("Copied.");
}

export function closeDialog() {
  draw({ dialog: null });
  focusStage();
}

export class Dialog extends Component {
  componentDidMount() {
    this.element.showModal();
  }

  render({ title, submit = closeDialog, close = closeDialog, children }) {
    const onsubmit = (event) => (event.preventDefault(), submit(event));
    return html`<dialog ref=${(element) => void (this.element = element)} aria-label=${title} onclose=${close}>
      <form onsubmit=${onsubmit}><h2>${title}</h2>${children}</form>
    </dialog>`;
  }
}
