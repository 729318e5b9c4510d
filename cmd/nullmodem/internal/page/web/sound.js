// Hands the node's sound to the worklet in speaker.js.

import { changes, redraw, state } from "./store.js";

/** The bytes before the samples. */
const header = 8;

/** @type {AudioContext | undefined} */
let context;
/** @type {AudioWorkletNode | undefined} */
let speaker;
/** @type {GainNode | undefined} */
let gain;

export const sound = {
  get volume() {
    return state.controls?.volume ?? 0.8;
  },
  get muted() {
    return state.controls?.muted ?? false;
  },
  /** Browsers hold sound back until the first click or key. */
  get blocked() {
    return context?.state === "suspended" && !navigator.userActivation.hasBeenActive;
  },
};

async function start() {
  context = new AudioContext({ latencyHint: "interactive" });
  context.onstatechange = redraw;
  // Browsers have worklets only for pages on loopback or HTTPS.
  if (!context.audioWorklet) return;
  await context.audioWorklet.addModule("speaker.js");
  gain = new GainNode(context, { gain: loudness() });
  speaker = new AudioWorkletNode(context, "speaker", { numberOfInputs: 0, outputChannelCount: [2] });
  speaker.connect(gain).connect(context.destination);
  redraw();
}

function loudness() {
  return sound.muted ? 0 : sound.volume ** 2;
}

let applied = -1;

changes.addEventListener("redraw", () => {
  if (applied !== loudness()) gain?.gain.setTargetAtTime(loudness(), gain.context.currentTime, 0.02);
  applied = loudness();
});

/** @param {ArrayBuffer} message */
export function hear(message) {
  if (!context) start();
  if (context?.state !== "running") return;
  const rate = new DataView(message).getFloat32(4, true);
  speaker?.port.postMessage({ rate, samples: new Int16Array(message, header) }, [message]);
}

for (const gesture of ["pointerup", "keydown"]) {
  addEventListener(gesture, () => context?.state === "suspended" && context.resume(), { capture: true });
}
