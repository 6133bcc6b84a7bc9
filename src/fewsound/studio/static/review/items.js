// What the Review tab judges: events, verdicts, and the box that was just drawn, whose status is "marked".

import { clock } from "../dom.js";
import { className } from "../store.js";

export const isWaiting = ({ status }) => status === "found" || status === "near_miss";

/** The class that the detector took it for, if it began as an event. */
export const foundAs = (item) => (isWaiting(item) ? item.class_id : item.answers);

/** The class that confirming gives it, if there is one. */
export const suggested = (item) => [item.class_id, item.answers].find(className);

export const titleOf = (item) =>
  className(suggested(item)) ?? (item.status === "marked" ? "?" : "Background");

/** To about a tenth of its length, so that a bat's calls can be told apart. */
export const timeOf = (item, time = item.start) =>
  clock(time, Math.max(1, Math.min(3, Math.ceil(1 - Math.log10(item.end - item.start) - 0.5))));

/** What has become of `item` among `items`: its verdict, or the same event as a later search found it. */
export function follow(item, items) {
  if (item.status === "marked") return item;
  const own = items.filter(
    (each) => foundAs(each) === foundAs(item) && each.start < item.end && item.start < each.end,
  );
  const same =
    own.find(({ id }) => id && id === item.id) ??
    own.find(({ start, end }) => start === item.start && end === item.end);
  if (same || !isWaiting(item)) return same ?? null;
  const shared = (each) => Math.min(each.end, item.end) - Math.max(each.start, item.start);
  const moved = own.find((each) => shared(each) > Math.max(each.end - each.start, item.end - item.start) / 2);
  return moved ?? (className(item.class_id) ? item : null); // what is being looked at does not vanish
}

/** `target` has a `class_id` or a new class's `label`. With neither, it rejects. */
export function verdictOn(item, target) {
  const { start, end, low_hz, high_hz, id } = item;
  return { start, end, low_hz, high_hz, answers: foundAs(item), replaces: id, ...target };
}

const ORDERS = {
  unsure: ({ confidence }) => Math.abs(confidence - 0.5),
  sure: ({ confidence }) => -confidence,
  time: null, // as the server gives them
};

/** Those that the filters let through. By certainty, the verdicts come last. */
export function filtered(items, { classId, status, order }) {
  const shown = items.filter(
    (item) =>
      (!classId || suggested(item) === classId) &&
      (!status ||
        status === (item.status === "dismissed" ? "rejected" : item.status) ||
        (status === "waiting" && isWaiting(item))),
  );
  const rank = ORDERS[order];
  return rank ? shown.sort((a, b) => isWaiting(b) - isWaiting(a) || rank(a) - rank(b)) : shown;
}
