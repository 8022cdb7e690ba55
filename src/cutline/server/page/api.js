// Calls to the server, and signing in when it has a token.
import { Component } from "./vendor/preact.js";
import { Dialog, draw, focusStage, html, sentence, state } from "./ui.js";

export class Offline extends Error {
  message = "The server is not answering.";
}

let signedIn = null;

async function send(path, options) {
  const reply = await fetch(path, options).catch(() => null);
  if (state.isOffline !== !reply) draw({ isOffline: !reply });
  if (!reply) throw new Offline();
  return reply;
}

/** `body` is a file, or a value to send as JSON. Throws an error whose message can be shown. */
export async function request(method, path, body) {
  const isFile = body instanceof Blob;
  const headers = body ? { "Content-Type": isFile ? "application/octet-stream" : "application/json" } : {};
  const reply = await send(path, { method, headers, body: isFile ? body : JSON.stringify(body) });
  if (reply.status === 401) {
    await (signedIn ??= new Promise((signIn) => draw({ signIn })));
    return request(method, path, body);
  }
  if (reply.ok) return reply;
  const { error } = await reply.json().catch(() => ({}));
  throw new Error(sentence(error ?? `the server failed with status ${reply.status}`));
}

export async function call(method, path, body) {
  const reply = await request(method, path, body);
  return reply.status === 204 ? null : reply.json().catch(() => Promise.reject(new Offline()));
}

export class SignIn extends Component {
  submit = async ({ target }) => {
    const token = target.elements.token.value.trim();
    const headers = { Authorization: `Bearer ${/^[!-~]+$/.test(token) ? token : ""}` };
    const reply = await send("/api/session", { method: "POST", headers }).catch((error) => error);
    if (!reply.ok) return this.setState({ error: reply.message ?? "That is not the server’s token." });
    state.signIn?.();
    signedIn = null;
    draw({ signIn: null });
    focusStage();
  };

  render(_, { error }) {
    return html`<${Dialog} title="This server needs its token" submit=${this.submit} close=${(event) => event.target.showModal()}>
      <p>It is the value of <code>CUTLINE_TOKEN</code> where the server was started.</p>
      <input name="token" type="password" aria-label="Token" autocomplete="off" required />
      <p class="wrong" role="alert">${error}</p>
      <div class="buttons"><button class="primary">Continue</button></div>
    <//>`;
  }
}
