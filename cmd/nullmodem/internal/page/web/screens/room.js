// A room between games: who sits where, the invite, the chat and the host's settings.

import { maxLocals } from "../bindings.js";
import { chat } from "../parts/chat.js";
import { cheatsBanner, openCheatsDialog } from "../parts/cheats.js";
import { hostsCoreBanner, openCoreDialog, withCore } from "../parts/cores.js";
import { closeDialog, confirmFirst, dialog } from "../parts/dialogs.js";
import { downloadsButton } from "../parts/downloads.js";
import { inviteButton } from "../parts/guests.js";
import { codeReach, internetSwitch } from "../parts/internet.js";
import { isLinked } from "../parts/link.js";
import { endGame, leaveRoom, memberRows, saysReady, waitingFor } from "../parts/members.js";
import { offerButtons, offerText } from "../parts/offer.js";
import { gameChoices, maxSeats, secondPlayer } from "../parts/start.js";
import { continueBanner } from "../parts/states.js";
import {
  connector,
  count,
  field,
  icon,
  iconButton,
  isolated,
  listOf,
  longCode,
  panel,
  publicTag,
  range,
  select,
  shortCode,
} from "../parts/widgets.js";
import { sentence, tell } from "../socket.js";
import { go, openDialog, state } from "../store.js";
import { changed, h } from "../view.js";

/**
 * @typedef {import("../store.js").Room} Room
 * @typedef {import("../store.js").Member} Member
 */

const maxDelay = 20;
const maxRollback = 15;

/** @param {Room} room */
export function roomScreen(room) {
  const me = room.members.find((member) => member.me);
  if (!me)
    return h(
      "main.absent",
      { key: "admitting" },
      connector("vacant"),
      h("h1", {}, "Entering the room…"),
      h("button", { onclick: () => tell("leave") }, "Cancel"),
    );
  const locals = select(
    {
      value: me.ownLocals,
      "aria-label": "Players on this machine",
      onchange: changed((value) => tell("locals", { locals: Number(value) })),
    },
    range(0, maxLocals, (n) => (n ? `${count(n, "player")} here` : "Only watching")),
  );
  return h(
    "main.room",
    { key: "room" },
    h(
      "header.heading",
      {},
      h(
        "div.grow",
        {},
        h("h1", {}, isolated(room.name), room.locked && icon("lock")),
        h("p", {}, isolated(room.game), room.core && ` · ${room.core}`, " ", room.public && publicTag()),
      ),
      h("button", { onclick: leaveRoom }, "Leave room"),
    ),
    room.stuck &&
      h(
        "div.banner",
        { role: "alert" },
        h("i.led.fair.blink"),
        h("span", {}, waitingFor(room)),
        h("button", { onclick: () => tell("playOn") }, "Play on"),
      ),
    continueBanner(room),
    state.offer && !state.nextState && h("div.banner", { role: "status" }, h("span", {}, offerText(state.offer)), offerButtons()),
    cheatsBanner(state.front.nextCheats),
    room.lacksCore && hostsCoreBanner(room.lacksCore),
    room.problem &&
      !room.lacksCore &&
      h(
        "div.banner.bad",
        { role: "alert" },
        h("span", {}, sentence(room.problem)),
        room.lacksGame && downloadsButton({ class: "primary" }),
        h("button", { onclick: () => tell("scan") }, "Try again"),
        h("button", { onclick: () => go("library") }, "Open the library"),
      ),
    h(
      "div.columns",
      {},
      h("div.stack", {}, panel("Seats", locals, seats(room, me), obstacle(room), nextStep(room, me)), settings(room, me)),
      h(
        "div.stack",
        { class: room.members.length > 1 && "company" },
        invite(room),
        isLinked(room) && me.seat >= 0 && !me.host && cartridge(room),
        panel("Chat", null, chat()),
      ),
    ),
  );
}

/** @param {Room} room */
function invite(room) {
  const password = room.locked ? "Whoever has this needs no password. " : "Whoever has this enters at once. ";
  return panel(
    "Invite",
    null,
    h("div.body", {}, shortCode("Code", room.code), codeReach(`${password}The room already shows up on your network.`)),
    inviteButton(),
    internetSwitch(),
    longCode("Long invite", room.invite),
  );
}

/** @param {Room} room */
function obstacle(room) {
  if (!room.obstacle) return null;
  const text = room.obstacle.replace(/`(nullmodem \w+)`/g, "“$1”");
  const title = room.running ? "Not everybody can play" : "No game can start";
  return h("div.obstacle", { role: "alert" }, h("h3", {}, title), h("p", {}, `${text}.`));
}

/**
 * Each linked handheld has its owner's cartridge, which need not be the host's.
 * @param {Room} room
 */
