// The ways to start playing that several screens offer.

import { gamepads } from "../bindings.js";
import { ask, tell } from "../socket.js";
import { notify, redraw, state } from "../store.js";
import { changed, h } from "../view.js";
import { coreOffer, getCore, missingCore, withCore } from "./cores.js";
import { openForm } from "./dialogs.js";
import { internetOn, internetWarning } from "./internet.js";
import { field, range, select } from "./widgets.js";

export const maxSeats = 8;

/** @type {import("../store.js").Title} */
export const paddles = { hash: "paddles", name: "paddles", kind: "built in", path: "A ball game for one to four", problem: "" };

/** @returns {[string, string][]} the hash and name of each game that can be played */
export function gameChoices() {
  return [paddles, ...state.library.games]
    .filter((game) => !game.problem)
    .map((game) => [game.hash, `${game.name} (${game.kind})`]);
}

/**
 * @param {string} game a hash, or "paddles"
 * @param {boolean} [linked] the room is for two handhelds
 */
export function openHostDialog(game, linked) {
  const way = linked ? state.library.games.find(({ hash }) => hash === game)?.linkWay : undefined;
  let open = false;
  const onchange = changed((_, box) => {
    open = box.checked;
    redraw();
  });
  const chooseGame = changed((hash) => {
    game = hash;
    redraw();
  });
  const offer = () => {
    const core = missingCore(game, linked);
    return core && coreOffer(core, linked ? "A link needs" : "This game needs");
  };
  const needsInternet = () => open && !internetOn();
  const fields = () => [
    field(
      "Room name",
      h("input", {
        name: "name",
        value: `${state.me.name}’s room`,
        required: true,
        maxlength: 128,
        autofocus: true,
        autocomplete: "off",
      }),
    ),
    linked
      ? h("p", {}, "A friend joins with their own cartridge and save.", way === "mirror" && " Each of you needs a copy of both games.")
      : field(
          "Game",
          select({ name: "game", value: game, onchange: chooseGame }, gameChoices()),
          state.library.games.length ? undefined : "Add your own games under Library.",
        ),
    offer(),
    h(
      "div.pair",
      {},
      way !== "mirror" && field("Seats", select({ name: "seats", value: 2 }, range(2, maxSeats))),
      field("Password", h("input", { name: "password", type: "password", placeholder: "None", autocomplete: "new-password" })),
    ),
    h(
      "div.choice",
      {},
      h("input", { id: "public", type: "checkbox", "aria-describedby": "public-means", onchange }),
      h("label", { for: "public" }, "Public"),
      h(
        "div",
        { id: "public-means", "aria-live": "polite" },
        h("small", {}, "Strangers on the internet see the room and its players’ addresses, and can join unless it has a password."),
        needsInternet() && h("p.caution", {}, `A public room needs the internet, which is off. ${internetWarning}`),
      ),
    ),
  ];
  const verb = () => {
    const steps = [missingCore(game, linked) && `Get ${missingCore(game, linked)?.name}`, needsInternet() && "turn it on"].filter(Boolean).join(", ");
    return steps ? `${steps[0].toUpperCase()}${steps.slice(1)} and open` : "Open the room";
  };
  openForm(linked ? "Link with a friend" : "Host a room", verb, fields, async (values) => {
    const core = missingCore(game, linked);
    if (core) await getCore(core);
    if (needsInternet()) await ask("internet", { on: true });
    await ask("host", { ...values, game, seats: Number(values.seats ?? 2), public: open, rules: { link: way ?? "" } });
  });
}

/** Counts a player for each gamepad that has one of its own. */
export const localPlayers = () => Math.max(1, ...gamepads().map(({ player }) => player + 1));

/**
 * Plays with no room.
 * @param {string} game
 */
export function playAlone(game) {
  withCore(game, () => tell("play", { game, locals: localPlayers() }));
}

export async function secondPlayer() {
  // A window may be opened only while the click is fresh.
  const other = open("", "_blank", "popup,width=900,height=760");
  if (!other) return notify("The browser blocked the second window. Allow pop-ups for this page, and try again.", true);
  try {
    other.opener = null;
    other.location = await ask("second");
  } catch (error) {
    other.close();
    notify(/** @type {Error} */ (error).message, true);
  }
}
