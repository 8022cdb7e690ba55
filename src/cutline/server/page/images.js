// Pictures load a few at a time: a browser opens six connections, and a save must find one free.
import { Component } from "./vendor/preact.js";
import { server } from "./pictures.js";
import { html } from "./ui.js";

const AT_ONCE = 3; // and one more for the large picture
const waiting = [];
let loading = 0;

function next() {
  while (waiting.length && loading < AT_ONCE + Boolean(waiting[0].props.isUrgent)) {
    const { element, props } = waiting.shift();
    loading++;
    element.onload = element.onerror = ({ type }) => {
      element.dataset.state = type;
      loading--;
      next();
    };
    element.src = props.src;
  }
}

class Lazy extends Component {
  componentDidMount() {
    waiting[this.props.isUrgent ? "unshift" : "push"](this);
    queueMicrotask(next);
  }

  componentWillUnmount() {
    if (waiting.includes(this)) waiting.splice(waiting.indexOf(this), 1);
  }

  render({ alt = "", hidden }) {
    return html`<img ref=${(element) => void (this.element = element)} alt=${alt} hidden=${hidden} draggable=${false} />`;
  }
}

/** Another source is another element, so no caption ever stands beside the last picture. */
export const image = (src, props) => html`<${Lazy} key=${server.run + src} src=${src} ...${props} />`;
export const imageOf = ({ id, stamp = "" }, size, props) => image(`/api/pictures/${id}/image?${size ? `${size}=true&` : ""}v=${stamp}`, props);
export const thumbnail = (row) => html`<span class="thumb">${row.state !== "failed" && imageOf(row, "small")}</span>`;
export const exampleThumbnail = (example) => example?.has_picture && html`<span class="thumb">${image(`/api/examples/${example.id}/thumbnail`)}</span>`;
