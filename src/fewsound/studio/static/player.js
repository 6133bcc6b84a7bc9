// One sound plays at a time.

import { request } from "./api.js";

const audio = new Audio();
let marked = null;

/** A line sweeps across `node` while it plays. */
export async function play(url, node) {
  stopPlaying();
  audio.src = url;
  try {
    await audio.play();
  } catch (error) {
    if (error.name === "AbortError") return; // another sound took over
    await request(url); // an audio element hides the server's reason, which this throws
    throw new Error("The browser could not play this sound.");
  }
  marked = node;
  node.style.setProperty("--seconds", `${audio.duration}s`);
  node.classList.add("playing");
}

export function stopPlaying() {
  audio.pause();
  marked?.classList.remove("playing");
}

audio.onended = stopPlaying;