function cartridge(room) {
  const own = state.library.games.filter((game) => game.links === room.link.console && game.hash !== room.hash);
  const onchange = changed((game) => tell("cartridge", { game }));
  const choice = select({ value: room.cartridge || room.hash, "aria-label": "Your cartridge", onchange }, [
    [room.hash, room.game],
    ...own.map((game) => /** @type {[string, string]} */ ([game.hash, game.name])),
  ]);
  return panel("Your cartridge", null, h("div.body.field", {}, choice));
}

/**
 * @param {Room} room
 * @param {Member} me
 */
function seats(room, me) {
  const players = room.members.filter((member) => member.seat >= 0);
  const ports = Array.from({ length: room.rules.seats }, (_, port) => port);
  const taken = players.flatMap((player) => [...player.ownSeats, ...player.guests.map((guest) => guest.seat)]);
  const vacant = ports.filter((port) => !taken.includes(port));
  const free = vacant.map((port, i) =>
    h(
      "li.free",
      { key: port },
      h("span.port", {}, connector("vacant"), `P${port + 1}`),
      h("span.grow.faint", {}, "Free seat"),
      i === 0 && room.members.length === 1 && h("button.quiet", { onclick: secondPlayer }, "Try a second player"),
    ),
  );
  const watchers = room.members.filter((member) => member.seat < 0);
  const row = (/** @type {Member} */ member) => memberRows(member, me.host && h("div.actions", {}, hostTools(member, players)));
  return h("ul.list.seats", {}, players.flatMap(row), free, watchers.flatMap(row));
}

/**
 * @param {Member} member
 * @param {Member[]} players
 */
function hostTools(member, players) {
  const index = players.indexOf(member);
  const move = (/** @type {number} */ by) => {
    const order = players.map((player) => player.id);
    order.splice(index + by, 0, ...order.splice(index, 1));
    tell("arrange", { players: order });
  };
  return [
    index >= 0 && iconButton("up", `Move ${member.name} up`, { disabled: index === 0, onclick: () => move(-1) }),
    index >= 0 &&
      iconButton("down", `Move ${member.name} down`, { disabled: index === players.length - 1, onclick: () => move(1) }),
    iconButton("more", `More for ${member.name}`, { onclick: () => openMemberDialog(member, players) }),
  ];
}

/**
 * @param {Member} member
 * @param {Member[]} players
 */
function openMemberDialog(member, players) {
  const choice = (/** @type {string} */ label, /** @type {string} */ command, /** @type {object} */ args) => {
    const onclick = () => {
      closeDialog();
      tell(command, args);
    };
    return h("button", { onclick, class: command === "remove" && "danger" }, label);
  };
  const ids = players.map((player) => player.id);
  const taken = players.reduce((sum, player) => sum + player.locals, 0);
  const seating =
    member.seat >= 0
      ? [choice("Make a watcher", "arrange", { players: ids.filter((id) => id !== member.id) })]
      : [
          taken < (state.room?.rules.seats ?? 0) && choice("Give a free seat", "arrange", { players: [...ids, member.id] }),
          ...players.map((player) =>
            choice(`Swap with ${player.name}`, "arrange", { players: ids.map((id) => (id === player.id ? member.id : id)) }),
          ),
        ];
  const others = member.me
    ? []
    : [
        choice("Make the host", "passHost", { person: member.id }),
        choice("Remove from the room", "remove", { person: member.id }),
      ];
  openDialog(() => dialog(member.name, h("div.stack.tight", {}, seating, others)));
}

/**
 * @param {Room} room
 * @param {Member} me
 */
function nextStep(room, me) {
  if (room.running) {
    const restart = () =>
      confirmFirst("Start a new game?", "It takes the place of the one that is running, for everybody.", "Start", () =>
        tell("start"),
      );
    return h(
      "footer",
      {},
      h("p.grow", {}, me.host ? "A game is running. New settings count from the next." : "A game is running."),
      me.host && h("button", { onclick: endGame }, "End game"),
      me.host && h("button", { disabled: !!room.obstacle, onclick: restart }, "Rematch"),
      state.game && h("button.primary", { onclick: () => go("game") }, icon("play"), "Back to the game"),
    );
  }
  const late = room.members.filter((member) => saysReady(member) && !member.ready && !member.away);
  const names = late.map((member) => (member.me ? "you" : member.name));
  const lacking = room.members.filter((member) => member.seat >= 0 && !member.loaded && !member.away && !member.me);
  const alone = room.members.length === 1 && !me.guests.length;
  const start = () =>
    late.length
      ? confirmFirst("Start anyway?", `Not ready yet: ${listOf(names)}.`, "Start anyway", () => tell("start"))
      : tell("start");
  const status = () => {
    if (room.obstacle) return "Still looking for a better path.";
    if (room.punching) return "Looking for a better path than the public relay. A start waits for it.";
    if (alone) return `Start now, or wait for company.${isLinked(room) && !room.link.byCore ? "" : " Latecomers take a free seat."}`;
    if (lacking.length) return `Waiting for ${listOf(lacking.map((member) => member.name))} to get the game or its core.`;
    if (late.length) return `Waiting for ${listOf(names)}.`;
    return me.host ? "Everybody is ready." : "Waiting for the host to start.";
  };
  return h(
    "footer",
    {},
    h("p.grow", { role: "status" }, status()),
    saysReady(me) &&
      h(
        "button.big",
        {
          class: !me.ready && !me.host && "primary",
          "aria-pressed": me.ready,
          disabled: !!room.problem && !me.ready,
          onclick: () => tell("ready", { ready: !me.ready }),
        },
        me.ready && icon("check"),
        "Ready",
      ),
    me.host &&
      h(
        "button.big",
        { class: !late.length && "primary", disabled: !!(room.problem || room.obstacle || lacking.length), onclick: start },
        icon("play"),
        "Start",
      ),
  );
}

