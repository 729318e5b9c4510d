// What a guest sees outside the room: the question of a name, and why they are not in.

import { connector, field } from "../parts/widgets.js";
import { h } from "../view.js";
import { startSound } from "./buffers.js";
import { connect, enter, keep, kept } from "./session.js";

/** @type {Record<string, [title: string, text: string, again?: string]>} */
const absences = {
  connecting: ["Connecting…", ""],
  lost: ["No answer", "Check that this device is on the same Wi-Fi as the computer that invited you. This page keeps trying."],
  wrongCode: ["This address is not the right one", "Check the letters at its end, or scan the code again. Each room has its own, and it may have been renewed."],
  tooManyTries: ["Too many tries", "Wait a minute, and check the address.", "Try again"],
  full: ["No room for another guest", "Ask whoever invited you to remove one.", "Try again"],
  removed: ["You were removed", "To come back, ask for a new invitation."],
  replaced: ["You are playing in another tab", "Your seat has moved there.", "Play here"],
  roomOver: ["The room has closed", "Thanks for playing. You can close this tab."],
  cutOff: ["You were cut off", "This page sent too much, or something wrong. Wait a minute.", "Try again"],
  left: ["You have left", "Your seat is free for somebody else.", "Come back"],
  old: ["This browser is too old", "It needs Chrome 108, Firefox 113 or Safari 16.4, or a later one."],
};

/** @param {string} why */
export function absence(why) {
  const [title, text, again] = absences[why];
  return h("main.absent", { key: why, class: why }, connector("vacant"), h("h1", {}, title), h("p", {}, text), again && h("button.primary.big", { onclick: connect }, again));
}

/**
 * @param {boolean} picture
 * @param {string} title
 * @param {string} text
 */
function mode(picture, title, text) {
  const radio = h("input", { type: "radio", name: "mode", checked: kept.picture === picture, onchange: () => keep({ picture }) });
  return h("label.mode", {}, radio, h("b", {}, title), h("small", {}, text));
}

/** @param {SubmitEvent} event */
function onsubmit(event) {
  event.preventDefault();
  const plays = event.submitter?.getAttribute("value") !== "watch";
  if (!plays) keep({ picture: true });
  if (kept.picture) startSound();
  enter(String(new FormData(/** @type {HTMLFormElement} */ (event.currentTarget)).get("name")), plays);
}

export function entrance() {
  const name = h("input", { name: "name", value: kept.name, required: true, pattern: ".*\\S.*", maxlength: 32, autocomplete: "nickname" });
  return h(
    "main.entrance",
    { key: "entrance" },
    h("div.brand", {}, connector("logo"), "nullmodem"),
    h("h1", {}, "You are invited to play"),
    h(
      "form.stack",
      { onsubmit },
      field("Your name", name),
      h(
        "div.stack.tight",
        {},
        mode(true, "With picture and sound", "The game is shown on this device."),
        mode(false, "As a pad only", "You can see a shared screen."),
      ),
      h("div.row", {}, h("button.primary.big", {}, "Take a seat"), h("button.big", { value: "watch" }, "Watch")),
    ),
  );
}
