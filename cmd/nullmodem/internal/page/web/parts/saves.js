// The list of a game's saves and states, and the buttons that lead to it.

import { download, fileURL, upload } from "../files.js";
import { ask, sentence, tell } from "../socket.js";
import { go, notify, openDialog, redraw, state } from "../store.js";
import { changed, h } from "../view.js";
import { withCore } from "./cores.js";
import { closeDialog, dialog } from "./dialogs.js";
import { amHost } from "./members.js";
import { localPlayers, playAlone } from "./start.js";
import { picture, when, withWhom } from "./states.js";
import { icon, iconButton, nameAndFacts } from "./widgets.js";

/**
 * @typedef {import("../store.js").SaveState} SaveState
 * @typedef {{path: string, origin: keyof typeof origins, time: string, players: string[] | null}} Save
 */

const origins = {
  mine: "Your save",
  match: "From a match or a state",
  replaced: "An earlier save",
  second: "The second console’s",
  version: "Of another version of the game",
  emulator: "Another emulator’s",
  spare: "Under another title",
};

/** The open list. With no game, it has the states of the running one. */
const list = {
  game: "",
  /** @type {{states: SaveState[], saves: Save[] | null} | undefined} */
  content: undefined,
  news: "",
  refusal: "",
};

/**
 * Does something, says how that went, and lists again.
 * @param {() => Promise<unknown>} act
 */
async function attempt(act, news = "") {
  const { game } = list;
  list.news = list.refusal = "";
  try {
    await act();
    const content = await ask("saves", { game });
    if (list.game === game) Object.assign(list, { content, news });
  } catch (error) {
    list.refusal = /** @type {Error} */ (error).message;
    if (!document.querySelector("dialog")) notify(list.refusal, true);
  }
  redraw();
  return !list.refusal;
}

/** @param {string} game */
function open(game) {
  Object.assign(list, { game, content: undefined });
  attempt(async () => {});
}

/**
 * @param {string} verb
 * @param {string} what
 * @param {() => unknown} onclick
 */
function button(verb, what, onclick) {
  return h("button", { key: verb, onclick, class: verb === "Export" && "quiet", "aria-label": `${verb}: ${what}` }, verb);
}

/**
 * Gives a command that leads to a game. The list stays open to show a refusal.
 * @param {string} command
 * @param {object} args
 */
function enter(command, args) {
  return attempt(async () => {
    await ask(command, args);
    closeDialog();
    if (state.game) go("game");
  });
}

/** @param {SaveState} saved */
function stateRow(saved) {
  const { file, time, automatic, players, problem } = saved;
  const what = `${automatic ? "automatic state" : "state"} of ${when(time)}`;
  const load = button("Load", what, () => enter("loadState", { path: file }));
  const start = (/** @type {string} */ command) => () => withCore(list.game, () => enter(command, { path: file, locals: localPlayers() }));
  const ways = () => {
    if (state.room) return [amHost() && state.hasStates && (!list.game || list.game === state.room.hash) && load];
    return list.game ? [button("Play", what, start("playState")), button("Host", what, start("hostState"))] : [load];
  };
  return h(
    "li",
    { key: file },
    picture(saved),
    nameAndFacts(
      [when(time), automatic && h("span.tag", {}, "Automatic")],
      problem ? h("span.problem", {}, sentence(problem)) : withWhom(players),
    ),
    !problem &&
      h(
        "div.actions",
        {},
        button("Export", what, () => attempt(() => download(fileURL("state", { file })))),
        ways(),
      ),
  );
}

/** @param {Save} save */
function saveRow({ path, origin, time, players }) {
  const { game } = list;
  const what = `${origins[origin]}, ${when(time)}`;
  const mine = origin === "mine";
  const play = () => (mine ? playAlone(game) : withCore(game, () => enter("playSave", { game, path, locals: localPlayers() })));
  const adopt = () => attempt(() => ask("adoptSave", { game, path }), "That is your save now. Any before it is kept in the list.");
  return h(
    "li",
    { key: path, title: path },
    nameAndFacts(origins[origin], h("span", {}, when(time)), withWhom(players)),
    h(
      "div.actions",
      {},
      button("Export", what, () => attempt(() => download(fileURL("save", { game, path })))),
      !mine && button("Make it mine", what, adopt),
      !state.room && button("Play", what, play),
    ),
  );
}

/**
 * @param {string} title
 * @param {import("../view.js").View[] | undefined} rows
 * @param {string} none
 */
function section(title, rows, none) {
  const content = rows?.length ? h("ul.list.saves", {}, rows) : h("p.faint", {}, rows && none);
  return h("section.shelf", { key: title, "aria-label": title }, list.game && h("h3", {}, title), content);
}

/** @param {import("../view.js").Child[]} tools */
function footer(...tools) {
  const said = list.refusal ? h("p.grow.problem", { role: "alert" }, list.refusal) : h("p.grow", { role: "status" }, list.news);
  return h("footer", {}, said, tools);
}

/** @param {import("../store.js").Title} title */
export function openSavesDialog({ hash, name }) {
  open(hash);
  const onchange = changed(async (_, input) => {
    const file = input.files?.[0];
    if (file) await attempt(() => upload(hash, file), `${file.name} is imported. Any save before it is kept in the list.`);
    input.value = "";
  });
  const pick = () => /** @type {HTMLElement} */ (document.querySelector("dialog input")).click();
  openDialog(() =>
    dialog(
      `Saves of ${name}`,
      h(
        "div.shelves",
        {},
        hash !== "paddles" && section("Saved in the game", list.content?.saves?.map(saveRow), "The game has saved nothing yet."),
        section("States", list.content?.states.map(stateRow), "None yet. Press F2 in the game to save one."),
      ),
      footer(h("input", { type: "file", hidden: true, onchange }), h("button", { onclick: pick }, icon("plus"), "Import a file")),
    ),
  );
}

export function saveState() {
  if (state.hasStates) tell("saveState");
}

export function openStatesDialog() {
  if (!state.hasStates) return;
  open("");
  const about = state.room && (amHost() ? "A state loads for everybody." : "Only the host can load one.");
  openDialog(() =>
    dialog(
      "States",
      about && h("p.faint", { id: "question" }, about),
      h("div.shelves", {}, section("States", list.content?.states.map(stateRow), "This game has none yet.")),
      footer(h("button.primary", { onclick: () => attempt(() => ask("saveState")) }, icon("save"), "Save a state")),
    ),
  );
}

/** The buttons in the game's bar. */
export function stateButtons() {
  if (!state.hasStates) return [];
  return [iconButton("save", "Save a state (F2)", { onclick: saveState }), iconButton("folder", "States (F4)", { onclick: openStatesDialog })];
}
