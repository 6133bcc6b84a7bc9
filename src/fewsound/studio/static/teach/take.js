// One recording from the microphone, as a WAV file.

import { BLOCK_S, openMicrophone } from "../microphone.js";
import { stopPlaying } from "../player.js";

const blocksIn = (seconds) => Math.round(seconds / BLOCK_S);
const LONGEST = blocksIn(10);
const LONGEST_ROOM = blocksIn(30);
const PAUSE = blocksIn(1);
const MARGIN = blocksIn(0.3);
const SETTLING = blocksIn(0.2); // holds the button's click, and the device starting up
const ABOVE_ROOM_DB = 12;
const BELOW_PEAK_DB = 30;
const NO_SIGNAL_DB = -100;

let stopCurrent = () => {};

export function stopTake() {
  stopCurrent();
}

/**
 * A sound's take ends at the first pause after it, and loses the quiet around it. The room's is kept whole.
 * Resolves to the `file`, and whether it `holdsSound` that stands out from the room.
 */
export async function recordTake({ isRoom, meter, onProgress }) {
  stopTake();
  stopPlaying();
  const blocks = [];
  const levels = [];
  let stop;
  const stopped = new Promise((resolve) => (stop = stopCurrent = resolve));
  const onBlock = (block, level) => {
    blocks.push(block);
    levels.push(level);
    onProgress(blocks.length * BLOCK_S);
    const sound = isRoom ? null : findSound(levels);
    if (blocks.length >= (isRoom ? LONGEST_ROOM : LONGEST) || (sound && blocks.length - sound.last > PAUSE))
      stop();
  };
  const microphone = await openMicrophone(meter, onBlock, stop);
  await stopped;
  microphone.close();

  if (blocks.length <= SETTLING) throw new Error("That was too short. Press Record, then make the sound.");
  if (Math.max(...levels) < NO_SIGNAL_DB) throw new Error("The microphone gave only silence. Is it muted?");
  const found = isRoom ? null : findSound(levels);
  const sound = found?.first < blocks.length - SETTLING ? found : null; // or it is the click on Stop
  const kept = sound ? blocks.slice(Math.max(0, sound.first - MARGIN), sound.last + 1 + MARGIN) : blocks;
  const name = `recording ${new Date().toTimeString().slice(0, 8).replaceAll(":", ".")}.wav`;
  const file = new File([wavHeader(kept.length * kept[0].byteLength, microphone.rate), ...kept], name);
  return { file, holdsSound: sound !== null };
}

/** The first and last blocks that stand out from the room, or null. */
function findSound(levels) {
  const settled = levels.slice(SETTLING);
  const heard = settled.slice(Math.max(0, settled.findIndex((level) => level > NO_SIGNAL_DB) + 1));
  const room = heard.toSorted((a, b) => a - b)[Math.floor(heard.length / 10)];
  const threshold = Math.max(room + ABOVE_ROOM_DB, Math.max(...settled) - BELOW_PEAK_DB, -65);
  const isLoud = settled.map((level) => level > threshold);
  if (!isLoud.includes(true)) return null;
  return { first: SETTLING + isLoud.indexOf(true), last: SETTLING + isLoud.lastIndexOf(true) };
}

function wavHeader(bytes, rate) {
  const [fields, halves] = [
    (...values) => Uint32Array.of(...values),
    (...values) => Uint16Array.of(...values),
  ];
  const format = [fields(16), halves(1, 1), fields(rate, 2 * rate), halves(2, 16)]; // PCM, mono, 16-bit
  return new Blob(["RIFF", fields(36 + bytes), "WAVEfmt ", ...format, "data", fields(bytes)]);
}
