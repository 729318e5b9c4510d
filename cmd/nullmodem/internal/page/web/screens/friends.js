// The people whose rooms appear by themselves, and the code with which they add this node.

import { blockedPanel } from "../parts/blocking.js";
import { confirmFirst } from "../parts/dialogs.js";
import { codeReach, internetSwitch, offerInternet } from "../parts/internet.js";
import { alwaysLetIn } from "../parts/knocks.js";
import { codeInput, empty, isolated, listOf, longCode, nameAndFacts, panel, shortCode, titledScreen } from "../parts/widgets.js";
import { ask, tell } from "../socket.js";
import { notify, redraw, state } from "../store.js";
import { h, submitted } from "../view.js";

/** @typedef {import("../store.js").Friend} Friend */

/** How many searches the node has yet to answer. It ends one when it is given the next. */
let searches = 0;
let refusal = "";

const focusField = () => document.getElementById("friend")?.focus();

export function friendsScreen() {
  const { friends, me } = state;
  const online = friends.filter((friend) => friend.online);
  return titledScreen(
    "Friends",
    "Friends see each other’s rooms with no invite, and need not knock. It is enough that one of you adds the other.",
    h(
      "div.columns",
      {},
      h(
        "div.stack",
        {},
        panel("Add a friend", null, addFriendForm()),
        panel(
          "Your friends",
          friends.length > 0 && h("span.live", {}, `${online.length} of ${friends.length} online`),
          friends.length
            ? h("ul.list.friends", {}, [...online, ...friends.filter((friend) => !friend.online)].map(row))
            : empty("No friends yet", h("p", {}, "Add one above, or give them your code.")),
        ),
        alwaysLetIn(),
        blockedPanel(),
      ),
      panel(
        "Your code",
        null,
        h("div.body", {}, shortCode("Your code", me.code), codeReach("With this, a friend can add you on your network.")),
        internetSwitch(),
        longCode("Long contact", me.contact),
      ),
    ),
  );
}

function addFriendForm() {
  const stop = () => {
    tell("befriend");
    focusField();
  };
  return h(
    "form.body.adding",
    { onsubmit: submitted(({ text }, form) => add(text, form)) },
    h("p", {}, "Type the six words of their code, or paste their contact."),
    h(
      "div.joined",
      {},
      codeInput({ id: "friend", "aria-label": "A friend’s code or contact", placeholder: "Code or contact" }),
      h("button.primary", { "aria-busy": searches > 0 }, "Add"),
    ),
    h(
      "div",
      { role: "status" },
      searches > 0 &&
        h(
          "div.seeking",
          {},
          h("i.led.fair.blink"),
          h("span.grow", {}, "Looking for your friend…"),
          h("button.quiet", { type: "button", onclick: stop }, "Cancel"),
        ),
    ),
    refusal && h("p.problem", { role: "alert" }, refusal),
  );
}

/**
 * @param {string} text
 * @param {HTMLFormElement} form
 */
async function add(text, form) {
  searches++;
  refusal = "";
  redraw();
  try {
    const said = await ask("befriend", { text });
    if (said) {
      form.reset();
      notify(said);
    }
  } catch (error) {
    const { need, message } = /** @type {import("../socket.js").Refusal} */ (error);
    if (!form.isConnected) notify(message, true); // the player has moved on, perhaps into a game
    else if (need === "internet") offerInternet(message, () => add(text, form));
    else refusal = message;
  }
  searches--;
  redraw();
}

/** @param {Friend} friend */
function row(friend) {
  const name = friend.name || "Somebody new";
  const remove = () =>
    confirmFirst(
      `Remove ${listOf([name])}?`,
      "They will see only what a stranger in their place would. Your code changes, so that they cannot add you again. Your other friends stay.",
      "Remove",
      async () => {
        const removed = await tell("unfriend", { person: friend.id });
        if (!removed) return;
        notify("Removed. You have a new code.");
        focusField();
      },
    );
  return h(
    "li",
    { key: friend.id },
    h("i.led", { class: friend.otherVersion ? "fair" : friend.online ? "good" : "out" }),
    nameAndFacts(isolated(name), friendStatus(friend)),
    h("button.quiet", { onclick: remove, "aria-label": `Remove ${name}` }, "Remove"),
  );
}

/** @param {Friend} friend */
function friendStatus(friend) {
  if (friend.otherVersion) return "Online, with another version of nullmodem: one of you must update";
  if (friend.online) return "Online";
  return friend.name ? "Offline" : "Not reached yet. You become friends once you are both online.";
}
