// Getting a core that a game needs, and picking another.

import { ask, sentence, tell } from "../socket.js";
import { openDialog, redraw, state } from "../store.js";
import { changed, h } from "../view.js";
import { closeDialog, dialog, openForm } from "./dialogs.js";
import { field, isolated, select } from "./widgets.js";

/**
 * @typedef {import("../store.js").Core} Core
 * @typedef {import("../store.js").Title} Title
 * @typedef {{installed: Core[], missing: Core[], current: string, options: import("../store.js").Option[], problem: string}} Choice
 */

/**
 * Returns the core that must be downloaded before a game can be played, if any.
 * @param {string} hash
 * @param {boolean} [linked] it is to be linked
 * @returns {Core | undefined}
 */
export function missingCore(hash, linked) {
  const game = state.library.games.find((game) => game.hash === hash);
  return state.library.missing?.[(linked ? game?.linkNeeds : game?.needs) ?? ""];
}

/**
 * Says what the player is asked to agree to, and then how far the download is.
 * @param {Core} core
 * @param {string} why
 */
export function coreOffer(core, why) {
  const download = state.download?.id === core.id && state.download;
  return h(
    "div.download",
    { key: "download" },
    h("p", {}, `${why} `, h("strong", {}, isolated(core.name)), ", an emulator that is not on this machine yet."),
    h("small", {}, `Licence: ${core.licence}. It is downloaded from `, h("span.path", {}, core.url)),
    download &&
      h(
        "div.row",
        { role: "status" },
        h("progress", { "aria-label": "Download", max: download.total || 1, value: download.done }),
        h("button.quiet", { type: "button", onclick: () => tell("cancelDownload") }, "Stop the download"),
      ),
  );
}

/**
 * Downloads a core for the open dialog, and stops if that is closed. It throws unless the core is installed.
 * @param {Core} core
 */
export async function getCore(core) {
  const waiting = new AbortController();
  document.querySelector("dialog")?.addEventListener("close", () => tell("cancelDownload"), { signal: waiting.signal });
  const installed = await ask("getCore", { name: core.id }).finally(() => waiting.abort());
  if (!installed) throw new Error("The download was stopped.");
}

/**
 * Does something with a game, after offering the core that it lacks.
 * @param {string} hash
 * @param {() => Promise<boolean>} act
 * @param {boolean} [linked] it is to be linked
 */
export async function withCore(hash, act, linked) {
  const core = missingCore(hash, linked);
  if (!core) return act();
  const fields = () => [coreOffer(core, linked ? "A link needs" : "This game needs")];
  openForm("Get a core", () => `Get ${core.name}`, fields, () => getCore(core).then(act));
  return false;
}

/**
 * The server's cores that were looked up by a host's name for them.
 * @type {Map<string, Core>}
 */
const found = new Map();
let refusal = "";

/**
 * Offers a guest the host's core.
 * @param {Core} needed which has only a name if it is not a trusted one
 */
export function hostsCoreBanner(needed) {
  const core = found.get(needed.name) ?? needed;
  const onclick = async () => {
    refusal = "";
    try {
      if (core.id) await ask("getCore", { name: core.id });
      else found.set(needed.name, await ask("findCore", { name: needed.name }));
    } catch (error) {
      refusal = /** @type {Error} */ (error).message;
    }
    redraw();
  };
  return h(
    "div.banner",
    { key: "core", role: "alert" },
    core.id
      ? coreOffer(core, "The host plays on")
      : h("span", {}, "The host plays on “", isolated(core.name), "”, an emulator that is not on this machine yet."),
    h("button.primary", { onclick, disabled: !!state.download }, core.id ? `Get ${core.name}` : "Look for it at libretro"),
    refusal && h("p.problem", {}, refusal),
  );
}

/**
 * Lets the player pick a game's core and that core's options. Both are remembered.
 * @param {string} game a hash
 */
export function openCoreDialog(game) {
  /** @type {Choice | undefined} */
  let choice;
  /** @type {Core | undefined} a core that is chosen in the menu, and not yet installed */
  let wanted;
  let problem = "";
  /** @param {() => unknown} act */
  const change = async (act) => {
    problem = "";
    try {
      await act();
    } catch (error) {
      problem = /** @type {Error} */ (error).message;
    }
    choice = await ask("cores", { game }).catch((error) => void (problem = error.message));
    redraw();
  };
  const pick = (/** @type {string} */ name) => ask("pickCore", { game, name });
  const get = (/** @type {Core} */ core) =>
    change(async () => {
      await getCore(core);
      wanted = undefined;
      await pick(core.id);
    });
  /** @param {Choice} choice */
  const content = ({ installed, missing, current, options }) => {
    const offered = wanted ?? (current ? undefined : missing[0]);
    const onchange = changed((id) => {
      wanted = missing.find((core) => core.id === id);
      return wanted ? redraw() : change(() => pick(id));
    });
    /** @type {[string, string][]} */
    const names = [...installed, ...missing].map((core) => [core.id, missing.includes(core) ? `${core.name} (download)` : core.name]);
    const menus = options.map(({ key, title, help, value, values }) => {
      const set = changed((value) => change(() => ask("pickOption", { game, key, value })));
      return field(title, select({ name: key, value, onchange: set }, values.map((name) => [name, name])), help);
    });
    // The room's own settings have the options of its game.
    const showOptions = !offered && menus.length > 0 && state.room?.hash !== game;
    return [
      field("Core", select({ name: "core", value: offered?.id ?? current, onchange }, names), "Remembered for this game, from its next start."),
      offered && coreOffer(offered, "You have chosen"),
      showOptions && h("div.stack.options", {}, menus),
      h(
        "footer",
        { key: "buttons" },
        h("button", { onclick: closeDialog }, "Done"),
        offered && h("button.primary", { disabled: !!state.download, onclick: () => get(offered) }, `Get ${offered.name}`),
      ),
    ];
  };
  change(() => {});
  openDialog(() => {
    const trouble = problem || sentence(choice?.problem ?? "");
    return dialog(
      "Core and options",
      trouble && h("p.problem", { role: "alert" }, trouble),
      choice ? content(choice) : !trouble && h("p", {}, "Looking for cores…"),
    );
  });
}
