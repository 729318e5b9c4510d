// Linking two handhelds: plugging the cable in, looking at the other console, and pulling it out.

import { ask, tell } from "../socket.js";
import { notify, state } from "../store.js";
import { h } from "../view.js";
import { confirmFirst } from "./dialogs.js";
import { playsHere } from "./members.js";
import { openHostDialog } from "./start.js";

/** @param {import("../store.js").Room} room */
export const isLinked = (room) => !!room.rules.link && room.rules.link !== "off";

/**
 * The game bar's buttons.
 * @param {import("../store.js").Game} game
 */
export function linkButtons(game) {
  const { room } = state;
  if (!room) {
    const title = state.library.games.find(({ name, links }) => links && name === game.title);
    const links = game.mode === "offline" && !game.ended && !!title;
    const open = () =>
      ask("runningGame").then(
        (hash) => openHostDialog(hash, true),
        (error) => notify(error.message, true),
      );
    const warning = `${title?.core} has no link cable, so the game starts again from its save, on a core that has. Save in the game first.`;
    const onclick = () => (title?.linkRestarts ? confirmFirst("Link, and start again?", warning, "Link", open) : open());
    return links && h("button", { onclick, title: "Open a room in which a friend plugs in their console" }, "Link");
  }
  if (!isLinked(room) || !playsHere(game)) return null;
  const { now, peeking } = room.link;
  return [
    now === "mirror" &&
      !room.rules.noPeek &&
      h("button", { "aria-pressed": peeking, onclick: () => tell("peek", { on: !peeking }), title: "Show the other console too" }, "Peek"),
    h("button", { onclick: () => tell("unplug"), title: "Leave the room, and play on alone" }, "Unplug"),
  ];
}
