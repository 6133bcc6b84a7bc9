// The card of all the events: its filters, its list or grid, and the downloads.

import { download } from "../api.js";
import { attempt, partsOf, withoutSuffix } from "../dom.js";
import { project } from "../store.js";
import { Grid } from "./grid.js";
import { filtered, isWaiting, suggested } from "./items.js";
import { List } from "./list.js";
import { reopening, review, urlOf } from "./recording.js";

export class Events {
  /** The items that pass the filters, in the chosen order. */
  queue = [];
  #current = null;

  /** `judgeAll` takes pairs of an item and its target, and where to put an error. */
  constructor(root, { choose, playItem, judgeAll, onDone }) {
    const parts = (this.parts = partsOf(root));
    this.list = new List(parts.list, choose);
    this.grid = new Grid(parts.grid, {
      onPick: () => this.#drawPicked(),
      onPlay: playItem,
      onChoose: choose,
    });
    parts.filters.onchange = () => {
      this.restart();
      this.show(this.#current);
      onDone();
    };
    parts.earlier.onclick = () => this.#turn(-1);
    parts.later.onclick = () => this.#turn(1);
    parts.pickedAs.onchange = () => this.#drawPicked();
    parts.onlyConfirmed.onchange = () => this.#drawDownloads();
    parts.pickRest.onclick = () => this.grid.pick(isWaiting);
    const judgePicked = async (targetOf) => {
      const pairs = this.grid.picked.map((item) => [item, targetOf(item)]);
      if (!(await judgeAll(pairs, parts.gridError))) return;
      parts.pickedAs.value = "";
      this.grid.pick(() => false);
    };
    parts.rejectPicked.onclick = () => judgePicked(() => ({}));
    parts.confirmPicked.onclick = () =>
      judgePicked((item) => ({ class_id: parts.pickedAs.value || suggested(item) }));
    for (const button of parts.formats.children) button.onclick = () => this.#download(button.dataset);
  }

  get isGrid() {
    return this.parts.asGrid.checked;
  }

  get #pages() {
    return this.isGrid ? this.grid : this.list;
  }

  restart() {
    this.list.restart();
    this.grid.restart();
  }

  show(current) {
    const { classFilter, pickedAs, statusFilter, order, list, gridPane, range, earlier, later } = this.parts;
    offerClasses(classFilter, (name) => name);
    offerClasses(pickedAs, (name) => `as ${name}`);
    this.#current = current;
    this.queue = filtered(review.items, {
      classId: classFilter.value,
      status: statusFilter.value,
      order: order.value,
    });
    [list.hidden, gridPane.hidden] = [this.isGrid, !this.isGrid];
    this.#pages.show(this.queue, current);
    const { first, count, hasMore } = this.#pages;
    const [from, to, all] = [first + 1, first + count, this.queue.length].map((n) => n.toLocaleString("en"));
    range.textContent = !count
      ? "None"
      : this.isGrid
        ? `${count} shown, ${all} in all`
        : `${from}–${to} of ${all}`;
    [earlier.disabled, later.disabled] = [!first, !hasMore];
    this.#drawDownloads();
  }

  /** A part of the events would pass for all of them. */
  #drawDownloads() {
    const { formats, onlyConfirmed, downloadsWait } = this.parts;
    downloadsWait.hidden = review.progress === 1 || onlyConfirmed.checked;
    for (const button of formats.children) button.disabled = !downloadsWait.hidden;
  }

  #turn(by) {
    this.#pages.turn(by);
    this.show(this.#current);
  }

  #drawPicked() {
    const { confirmPicked, rejectPicked, pickedAs } = this.parts;
    const { picked } = this.grid;
    confirmPicked.textContent = `Confirm ${picked.length}`;
    rejectPicked.textContent = `Reject ${picked.length}`;
    rejectPicked.disabled = !picked.length;
    confirmPicked.disabled = !picked.length || !(pickedAs.value || picked.every(suggested));
  }

  async #download({ format, suffix }) {
    const { downloadError, onlyConfirmed } = this.parts;
    const url = urlOf("events", { format, only_confirmed: onlyConfirmed.checked });
    const name = withoutSuffix(review.name) + suffix;
    await attempt(downloadError, () => reopening(() => download(url, name)));
  }
}

/** The classes follow a menu's first option. It is left alone while they stay the same, since it may be open. */
function offerClasses(menu, wording) {
  const key = JSON.stringify(project.classes.map(({ id, name }) => [id, name]));
  if (menu.dataset.shown === key) return;
  menu.dataset.shown = key;
  const options = project.classes.map(
    ({ id, name }) => new Option(wording(name), id, false, id === menu.value),
  );
  menu.replaceChildren(menu.firstElementChild, ...options);
}
