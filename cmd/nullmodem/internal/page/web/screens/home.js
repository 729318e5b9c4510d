// The first screen: the rooms that are open, and the ways to start playing.

import { openForm } from "../parts/dialogs.js";
import { downloadsButton } from "../parts/downloads.js";
import { internetOn, internetPanel, offerInternet } from "../parts/internet.js";
import { openQuickMatchDialog } from "../parts/quickmatch.js";
import { openHostDialog, playAlone, secondPlayer } from "../parts/start.js";
import { stopsPanel } from "../parts/states.js";
import { codeInput, copyable, empty, field, icon, isolated, nameAndFacts, panel, ping, publicTag } from "../parts/widgets.js";
import { ask, sentence, tell } from "../socket.js";
import { go, notify, state } from "../store.js";
import { h, submitted } from "../view.js";

const outsiders = {
  frontend: { tag: "N64 frontend", way: "Join it from your emulator’s netplay list" },
  cable: { tag: "Outside emulator", way: "Join it with “nullmodem cable”" },
};

export function homeScreen() {
  const join = submitted(({ text }) => enter({ text }));
  return h(
    "main.home",
    { key: "home" },
    h(
      "section.hero",
      {},
      h(
        "div",
        {},
        h("h1", {}, "Plug in a friend."),
        h("p", {}, "Play together, straight from one machine to another. No account and no server."),
        h(
          "div.row",
          {},
          h("button.primary.big", { onclick: () => openHostDialog("paddles") }, icon("plus"), "Host a room"),
          h("button.big", { onclick: openQuickMatchDialog, disabled: !!state.busy }, icon("people"), "Quick match"),
          h("button.big", { onclick: () => playAlone("paddles") }, icon("play"), "Play paddles now"),
        ),
      ),
      cable(),
    ),
    !state.library.games.length && !state.scan && firstGame(),
    state.busy &&
      h(
        "div.banner",
        { role: "status" },
        h("i.led.fair.blink"),
        h("span", {}, state.busy),
        h("button", { onclick: () => tell("leave") }, "Cancel"),
      ),
    !state.rooms.length && stopsPanel(),
    h(
      "div.columns",
      {},
      panel(
        "Rooms",
        h("span.live", {}, h("i.led.good.blink"), "Listening"),
        state.rooms.length ? h("ul.list.rooms", {}, state.rooms.map(listed)) : noRooms(),
      ),
      h(
        "div.stack",
        {},
        panel(
          "Got an invite?",
          null,
          h(
            "form.body",
            { onsubmit: join },
            h("p", {}, "Type the five words of a room’s code, or paste an invite or the address of a friend’s machine."),
            h(
              "div.joined",
              {},
              codeInput({ "aria-label": "Code, invite or address", placeholder: "Code, invite or address" }),
              h("button", { disabled: !!state.busy }, "Go"),
            ),
          ),
        ),
        internetPanel(),
        panel(
          "On your own?",
          null,
          h(
            "div.body",
            {},
            h("p", {}, "Open a second player in another window, and try a room between the two."),
            h("button", { onclick: secondPlayer }, icon("people"), "Try a second player"),
          ),
        ),
      ),
    ),
    state.rooms.length > 0 && stopsPanel(),
  );
}

function firstGame() {
  const toLibrary = () => go("library");
  return h(
    "div.banner",
    { key: "first game" },
    h("span", {}, "Have a game of your own? Zipped is fine."),
    downloadsButton({ class: "primary" }, toLibrary),
    h("button", { onclick: toLibrary }, "Open the library"),
  );
}

/** A null modem cable, in which each side's send is wired to the other's receive. */
function cable() {
  const wires = [
    [40, 72],
    [72, 40],
    [104, 136],
    [136, 104],
  ];
  const plug = (/** @type {string} */ transform) =>
    h(
      "g",
      { transform },
      h("path.plug", { d: "M12 8l42 10a10 10 0 0 1 8 10v120a10 10 0 0 1-8 10l-42 10a8 8 0 0 1-10-8V16a8 8 0 0 1 10-8z" }),
    );
  const labels = ["TX", "RX", "RTS", "CTS"].flatMap((name, i) => [32, 388].map((x) => h("text", { x, y: 44 + 32 * i }, name)));
  return h(
    "svg.cable",
    { viewBox: "0 0 420 176", "aria-hidden": true },
    wires.flatMap(([from, to], i) => {
      const d = `M60 ${from}H150C210 ${from} 210 ${to} 270 ${to}H360`;
      return [h("path.gap", { d }), h("path.wire", { d, class: `seat${i}` })];
    }),
    plug(""),
    plug("translate(420) scale(-1 1)"),
    labels,
  );
}

