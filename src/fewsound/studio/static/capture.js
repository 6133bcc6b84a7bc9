// An audio worklet that hands the microphone's samples to the page, a tenth of a second at a time.

class Capture extends AudioWorkletProcessor {
  block = new Int16Array(Math.round(sampleRate / 10));
  filled = 0;
  isOpen = true;

  constructor() {
    super();
    this.port.onmessage = () => (this.isOpen = false);
  }

  process([[samples = []]]) {
    for (const sample of samples) {
      this.block[this.filled++] = Math.max(-32768, Math.min(32767, Math.round(sample * 32768)));
      if (this.filled === this.block.length) {
        this.port.postMessage(this.block.slice());
        this.filled = 0;
      }
    }
    return this.isOpen;
  }
}

registerProcessor("capture", Capture);
