// The words and buttons about the item that is being judged.

import { counted, element, percent } from "../dom.js";
import { className, isTaught, project } from "../store.js";
import { isWaiting, suggested, timeOf, titleOf } from "./items.js";

const NUMBER_KEYS = 9;
const DRAW = "Drag a box around a sound on the spectrogram";

export function drawQuestion(parts, review, current, judge) {
  [parts.question.textContent, parts.about.textContent] = current ? aboutItem(current) : aboutSearch(review);
  parts.choices.hidden = parts.itemActions.hidden = !current;
  if (!current) return;
  const isRejected = current.status === "rejected" || current.status === "dismissed";
  parts.confirm.hidden = !suggested(current) || current.status === "confirmed";
  parts.reject.hidden = isRejected || !isTaught();
  parts.withdraw.hidden = !current.id;
  const others = project.classes.flatMap(({ id, name }, place) =>
    id === suggested(current) ? [] : { id, name, place },
  );
  parts.newName.placeholder = project.classes.length ? "A new class" : "Name this sound";
  // A search redraws often, and a button that is replaced under a click loses it.
  if (parts.relabels.dataset.shown === JSON.stringify(others)) return;
  parts.relabels.dataset.shown = JSON.stringify(others);
  parts.relabels.replaceChildren(...others.map((each) => classButton(each, judge)));
}

export function tally({ items, progress }) {
  const count = (...statuses) => items.filter(({ status }) => statuses.includes(status)).length;
  return [
    `${counted(count("found", "near_miss"), "event")} to judge`,
    `${count("confirmed")} confirmed`,
    `${count("rejected", "dismissed")} rejected`,
    ...(progress < 1 && isTaught() ? [`searching, ${percent(progress)}`] : []),
  ].join(" · ");
}

function classButton({ id, name, place }, judge) {
  return element(
    "button",
    { className: "once", onclick: () => judge({ class_id: id }) },
    element("i", { className: "dot", "--class": place }),
    element("span", { className: "one-line" }, name),
    ...(place < NUMBER_KEYS ? [element("kbd", {}, String(place + 1))] : []),
  );
}

function aboutItem(item) {
  const kHz = (hz) => Number((hz / 1000).toPrecision(3));
  const band = item.high_hz ? ` · ${kHz(item.low_hz ?? 0)}–${kHz(item.high_hz)} kHz` : "";
  const [name, sure] = [`“${titleOf(item)}”`, `${percent(item.confidence)} sure`];
  const [question, state] = {
    found: [`Is this ${name}?`, sure],
    near_miss: [`Is this ${name}?`, `a near miss, ${sure}`],
    confirmed: [`Confirmed as ${name}`, "now an example"],
    rejected: ["Rejected", "now background"],
    dismissed: [
      `Not ${className(item.answers) ? name : "an event"}`,
      "not made background, since another class is here",
    ],
    marked: ["What is this?", "Esc cancels"],
  }[item.status];
  return [question, `${timeOf(item)} to ${timeOf(item, item.end)}${band} · ${state}`];
}

function aboutSearch({ items, progress }) {
  if (!isTaught()) return [DRAW, "Name it, and sounds like it will be found in the rest of the recording."];
  if (items.some(isWaiting)) return ["Pick an event, or draw a box", "→ goes to the next event in the list."];
  if (progress < 1) return ["Searching…", "Events appear as they are found."];
  return [items.length ? "Every event has a verdict" : "No events found", `${DRAW} if it was missed.`];
}
