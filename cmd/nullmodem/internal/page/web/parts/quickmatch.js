// Quick match: the question before a search, and the opponent that it offers.

import { ask, tell } from "../socket.js";
import { notify, redraw, state } from "../store.js";
import { changed, h } from "../view.js";
import { coreOffer, getCore, missingCore } from "./cores.js";
import { openForm } from "./dialogs.js";
import { internetOn, internetWarning } from "./internet.js";
import { gameChoices } from "./start.js";
import { field, isolated, ping, select } from "./widgets.js";

let game = "paddles";

export function openQuickMatchDialog() {
  if (!gameChoices().some(([hash]) => hash === game)) game = "paddles";
  const onchange = changed((hash) => {
    game = hash;
    redraw();
  });
  const fields = () => {
    const core = missingCore(game);
    return [
      h(
        "p.caution",
        { id: "question" },
        h("b", {}, "Opponents learn your IP address. "),
        "So does everybody else who is looking for this game. It shows roughly where you live.",
      ),
      field("Game", select({ name: "game", value: game, onchange, autofocus: true }, gameChoices())),
      core && coreOffer(core, "This game needs"),
      h(
        "p",
        {},
        "You are offered the nearest player who wants the same game. Once you both accept, they see your name, ",
        h("b", {}, isolated(state.me.name)),
        ". Your saves are neither used nor changed.",
      ),
      !internetOn() && h("p.faint", {}, `This turns the internet on, until you turn it off. ${internetWarning}`),
    ];
  };
  const verb = () => {
    const steps = [missingCore(game) && `Get ${missingCore(game)?.name}`, !internetOn() && "turn it on"].filter(Boolean).join(", ");
    return steps ? `${steps[0].toUpperCase()}${steps.slice(1)} and look` : "Find an opponent";
  };
  openForm("Quick match", verb, fields, async () => {
    const core = missingCore(game);
    if (core) await getCore(core);
    if (!internetOn()) await ask("internet", { on: true });
    tell("quickMatch", { game }); // which is answered only once there is an opponent
  });
}

/** The offer, over whichever screen is open. */
export function opponentOffer() {
  return h("div.knocks.opponent", { key: "opponent", role: "status", "aria-label": "Opponent" }, state.opponent && offer(state.opponent));
}

/** @param {import("../store.js").Opponent} opponent */
function offer({ id, game, ping: millis, seconds, accepted }) {
  const answer = (/** @type {boolean} */ on) => () => tell("answerOpponent", { person: id, on });
  const block = async () => {
    const blocked = await tell("block", { person: id, name: `An opponent at ${game}` });
    if (blocked) notify("Blocked. You can undo that under Friends.");
  };
  return h(
    "div.knock",
    { key: id },
    h("p", {}, h("i.led.fair.blink"), "An opponent wants to play ", h("b", { title: game }, isolated(game))),
    // A screen reader would say each second of the countdown.
    h("div.facts", {}, ping(millis), !accepted && h("span", { "aria-hidden": true }, `${seconds} s to answer`)),
    accepted
      ? h("small", {}, "You have accepted. Waiting for them…")
      : h(
          "div.actions",
          {},
          h("button.primary", { onclick: answer(true) }, "Accept"),
          h("button", { onclick: answer(false) }, "Decline"),
          h("button.quiet", { onclick: block }, "Block"),
        ),
  );
}
