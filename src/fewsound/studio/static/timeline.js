// A recording's spectrogram twice: whole, and a few seconds of it close up, with the events on both.

import { address } from "./api.js";
import { clock, element } from "./dom.js";
import { classNumber } from "./store.js";

const PIXELS_A_SECOND = 75;
const LEAST_DRAG_PIXELS = 6;
const TICK_STEPS_S = [1, 2, 5, 10, 30, 60, 300];

export const recordingUrl = (review, file, query) =>
  address(`studio/recordings/${review.key}/${file}`, query);

export class Timeline {
  #review = null;
  #current = null;
  #centre = 0;
  #pictures = [
    element("img", { alt: "The whole recording" }),
    element("img", { alt: "Spectrogram close up" }),
  ];

  /** `onChoose` gets the event that was clicked, or a stretch that was dragged out. */
  constructor(overview, detail, onChoose) {
    Object.assign(this, { overview, detail, onChoose });
    overview.onclick = (event) => {
      this.#centre = shareAt(overview, event) * this.#review.seconds;
      this.#draw();
    };
    detail.onpointerdown = (event) => event.button === 0 && this.#follow(event);
    new ResizeObserver(() => this.#review && this.#draw()).observe(detail);
  }

  /** The box around the current event. */
  get currentBox() {
    return this.detail.querySelector(".current");
  }

  show(review, current) {
    if (current && current.status !== "marked" && current.start !== this.#current?.start) {
      this.#centre = (current.start + current.end) / 2;
    }
    [this.#review, this.#current] = [review, current];
    this.#draw();
  }

  get #view() {
    const { seconds } = this.#review;
    const eventLength =
      this.#current && this.#current.status !== "marked" ? this.#current.end - this.#current.start : 0;
    const length = Math.min(
      seconds,
      Math.max(Math.ceil(this.detail.clientWidth / PIXELS_A_SECOND), 1.5 * eventLength),
    );
    const start = Math.max(0, Math.min(this.#centre - length / 2, seconds - length));
    return { start, end: start + length };
  }

  #draw() {
    if (!this.detail.clientWidth) return;
    const [{ items, seconds, top_hz: topHz }, view] = [this.#review, this.#view];
    const whole = { start: 0, end: seconds };
    const marks = items.map((item) => box(item, whole, item.status));
    this.overview.replaceChildren(this.#picture(0, whole, 64), ...marks, box(view, whole, "window"));

    const near = [...new Set([...items, this.#current])].filter(
      (item) => item && item.end > view.start && item.start < view.end,
    );
    const boxes = near.map((item) => {
      const node = box(item, view, item === this.#current ? `${item.status} current` : item.status);
      const name = item.status === "rejected" ? "rejected" : (item.label ?? "?");
      node.append(element("b", {}, item.status === "confirmed" ? `✓ ${name}` : name));
      return node;
    });
    const top = element("span", { className: "tick top-hz" }, `${topHz / 1000} kHz`);
    this.detail.replaceChildren(
      this.#picture(1, view, 192),
      top,
      ...ticks(view, this.detail.clientWidth),
      ...boxes,
    );
  }

  #picture(which, { start, end }, height) {
    const url = recordingUrl(this.#review, "spectrogram.png", { start, end, width: 1100, height });
    const picture = this.#pictures[which];
    if (picture.getAttribute("src") !== url) picture.src = url;
    return picture;
  }

  #follow(down) {
    const view = this.#view;
    const timeAt = (event) => view.start + shareAt(this.detail, event) * (view.end - view.start);
    const stretchTo = (event) => {
      const [start, end] = [timeAt(down), timeAt(event)].sort((a, b) => a - b);
      return { start, end, label: null, status: "marked" };
    };
    const isDrag = (event) => Math.abs(event.clientX - down.clientX) >= LEAST_DRAG_PIXELS;
    this.detail.setPointerCapture(down.pointerId);
    this.detail.onpointermove = (event) => {
      this.detail.querySelector(".marked")?.remove();
      if (isDrag(event)) this.detail.append(box(stretchTo(event), view, "marked"));
    };
    this.detail.onpointerup = (event) => {
      const time = timeAt(event);
      const item = isDrag(event)
        ? stretchTo(event)
        : this.#review.items.find(({ start, end }) => start <= time && time <= end);
      if (item) this.onChoose(item);
    };
    this.detail.onlostpointercapture = () => (this.detail.onpointermove = this.detail.onpointerup = null);
  }
}

function shareAt(node, event) {
  const { left, width } = node.getBoundingClientRect();
  return Math.max(0, Math.min(1, (event.clientX - left) / width));
}

function box({ start, end, label }, view, kind) {
  const [from, to] = [start, end].map((time) => (time - view.start) / (view.end - view.start));
  return element("div", {
    className: `span ${kind}`,
    "--from": from,
    "--to": to,
    "--class": classNumber(label),
  });
}

function ticks({ start, end }, pixels) {
  const step = TICK_STEPS_S.find((seconds) => (seconds / (end - start)) * pixels >= 64) ?? end;
  const nodes = [];
  for (let time = Math.ceil(start / step) * step; time < end; time += step) {
    nodes.push(
      element("span", { className: "tick", "--from": (time - start) / (end - start) }, clock(time, 0)),
    );
  }
  return nodes;
}
