// One sound plays at a time.

const audio = new Audio();
let marked = null;

/** A line sweeps across `node` while it plays. */
export async function play(url, node, seconds) {
  stopPlaying();
  audio.src = url;
  try {
    await audio.play();
  } catch (error) {
    if (error.name === "AbortError") return; // another sound took over
    throw new Error("The browser could not play this sound.");
  }
  marked = node;
  node?.style.setProperty("--seconds", `${seconds}s`);
  node?.classList.add("playing");
}

export function stopPlaying() {
  audio.pause();
  marked?.classList.remove("playing");
}

audio.onended = stopPlaying;
