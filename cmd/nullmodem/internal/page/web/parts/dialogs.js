// Modal dialogs: a question, or a form.

import { openDialog, redraw } from "../store.js";
import { h, submitted } from "../view.js";
import { iconButton } from "./widgets.js";

/** @typedef {import("../view.js").Child} Child */

/**
 * @param {string} title
 * @param {...(Child | Child[])} content of which a screen reader says the part with the ID "question" at once
 */
export function dialog(title, ...content) {
  const drawn = (/** @type {HTMLDialogElement} */ element, /** @type {boolean} */ first) => first && element.showModal();
  // This comes a frame late, when another dialog may have taken this one's place.
  const onclose = (/** @type {Event} */ { target }) => /** @type {Element} */ (target).isConnected && openDialog(null);
  return h(
    "dialog",
    { key: title, drawn, "aria-label": title, "aria-describedby": "question", onclose },
    h("h2", {}, title),
    ...content,
    iconButton("close", "Close", { class: "dismiss", onclick: closeDialog }),
  );
}

/** Closing the element first lets the browser put the focus back where it was. */
export function closeDialog() {
  document.querySelector("dialog")?.close();
}

/** @param {...Child} choices */
export function dialogButtons(...choices) {
  return h("footer", {}, h("button", { type: "button", onclick: closeDialog }, "Cancel"), ...choices);
}

/**
 * Asks before something that others will feel.
 * @param {string} title
 * @param {string} text
 * @param {string} verb
 * @param {() => unknown} act
 */
export function confirmFirst(title, text, verb, act) {
  const onclick = () => {
    closeDialog();
    act();
  };
  openDialog(() =>
    dialog(title, h("p", { id: "question" }, text), dialogButtons(h("button.primary", { onclick, autofocus: true }, verb))),
  );
}

/**
 * Opens a dialog whose form gives one command, and stays open to show a refusal.
 * @param {string} title
 * @param {() => string} verb
 * @param {() => Child[]} fields
 * @param {(values: Record<string, string>) => Promise<unknown>} act
 */
export function openForm(title, verb, fields, act) {
  let refusal = "";
  let waiting = false;
  const onsubmit = submitted(async (values, form) => {
    if (waiting) return;
    [refusal, waiting] = ["", true];
    redraw();
    try {
      await act(values);
      if (form.isConnected) closeDialog();
    } catch (error) {
      refusal = /** @type {Error} */ (error).message;
      form.querySelector("input")?.select();
    }
    waiting = false;
    redraw();
  });
  openDialog(() =>
    dialog(
      title,
      h(
        "form.stack",
        { onsubmit },
        fields(),
        refusal && h("p.problem", { role: "alert" }, refusal),
        dialogButtons(h("button.primary", { "aria-busy": waiting }, verb())),
      ),
    ),
  );
}