/**
 * @param {Room} room
 * @param {Member} me
 */
function settings(room, me) {
  const { rules } = room;
  /**
   * A menu that only the host can change. It goes back to its value if set fails.
   * @param {string | number} value
   * @param {[string | number, string][]} choices
   * @param {(value: string) => Promise<boolean>} set
   */
  const menu = (value, choices, set) => {
    const onchange = changed(async (chosen, element) => (await set(chosen)) || (element.value = String(value)));
    return select({ value, disabled: !me.host, onchange }, choices);
  };
  const configure = (/** @type {Partial<typeof rules>} */ change) => tell("rules", { rules: { ...rules, ...change } });
  const games = gameChoices();
  if (!games.some(([hash]) => hash === room.hash)) games.push([room.hash, room.game]);
  const adaptive = rules.delayMin < rules.delayMax;
  const frames = (/** @type {number} */ n) => (n ? count(n, "frame") : "None");
  const seatMenu = menu(rules.seats, range(1, Math.max(maxSeats, rules.seats)), (n) => configure({ seats: Number(n) }));
  const delayMenu = menu(
    adaptive ? "adaptive" : rules.delayMin,
    [
      ["adaptive", adaptive ? `Adaptive, ${rules.delayMin}–${rules.delayMax} frames` : "Adaptive"],
      ...range(0, Math.max(maxDelay, rules.delayMin), frames),
    ],
    (value) =>
      configure(
        value === "adaptive"
          ? { delayMin: !rules.rollback ? 2 : isLinked(room) ? 1 : 0, delayMax: maxDelay }
          : { delayMin: Number(value), delayMax: Number(value) },
      ),
  );
  const rollbacks = range(0, Math.max(maxRollback, rules.rollback), frames);
  const rollbackMenu = menu(rules.rollback, rollbacks, (n) => configure({ rollback: Number(n) }));
  /** @type {[string, string][]} */
  const ways = ["off", ...room.link.ways].map((way) => [way, way[0].toUpperCase() + way.slice(1)]);
  const linkMenu = menu(rules.link, ways, (link) => withCore(room.hash, () => configure({ link }), link !== "off"));
  const linkHelp = room.link.ways.includes("mirror")
    ? "A mirror keeps full speed at any distance, and needs both cartridges on both machines."
    : "With the cable, each player has their own console, cartridge and save.";
  const peekMenu = menu(rules.noPeek ? "no" : "yes", Object.entries({ yes: "Allowed", no: "Forbidden" }), (peek) =>
    configure({ noPeek: peek === "no" }),
  );
  const options = state.options.map(({ key, port, title, help, value, values }) => {
    const set = (/** @type {string} */ value) => tell(port ? "device" : "option", { key, port, value });
    return field(title, menu(value, values.map((name) => [name, name || "The usual pad"]), set), help);
  });
  return panel(
    "Settings",
    me.host
      ? h(
          "div.row",
          {},
          room.core && h("button.quiet", { onclick: () => openCheatsDialog(room.hash) }, "Cheats"),
          state.library.games.some((game) => game.hash === room.hash && game.core) &&
            h("button.quiet", { onclick: () => openCoreDialog(room.hash) }, "Change the core"),
        )
      : h("small", {}, "The host chooses these"),
    h(
      "div.body.pair",
      {},
      field("Game", menu(room.hash, games, (game) => withCore(game, () => tell("game", { game })))),
      field("Seats", seatMenu),
      !room.link.byCore && field("Input delay", delayMenu, "Time for a press to reach the others."),
      !room.link.byCore && field("Rollback", rollbackMenu, "How far to guess ahead rather than wait."),
      rules.link && field("Link", linkMenu, linkHelp),
      rules.link === "mirror" && field("Peeking", peekMenu, "Whether a player may look at the other’s screen."),
    ),
    options.length > 0 &&
      h("details", {}, h("summary", {}, `Controllers and core options (${options.length})`), h("div.body.pair", {}, options)),
  );
}
