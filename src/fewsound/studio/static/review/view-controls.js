// The buttons and keys that move the close-up, and playing from it.

import { attempt, clock, duration } from "../dom.js";
import { around, playBox, playable, slowdownFor } from "./recording.js";

const AUDIBLE_S = 0.3; // any less is heard as a click

/** Seconds from "90", "1:30" or "1:01:30.5", or NaN. */
function parseTime(text) {
  const fields = text.trim().replace(",", ".");
  if (!/^(\d+:){0,2}\d*\.?\d+$/.test(fields)) return NaN;
  return fields.split(":").reduce((seconds, field) => 60 * seconds + Number(field), 0);
}

export function describeView(parts, { start, end, low_hz: low, high_hz: high }) {
  const kHz = (hz) => Number((hz / 1000).toFixed(high - low < 2000 ? 2 : 1));
  const length = end - start < 60 ? duration(end - start) : clock(end - start, 0);
  parts.shown.textContent = `${length} from ${clock(start, end - start < 2 ? 3 : 1)} · ${kHz(low)}–${kHz(high)} kHz`;
}

/** Returns the actions by key, and `playItem`. */
export function viewControls(parts, spectrogram, onDone) {
  const zoom = (axis, factor) => () => spectrogram.zoom(axis, factor);
  const scroll = (axis, shift) => () => spectrogram.viewport.move(axis, { shift });
  const slowdownOf = (box) => Number(parts.speed.value) || slowdownFor(box);

  function play(box, slowdown, node) {
    const part = playable(box, slowdown);
    const notes = [
      ...(slowdown > 1 ? [`${slowdown} times slower`] : []),
      ...(part.end < box.end ? [`the first ${duration(part.end - part.start)} only`] : []),
    ];
    parts.played.textContent = notes.length ? `Played ${notes.join(", ")}` : "";
    return attempt(parts.error, () => playBox(part, slowdown, node ?? spectrogram.playhead(part)));
  }

  function playShown() {
    const { box } = spectrogram.viewport;
    return play(box, slowdownOf(box));
  }

  /** In the close-up's band, which the user can narrow. A brief or ultrasonic call is heard in its own. */
  function playItem(item, node) {
    const slowdown = slowdownOf(item.high_hz ? item : spectrogram.viewport.box);
    const marginS = (AUDIBLE_S / slowdown - (item.end - item.start)) / 2;
    const { start, end } = around(item, 0, marginS);
    const band =
      node || slowdown > 1 || item.status === "marked" ? around(item, 0.2) : spectrogram.viewport.box;
    return play({ ...band, start, end }, slowdown, node);
  }

  const keys = {
    "+": (parts.zoomIn.onclick = zoom("time", 2)),
    "=": parts.zoomIn.onclick,
    "-": (parts.zoomOut.onclick = zoom("time", 0.5)),
    "]": (parts.narrow.onclick = zoom("hz", 2)),
    "[": (parts.widen.onclick = zoom("hz", 0.5)),
    "shift+arrowleft": scroll("time", -0.5),
    "shift+arrowright": scroll("time", 0.5),
    "shift+arrowdown": scroll("hz", -0.25),
    "shift+arrowup": scroll("hz", 0.25),
    a: (parts.showAll.onclick = () => spectrogram.viewport.show(spectrogram.viewport.whole)),
    p: (parts.playShown.onclick = playShown),
    g: () => parts.time.focus(),
  };
  parts.speed.onchange = onDone;
  parts.goTo.onsubmit = (event) => {
    event.preventDefault();
    attempt(parts.error, () => {
      const [seconds, { viewport }] = [parseTime(parts.time.value), spectrogram];
      if (!(seconds <= viewport.most.time)) {
        throw new Error(`Give a time such as 1:30 or 90, up to ${clock(viewport.most.time)}.`);
      }
      viewport.centre("time", seconds);
      parts.time.value = "";
      onDone();
    });
  };
  return { keys, playItem };
}
