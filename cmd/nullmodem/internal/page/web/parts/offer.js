// A save that the player may prefer to their own.

import { tell } from "../socket.js";
import { h } from "../view.js";

/** @typedef {import("../store.js").Offer} Offer */

/** @param {Offer} offer */
export function offerText({ earlier, time }) {
  const when = new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  return earlier
    ? `You have a save of an earlier version of this game, from ${when}.`
    : `You have a newer save of this game, from a match or a state, saved on ${when}. If you play from it, your own is kept.`;
}

/** @param {() => void} [answered] */
export function offerButtons(answered) {
  const answer = (/** @type {boolean} */ on) => () => (tell("useSave", { on }), answered?.());
  return h(
    "div.actions",
    {},
    h("button.primary", { onclick: answer(true) }, "Play from it"),
    h("button", { onclick: answer(false) }, "No, thanks"),
  );
}
