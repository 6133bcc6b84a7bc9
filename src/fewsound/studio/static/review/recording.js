// The recording that is open on the server, and its pictures and sound.

import { Unreached, address, checkFile, get, post } from "../api.js";
import { play } from "../player.js";
import { project } from "../store.js";

const REMEMBERED = "fewsound-recording";
const POLL_MS = 600;
const USUAL_SLOWDOWN = 10; // that of bat detectors

/** The recording's name, length and items, or null. */
export let review = null;

let key = localStorage.getItem(REMEMBERED);
let file = null;
let listener;
let pollTimer;
let [latestLoad, latestAccepted] = [0, 0];
let opening = null;
let reopened = null;

export const urlOf = (path, query) => address(`studio/recordings/${review.key}/${path}`, query);

/** `onChange()` follows each change to `review`. `onStatus` and `onError` are given text. */
export function watch(callbacks) {
  listener = callbacks;
}

export async function open(given) {
  await checkFile(given, project.limits.recording_bytes);
  listener.onStatus(`Opening ${given.name}…`);
  const mine = (opening = post(address("studio/recordings", { name: given.name }), given));
  try {
    const opened = await mine;
    if (mine !== opening) return;
    [file, key] = [given, opened.key];
    localStorage.setItem(REMEMBERED, key);
    listener.onError("");
    accept(opened);
  } finally {
    if (mine === opening) {
      opening = null;
      listener.onStatus("");
    }
  }
}

export async function load() {
  if (!key || project.read_only) return;
  const mine = ++latestLoad;
  try {
    const latest = await reopening(() => get(`studio/recordings/${key}`));
    if (mine > latestAccepted) accept(latest, mine);
  } catch (error) {
    // The banner tells of an outage, and `reopen` of a recording that is gone.
    if (error.status && error.status !== 404) listener.onError(error.message);
    if (error instanceof Unreached) pollWhileSearching();
  }
}

/** Run `work`. A restart, or other tabs' recordings, may have closed this one, which is then sent again. */
export async function reopening(work) {
  const wanted = key;
  try {
    return await work();
  } catch (error) {
    if (error.status !== 404 || key !== wanted) throw error;
    await (reopened ??= reopen().finally(() => (reopened = null)));
    if (key !== wanted) throw error;
    return work();
  }
}

async function reopen() {
  if (opening) return opening;
  try {
    if (file) return await open(file);
  } catch (error) {
    if (error instanceof Unreached) throw error;
  }
  localStorage.removeItem(REMEMBERED);
  file = key = review = null;
  listener.onChange();
  listener.onError(
    "The server no longer has your last recording. Your verdicts are kept: open it again to go on.",
  );
}

/** Take in a newer `review`, unless it is of a recording that has been replaced meanwhile. */
export function accept(latest, turn = ++latestLoad) {
  if (latest.key !== key) return;
  [review, latestAccepted] = [latest, turn];
  pollWhileSearching();
  listener.onChange();
}

function pollWhileSearching() {
  clearTimeout(pollTimer);
  if (review?.progress < 1) pollTimer = setTimeout(load, POLL_MS);
}

/** An item's box, with the whole band if it has none. */
export const boxOf = ({ start, end, low_hz, high_hz }) => ({
  start,
  end,
  low_hz: low_hz ?? 0,
  high_hz: high_hz ?? review.top_hz,
});

/** `box` with `share` of its size again on each side, within the recording. */
export function around(box, share, leastS = 0) {
  const { start, end, low_hz: low, high_hz: high } = boxOf(box);
  const [seconds, hz] = [Math.max(share * (end - start), leastS), share * (high - low)];
  return {
    start: Math.max(0, start - seconds),
    end: Math.min(review.seconds, end + seconds),
    low_hz: Math.max(0, low - hz),
    high_hz: Math.min(review.top_hz, high + hz),
  };
}

export const pictureUrl = (box, width, height) => urlOf("spectrogram.png", { ...boxOf(box), width, height });

/** What brings the middle of its band within hearing. */
export function slowdownFor(box) {
  const { low_hz: low, high_hz: high } = boxOf(box);
  return (low + high) / 2 > project.limits.ultrasound_hz ? USUAL_SLOWDOWN : 1;
}

/** As much of `box` as can be played at once. */
export const playable = (box, slowdown) => ({
  ...box,
  end: Math.min(box.end, box.start + project.limits.excerpt_s / slowdown),
});

export function playBox(box, slowdown, node) {
  const url = urlOf("audio.wav", { ...boxOf(playable(box, slowdown)), slowdown });
  return reopening(() => play(url, node));
}