/** @param {import("../store.js").Listed} room */
function listed(room) {
  const lock = h("span", { role: "img", "aria-label": "Needs a password", title: "Needs a password" }, icon("lock"));
  const full = room.players >= room.seats;
  const button = (/** @type {string} */ verb, /** @type {boolean} */ watch) =>
    h(
      "button",
      {
        class: !watch && "primary",
        disabled: !!state.busy,
        "aria-label": `${verb} ${room.name}`,
        onclick: () => enter({ room: room.id, watch }, room.locked),
      },
      verb,
    );
  return h(
    "li",
    { key: room.id },
    nameAndFacts(
      [isolated(room.name), room.locked && lock],
      isolated(room.game),
      room.outside
        ? h("span.tag", {}, outsiders[room.outside].tag)
        : h("span.tag", { class: room.have ? "good" : "poor" }, room.have ? "You have it" : "Not in your library"),
      room.public && publicTag(),
      room.running && h("span.tag", {}, "Playing"),
    ),
    h("div.gauges", {}, h("span", { title: "Players" }, icon("people"), `${room.players}/${room.seats}`), ping(room.ping)),
    room.outside
      ? h("small.actions", {}, outsiders[room.outside].way)
      : h("div.actions", {}, button("Watch", true), !full && button("Join", false)),
  );
}

function noRooms() {
  const { addresses, port, system, trouble } = state.me;
  /** @type {Record<string, import("../view.js").Child[]>} */
  const advice = {
    windows: [
      "In Windows Security, open “Allow an app through firewall” and tick nullmodem. Set this network’s profile to Private.",
    ],
    darwin: [
      "In System Settings, allow nullmodem under Network › Firewall › Options, and your terminal under Privacy & Security › Local Network.",
    ],
  };
  const linux = [
    `Open port ${port} for UDP and TCP, and UDP port 5353. With ufw: `,
    h("code", {}, `sudo ufw allow ${port} && sudo ufw allow 5353/udp`),
  ];
  return empty(
    "No rooms yet",
    h("p", {}, internetOn()
        ? "Rooms on your network, those of your friends and public ones appear here by themselves."
        : "Rooms on your network, and those of your friends, appear here by themselves."),
    h(
      "div.advice",
      {},
      h("h4", {}, "Should one be here?"),
      trouble && h("p", {}, sentence(trouble)),
      h(
        "p",
        {},
        addresses.length
          ? "Have your friend paste this machine’s address into their page:"
          : "This machine is on no network that others can reach.",
      ),
      addresses.map((address) => copyable("Address", address)),
      h("p", {}, "A firewall may be in the way. ", ...(advice[system] ?? linux)),
    ),
  );
}

/**
 * Joins a room or reaches a node, asking for a password or the internet if it takes one.
 * @param {{room?: string, text?: string, watch?: boolean}} target
 */
async function enter(target, locked = false) {
  if (locked) return openPasswordDialog(target);
  try {
    const said = await ask("join", target);
    if (said) notify(said);
  } catch (error) {
    const { need, message } = /** @type {import("../socket.js").Refusal} */ (error);
    if (need === "password") openPasswordDialog(target);
    else if (need === "internet") offerInternet(message, () => enter(target));
    else notify(message, true);
  }
}

/** @param {object} target */
function openPasswordDialog(target) {
  const fields = () => [
    field("Password", h("input", { name: "password", type: "password", required: true, autofocus: true, autocomplete: "off" })),
  ];
  openForm("This room is locked", () => "Enter", fields, ({ password }) => ask("join", { ...target, password }));
}
