// The Review tab: open a recording, mark sounds in it, and judge what is found.

import { attempt, clock, counted, isTyping, partsOf } from "../dom.js";
import { onFiles } from "../files.js";
import { stopPlaying } from "../player.js";
import { change, className, isTaught, onProject, project, undoing } from "../store.js";
import { Events } from "./events.js";
import { follow, isWaiting, suggested, timeOf, verdictOn } from "./items.js";
import { drawQuestion, tally } from "./question.js";
import { accept, around, load, open, reopening, review, urlOf, watch } from "./recording.js";
import { Spectrogram } from "./spectrogram.js";
import { describeView, viewControls } from "./view-controls.js";

const section = document.querySelector("#review");
const parts = partsOf(section);
const takeKeys = () => parts.verdict.focus({ preventScroll: true });
const spectrogram = new Spectrogram(parts.spectrogram, {
  onChoose: (item) => choose(item, { staysHere: true }),
  onMove: (view) => describeView(parts, view),
});
const { keys: viewKeys, playItem } = viewControls(parts, spectrogram, takeKeys);
const events = new Events(parts.events, { choose: chooseFromCard, playItem, judgeAll, onDone: takeKeys });
let openKey = null;
let current = null;
/** Whether `current` was picked on the spectrogram, so that a verdict on it leaves the view where it is. */
let staysHere = false;
/** The view that the recording opened with. Until the user leaves it, the first event may be brought up. */
let untouchedView = null;
let isJudging = false;

function draw() {
  parts.opener.hidden = review !== null;
  parts.desk.hidden = review === null;
  if (review?.key !== openKey) startOver();
  if (!review) return;
  current &&= follow(current, review.items);
  parts.name.textContent = review.name;
  parts.tally.textContent = `${clock(review.seconds, review.seconds < 10 ? 1 : 0)} · ${tally(review)}`;
  parts.progress.value = review.progress;
  parts.searchError.textContent = review.error ?? "";
  events.show(current);
  spectrogram.show(review.items, current);
  drawQuestion(parts, review, current, judge);
  if (untouchedView && review.progress === 1) {
    const isUntouched = untouchedView === JSON.stringify(spectrogram.viewport.box);
    untouchedView = null;
    if (isUntouched) choose(events.queue.find(isWaiting), { isSilent: true });
  }
}

function startOver() {
  [openKey, current, spectrogram.viewport] = [review?.key, null, null];
  if (!review) return;
  spectrogram.open(review);
  events.restart();
  untouchedView = JSON.stringify(spectrogram.viewport.box);
}

function choose(item, { staysHere: stays = false, isSilent = false } = {}) {
  if (!item) return;
  [current, staysHere, untouchedView] = [item, stays, null];
  if (!stays) spectrogram.viewport.reveal(item);
  draw();
  if (isSilent || section.hidden) return;
  if (item.status === "marked" && !project.classes.length) parts.newName.focus({ preventScroll: true });
  else takeKeys();
  playItem(item);
}

function chooseFromCard(item) {
  choose(item);
  parts.spectrogram.scrollIntoView({ block: "nearest" });
}

function step(by) {
  const place = events.queue.indexOf(current);
  choose(place < 0 ? (events.queue.find(isWaiting) ?? events.queue[0]) : events.queue[place + by]);
}

function cancel() {
  stopPlaying();
  if (spectrogram.cancel()) return;
  current = untouchedView = null;
  parts.newName.value = parts.time.value = "";
  events.grid.pick(() => false);
  draw();
  takeKeys();
}

/** Resolves to whether it was saved. What is asked meanwhile is dropped, not given to an event not yet seen. */
async function save(path, body, description, errorPlace, onUndone) {
  if (isJudging) return false;
  isJudging = section.ariaBusy = true;
  const send = () => change(urlOf(path), body, description, onUndone);
  const isSaved = await attempt(errorPlace, async () => accept((await reopening(send)).review));
  isJudging = section.ariaBusy = false;
  return isSaved;
}

