// Cheats: choosing a game's, and showing those that are on.

import { ask, sentence } from "../socket.js";
import { openDialog, redraw } from "../store.js";
import { changed, h } from "../view.js";
import { closeDialog, dialog } from "./dialogs.js";
import { count, isolated } from "./widgets.js";

/**
 * @typedef {{cheat: {name: string, code?: string}, on: boolean, problem: string}} Entry
 * @typedef {{path: string, problem: string, cheats: Entry[]}} CheatFile
 */

const maxRows = 200;

/** @param {string[]} names */
const nameList = (names) => names.flatMap((name, i) => [i > 0 && ", ", isolated(name)]);

/**
 * Tells everybody in a room which cheats its next game has.
 * @param {string[]} names
 */
export function cheatsBanner(names) {
  if (!names.length) return null;
  return h("div.banner", { key: "cheats", role: "status" }, h("span", {}, h("strong", {}, "Cheats are on: "), nameList(names)));
}

/**
 * Says that the running game has cheats, and on a click which.
 * @param {string[]} names
 */
export function cheatsTag(names) {
  const onclick = () => openDialog(() => dialog("Cheats in this game", h("p", { id: "question" }, nameList(names))));
  return names.length > 0 && h("button.quiet", { onclick }, count(names.length, "cheat"));
}

/**
 * Lets the player switch a game's cheats on and off.
 * @param {string} game a hash
 */
export function openCheatsDialog(game) {
  /** @type {CheatFile[] | undefined} */
  let files;
  let problem = "";
  let search = "";
  const refuse = (/** @type {Error} */ error) => void (problem = error.message);
  const list = async () => {
    files = await ask("cheats", { game }).catch(refuse);
    redraw();
  };
  /** @param {Entry} entry */
  const row = (entry) => {
    const onchange = changed(async (_, box) => {
      problem = "";
      await ask("cheat", { game, cheat: entry.cheat, on: box.checked }).catch((error) => (refuse(error), (box.checked = entry.on)));
      await list();
    });
    return h(
      "label.choice",
      {},
      h("input", { type: "checkbox", checked: entry.on, disabled: !!entry.problem, "aria-label": entry.cheat.name, onchange }),
      h("span", {}, isolated(entry.cheat.name), entry.problem && h("small", {}, sentence(entry.problem))),
    );
  };
  /** @param {CheatFile} file */
  const section = (file) => {
    const found = file.cheats.filter((entry) => entry.cheat.name.toLowerCase().includes(search.toLowerCase()));
    return h(
      "div.stack.tight",
      { key: file.path },
      file.problem ? h("p.problem", {}, sentence(file.problem)) : h("small.path", {}, file.path || "On, and in none of your files"),
      found.filter((entry, i) => i < maxRows || entry.on).map(row),
      found.length > maxRows && h("small", {}, "There are more. Search to find them."),
    );
  };
  /** @param {CheatFile[]} files */
  const content = (files) => {
    if (!files.length) {
      return [h("p", {}, "None was found. Put a RetroArch .cht file beside the game, with the game’s name, or update the cheats in RetroArch.")];
    }
    const oninput = changed((value) => ((search = value), redraw()));
    return [
      h("p", {}, "They count from the game’s next start. What it saves keeps their effects."),
      files.flatMap((file) => file.cheats).length > 10 && h("input", { type: "search", "aria-label": "Search the cheats", placeholder: "Search", oninput }),
      h("div.stack.options", {}, files.map(section)),
    ];
  };
  list();
  openDialog(() =>
    dialog(
      "Cheats",
      problem && h("p.problem", { role: "alert" }, problem),
      h("div.stack", {}, files ? content(files) : !problem && h("p", {}, "Looking for cheats…")),
      h("footer", {}, h("button", { onclick: closeDialog }, "Done")),
    ),
  );
}
