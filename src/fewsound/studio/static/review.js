// The Review tab: open a recording, and judge its events one at a time.

import { address, checkSize, get, post } from "./api.js";
import { attempt, clock, isTyping, partsOf } from "./dom.js";
import { onFiles } from "./files.js";
import { play } from "./player.js";
import { drawDesk, isWaiting } from "./review-desk.js";
import { change, onProject, project } from "./store.js";
import { Timeline, recordingUrl } from "./timeline.js";

const REMEMBERED = "fewsound-recording";
const POLL_MS = 500;

const section = document.querySelector("#review");
const parts = partsOf(section);
const timeline = new Timeline(parts.overview, parts.detail, choose);
let key = localStorage.getItem(REMEMBERED);
let review = null;
let current = null;
let isJudging = false;
let pollTimer;
let latestLoad = 0;

function draw() {
  parts.opener.hidden = review !== null;
  parts.desk.hidden = review === null;
  if (!review) return;
  drawDesk(parts, review, current, { choose, judge });
  timeline.show(review, current);
}

function accept(latest) {
  review = latest;
  const same = review.items.find((item) => item.start === current?.start && item.end === current.end);
  const leastCertain = review.progress < 1 ? null : review.items.find(isWaiting); // not known until the search ends
  if (current?.status !== "marked") current = same ?? leastCertain ?? null;
  draw();
  clearTimeout(pollTimer);
  if (review.progress < 1) pollTimer = setTimeout(load, POLL_MS);
  if (review.error) parts.error.textContent = review.error;
}

async function load() {
  if (!key || project.read_only) return;
  const mine = ++latestLoad;
  try {
    const latest = await get(`studio/recordings/${key}`);
    if (mine === latestLoad) accept(latest);
  } catch (error) {
    if (mine !== latestLoad) return;
    if (error.status === 404) {
      localStorage.removeItem(REMEMBERED);
      key = review = null;
      draw();
    }
    (review ? parts.error : parts.openError).textContent = error.message;
  }
}

function startOver(latest) {
  [key, current] = [latest.key, null];
  latestLoad += 1;
  localStorage.setItem(REMEMBERED, key);
  accept(latest);
  parts.verdict.focus({ preventScroll: true });
}

async function open([given]) {
  await attempt(parts.openError, async () => {
    if (!given) throw new Error("There are no audio files in that folder.");
    checkSize(given.file, project.uploads.recording_bytes);
    parts.status.textContent = `Opening ${given.file.name}…`;
    startOver(await post(address("studio/recordings", { name: given.file.name }), given.file));
  });
  parts.status.textContent = "";
}

function choose(item) {
  if (!item) return;
  current = item;
  draw();
  parts.verdict.focus({ preventScroll: true });
  playCurrent();
}

function playCurrent() {
  if (!current) return;
  const { start, end } = current;
  attempt(parts.error, () =>
    play(recordingUrl(review, "audio.wav", { start, end }), timeline.currentBox, end - start),
  );
}

function step(by) {
  const place = review.items.indexOf(current);
  choose(review.items[place < 0 ? 0 : place + by]);
}

/** `label` is null to reject. Keys pressed while a verdict is being saved are dropped, not given to unseen events. */
async function judge(label) {
  if (!current || isJudging) return;
  isJudging = true;
  const { start, end } = current;
  const place = isWaiting(current) ? review.items.indexOf(current) : 0;
  const description = `${clock(start)} is now ${label === null ? "background" : `an example of ${label}`}.`;
  if (
    await attempt(parts.error, () =>
      change(recordingUrl(review, "verdicts"), { start, end, label }, description),
    )
  ) {
    current = null;
    await load();
    const waiting = review?.items.filter(isWaiting) ?? [];
    choose(waiting[place] ?? waiting[0]);
  }
  isJudging = false;
}

const confirm = () => current?.label && judge(current.label);

function actionFor(event) {
  if (/^[1-9]$/.test(event.key)) {
    const target = project.classes[event.key - 1];
    return target && (() => judge(target.name));
  }
  if (event.key === " ") return event.target.matches("button, input") ? null : playCurrent;
  const actions = { y: confirm, n: () => judge(null), arrowleft: () => step(-1), arrowright: () => step(1) };
  return actions[event.key.toLowerCase()];
}

addEventListener("keydown", (event) => {
  if (section.hidden || !review || event.ctrlKey || event.metaKey || event.altKey || isTyping(event)) return;
  const action = actionFor(event);
  if (!action) return;
  event.preventDefault();
  if (!event.repeat || event.key.startsWith("Arrow")) action();
});
parts.confirm.onclick = confirm;
parts.reject.onclick = () => judge(null);
parts.play.onclick = playCurrent;
parts.previous.onclick = () => step(-1);
parts.next.onclick = () => step(1);
parts.again.onclick = () =>
  attempt(parts.error, async () => startOver(await post(recordingUrl(review, "search"))));
parts.another.onclick = () => parts.file.click();
parts.onlyConfirmed.onchange = draw;
onFiles({ zone: section, button: parts.open, input: parts.file }, open);
onProject(() => isJudging || load());
