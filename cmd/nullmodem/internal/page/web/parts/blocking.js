// Shutting somebody out for good, and undoing that.

import { tell } from "../socket.js";
import { state } from "../store.js";
import { h } from "../view.js";
import { confirmFirst } from "./dialogs.js";
import { isolated, listOf, nameAndFacts, panel } from "./widgets.js";

/** @typedef {import("../store.js").Person} Person */

/**
 * A button for a member that is neither this player nor a friend.
 * @param {import("../store.js").Member} member
 */
export function blockButton({ id, name, me }) {
  const listed = (/** @type {Person[]} */ people) => people.some((person) => person.id === id);
  if (me || listed(state.friends)) return null;
  if (listed(state.blocked)) return h("span.tag.poor", {}, "Blocked");
  const text =
    "They are never offered as an opponent, and cannot be in a room that you host. A quick match with them ends. You can undo this under Friends.";
  const onclick = () => confirmFirst(`Block ${listOf([name])}?`, text, "Block for good", () => tell("block", { person: id, name }));
  return h("button.quiet", { onclick, "aria-label": `Block ${name}` }, "Block");
}

export function blockedPanel() {
  const row = (/** @type {Person} */ { id, name }) =>
    h(
      "li",
      { key: id },
      nameAndFacts(isolated(name || "Somebody"), `ID …${id.slice(-8)}`),
      h("button.quiet", { onclick: () => tell("unblock", { person: id }), "aria-label": `Unblock ${name || id}` }, "Unblock"),
    );
  return state.blocked.length > 0 && panel("Blocked", null, h("ul.list", {}, state.blocked.map(row)));
}
