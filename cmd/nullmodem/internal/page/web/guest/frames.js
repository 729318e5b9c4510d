// Plays and draws each frame as it arrives, and then acknowledges it. The node sends a page
// that falls behind fewer frames.

import { draw } from "../picture.js";
import { send } from "../socket.js";
import { play } from "./buffers.js";
import { Decoder } from "./decoder.js";

const header = 16;
const shownMessage = Uint8Array.of(0x10).buffer;

let decoder = new Decoder();
let queue = Promise.resolve();

/** Forgets the frames of an earlier connection. */
export function restartFrames() {
  decoder = new Decoder();
  queue = Promise.resolve();
}

/** @param {ArrayBuffer} message */
export function takeFrame(message) {
  const fields = new DataView(message);
  const [width, height, aspect] = [fields.getUint16(0, true), fields.getUint16(2, true), fields.getFloat32(4, true)];
  const [rate, channels, length] = [fields.getFloat32(8, true), fields.getUint16(12, true), fields.getUint16(14, true)];
  const samples = new Int16Array(message, header, channels * length);
  if (length) play(samples, channels, rate);
  const own = decoder;
  queue = queue.then(async () => {
    const picture = width && (await own.decode(width, height, aspect, new Uint8Array(message, header + samples.byteLength)));
    if (own !== decoder) return;
    if (picture) draw(picture);
    send(shownMessage);
  });
}