/** An undo brings `item` back, so that the key which corrects a slip goes to it. */
function returnTo(item) {
  const [{ key }, stays, view] = [review, staysHere, spectrogram.viewport.box];
  return async () => {
    await load();
    if (review?.key !== key) return;
    spectrogram.viewport.show(view);
    choose(item, { staysHere: stays });
  };
}

/** `target` has a `class_id` or a new class's `label`, or neither to reject. A function gives it for the item. */
async function judge(target) {
  await undoing;
  const item = current;
  if (item && typeof target === "function") target = target(item);
  if (!item || !target) return;
  const name = target.label ?? className(target.class_id);
  const description = name ? `${timeOf(item)} is now an example of ${name}.` : `Rejected ${timeOf(item)}.`;
  const [place, known] = [events.queue.indexOf(item), new Set(review.items.map(({ id }) => id))];
  if (!(await save("verdicts", [verdictOn(item, target)], description, parts.error, returnTo(item)))) return;
  parts.newName.value = "";
  takeKeys();
  if (current && current.start !== item.start) return; // the user has moved on
  const { queue } = events;
  const next =
    isWaiting(item) &&
    !staysHere &&
    (queue.slice(Math.max(place, 0)).find(isWaiting) ?? queue.find(isWaiting));
  if (next) return choose(next);
  current = review.items.find(({ id, start }) => id && !known.has(id) && start === item.start);
  draw();
}

function judgeAll(pairs, errorPlace) {
  const description = `${pairs[0][1].class_id ? "Confirmed" : "Rejected"} ${counted(pairs.length, "event")}.`;
  return save(
    "verdicts",
    pairs.map((pair) => verdictOn(...pair)),
    description,
    errorPlace,
    load,
  );
}

const confirm = () =>
  judge((item) => item.status !== "confirmed" && suggested(item) && { class_id: suggested(item) });
const reject = () => judge((item) => isTaught() && !["rejected", "dismissed"].includes(item.status) && {});
const playCurrent = () => (current ? playItem(current) : viewKeys.p());
const zoomToCurrent = () => current && spectrogram.viewport.show(around(current, 1));
const withdraw = () =>
  save(
    "verdicts/withdraw",
    { id: current.id },
    `Took back the verdict on ${timeOf(current)}.`,
    parts.error,
    returnTo(current),
  );

function actionFor(event) {
  const key = (event.shiftKey && event.key.startsWith("Arrow") ? "shift+" : "") + event.key.toLowerCase();
  if (key === "escape") return cancel;
  if (isTyping(event) || ([" ", "enter"].includes(key) && event.target.matches("a, button, input")))
    return null;
  if (/^[1-9]$/.test(key))
    return project.classes[key - 1] && (() => judge({ class_id: project.classes[key - 1].id }));
  const keys = {
    y: confirm,
    n: reject,
    z: zoomToCurrent,
    " ": playCurrent,
    enter: () => parts.newName.focus(),
  };
  return { ...viewKeys, ...keys, arrowleft: () => step(-1), arrowright: () => step(1) }[key];
}

addEventListener("keydown", (event) => {
  const isShortcut = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  const action = !section.hidden && review && !isShortcut && actionFor(event);
  if (!action) return;
  event.preventDefault();
  if (!event.repeat || event.key.startsWith("Arrow")) action();
});
parts.confirm.onclick = confirm;
parts.reject.onclick = reject;
parts.withdraw.onclick = withdraw;
parts.play.onclick = playCurrent;
parts.zoomTo.onclick = zoomToCurrent;
parts.previous.onclick = () => step(-1);
parts.next.onclick = () => step(1);
parts.naming.onsubmit = (event) => {
  event.preventDefault();
  judge({ label: parts.newName.value.trim() });
};
parts.another.onclick = () => parts.file.click();
onFiles({ zone: section, button: parts.open, input: parts.file }, ([given]) =>
  attempt(parts.openError, async () => {
    if (!given) throw new Error("There are no audio files in that folder.");
    await open(given.file);
    takeKeys();
  }),
);
watch({
  onChange: draw,
  onStatus: (text) => (parts.status.textContent = text),
  onError: (text) => (parts.openError.textContent = text),
});
onProject(() => isJudging || load());
