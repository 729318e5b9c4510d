// Joins the socket to the screens, and draws the frame around them.

import { releaseAll, sendPads } from "./input.js";
import { confirmFirst } from "./parts/dialogs.js";
import { plot } from "./parts/graph.js";
import { knocks } from "./parts/knocks.js";
import { notices } from "./parts/notices.js";
import { opponentOffer } from "./parts/quickmatch.js";
import { connector, icon } from "./parts/widgets.js";
import { pace } from "./pacing.js";
import { blank, draw } from "./picture.js";
import { controlsScreen } from "./screens/controls.js";
import { friendsScreen } from "./screens/friends.js";
import { gameScreen } from "./screens/game.js";
import { homeScreen } from "./screens/home.js";
import { libraryScreen } from "./screens/library.js";
import { recordingsScreen } from "./screens/recordings.js";
import { roomScreen } from "./screens/room.js";
import { connect, send, tell } from "./socket.js";
import { hear } from "./sound.js";
import { changes, go, notify, page, redraw, state } from "./store.js";
import { changed, h, patch } from "./view.js";

const pictureKind = 1;
const drawnMessage = Uint16Array.of(1).buffer;

const screens = {
  play: () => (state.room ? roomScreen(state.room) : !state.me.offline && homeScreen()),
  game: () => state.game && gameScreen(state.game),
  friends: friendsScreen,
  library: libraryScreen,
  controls: controlsScreen,
  recordings: recordingsScreen,
};

/** What the page says in place of a screen, for each way of having no node. */
const absences = {
  connecting: ["Connecting…", ""],
  gone: ["nullmodem has stopped", "The program behind this page is gone. Start it again, and it opens a new page."],
  refused: [
    "This link is not the right one",
    "Each start of nullmodem makes a new link. Open the one that it printed in its terminal.",
  ],
  quit: ["Goodbye", "nullmodem has stopped. You can close this tab."],
};

function quit() {
  const text = state.room ? "You leave the room. The others can play on." : "The program stops, and this page with it.";
  confirmFirst("Quit nullmodem?", text, "Quit", () => {
    page.connection = "quit";
    tell("quit");
    redraw();
  });
}

/**
 * @param {typeof page.screen} screen
 * @param {string} label
 */
function tab(screen, label) {
  return h("button", { key: screen, "aria-current": page.screen === screen && "page", onclick: () => go(screen) }, label);
}

function masthead() {
  const online = !state.me.offline;
  const rename = changed(async (name, control) => (await tell("name", { name })) || (control.value = state.me.name));
  return h(
    "header.masthead",
    {},
    h("div.brand", {}, connector("logo"), h("span", {}, "nullmodem")),
    h(
      "nav",
      { "aria-label": "Screens" },
      state.game && tab("game", "Game"),
      online && tab("play", state.room ? "Room" : "Play"),
      online && tab("friends", "Friends"),
      online && tab("library", "Library"),
      tab("controls", "Controls"),
      online && tab("recordings", "Recordings"),
    ),
    online &&
      h(
        "label.name",
        { title: state.room ? "You can change your name after leaving the room" : undefined },
        h("span", {}, "You are"),
        h("input", { value: state.me.name, "aria-label": "Your name", maxlength: 128, disabled: !!state.room, onchange: rename }),
      ),
    h("button.quiet", { onclick: quit, "aria-label": "Quit" }, icon("power"), h("span.wide", {}, "Quit")),
  );
}

function frame() {
  if (page.connection !== "open") {
    const [title, text] = absences[page.connection];
    return [h("main.absent", { key: page.connection, class: page.connection }, connector("vacant"), h("h1", {}, title), h("p", {}, text))];
  }
  return [masthead(), knocks(), opponentOffer(), screens[page.screen](), notices(), page.dialog?.()];
}

let attention = "";

/** Tells the node whether this page wants pictures, and whether its pads count. */
function attend() {
  const watching = page.screen === "game" && !document.hidden;
  const message = JSON.stringify({ do: "attend", watching, focused: document.hasFocus() });
  if (message !== attention) send(message);
  attention = message;
}

changes.addEventListener("redraw", () => {
  if (page.screen === "game" && !state.game) page.screen = "play";
  const inGame = page.connection === "open" && page.screen === "game";
  document.documentElement.classList.toggle("in-game", inGame);
  if (!inGame && document.fullscreenElement) document.exitFullscreen();
  const knocking = page.connection === "open" && state.knocks.length > 0 && "Somebody is knocking";
  const offered = page.connection === "open" && state.opponent && "An opponent is waiting";
  document.title = [knocking, offered, state.room?.name ?? state.game?.title, "nullmodem"].filter(Boolean).join(" · ");
  patch(/** @type {Element} */ (document.getElementById("app")), frame());
  attend();
  sendPads();
});

for (const name of ["focus", "blur"]) addEventListener(name, attend, { capture: true });
document.addEventListener("visibilitychange", attend);
document.addEventListener("fullscreenchange", redraw);
addEventListener("hashchange", () => location.reload());
addEventListener("gamepadconnected", () => notify("A gamepad is plugged in."));
addEventListener("gamepaddisconnected", () => notify("A gamepad was unplugged."));

connect({
  binary(message) {
    if (new DataView(message).getUint16(0, true) !== pictureKind) return hear(message);
    pace(() => draw(message), state.frameRate);
    send(drawnMessage);
  },
  state(before, first) {
    if (first) {
      attention = "";
      releaseAll();
    }
    if (state.room && !before.room) page.screen = "play";
    if (state.game && state.game.run !== before.game?.run) {
      page.screen = "game";
      page.dialog = null;
      blank();
    }
    if (state.meter !== before.meter) plot(state.meter);
  },
});
redraw();
