// Browse, search and forget the library's examples.
import { Component } from "./vendor/preact.js";
import { call } from "./api.js";
import { exampleThumbnail } from "./images.js";
import { Dialog, closeDialog, complain, counted, draw, html, say, state } from "./ui.js";

const PAGE = 48;

export const describe = () => call("GET", "/api/library").then((library) => draw({ library }), () => {});

export class Library extends Component {
  state = { search: "", examples: null, hasMore: false, forgetting: [] };
  asked = 0;

  componentDidMount() {
    this.browse("");
  }

  /** More follow the last id that is shown, since places shift as examples come and go. */
  async browse(search, before) {
    const mine = ++this.asked;
    const query = new URLSearchParams({ search, limit: PAGE + 1, ...(before && { before }) });
    const [found] = await Promise.all([call("GET", `/api/examples?${query}`).catch(complain), describe()]);
    if (!found || mine !== this.asked) return;
    this.setState(({ examples }) => ({ search, examples: [...(before ? examples : []), ...found.slice(0, PAGE)], hasMore: found.length > PAGE, last: found[PAGE - 1]?.id }));
  }

  oninput = ({ target }) => {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.browse(target.value.trim()), 200);
  };

  async forget({ id, name }) {
    closeDialog();
    say(`Forgetting ${name}…`);
    this.setState(({ forgetting }) => ({ forgetting: [...forgetting, id] }));
    const reply = await call("DELETE", `/api/examples/${id}`).catch(complain);
    this.setState(({ examples, forgetting }) => ({ examples: examples.filter((one) => !reply || one.id !== id), forgetting: forgetting.filter((one) => one !== id) }));
    say(reply ? `Forgot ${name}.${reply.untrained.length ? " A model trained on it was deleted; run cutline train again." : ""}` : "");
    describe();
  }

  confirm = (example) => draw({ dialog: () => html`<${Dialog} title="Forget this example?" submit=${() => this.forget(example)}>
    <blockquote dir="auto">${example.captions[0]}</blockquote>
    <p>It is erased from the library, which may then be refitted. Your picture and its sidecar stay. This cannot be undone.</p>
    ${state.library.trained.length > 0 && html`<p class="note bad">Models trained on it are deleted too, until you run <code>cutline train</code> again.</p>`}
    <div class="buttons"><button type="button" onclick=${closeDialog}>Cancel</button><button class="danger">Forget</button></div>
  <//>` });

  render(_, { search, examples, hasMore, last, forgetting }) {
    const { library } = state;
    const none = search ? `Nothing matches “${search}”.` : "No examples yet. Each caption you save becomes one; until then, the starter captions your pictures.";
    return html`<section id="library" aria-labelledby="library-title">
      <div class="library-head">
        <div><h2 id="library-title">Library</h2>
          <p class="hint">${library && `${counted(library.examples, "example")} · ${counted(library.captions, "caption")} · ${library.path}`}</p></div>
        <input id="search" type="search" placeholder="Search captions and names" aria-label="Search the library" maxlength="500" oninput=${this.oninput} />
      </div>
      ${!examples?.length && !hasMore && html`<p class="blank" role="status">${examples ? none : "Loading…"}</p>`}
      <ul id="examples">${examples?.map((example) => html`<li key=${example.id} class="card" aria-busy=${forgetting.includes(example.id)}>
        ${exampleThumbnail(example)}
        ${example.captions.map((caption) => html`<p class="caption" dir="auto">${caption}</p>`)}
        <div class="under">
          ${example.reviewed && html`<span class="badge saved">Reviewed</span>`}
          <span class="hint name" title=${example.key}>${example.name}</span>
          ${library?.writable && html`<button class="link" aria-label="Forget ${example.name}" onclick=${() => this.confirm(example)}>Forget</button>`}
        </div>
      </li>`)}</ul>
      ${hasMore && html`<button id="examples-more" onclick=${() => this.browse(search, last)}>Show more</button>`}
    </section>`;
  }
}
