// The microphone, unprocessed: noise suppression is made for speech, and removes the sounds being taught.

const RAW = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
const REASONS = {
  NotAllowedError: "The microphone is blocked. Allow it for this page in the address bar, or use files.",
  NotFoundError: "No microphone was found. Plug one in, or use files.",
  NotReadableError: "The microphone cannot be opened. Another program may be using it.",
};

export const BLOCK_S = 0.1;

// The worklet is loaded with the page, so that a take does not need the server.
const prepared = navigator.mediaDevices && prepare();
let users = 0;

async function prepare() {
  const context = new AudioContext();
  context.suspend();
  await context.audioWorklet.addModule(new URL("capture.js", import.meta.url));
  return context;
}

/** Calls `onBlock(samples, decibels)` with 16-bit mono until `close`, and `onLost` if the device goes away. */
export async function openMicrophone(meter, onBlock, onLost) {
  if (!navigator.mediaDevices) {
    throw new Error("Browsers allow the microphone only on localhost or over HTTPS. Files still work.");
  }
  const context = await prepared;
  const stream = await navigator.mediaDevices.getUserMedia({ audio: RAW }).catch((error) => {
    throw new Error(REASONS[error.name] ?? `The microphone cannot be opened: ${error.message}`);
  });
  const mono = { channelCount: 1, channelCountMode: "explicit" };
  const capture = new AudioWorkletNode(context, "capture", mono);
  const source = context.createMediaStreamSource(stream);
  source.connect(capture).connect(context.destination);
  users += 1;
  context.resume();
  capture.port.onmessage = ({ data }) => {
    const level = decibels(data);
    meter.style.setProperty("--level", Math.max(0, 1 + level / 60));
    onBlock(data, level);
  };
  stream.getAudioTracks()[0].onended = onLost;
  return {
    rate: context.sampleRate,
    close() {
      capture.port.onmessage = null;
      meter.style.setProperty("--level", 0);
      for (const track of stream.getTracks()) track.stop();
      source.disconnect();
      capture.port.postMessage("close");
      if (--users === 0) context.suspend();
    },
  };
}

function decibels(samples) {
  const power = samples.reduce((sum, sample) => sum + sample * sample, 0) / samples.length;
  return 10 * Math.log10(power / 32768 ** 2 + 1e-12);
}
