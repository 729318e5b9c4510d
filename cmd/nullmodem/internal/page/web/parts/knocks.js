// Strangers who ask to be let into the room, and those who no longer need to ask.

import { tell } from "../socket.js";
import { state } from "../store.js";
import { h } from "../view.js";
import { isolated, nameAndFacts, panel } from "./widgets.js";

/** @typedef {import("../store.js").Person} Person */

/** How many knocks are on show. Later ones move up as these are answered. */
const shown = 3;

/** The knocks, over whichever screen is open. They never take the focus from a game. */
export function knocks() {
  const more = state.knocks.length - shown;
  return h(
    "div.knocks",
    { key: "knocks", role: "status", "aria-label": "Knocks" },
    state.knocks.slice(0, shown).map(knock),
    more > 0 && h("p.knock", { key: "more" }, `${more} more ${more === 1 ? "is" : "are"} waiting.`),
  );
}

/** @param {Person} person */
function knock({ id, name }) {
  const answer = (/** @type {string} */ command, always = false) => {
    tell(command, { person: id, always });
    /** @type {HTMLElement | null} */ (document.querySelector(".stage"))?.focus();
  };
  return h(
    "div.knock",
    { key: id },
    h("p", {}, h("i.led.fair.blink"), h("b", { title: name }, isolated(name)), " is knocking"),
    h("small", {}, "They could play, and would get the save."),
    h(
      "div.actions",
      {},
      h("button.primary", { "aria-label": `Let ${name} in`, onclick: () => answer("letIn") }, "Let in"),
      h("button", { "aria-label": `Always let ${name} in`, onclick: () => answer("letIn", true) }, "Always"),
      h("button.quiet", { "aria-label": `Turn ${name} away`, onclick: () => answer("turnAway") }, "Turn away"),
    ),
  );
}

export function alwaysLetIn() {
  const row = (/** @type {Person} */ { id, name }) =>
    h(
      "li",
      { key: id },
      nameAndFacts(isolated(name), "Enters your rooms without knocking"),
      h("button.quiet", { onclick: () => tell("stopLettingIn", { person: id }), "aria-label": `Make ${name} knock` }, "Remove"),
    );
  return state.alwaysLetIn.length > 0 && panel("Always let in", null, h("ul.list", {}, state.alwaysLetIn.map(row)));
}
