// The items as spectrograms, to judge many at a glance.

import { arrange, element } from "../dom.js";
import { classNumber } from "../store.js";
import { follow, titleOf } from "./items.js";
import { caption } from "./list.js";
import { around, boxOf, pictureUrl, review } from "./recording.js";

/** A page keeps its tiles through verdicts and searches, so that nothing unseen slips under a click. */
export class Grid {
  pageSize = 24;
  first = 0;
  #tiles = [];
  #items = [];
  #lastPicked = null;

  constructor(node, { onPick, onPlay, onChoose }) {
    Object.assign(this, { node, onPick, onPlay, onChoose });
  }

  get count() {
    return this.#tiles.length;
  }

  get picked() {
    return this.#tiles.filter(({ box }) => box.checked).map(({ item }) => item);
  }

  /** Tick the items that pass `test`, and no others. */
  pick(test) {
    for (const { box, item } of this.#tiles) box.checked = test(item);
    this.onPick();
  }

  /** Judged tiles may have left their places in the order, so the next page starts that much earlier. */
  turn(by) {
    const staying = this.#items
      .slice(0, this.first + this.pageSize)
      .filter((item) => this.#holds(item)).length;
    this.first = Math.max(0, this.first + (by > 0 ? staying : -this.pageSize));
    this.#tiles = [];
  }

  restart() {
    this.first = 0;
    this.#tiles = [];
  }

  show(items) {
    this.#items = items;
    for (const tile of this.#tiles) tile.item = follow(tile.original, review.items);
    this.#tiles = this.#tiles.filter(({ item }) => item);
    if (!this.count && this.first >= items.length) this.first = 0;
    if (!this.picked.length) {
      const fresh = items
        .slice(this.first, this.first + 2 * this.pageSize)
        .filter((item) => !this.#holds(item));
      this.#tiles.push(...fresh.slice(0, this.pageSize - this.count).map((item) => this.#tile(item)));
    }
    this.hasMore = items.slice(this.first).some((item) => !this.#holds(item));
    for (const { node, item, words } of this.#tiles) {
      const key = [item.status, item.confidence, titleOf(item), classNumber(item.class_id)].join();
      if (words.dataset.key === key) continue;
      words.dataset.key = key;
      node.className = `tile ${item.status}`;
      words.replaceChildren(...caption(item));
    }
    arrange(
      this.node,
      this.#tiles.map(({ node }) => node),
    );
    this.onPick();
  }

  #holds(item) {
    return this.#tiles.some((tile) => tile.item === item);
  }

  #tile(item) {
    const [inner, outer] = [boxOf(item), around(item, 1)];
    const [seconds, hz] = [outer.end - outer.start, outer.high_hz - outer.low_hz];
    const insets = [
      (outer.high_hz - inner.high_hz) / hz,
      (outer.end - inner.end) / seconds,
      (inner.low_hz - outer.low_hz) / hz,
      (inner.start - outer.start) / seconds,
    ];
    const frame = element("i", {
      className: "frame",
      "--inset": insets.map((share) => `${100 * share}%`).join(" "),
    });
    const box = element("input", {
      type: "checkbox",
      "aria-label": `Select the event at ${item.start.toFixed(3)} s`,
    });
    const picture = element(
      "label",
      {},
      element("img", { alt: "", src: pictureUrl(outer, 192, 128) }),
      frame,
      box,
    );
    const words = element("button", { className: "event", title: "Show it in the close-up" });
    const play = element("button", { className: "listen", "aria-label": "Play" }, "▶");
    const tile = { item, original: item, box, words, node: element("li", {}, picture, play, words) };
    picture.onclick = (event) => {
      if (event.target !== box) event.preventDefault(); // Firefox passes no Shift-click on to the box
      this.#toggle(tile, event.target === box ? box.checked : !box.checked, event.shiftKey);
    };
    play.onclick = () => this.onPlay(tile.item, frame);
    words.onclick = () => this.onChoose(tile.item);
    return tile;
  }

  #toggle(tile, isPicked, isRange) {
    const [to, from] = [tile, this.#lastPicked].map((each) => this.#tiles.indexOf(each));
    const range =
      isRange && from >= 0 ? this.#tiles.slice(Math.min(from, to), Math.max(from, to) + 1) : [tile];
    for (const { box } of range) box.checked = isPicked;
    this.#lastPicked = tile;
    this.onPick();
  }
}
