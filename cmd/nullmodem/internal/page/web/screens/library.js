// The games on this machine, and the folders in which they are looked for.

import { openCheatsDialog } from "../parts/cheats.js";
import { openCoreDialog, withCore } from "../parts/cores.js";
import { closeDialog, dialog, dialogButtons } from "../parts/dialogs.js";
import { downloadsButton } from "../parts/downloads.js";
import { amHost } from "../parts/members.js";
import { openSavesDialog } from "../parts/saves.js";
import { openHostDialog, paddles, playAlone } from "../parts/start.js";
import { count, empty, icon, iconButton, panel, titledScreen } from "../parts/widgets.js";
import { ask, sentence, tell } from "../socket.js";
import { openDialog, redraw, state } from "../store.js";
import { changed, h, submitted } from "../view.js";

/** More rows than this make typing in the search box slow. */
const maxRows = 200;

let search = "";

export function libraryScreen() {
  const { folders, given, games, trouble } = state.library;
  const words = search.toLowerCase().split(/\s+/);
  const found = [paddles, ...games].filter((game) =>
    words.every((word) => `${game.name} ${game.kind}`.toLowerCase().includes(word)),
  );
  const oninput = changed((text) => {
    search = text;
    redraw();
  });
  const add = h("button.primary", { onclick: openFolderDialog }, icon("plus"), "Add a folder");
  const folder = (/** @type {string} */ path) =>
    h(
      "li",
      { key: path },
      icon("folder"),
      h("span.grow.path", {}, path),
      iconButton("close", `Forget ${path}`, {
        onclick: () => tell("folder", { path, on: false }),
      }),
    );
  const givenFolder = (/** @type {string} */ path) =>
    h(
      "li",
      { key: path },
      icon("folder"),
      h("div.grow", {}, h("div.path", {}, path), h("small", {}, "From --games, until you quit")),
    );
  const anyFolder = folders.length + given.length > 0;
  return titledScreen(
    "Library",
    "Games never leave this machine. They are matched to rooms by content, whatever their names.",
    state.scan &&
      h(
        "div.banner",
        { role: "status" },
        h(
          "span",
          {},
          state.scan.total ? `Reading ${state.scan.done} of ${count(state.scan.total, "file")}` : "Looking for games…",
        ),
        h("progress", { max: state.scan.total || 1, value: state.scan.done }),
      ),
    trouble && h("div.banner.bad", { role: "alert" }, h("span", {}, sentence(trouble))),
    h(
      "div.columns",
      {},
      panel(
        "Games",
        games.length > 0 &&
          h("input", {
            type: "search",
            value: search,
            placeholder: `Search ${count(games.length + 1, "game")}`,
            "aria-label": "Search the games",
            oninput,
          }),
        h("ul.list", {}, found.slice(0, maxRows).map(title)),
        found.length > maxRows && h("footer", {}, h("p", {}, `And ${found.length - maxRows} more. Search to find them.`)),
        !found.length && empty("No game has that name"),
        !games.length &&
          !state.scan &&
          empty(
            anyFolder ? "No games in these folders" : "Bring your own games",
            h("p", {}, "Add the folder in which you keep cartridges or discs, zipped or not."),
            downloadsButton({ class: "primary" }),
          ),
      ),
      panel(
        "Folders",
        null,
        anyFolder && h("ul.list", {}, given.map(givenFolder), folders.map(folder)),
        h(
          "div.body.row",
          {},
          add,
          anyFolder && h("button", { disabled: !!state.scan, onclick: () => tell("scan") }, "Scan again"),
        ),
      ),
    ),
  );
}

/** @param {import("../store.js").Title} game */
function title(game) {
  const button = (/** @type {string} */ verb, /** @type {() => unknown} */ onclick) =>
    h("button", { onclick, "aria-label": `${verb} ${game.name}` }, verb);
  const actions = state.room
    ? [
        state.room.hash === game.hash
          ? h("span.tag.good", {}, "The room’s game")
          : amHost() && button("Choose", () => withCore(game.hash, () => tell("game", { game: game.hash }))),
      ]
    : [
        !!game.links && button("Link", () => openHostDialog(game.hash, true)),
        button("Play", () => playAlone(game.hash)),
        button("Host", () => openHostDialog(game.hash)),
      ];
  actions.unshift(h("button.quiet", { onclick: () => openSavesDialog(game), "aria-label": `Saves of ${game.name}` }, "Saves"));
  const needed = state.library.missing?.[game.needs ?? ""];
  const core = { onclick: () => openCoreDialog(game.hash), "aria-label": `Core and options of ${game.name}` };
  return h(
    "li",
    { key: game.hash },
    h(
      "div.grow",
      {},
      h("h3", {}, game.name, h("span.tag", {}, game.kind), needed && h("span.tag.poor", {}, `Needs ${needed.name}`)),
      game.problem ? h("p.problem", {}, sentence(game.problem)) : h("div.facts.path", {}, game.path),
    ),
    !game.problem &&
      h(
        "div.actions",
        {},
        (game.core || needed) && h("button.quiet", core, game.core ?? "Core"),
        game.core && h("button.quiet", { onclick: () => openCheatsDialog(game.hash), "aria-label": `Cheats of ${game.name}` }, "Cheats"),
        actions,
      ),
  );
}

function openFolderDialog() {
  /** @typedef {{name: string, path: string}} Folder */
  /** @type {{path: string, parent: string, folders: Folder[], places: Folder[]}} */
  let here = { path: "", parent: "", folders: [], places: [] };
  let refusal = "";
  const browse = async (/** @type {string} */ path) => {
    try {
      [here, refusal] = [await ask("browse", { path }), ""];
    } catch (error) {
      refusal = /** @type {Error} */ (error).message;
    }
    redraw();
  };
  const choose = async () => {
    await browse(/** @type {HTMLInputElement} */ (document.querySelector("dialog input")).value);
    if (refusal) return;
    closeDialog();
    tell("folder", { path: here.path, on: true });
  };
  browse("");
  openDialog(() =>
    dialog(
      "Add a folder",
      h(
        "form.joined",
        { onsubmit: submitted(({ path }) => browse(path)) },
        h("input.code", { name: "path", value: here.path, "aria-label": "Folder", autocomplete: "off" }),
        h("button", {}, "Go"),
      ),
      h(
        "div.row",
        {},
        h("button.quiet", { disabled: !here.parent, onclick: () => browse(here.parent) }, icon("up"), "Up"),
        here.places.map((folder) => h("button.quiet", { onclick: () => browse(folder.path) }, folder.name)),
      ),
      h(
        "div.folders",
        {},
        here.folders.length
          ? here.folders.map((folder) => h("button.quiet", { onclick: () => browse(folder.path) }, icon("folder"), folder.name))
          : h("p.faint", {}, "No folders in here."),
      ),
      refusal && h("p.problem", { role: "alert" }, refusal),
      dialogButtons(h("button.primary", { onclick: choose }, "Use this folder")),
    ),
  );
}
