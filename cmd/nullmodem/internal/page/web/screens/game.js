// The running game: its picture, whatever holds it up, and the bar beneath.

import { keyName, keysOf, saveControls } from "../bindings.js";
import { isBound, isTyping } from "../input.js";
import { chat, chatLine } from "../parts/chat.js";
import { cheatsTag } from "../parts/cheats.js";
import { confirmFirst } from "../parts/dialogs.js";
import { discButton } from "../parts/discs.js";
import { graph } from "../parts/graph.js";
import { inviteIcon } from "../parts/guests.js";
import { linkButtons } from "../parts/link.js";
import { amHost, endGame, leaveRoom, memberRows, playsHere, waitingFor } from "../parts/members.js";
import { offerButtons, offerText } from "../parts/offer.js";
import { openStatesDialog, saveState, stateButtons } from "../parts/saves.js";
import { rewindButtons, timeline, togglePause } from "../parts/timeline.js";
import { icon, iconButton, isolated } from "../parts/widgets.js";
import { showOn } from "../picture.js";
import { sentence, tell } from "../socket.js";
import { sound } from "../sound.js";
import { page, redraw, state } from "../store.js";
import { changed, h } from "../view.js";

/** @typedef {import("../store.js").Game} Game */

let side = innerWidth >= 1000;
/** The last line that was on show in the side panel, so that only later ones float over the game. */
let lastRead = Infinity;

const focus = (/** @type {string} */ selector) => /** @type {HTMLElement | null} */ (document.querySelector(selector))?.focus();
const focusStage = () => focus(".stage");
const sideShown = () => side && !!state.room;

function toggleFullScreen() {
  if (document.fullscreenElement) return document.exitFullscreen();
  side = false;
  return document.documentElement.requestFullscreen();
}

function toggleGraph() {
  saveControls({ graph: !state.controls?.graph });
}

function toggleSide() {
  side = !side;
  redraw();
}

function toggleMute() {
  saveControls({ muted: !sound.muted });
}

let closeAfterChat = false;

function startChat() {
  closeAfterChat = !side;
  side = true;
  redraw();
  queueMicrotask(() => focus(".chat input"));
}

function endChat() {
  if (closeAfterChat) toggleSide();
  closeAfterChat = false;
  focusStage();
}

/** @type {Record<string, () => unknown>} */
const shortcuts = { KeyP: togglePause, KeyF: toggleFullScreen, KeyG: toggleGraph, KeyM: toggleMute, KeyT: startChat, F2: saveState, F4: openStatesDialog };

