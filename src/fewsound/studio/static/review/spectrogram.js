// A recording's spectrogram twice: whole, and close up, with the items on both. d3 gives gestures and axes.

import "../vendor/d3.min.js";
import { request } from "../api.js";
import { clock, element, partsOf } from "../dom.js";
import { classNumber } from "../store.js";
import { titleOf } from "./items.js";
import { boxOf, pictureUrl, reopening } from "./recording.js";
import { Viewport } from "./viewport.js";

const { d3 } = globalThis;
const LEAST_DRAG_PIXELS = 6;
const NAMED_FROM_PIXELS = 24;
const TICK_PIXELS = 100;
const LONG_TICKS_S = [15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400];
const MOST_STRETCH = 40; // of the last picture, which stands in while the next one loads

export class Spectrogram {
  viewport = null;
  #items = [];
  #current = null;
  #drawn = null;
  #played = null;
  #picture = null;
  #isLoading = false;
  #frame = 0;

  /** `onChoose` gets the item that was clicked, or a box that was drawn. `onMove` follows the view. */
  constructor(root, { onChoose, onMove }) {
    Object.assign(this, { onChoose, onMove, parts: partsOf(root) });
    const { overview, plot, timeAxis, hzAxis } = this.parts;
    const isPan = (event) => event.touches?.length > 1 || event.button === 1 || event.shiftKey;
    this.#zoomOn(plot, ["time"], (event) => event.type === "wheel" || isPan(event), ["time", "hz"]);
    this.#zoomOn(timeAxis, ["time"]);
    this.#zoomOn(hzAxis, ["hz"]);
    const jump = ({ x }) =>
      this.viewport.centre("time", (x / overview.clientWidth) * this.viewport.most.time);
    d3.select(overview).call(d3.drag().container(overview).on("start drag", jump));
    plot.onpointerdown = (event) => {
      if (event.isPrimary && event.button === 0 && !event.shiftKey) this.#drawFrom(event);
      else this.cancel();
    };
    plot.addEventListener("wheel", (event) => this.#scroll(event), { capture: true });
    new ResizeObserver(() => this.#redraw()).observe(plot);
  }

  open(review) {
    this.viewport = new Viewport(review, () => this.#redraw());
    this.#picture = this.#played = null;
    this.parts.picture.replaceChildren();
  }

  show(items, current) {
    [this.#items, this.#current] = [items, current];
    this.#redraw();
  }

  /** About the current item, if that is in view. */
  zoom(axis, factor) {
    const { start, end, low_hz: low, high_hz: high } = boxOf(this.#current ?? this.viewport.box);
    const middle = axis === "time" ? (start + end) / 2 : (low + high) / 2;
    const share = (middle - this.viewport.ranges[axis][0]) / this.viewport.size(axis);
    this.viewport.move(axis, { factor, pivot: share >= 0 && share <= 1 ? share : 0.5 });
  }

  /** The node for a line to sweep across while `box` plays. */
  playhead(box) {
    this.#played = box;
    this.#redraw();
    return this.parts.playhead;
  }

  /** Give up the box that is being drawn. Returns whether there was one. */
  cancel() {
    const { plot } = this.parts;
    const wasDrawing = Boolean(plot.onpointerup);
    plot.onpointermove = plot.onpointerup = this.#drawn = null;
    this.#redraw();
    return wasDrawing;
  }

  /** d3 reports a running transform. Its changes are applied, since buttons and keys move the view too. */
  #zoomOn(node, zoomed, filter = (event) => !event.button, panned = zoomed) {
    const behaviour = d3.zoom().filter(filter).touchable(true);
    let last = d3.zoomIdentity;
    behaviour.on("zoom", ({ transform, sourceEvent }) => {
      const factor = transform.k / last.k;
      const { width, height } = node.getBoundingClientRect();
      // Where the edge from which each axis rises has gone, in views.
      const edges = {
        time: (transform.x - factor * last.x) / width,
        hz: 1 - factor - (transform.y - factor * last.y) / height,
      };
      last = transform;
      if (!sourceEvent) return;
      if (factor === 1) for (const axis of panned) this.viewport.move(axis, { shift: -edges[axis] });
      else for (const axis of zoomed) this.viewport.move(axis, { factor, pivot: edges[axis] / (1 - factor) });
    });
    behaviour.on(
      "end",
      ({ sourceEvent }) => sourceEvent && behaviour.transform(d3.select(node), d3.zoomIdentity),
    );
    d3.select(node).call(behaviour).on("dblclick.zoom", null);
  }

  /** A sideways turn of the wheel scrolls, which d3 leaves out. */
  #scroll(event) {
    if (!event.shiftKey && Math.abs(event.deltaX) <= Math.abs(event.deltaY)) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    this.viewport.move("time", { shift: (event.deltaX || event.deltaY) / this.parts.plot.clientWidth });
  }

  get #scales() {
    const { clientWidth: width, clientHeight: height } = this.parts.plot;
    const { time, hz } = this.viewport.ranges;
    return { x: d3.scaleLinear(time, [0, width]), y: d3.scaleLinear(hz, [height, 0]) };
  }

  /** A box too flat to have a band marks only a time. */
  #drawFrom(down) {
    const { plot } = this.parts;
    const pointAt = (event) => {
      const [{ x, y }, [left, top]] = [this.#scales, d3.pointer(event, plot)];
      return [x.clamp(true).invert(left), y.clamp(true).invert(top)];
    };
    const origin = pointAt(down);
    const boxTo = (event) => {
      const [wide, high] = [event.clientX - down.clientX, event.clientY - down.clientY].map(Math.abs);
      const [[start, end], band] = d3.zip(origin, pointAt(event)).map((pair) => d3.extent(pair));
      if (Math.max(wide, high) < LEAST_DRAG_PIXELS || wide < 1 || start === end) return null;
      const [low_hz, high_hz] = high < 2 * LEAST_DRAG_PIXELS || band[0] === band[1] ? [null, null] : band;
      return { start, end, low_hz, high_hz, class_id: null, answers: null, status: "marked" };
    };
    plot.setPointerCapture(down.pointerId);
    plot.onpointermove = (event) => {
      this.#drawn = boxTo(event);
      this.#redraw();
    };
    plot.onpointerup = (event) => {
      const item = boxTo(event) ?? this.#itemAt(...pointAt(event));
      this.cancel();
      if (item) this.onChoose(item);
    };
    plot.onpointercancel = () => this.cancel();
  }

  /** The shortest there, and one whose band holds the point before any other. */
  #itemAt(time, hz) {
    const slack = (LEAST_DRAG_PIXELS / 2 / this.parts.plot.clientWidth) * this.viewport.size("time");
    const near = this.#items.filter(({ start, end }) => start - slack <= time && time <= end + slack);
    const misses = (item) => hz < boxOf(item).low_hz || hz > boxOf(item).high_hz;
    return d3.sort(near, misses, ({ start, end }) => end - start)[0];
  }

  #redraw() {
    cancelAnimationFrame(this.#frame);
    this.#frame = requestAnimationFrame(() => this.viewport && this.parts.plot.clientWidth && this.#draw());
  }

  #draw() {
    const { overview, whole, marks, boxes, playhead, timeAxis, hzAxis } = this.parts;
    const [{ box: view, whole: all }, scales] = [this.viewport, this.#scales];
    const url = pictureUrl(all, 1100, 64);
    if (whole.getAttribute("src") !== url || (whole.complete && !whole.naturalWidth)) whole.src = url;
    const along = { x: d3.scaleLinear([0, all.end], [0, overview.clientWidth]) };
    const windowBox = placed(element("div", { className: "box window" }), view, along);
    marks.replaceChildren(...distinct(this.#items, along.x).map((item) => boxFor(item, along)), windowBox);

    const current = this.#drawn ?? this.#current;
    const isInView = ({ start, end }) => end > view.start && start < view.end;
    const others = distinct(
      this.#items.filter((item) => item !== current && isInView(item)),
      scales.x,
    );
    const shown = [...others, ...(current && isInView(current) ? [current] : [])];
    boxes.replaceChildren(...shown.map((item) => namedBox(item, scales, item === current)));
    if (this.#played) placed(playhead, this.#played, scales);
    this.#drawPicture();
    d3.select(timeAxis).select("g").call(timeTicks(scales.x));
    d3.select(hzAxis)
      .select("g")
      .call(
        d3
          .axisLeft(scales.y)
          .ticks(6)
          .tickSizeOuter(0)
          .tickFormat((hz) => hz / 1000),
      );
    this.onMove(view);
  }

  /** One picture is asked for at a time, so a long gesture leaves no queue behind it. */
  async #drawPicture() {
    const [{ picture, plot }, { viewport }] = [this.parts, this];
    const { box } = viewport;
    if (this.#picture) {
      const { image, box: shown } = this.#picture;
      const stretch = Math.max(
        (shown.end - shown.start) / viewport.size("time"),
        (shown.high_hz - shown.low_hz) / viewport.size("hz"),
      );
      placed(image, shown, this.#scales, Infinity).hidden = stretch > MOST_STRETCH;
    }
    const url = pictureUrl(box, Math.min(plot.clientWidth, 2400), plot.clientHeight);
    plot.ariaBusy = url !== this.#picture?.url;
    if (this.#isLoading || url === this.#picture?.url) return;
    this.#isLoading = true;
    const image = element("img", { src: url, alt: "Spectrogram close up", className: "box" });
    const isLoaded = await image.decode().then(
      () => true,
      () => false,
    );
    this.#isLoading = false;
    if (isLoaded && viewport === this.viewport) {
      this.#picture = { image, box, url };
      picture.replaceChildren(placed(image, box, this.#scales, Infinity));
    }
    if (isLoaded || viewport !== this.viewport) this.#redraw();
    else reopening(() => request(url)).catch(() => {}); // a recording that is opened again is drawn again
  }
}

/** Of the items that would be drawn alike, one. An hour can hold thousands. */
function distinct(items, x) {
  const keyOf = (item) => [item.class_id, item.status, x(item.start) >> 1, x(item.end) >> 1].join();
  return [...new Map(items.map((item) => [keyOf(item), item])).values()];
}

/** What lies over `reach` pixels outside the plot is cut off, which keeps a box's name in sight. */
function placed(node, item, { x, y }, reach = 4) {
  const within = (scale, value) => Math.max(-reach, Math.min(scale(value), d3.max(scale.range()) + reach));
  const { start, end, low_hz: low, high_hz: high } = boxOf(item);
  node.style.left = `${within(x, start)}px`;
  node.style.width = `${within(x, end) - within(x, start)}px`;
  if (y) {
    node.style.top = `${within(y, high)}px`;
    node.style.height = `${within(y, low) - within(y, high)}px`;
  }
  return node;
}

function boxFor(item, scales) {
  return placed(
    element("div", { className: `box ${item.status}`, "--class": classNumber(item.class_id) }),
    item,
    scales,
  );
}

function namedBox(item, scales, isCurrent) {
  const node = boxFor(item, scales);
  node.classList.toggle("current", isCurrent);
  node.classList.toggle("thin", !isCurrent && parseFloat(node.style.width) < 3);
  node.classList.toggle("tall", parseFloat(node.style.top) < 20);
  if (isCurrent || parseFloat(node.style.width) >= NAMED_FROM_PIXELS) {
    const sign = { confirmed: "✓ ", rejected: "✕ ", dismissed: "✕ " }[item.status] ?? "";
    node.append(element("b", {}, sign + titleOf(item)));
  }
  return node;
}

function timeTicks(x) {
  const [[start, end], count] = [x.domain(), x.range()[1] / TICK_PIXELS];
  const decimal = d3.tickStep(start, end, count);
  const step =
    decimal <= 10 ? decimal : (LONG_TICKS_S.find((seconds) => seconds >= (end - start) / count) ?? end);
  return d3
    .axisBottom(x)
    .tickSizeOuter(0)
    .tickValues(d3.range(Math.ceil(start / step) * step, end, step))
    .tickFormat((time) => clock(time, d3.precisionFixed(step)));
}
