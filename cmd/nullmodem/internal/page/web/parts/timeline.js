// Moving through time with no room: a recording's timeline, and rewind and fast-forward.

import { isBound, isTyping } from "../input.js";
import { tell } from "../socket.js";
import { page, redraw, state } from "../store.js";
import { changed, h } from "../view.js";
import { iconButton, minutesAndSeconds, select } from "./widgets.js";

/** @typedef {import("../store.js").Game} Game */

const speeds = [0.25, 0.5, 1, 2, 4, 8];
const fastForward = 4;
const skipSeconds = 5;

/** The frame under the slider while it is held. */
let dragged = 0;

/** @param {Game} game */
const frameOf = (game) => dragged || game.seekTo || game.position?.frame || 0;

/** @param {number} seconds */
function skip(seconds) {
  const { game } = state;
  if (game?.position) tell("seek", { frames: Math.round(frameOf(game) + seconds * game.position.rate) });
}

/** Pauses or resumes the game. A recording that has ended begins again. */
export function togglePause() {
  const ended = state.game?.position?.ended;
  if (ended) tell("seek", { frames: 0 });
  tell("pause", { paused: !ended && !state.game?.paused });
}

/** @type {Record<string, () => unknown>} */
const replayKeys = {
  ArrowLeft: () => skip(-skipSeconds),
  ArrowRight: () => skip(skipSeconds),
  Comma: () => tell("step", { frames: -1 }),
  Period: () => tell("step", { frames: 1 }),
  Space: togglePause,
};

/** @type {Record<string, (held: boolean) => unknown>} */
const heldKeys = {
  KeyR: (held) => tell("rewind", { on: held }),
  Space: (held) => tell("speed", { speed: held ? fastForward : 1 }),
};

/** @type {Set<string>} */
const holding = new Set();

/** @param {string} code */
function hold(code) {
  if (!holding.has(code)) heldKeys[code](true);
  holding.add(code);
}

/** @param {string} code */
function release(code) {
  if (holding.delete(code)) heldKeys[code](false);
}

addEventListener("keydown", (event) => {
  const { code } = event;
  if (page.screen !== "game" || page.dialog || event.ctrlKey || event.metaKey || event.altKey) return;
  if (isTyping(event) || isBound(code) || (code === "Space" && event.target instanceof HTMLButtonElement)) return;
  if (state.game?.mode === "replay" && replayKeys[code]) replayKeys[code]();
  else if (state.game?.mode === "offline" && heldKeys[code]) hold(code);
  else return;
  event.preventDefault();
});
addEventListener("keyup", (event) => release(event.code));
addEventListener("blur", () => holding.forEach(release));

/**
 * A button that acts as a key does, for as long as it is held.
 * @param {"rewind" | "forward"} name
 * @param {string} label
 * @param {string} code
 * @param {boolean} pressed
 */
function heldButton(name, label, code, pressed) {
  const up = () => release(code);
  return iconButton(name, label, {
    "aria-pressed": pressed,
    onpointerdown: () => hold(code),
    onkeydown: (/** @type {KeyboardEvent} */ event) => ["Enter", "Space"].includes(event.code) && hold(code),
    onpointerup: up,
    onpointerleave: up,
    onkeyup: up,
  });
}

/** @param {Game} game */
export function rewindButtons(game) {
  return [
    heldButton("rewind", "Hold to rewind (R)", "KeyR", !!game.rewinding),
    heldButton("forward", "Hold to fast-forward (Space)", "Space", game.speed !== 1),
  ];
}

/** @param {Game} game */
export function timeline(game) {
  const { position } = game;
  if (!position?.frames) return null;
  const time = (/** @type {number} */ frame) => minutesAndSeconds(frame / position.rate);
  const drag = (/** @type {boolean} */ held) =>
    changed((value) => {
      dragged = held ? Number(value) : 0;
      game.seekTo = Number(value);
      tell("seek", { frames: game.seekTo });
      redraw();
    });
  return h(
    "div.timeline",
    {},
    iconButton("back", "Back one frame (,)", { onclick: replayKeys.Comma }),
    iconButton("next", "Forward one frame (.)", { onclick: replayKeys.Period }),
    h("input", {
      type: "range",
      min: 1,
      max: position.frames,
      value: frameOf(game),
      "aria-label": "Position",
      "aria-valuetext": time(frameOf(game)),
      oninput: drag(true),
      onchange: drag(false),
    }),
    h("output", {}, `${time(position.frame)} / ${time(position.frames)}`, h("small", {}, `frame ${position.frame}`)),
    select(
      { "aria-label": "Speed", value: game.speed, onchange: changed((value) => tell("speed", { speed: Number(value) })) },
      speeds.map((speed) => [speed, `${speed}×`]),
    ),
    h("button", { onclick: () => tell("playFromHere") }, "Play from here"),
  );
}
