// The audio worklet. The node's clock and the sound card's drift apart, so it plays a
// little faster or slower to keep its reserve at one size. When the reserve runs out it
// fades rather than clicks, and keeps a larger one from then on.

/** In stereo samples; a power of two. */
const capacity = 1 << 16;
/** In seconds. */
const leastReserve = 0.04;
const mostReserve = 0.12;
const reserveStep = 0.01;
/** Seconds of reserve given up in each second of unbroken sound. */
const reserveDecay = 0.0005;
/** A change of pitch by this share is not heard. */
const maxBend = 0.005;
/** How much of a jump in the signal is left after each sample. */
const fade = 0.99;

class Speaker extends AudioWorkletProcessor {
  rings = [new Float32Array(capacity), new Float32Array(capacity)];
  written = 0;
  position = 0;
  rate = 48000;
  reserve = leastReserve;
  /** The seconds in hand, smoothed over many frames. */
  level = 0;
  playing = false;
  jumped = false;
  last = [0, 0];
  offset = [0, 0];

  constructor() {
    super();
    this.port.onmessage = ({ data }) => this.take(data.rate, data.samples);
  }

  /**
   * @param {number} rate
   * @param {Int16Array} samples
   */
  take(rate, samples) {
    this.rate = rate;
    for (let i = 0; i < samples.length; i += 2, this.written++) {
      this.rings[0][this.written % capacity] = samples[i] / 32768;
      this.rings[1][this.written % capacity] = samples[i + 1] / 32768;
    }
    const held = (this.written - this.position) / rate;
    if (held > this.reserve + mostReserve || (!this.playing && held >= this.reserve)) {
      this.position = Math.max(this.written - this.reserve * rate, 0);
      this.level = this.reserve;
      this.playing = this.jumped = true;
    }
  }

  /**
   * @param {Float32Array[][]} _inputs
   * @param {Float32Array[][]} outputs
   */
  process(_inputs, [output]) {
    const count = output[0].length;
    this.level += ((this.written - this.position) / this.rate - this.level) * 0.005;
    const bend = Math.min(Math.max((2 * (this.level - this.reserve)) / this.reserve, -1), 1) * maxBend;
    const stride = (this.rate / sampleRate) * (1 + bend);
    if (this.playing && this.position + count * stride + 3 > this.written) {
      this.playing = false;
      this.jumped = true;
      this.reserve = Math.min(this.reserve + reserveStep, mostReserve);
    }
    for (let channel = 0; channel < 2; channel++) {
      for (let i = 0; i < count; i++) {
        const sample = this.playing ? interpolate(this.rings[channel], this.position + i * stride) : 0;
        if (this.jumped && i === 0) this.offset[channel] = this.last[channel] - sample;
        this.offset[channel] *= fade;
        output[channel][i] = this.last[channel] = sample + this.offset[channel];
      }
    }
    this.jumped = false;
    if (this.playing) {
      this.position += count * stride;
      this.reserve = Math.max(this.reserve - (reserveDecay * count) / sampleRate, leastReserve);
    }
    return true;
  }
}

/**
 * A Catmull-Rom spline through the four samples from position on.
 * @param {Float32Array} ring
 * @param {number} position
 */
function interpolate(ring, position) {
  const whole = Math.floor(position);
  const t = position - whole;
  const a = ring[whole % capacity];
  const b = ring[(whole + 1) % capacity];
  const c = ring[(whole + 2) % capacity];
  const d = ring[(whole + 3) % capacity];
  return b + 0.5 * t * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a)));
}

registerProcessor("speaker", Speaker);
