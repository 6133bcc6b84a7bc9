// The items as rows, a page at a time.

import { arrange, element, percent } from "../dom.js";
import { classNumber } from "../store.js";
import { isWaiting, timeOf, titleOf } from "./items.js";

/** The words for an item, which the grid shows too. */
export function caption(item) {
  return [
    element("span", { className: "soft" }, timeOf(item)),
    element("i", { className: "dot", "--class": classNumber(item.class_id) }),
    element("b", { className: "one-line" }, titleOf(item)),
    isWaiting(item)
      ? element("span", { className: "soft" }, percent(item.confidence))
      : element("span", { className: "tag" }, item.status === "confirmed" ? "confirmed" : "rejected"),
  ];
}

export class List {
  pageSize = 100;
  first = 0;
  count = 0;
  #rows = new Map();
  #followed = null;

  constructor(node, onChoose) {
    Object.assign(this, { node, onChoose });
  }

  turn(by) {
    this.first += by * this.pageSize;
    this.node.scrollTop = 0;
  }

  restart() {
    this.first = this.node.scrollTop = 0;
  }

  /** It turns to `current` when that is new, and otherwise leaves the page alone. */
  show(items, current) {
    const place = items.indexOf(current);
    const isNew = place >= 0 && current.start !== this.#followed;
    const anchor = Math.max(0, isNew ? place : Math.min(this.first, items.length - 1));
    this.first = anchor - (anchor % this.pageSize);
    const shown = items.slice(this.first, this.first + this.pageSize);
    const rows = shown.map((item) => {
      const key = JSON.stringify([item, titleOf(item), classNumber(item.class_id)]);
      return [key, this.#rows.get(key) ?? this.#row(item)];
    });
    rows.forEach(([, row], at) => (row.firstChild.ariaCurrent = shown[at] === current));
    [this.#rows, this.count] = [new Map(rows), shown.length];
    this.hasMore = this.first + this.count < items.length;
    arrange(this.node, [...this.#rows.values()]);
    this.#followed = current?.start;
    if (isNew) this.node.scrollTop = rows[place - this.first][1].offsetTop - this.node.clientHeight / 2;
  }

  #row(item) {
    const properties = {
      className: `event ${item.status}`,
      tabIndex: -1,
      onclick: () => this.onChoose(item),
    };
    return element("li", {}, element("button", properties, ...caption(item)));
  }
}
