// The words and buttons around the Review tab's timeline.

import { clock, counted, element, percent } from "./dom.js";
import { classNumber, project } from "./store.js";
import { recordingUrl } from "./timeline.js";

const MOST_ROWS = 200;
const NUMBER_KEYS = 9;

export const isWaiting = ({ status }) => status === "found" || status === "near_miss";

export function drawDesk(parts, review, current, actions) {
  const count = (status) => review.items.filter((item) => item.status === status).length;
  parts.name.textContent = review.name;
  parts.tally.textContent = [
    clock(review.seconds, 0),
    `${counted(count("found") + count("near_miss"), "event")} to judge`,
    `${count("confirmed")} confirmed`,
    `${count("rejected")} rejected`,
  ].join(" · ");
  parts.progress.hidden = review.progress >= 1;
  parts.progress.value = review.progress;
  parts.again.hidden = !review.is_outdated;
  parts.again.title = "Use what it has learnt since this search";
  drawQuestion(parts, review, current, actions);
  drawList(parts.list, review.items, current, actions);
  for (const link of parts.downloads.children) {
    const { format, suffix } = link.dataset;
    link.href = recordingUrl(review, "events", { format, only_confirmed: parts.onlyConfirmed.checked });
    link.download = review.name.replace(/\.[^.]*$/, "") + suffix;
  }
  parts.downloads.hidden = review.progress < 1; // a part of the events would pass for all of them
}

function drawQuestion(parts, review, current, { judge }) {
  [parts.question.textContent, parts.about.textContent] = current ? aboutEvent(current) : aboutSearch(review);
  parts.choices.hidden = parts.transport.hidden = !current;
  if (!current) return;
  parts.confirm.hidden = current.label === null;
  const buttons = project.classes.flatMap(({ name }, place) => {
    if (name === current.label) return [];
    const dot = element("i", { className: "dot", "--class": place });
    const shortcut = place < NUMBER_KEYS ? [element("kbd", {}, String(place + 1))] : [];
    return [
      element(
        "button",
        { onclick: () => judge(name) },
        dot,
        element("span", { className: "one-line" }, name),
        ...shortcut,
      ),
    ];
  });
  parts.relabelHint.textContent = buttons.length ? "or it is" : "";
  parts.relabels.replaceChildren(...buttons);
}

function aboutEvent({ start, end, label, confidence, status }) {
  const when = `${clock(start)} to ${clock(end)}`;
  return {
    found: [`Is this “${label}”?`, `${when} · ${percent(confidence)} sure`],
    near_miss: [`Is this “${label}”?`, `${when} · a near miss, ${percent(confidence)} sure`],
    confirmed: [`Confirmed as “${label}”`, `${when} · now an example`],
    rejected: ["Rejected", `${when} · now background`],
    marked: ["What is this?", `${when} · marked by you`],
  }[status];
}

function aboutSearch({ items, progress, is_outdated: isOutdated }) {
  if (progress < 1) return ["Searching…", "Events appear below as they are found. Pick one to start now."];
  const missed = "Drag across the spectrogram to mark a sound that it missed.";
  if (!items.length) return ["No events found", missed];
  return [
    "Every event has a verdict",
    isOutdated ? `Search again to use what it has learnt. ${missed}` : missed,
  ];
}

function drawList(list, items, current, { choose }) {
  const first = Math.max(0, items.indexOf(current) - MOST_ROWS / 2);
  const rows = items.slice(first, first + MOST_ROWS).map((item) => {
    const row = element(
      "button",
      {
        className: `event ${item.status}`,
        tabIndex: -1,
        "aria-current": item === current,
        onclick: () => choose(item),
      },
      element("span", { className: "soft" }, clock(item.start)),
      element("i", { className: "dot", "--class": classNumber(item.label) }),
      element("b", {}, item.label ?? "Background"),
    );
    if (item.status !== "found")
      row.append(element("span", { className: "tag" }, item.status.replace("_", " ")));
    if (isWaiting(item)) row.append(element("span", { className: "soft" }, percent(item.confidence)));
    return element("li", {}, row);
  });
  list.replaceChildren(...rows);
  const row = list.querySelector("[aria-current=true]");
  if (row && list.dataset.start !== `${current.start}`)
    list.scrollTop = row.offsetTop - list.clientHeight / 2;
  list.dataset.start = current?.start;
}
