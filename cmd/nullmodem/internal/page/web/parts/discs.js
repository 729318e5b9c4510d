// Changing the disc, or turning a disk over.

import { tell } from "../socket.js";
import { openDialog, state } from "../store.js";
import { h } from "../view.js";
import { closeDialog, dialog } from "./dialogs.js";
import { playsHere } from "./members.js";
import { iconButton, isolated } from "./widgets.js";

/** @param {import("../store.js").Game} game */
export function discButton(game) {
  return playsHere(game) && state.front.discs.length > 0 && iconButton("disc", "Change the disc", { onclick: () => openDialog(discDialog) });
}

function discDialog() {
  const choice = (/** @type {string} */ name, /** @type {number} */ disc) => {
    const onclick = () => {
      closeDialog();
      tell("disc", { disc });
    };
    return h("button", { onclick }, isolated(name), disc === state.front.disc && h("span.tag.good", {}, "In the drive"));
  };
  return dialog(
    "Change the disc",
    h("p", { id: "question" }, `The drive is empty for a few seconds, and then has the one that you choose${state.room ? ", for everybody" : ""}.`),
    h("div.stack.tight.options", {}, state.front.discs.map(choice)),
  );
}
