// Show why a caption was chosen. The server does the ranking; this only draws it.
import { call } from "./api.js";
import { $, complain, counted, h, percent, thumbnail } from "./dom.js";

const ROWS = 5;
const NEIGHBOURS = 6;
const CONCEPTS = 12;
const MEANINGS = {
  truth: "The chance that it says nothing false",
  usable: "The chance that it is true and particular enough to keep",
  searched: "Agrees with the captions that fit this picture",
  neighbours: "Agrees with the captions of similar pictures",
  likeness: "Its meaning lies near the picture",
  source: "Its own picture is like this one",
  grounded: "What it says was detected",
  coverage: "It says what was detected",
  length: "Its length is usual here",
  brevity: "It claims little",
  drafts: "Agrees with the writer’s drafts",
  likelihood: "The writer finds it likely",
};
const WEIGHTINGS = { fitted: "The library’s weights", entropy: "Entropy weights", equal: "Equal weights", given: "Your weights" };

let shown = null; // { id, original, evidence, allRows, choose, reranked }
let asked = 0;

export function showEvidence({ id, evidence, examples }, { choose, reranked }) {
  asked++;
  shown = { id, original: evidence, evidence, allRows: false, choose, reranked };
  $("similar-title").textContent = evidence.library === "starter" ? "Similar captions in the starter" : "Similar examples";
  fill($("similar"), "None.", evidence.neighbours.slice(0, NEIGHBOURS).map((near) => neighbour(near, examples[near.key])));
  fill($("concepts"), "None detected.", Object.entries(evidence.concepts).slice(0, CONCEPTS).map(
    ([word, chance]) => h("li", { class: "chip" }, word, " ", h("small", {}, percent(chance)))));
  drawSliders();
  drawMatrix();
}

function fill(list, otherwise, items) {
  list.replaceChildren(...(items.length ? items : [h("li", { class: "hint" }, otherwise)]));
}

function neighbour({ cosine, captions }, example) {
  return h("li", {},
    example?.has_picture && thumbnail(`/api/examples/${example.id}/thumbnail`),
    h("div", {}, h("p", { class: "clamp" }, captions[0]),
      h("p", { class: "hint line" }, `Similarity ${cosine.toFixed(2)}`, example && ` · ${example.name}`)));
}

function drawSliders() {
  const headings = Object.entries(shown.original.weights).map(([name, weight]) =>
    h("th", { scope: "col", title: MEANINGS[name] ?? name }, name,
      h("input", { type: "range", min: 0, max: 100, value: Math.round(weight * 100), name, "aria-label": `Weight of ${name}`, oninput: rerank }),
      h("small", {})));
  $("criteria").replaceChildren(h("th", { scope: "col" }, "Candidate"), ...headings, h("th", { scope: "col" }, "closeness"));
}

const sliders = () => [...$("criteria").querySelectorAll("input")];

function drawMatrix() {
  const { candidates, weights, weighting } = shown.evidence;
  for (const slider of sliders()) slider.nextSibling.textContent = percent(weights[slider.name] ?? 0);
  const shade = (score, column) => {
    const all = candidates.map((candidate) => candidate.scores[column]);
    const [low, high] = [Math.min(...all), Math.max(...all)];
    return high > low ? (score - low) / (high - low) : 0;
  };
  $("matrix").replaceChildren(...candidates.slice(0, shown.allRows ? undefined : ROWS).map(({ text, origin, scores, closeness }) =>
    h("tr", {},
      h("th", { scope: "row" }, h("button", { class: "plain", onclick: () => shown.choose(text) }, text, " ", h("small", {}, origin))),
      ...scores.map((score, column) => h("td", { class: "heat", "--heat": shade(score, column) }, score.toFixed(2))),
      h("td", {}, h("b", {}, closeness.toFixed(2))))));
  $("weighting").textContent = candidates.length > 1
    ? `${WEIGHTINGS[weighting]}, over ${counted(candidates.length, "candidate")}. Move a slider to re-rank.`
    : "There was only one candidate, so nothing had to be weighed.";
  $("matrix").closest(".scroller").hidden = candidates.length < 2;
  $("reset-weights").hidden = shown.evidence === shown.original;
  $("all-rows").hidden = candidates.length <= ROWS;
  $("all-rows").textContent = shown.allRows ? "Show fewer" : `Show all ${candidates.length}`;
}

function adopt(evidence) {
  shown.evidence = evidence;
  drawMatrix();
  shown.reranked(evidence);
}

async function rerank() {
  const mine = ++asked;
  const weights = Object.fromEntries(sliders().map((slider) => [slider.name, slider.valueAsNumber]));
  if (!Object.values(weights).some(Boolean)) {
    $("weighting").textContent = "Give at least one criterion some weight.";
    return;
  }
  const evidence = await call("POST", `/api/pictures/${shown.id}/rerank`, { weights }).catch(complain);
  if (evidence && mine === asked) adopt(evidence);
}

$("reset-weights").onclick = () => {
  asked++;
  drawSliders();
  adopt(shown.original);
  sliders()[0].focus();
};
$("all-rows").onclick = () => {
  shown.allRows = !shown.allRows;
  drawMatrix();
};
