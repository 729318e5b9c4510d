// The recordings of past matches.

import { empty, icon, isolated, listOf, minutesAndSeconds, nameAndFacts, panel, titledScreen } from "../parts/widgets.js";
import { ask, tell } from "../socket.js";
import { notify, redraw, state } from "../store.js";
import { h } from "../view.js";

/** @typedef {{file: string, game: string, room: string, players: string[], began: string, seconds: number}} Recording */

/** @type {Recording[] | undefined} */
let recordings;

/**
 * @param {Element} _screen
 * @param {boolean} first
 */
async function load(_screen, first) {
  if (!first) return;
  try {
    recordings = await ask("recordings");
    redraw();
  } catch (error) {
    notify(/** @type {Error} */ (error).message, true);
  }
}

/** @param {Recording} recording */
function row({ file, game, room, players, began, seconds }) {
  const when = new Date(began).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  return h(
    "li",
    { key: file },
    nameAndFacts(isolated(game), h("span", {}, when), room && isolated(room), players.length > 0 && h("span", {}, listOf(players))),
    seconds > 0 && h("div.gauges", {}, minutesAndSeconds(seconds)),
    h(
      "div.actions",
      {},
      h(
        "button",
        { disabled: !!state.room, "aria-label": `Watch ${game}, ${when}`, onclick: () => tell("replay", { path: file }) },
        icon("play"),
        "Watch",
      ),
    ),
  );
}

export function recordingsScreen() {
  const screen = titledScreen(
    "Recordings",
    "Every match is kept as its presses, and played again on your own copy of the game.",
    panel(
      "Matches",
      state.room && h("small", {}, "Leave the room to watch one"),
      recordings &&
        (recordings.length
          ? h("ul.list", {}, recordings.map(row))
          : empty("Nothing recorded yet", h("p", {}, "Play a match in a room, and it appears here."))),
    ),
  );
  screen.props.drawn = load;
  return screen;
}
