// The picture, large. A click, Z or the buttons zoom, and dragging or scrolling moves it.
import { Component } from "./vendor/preact.js";
import { imageOf } from "./images.js";
import { html } from "./ui.js";

const [CLICK_SCALE, MOST_SCALE, STEP] = [3, 16, 1.6];
export let viewer = null;

export class Viewer extends Component {
  scale = 1;

  /** Keeps the point at x and y, in the window, where it is. */
  zoom(scale, x, y) {
    const { frame } = this;
    const box = frame.getBoundingClientRect();
    const [left, top] = x === undefined ? [box.width / 2, box.height / 2] : [x - box.left, y - box.top];
    const by = Math.min(Math.max(scale, 1), MOST_SCALE) / this.scale;
    const place = [(frame.scrollLeft + left) * by - left, (frame.scrollTop + top) * by - top];
    frame.style.setProperty("--scale", (this.scale *= by));
    frame.scrollTo(...place);
    this.forceUpdate();
  }

  toggle = (x, y) => this.zoom(this.scale > 1.01 ? 1 : CLICK_SCALE, x, y);

  componentDidUpdate({ row }) {
    if (row.id !== this.props.row.id && this.scale !== 1) this.zoom(1);
  }

  onpointerdown = ({ clientX, clientY, pointerId }) => {
    [this.from, this.moved] = [[clientX, clientY], 0];
    this.frame.setPointerCapture(pointerId);
  };

  onpointermove = ({ buttons, clientX, clientY, pointerType }) => {
    if (!buttons || !this.from || pointerType === "touch") return; // a finger scrolls by itself
    const [x, y] = [this.from[0] - clientX, this.from[1] - clientY];
    this.frame.scrollBy(x, y);
    [this.from, this.moved] = [[clientX, clientY], this.moved + Math.hypot(x, y)];
  };

  onwheel = (event) => {
    if (!event.ctrlKey) return; // also what a pinch on a touchpad sends
    event.preventDefault();
    this.zoom(this.scale * Math.exp(-event.deltaY / 200), event.clientX, event.clientY);
  };

  render({ row, next }) {
    viewer = this;
    const isZoomed = this.scale > 1.01;
    const images = [
      next && imageOf(next, "", { hidden: true, isUrgent: true }),
      imageOf(row, "", { alt: `The picture under review, ${row.name}`, isUrgent: true }),
      isZoomed && imageOf(row, "full", { isUrgent: true }),
    ];
    return html`<div class="viewer">
      <div id="frame" class=${isZoomed ? "zoomed" : ""} tabindex=${isZoomed ? 0 : undefined} ref=${(frame) => void (this.frame = frame)}
        onpointerdown=${this.onpointerdown} onpointermove=${this.onpointermove} onwheel=${this.onwheel}
        onclick=${({ clientX, clientY }) => this.moved < 4 && this.toggle(clientX, clientY)}>
        <div>${images.filter(Boolean)}</div>
      </div>
      <div class="zoom">
        <button aria-label="Zoom out" disabled=${!isZoomed} onclick=${() => this.zoom(this.scale / STEP)}>−</button>
        <button aria-label="Zoom in" onclick=${() => this.zoom(this.scale * STEP)}>+</button>
      </div>
    </div>`;
  }
}
