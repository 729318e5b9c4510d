// Plays sound as a queue of audio buffers, since a page on plain http has no worklets. Each is
// resampled here to the sound card's rate, so that they join without a click, and a little faster
// or slower to follow the node's clock.

import { redraw } from "../store.js";

/** In seconds. The reserve grows by a step at each gap, and shrinks while there is none. */
const leastReserve = 0.05;
const mostReserve = 0.15;
const reserveStep = 0.01;
const reserveDecay = 0.0005;
/** A change of pitch by this share is not heard. */
const maxBend = 0.005;

/** @type {AudioContext | undefined} */
let context;
let reserve = leastReserve;
/** The seconds in hand, smoothed over many frames. */
let level = 0;
/** When the next buffer starts, in the sound card's samples. */
let next = 0;
/** Where the next sample lies, in the node's samples since the last one of the frame before. */
let position = 0;
const last = [0, 0];

export const canPlay = () => context?.state === "running";

/** Browsers allow this only during a touch, a click or a key. */
export function startSound() {
  if (!context) {
    // Or an iPhone's ring switch would silence the game.
    if ("audioSession" in navigator) Object.assign(/** @type {object} */ (navigator.audioSession), { type: "playback" });
    context = new AudioContext({ latencyHint: "interactive" });
    context.onstatechange = redraw;
    redraw();
  }
  if (!canPlay()) context.resume();
}

/**
 * @param {Int16Array} samples of each channel in turn
 * @param {number} channels
 * @param {number} rate
 */
export function play(samples, channels, rate) {
  if (!context || !canPlay()) return;
  const { sampleRate, currentTime } = context;
  const length = samples.length / channels;
  const held = next / sampleRate - currentTime;
  if (held > reserve + mostReserve) return;
  if (held < 0.003) {
    if (held > -mostReserve) reserve = Math.min(reserve + reserveStep, mostReserve); // longer was a pause
    next = Math.ceil((currentTime + reserve) * sampleRate);
    level = reserve;
  } else {
    level += (held - level) * 0.02;
    reserve = Math.max(reserve - (reserveDecay * length) / rate, leastReserve);
  }
  const stride = (rate / sampleRate) * (1 + Math.min(Math.max((2 * (level - reserve)) / reserve, -1), 1) * maxBend);
  const count = Math.ceil((length - position) / stride);
  if (count > 0) {
    const buffer = context.createBuffer(2, count, sampleRate);
    for (const side of [0, 1]) resample(buffer.getChannelData(side), samples.subarray(side % channels), channels, stride, last[side]);
    const source = new AudioBufferSourceNode(context, { buffer });
    source.connect(context.destination);
    source.start(next / sampleRate);
    next += count;
  }
  position += Math.max(count, 0) * stride - length;
  for (const side of [0, 1]) last[side] = samples[samples.length - channels + (side % channels)];
}

/**
 * @param {Float32Array} out
 * @param {Int16Array} samples
 * @param {number} step between two of one channel
 * @param {number} stride
 * @param {number} before the sample before the first
 */
function resample(out, samples, step, stride, before) {
  for (let i = 0; i < out.length; i++) {
    const at = Math.max(position + i * stride, 0);
    const whole = Math.floor(at);
    const from = whole ? samples[(whole - 1) * step] : before;
    out[i] = (from + ((samples[whole * step] ?? from) - from) * (at - whole)) / 32768;
  }
}
