// Why a caption was chosen: in words first, then the scores. The server does all the ranking.
import { Component } from "./vendor/preact.js";
import { call } from "./api.js";
import { exampleThumbnail } from "./images.js";
import { complain, counted, html, percent } from "./ui.js";
import * as work from "./work.js";

const [SEEN, SIMILAR, CANDIDATES] = [6, 3, 5];

export function Why({ detail, caption }) {
  const { evidence, examples, proposal, reasons } = detail;
  const [best] = evidence.candidates; // before any text was quoted, or a style applied
  const seen = Object.entries(evidence.concepts).slice(0, SEEN);
  const [sure, unsure] = [true, false].map((isSure) => seen.filter(([, chance]) => chance >= 0.5 === isSure).map(([word]) => word));
  return html`<section id="why" aria-labelledby="why-title">
    <h3 id="why-title">${caption === proposal.caption ? "Why this caption" : "Why Cutline’s caption"}</h3>
    ${caption !== proposal.caption && html`<p><q dir="auto">${proposal.caption}</q></p>`}
    <p>
      ${sure.length ? html`Cutline saw: <b>${sure.join(", ")}</b>.` : "Cutline saw nothing for sure."}
      ${unsure.length > 0 && ` Perhaps: ${unsure.join(", ")}.`}
      ${evidence.notes.map((note) => ` ${note}`)}
    </p>
    ${evidence.neighbours.length > 0 && html`
      <h4>${evidence.library === "own" ? "Your examples most like it" : "Built-in captions that fit it best"}</h4>
      <ol id="similar">${evidence.neighbours.slice(0, SIMILAR).map(({ key, captions }) => html`<li>
        ${exampleThumbnail(examples[key])}
        <div><p class="clamp" dir="auto" title=${captions[0]}>${captions[0]}</p><p class="hint">${examples[key]?.name}</p></div>
      </li>`)}</ol>`}
    ${best && best.text !== proposal.caption && html`<h4>It was built on</h4><p><q dir="auto">${best.text}</q></p>`}
    ${reasons.runner_up
      ? html`<h4>The runner-up</h4><p><q dir="auto">${reasons.runner_up.text}</q> ${reasons.runner_up.why}</p>`
      : html`<p>No other caption competed.</p>`}
    ${reasons.criteria.length > 0 && html`<${Scores} key=${detail.key} detail=${detail} />`}
  </section>`;
}

let areScoresOpen = false;

/** Captions are columns and criteria rows: the table then fits a narrow panel, total and all. */
class Scores extends Component {
  asked = 0;

  weigh = async (weights) => {
    const mine = ++this.asked;
    this.setState({ weights, ...(weights ? {} : { ranked: null }) });
    if (!weights || !Object.values(weights).some(Boolean)) return;
    const ranked = await call("POST", `/api/pictures/${this.props.detail.id}/rerank`, { weights }).catch(complain);
    if (mine === this.asked) this.setState({ ranked });
  };

  render({ detail: { evidence, reasons: { criteria } } }, { weights, ranked }) {
    const sliders = weights ?? Object.fromEntries(criteria.map(({ name }) => [name, Math.round(100 * evidence.weights[name])]));
    const all = (ranked ?? evidence).candidates;
    const candidates = all.slice(0, CANDIDATES);
    const heat = (score, column) => {
      const scores = all.map((candidate) => candidate.scores[column]);
      return (score - Math.min(...scores)) / (Math.max(...scores) - Math.min(...scores) || 1);
    };
    const letter = (at) => "ABCDE"[at];
    return html`<details id="scores" open=${areScoresOpen} ontoggle=${(event) => (areScoresOpen = event.target.open)}>
      <summary>Scores and weights</summary>
      <ol id="candidates">${candidates.map(({ text }, at) => html`<li>
        <button class="plain" onclick=${() => work.edit({ caption: text })}><b>${letter(at)}</b><span dir="auto">${text}</span></button>
      </li>`)}</ol>
      <table>
        <thead><tr><th scope="col">What counts</th>${candidates.map((_, at) => html`<th scope="col">${letter(at)}</th>`)}</tr></thead>
        <tbody>
          ${criteria.map(({ name, label, meaning, column }) => html`<tr>
            <th scope="row" title=${meaning}>${label}
              <input type="range" aria-label="Weight of ${label}" aria-description=${meaning} value=${sliders[name]}
                oninput=${(event) => this.weigh({ ...sliders, [name]: event.target.valueAsNumber })} />
            </th>
            ${candidates.map(({ scores }) => html`<td class="heat" style=${{ "--heat": heat(scores[column], column) }}>${scores[column].toFixed(2)}</td>`)}
          </tr>`)}
          <tr><th scope="row">Overall</th>${candidates.map(({ closeness }) => html`<td><b>${percent(closeness)}</b></td>`)}</tr>
        </tbody>
      </table>
      <p class="hint" role="status">
        ${!weights ? `Of ${counted(all.length, "candidate")}. Move a slider to rank them again.`
          : Object.values(weights).some(Boolean) ? "Ranked by your weights. Click a caption to take it." : "Give something some weight."}
      </p>
      ${weights && html`<button class="link" onclick=${() => this.weigh(null)}>Reset weights</button>`}
    </details>`;
  }
}