addEventListener("keydown", (event) => {
  if (page.screen !== "game" || page.dialog || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if (event.code === "Escape") return endChat();
  if (isTyping(event) || isBound(event.code) || !shortcuts[event.code]) return;
  event.preventDefault();
  shortcuts[event.code]();
});

// A dialog hands the focus back to the bar, where Enter would open it again.
addEventListener("close", focusStage, { capture: true });

/** @param {Game} game */
export function gameScreen(game) {
  const newest = state.chat.at(-1)?.id ?? 0;
  lastRead = sideShown() ? newest : Math.min(lastRead, newest);
  const unread = state.chat.filter((line) => line.id > lastRead).slice(-4);
  return h(
    "main.game",
    { key: "game" },
    h(
      "div.stage",
      {
        key: game.run,
        tabindex: 0,
        role: "application",
        "aria-label": game.title,
        ondblclick: toggleFullScreen,
        drawn: (/** @type {HTMLElement} */ stage, /** @type {boolean} */ first) => first && stage.focus(),
      },
      h("canvas", { drawn: (/** @type {HTMLCanvasElement} */ canvas, /** @type {boolean} */ first) => first && showOn(canvas) }),
      state.controls?.graph && game.mode === "room" && graph(),
      h("div.floating", {}, unread.map(chatLine)),
      hint(),
      whyStopped(game),
    ),
    state.room &&
      sideShown() &&
      h(
        "aside",
        { "aria-label": "Room" },
        h(
          "ul.list",
          {},
          state.room.members.flatMap((member) => memberRows(member)),
        ),
        chat(endChat),
      ),
    bar(game),
  );
}

function hint() {
  if (state.game?.position?.ended) return h("div.hint", {}, "The recording has played to its end");
  if (sound.blocked && !sound.muted) return h("div.hint", {}, icon("mute"), "Click or press a key for sound");
  return state.room?.obstacle ? h("div.hint", {}, "Only a public relay joins two players: see Room") : null;
}

/**
 * Says why the game stands still, if it does.
 * @param {Game} game
 */
function whyStopped(game) {
  const card = (/** @type {string} */ title, /** @type {import("../view.js").Child[]} */ ...content) =>
    h("div.hold", { key: "hold", role: "status" }, h("div", {}, h("h2", {}, title), content));
  const button = (/** @type {string} */ label, /** @type {() => unknown} */ act) =>
    h("button.primary", { onclick: () => (act(), focusStage()) }, label);
  const { room } = state;
  if (game.ended) {
    return card(
      game.mode === "replay" ? "The recording has stopped" : "The game has stopped",
      h("p", {}, sentence(game.ended)),
      button(state.me.offline ? "Quit" : "Back", leaveRoom),
    );
  }
  if (state.offer) return card("Which save?", h("p", {}, offerText(state.offer)), offerButtons(focusStage));
  if (room?.stuck) {
    return card(
      waitingFor(room),
      h("p", {}, "The connection is down. The game goes on from here as soon as it is back, or you can play on without them."),
      button("Play on", () => tell("playOn")),
    );
  }
  if (game.stateSize) {
    const share = Math.floor((100 * game.stateHave) / game.stateSize);
    return card(
      "Catching up",
      h("progress", { max: 100, value: share }),
      h("p", {}, `${share}% of the game’s state has arrived.`),
    );
  }
  if (game.joining) return card("Getting in step…");
  if (game.paused && game.mode !== "replay" && !game.rewinding)
    return card(
      "Paused",
      game.pausedBy && h("p", {}, isolated(game.pausedBy), " paused the game."),
      (!room || playsHere(game)) && button("Resume", togglePause),
    );
  if (room?.awaited.length) return card(waitingFor(room));
  return null;
}

/** @param {Game} game */
function legend(game) {
  if (!game.locals) return h("div.legend", {}, game.mode === "replay" ? "Replay" : "Watching");
  const keys = keysOf(0);
  const entry = (/** @type {string} */ label, /** @type {string[]} */ ...actions) =>
    h(
      "span",
      {},
      actions.map((action) => keys[action] && h("kbd", {}, keyName(keys[action]))),
      label,
    );
  const rest =
    game.title === "paddles"
      ? [entry("smash (A)", "a"), entry("dash (B)", "b")]
      : [entry("A", "a"), entry("B", "b"), entry("start", "start")];
  return h("div.legend", {}, entry("move", "up", "down", "left", "right"), rest);
}

/** @param {Game} game */
function bar(game) {
  const { room } = state;
  const host = amHost();
  const still = game.paused || game.position?.ended;
  const reset = () =>
    confirmFirst("Reset the console?", "It is like pressing the console’s own button. Saved games stay.", "Reset", () =>
      tell("reset"),
    );
  // After a click the keys belong to the game again; after Enter the focus stays put.
  const onclick = (/** @type {MouseEvent} */ event) => event.detail > 0 && !page.dialog && focusStage();
  return h(
    "div.bar",
    { role: "toolbar", "aria-label": "Game", onclick },
    !game.ended && timeline(game),
    h("h1", {}, isolated(game.title)),
    legend(game),
    h(
      "div.tools",
      {},
      cheatsTag(state.front.cheats),
      (!room || (playsHere(game) && !room.link.byCore)) &&
        iconButton(still ? "play" : "pause", still ? "Resume (P)" : "Pause (P)", { onclick: togglePause }),
      game.mode === "offline" && rewindButtons(game),
      (host || game.mode === "offline") && iconButton("reset", "Reset the console", { onclick: reset }),
      discButton(game),
      stateButtons(),
      iconButton(sound.muted ? "mute" : "sound", "Mute (M)", { "aria-pressed": sound.muted, onclick: toggleMute }),
      h("input.wide", {
        type: "range",
        min: 0,
        max: 1,
        step: 0.05,
        value: sound.volume,
        "aria-label": "Volume",
        onchange: changed((value) => saveControls({ volume: Number(value), muted: false })),
      }),
      room && inviteIcon(),
      room && iconButton("graph", "Connection graph (G)", { "aria-pressed": !!state.controls?.graph, onclick: toggleGraph }),
      room && iconButton("chat", "Players and chat (T)", { "aria-pressed": side, onclick: toggleSide }),
      iconButton("full", "Full screen (F)", { onclick: toggleFullScreen }),
      linkButtons(game),
      host ? h("button", { onclick: endGame }, "End game") : h("button", { onclick: leaveRoom }, room ? "Leave" : "Stop"),
    ),
  );
}
