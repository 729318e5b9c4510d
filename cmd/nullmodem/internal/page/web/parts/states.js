// Save states outside their list: the game's buttons, and the offers to continue a room.

import { fileURL } from "../files.js";
import { tell } from "../socket.js";
import { state } from "../store.js";
import { h } from "../view.js";
import { withCore } from "./cores.js";
import { amHost } from "./members.js";
import { icon, isolated, listOf, nameAndFacts, panel } from "./widgets.js";

/** @typedef {import("../store.js").SaveState} SaveState */

const maxStops = 3;

/** @param {string} time */
export function when(time) {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
}

/** @param {string[] | null} players */
export function withWhom(players) {
  return players?.length ? h("span", {}, `With ${listOf(players)}`) : null;
}

/** @param {SaveState} saved */
export function picture({ file, time, picture }) {
  if (!picture) return h("div.shot", {});
  // An automatic state keeps its name as it is replaced.
  return h("img.shot", { loading: "lazy", alt: "", src: fileURL("picture", { file, time }) });
}

/** @param {SaveState} saved */
function hostState({ hash, file }) {
  withCore(hash, () => tell("hostState", { path: file }));
}

/** The rooms that have ended, each of which this player can open again. */
export function stopsPanel() {
  const has = (/** @type {SaveState} */ { hash }) => hash === "paddles" || state.library.games.some((game) => game.hash === hash);
  const row = (/** @type {SaveState} */ stop) =>
    h(
      "li",
      { key: stop.file },
      picture(stop),
      nameAndFacts(isolated(stop.game), h("span", {}, when(stop.time)), withWhom(stop.players)),
      h(
        "button",
        { disabled: !!state.busy, "aria-label": `Continue ${stop.game} where we stopped`, onclick: () => hostState(stop) },
        icon("play"),
        "Continue where we stopped",
      ),
    );
  const stops = state.stops.filter(has).slice(0, maxStops);
  return stops.length > 0 && panel("Last played together", null, h("ul.list.saves", {}, stops.map(row)));
}

/**
 * Tells the host of the state that the room's next game goes on from, or could.
 * @param {import("../store.js").Room} room
 */
export function continueBanner(room) {
  if (room.running || !state.hasStates || !amHost()) return null;
  const banner = (/** @type {import("../view.js").Child[]} */ ...content) => h("div.banner", { role: "status" }, content);
  if (state.nextState) {
    const { time, players } = state.nextState;
    const seats = players.length ? ` ${listOf(["You", ...players])} get the same seats as then.` : "";
    return banner(
      h("span", {}, `The game will go on from ${when(time)}.${seats}`),
      h("button", { onclick: () => tell("forgetState") }, "Begin afresh instead"),
    );
  }
  const stop = state.stops.find(({ hash }) => hash === room.hash);
  return (
    stop &&
    banner(
      picture(stop),
      h("span", {}, `This game stopped on ${when(stop.time)}. `, withWhom(stop.players)),
      h("button", { onclick: () => tell("loadState", { path: stop.file }) }, icon("play"), "Continue where we stopped"),
    )
  );
}
