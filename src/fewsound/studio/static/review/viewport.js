// Which part of a recording is shown, in time and frequency.

const LEAST_S = 0.005;
const LEAST_HZ = 50;
const FIRST_S = 15;
const AUDIBLE_TOP_HZ = 24000;

/** The range of that `size` which lies nearest to starting at `from`, within 0 to `most`. */
function fitted(from, size, most) {
  const start = Math.max(0, Math.min(from, most - size));
  return [start, Math.min(start + size, most)];
}

export class Viewport {
  /** Ultrasonic calls are briefer, so such a recording opens closer up. */
  constructor({ seconds, top_hz: topHz }, onMove) {
    const length = Math.min(seconds, FIRST_S * Math.min(1, AUDIBLE_TOP_HZ / topHz));
    this.ranges = { time: [0, length], hz: [0, topHz] };
    this.most = { time: seconds, hz: topHz };
    this.least = { time: LEAST_S, hz: LEAST_HZ };
    this.onMove = onMove;
  }

  get box() {
    const { time, hz } = this.ranges;
    return { start: time[0], end: time[1], low_hz: hz[0], high_hz: hz[1] };
  }

  get whole() {
    return { start: 0, end: this.most.time, low_hz: 0, high_hz: this.most.hz };
  }

  size(axis) {
    return this.ranges[axis][1] - this.ranges[axis][0];
  }

  /** Magnify by `factor`, about the point that is `pivot` of the way along, and move on by `shift` of a view. */
  move(axis, { factor = 1, pivot = 0.5, shift = 0 }) {
    const size = Math.min(this.most[axis], Math.max(this.least[axis], this.size(axis) / factor));
    const from = this.ranges[axis][0] + pivot * (this.size(axis) - size) + shift * size;
    this.ranges[axis] = fitted(from, size, this.most[axis]);
    this.onMove();
  }

  centre(axis, middle, wanted = this.size(axis)) {
    const size = Math.min(this.most[axis], Math.max(this.least[axis], wanted));
    this.ranges[axis] = fitted(middle - size / 2, size, this.most[axis]);
    this.onMove();
  }

  show({ start, end, low_hz: low, high_hz: high }) {
    this.centre("time", (start + end) / 2, end - start);
    this.centre("hz", (low + high) / 2, high - low);
  }

  /** Bring an item into view, and change the zoom only if it would be too small or too large to judge. */
  reveal({ start, end, low_hz: low, high_hz: high }) {
    const [view, length] = [this.box, end - start];
    const share = length / this.size("time");
    if (share < 0.01 || share > 0.9) this.centre("time", (start + end) / 2, (share < 0.01 ? 30 : 2) * length);
    else if (start < view.start || end > view.end) this.centre("time", (start + end) / 2);
    if (high && (low > view.high_hz || high < view.low_hz)) this.centre("hz", 0, Infinity);
  }
}
