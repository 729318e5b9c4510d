// The switch that takes the node beyond its LAN, and the offer to turn it on.

import { tell } from "../socket.js";
import { openDialog, state } from "../store.js";
import { h } from "../view.js";
import { closeDialog, confirmFirst, dialog, dialogButtons } from "./dialogs.js";
import { copyable } from "./widgets.js";

export const internetWarning =
  "With it on, strangers can see your IP address and that you run nullmodem, and your router is asked to open a port.";

const statuses = {
  off: { text: "Off", light: "out" },
  connecting: { text: "Connecting…", light: "fair blink" },
  on: { text: "On", light: "good" },
  unreachable: { text: "No answer", light: "poor blink" },
};

export function internetOn() {
  return state.me.internet !== "off";
}

/**
 * Says how far a short code reaches, as things stand.
 * @param {string} nearby a sentence that ends on the LAN
 */
export function codeReach(nearby) {
  const { published, group } = state.me;
  if (!internetOn()) return [h("p", {}, `${nearby} Beyond it, the code needs the internet on.`)];
  const works = published ? "The code works from anywhere" : "The code does not reach further yet. Soon it will work from anywhere";
  const whom = group ? "start nullmodem like this:" : "turn the internet on too.";
  return [h("p", {}, `${nearby} ${works}, for those who ${whom}`), group && copyable("Command", `nullmodem ${group}`)];
}

function flip() {
  const on = !internetOn();
  const set = () => tell("internet", { on });
  if (on || (state.room?.members.length ?? 0) < 2) return set();
  return confirmFirst("Turn the internet off?", "You may lose the players who are not on your network.", "Turn it off", set);
}

/** @param {string} [use] what it is for, where nothing else says so */
export function internetSwitch(use) {
  const { internet } = state.me;
  const { text, light } = statuses[internet];
  return h(
    "div.internet",
    { key: "internet" },
    h(
      "div",
      {},
      h("label", { for: "internet" }, "Use the internet"),
      h("span.live", { role: "status" }, h("i.led", { class: light }), text),
    ),
    h("button.slide", {
      id: "internet",
      role: "switch",
      "aria-checked": internetOn(),
      "aria-describedby": "internet-reveals",
      onclick: flip,
    }),
    h("p", { id: "internet-reveals", hidden: !use && internetOn() }, use, internetWarning),
    internet === "unreachable" &&
      h("p.problem", { role: "alert" }, "Nobody out there answers. Check this machine’s connection; nullmodem keeps trying."),
  );
}

export function internetPanel() {
  return h(
    "section.panel",
    { key: "internet", "aria-label": "Internet" },
    internetSwitch("For playing with people beyond your network. "),
  );
}

/**
 * Asks to turn the internet on, and then tries again what failed without it.
 * @param {string} refusal
 * @param {() => unknown} retry
 */
export function offerInternet(refusal, retry) {
  const onclick = async () => {
    closeDialog();
    const on = await tell("internet", { on: true });
    if (on) retry();
  };
  openDialog(() =>
    dialog(
      "Look on the internet?",
      h(
        "div.stack.tight",
        { id: "question" },
        h("p", {}, `${refusal} To look further, turn the internet on. It stays on until you turn it off.`),
        h("p.faint", {}, internetWarning),
      ),
      dialogButtons(h("button.primary", { onclick }, "Turn it on and look")),
    ),
  );
}
