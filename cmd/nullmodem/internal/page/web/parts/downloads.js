// The short way to a first game, which most players have just downloaded.

import { tell } from "../socket.js";
import { state } from "../store.js";
import { h } from "../view.js";
import { icon } from "./widgets.js";

/**
 * A button that adds the Downloads folder to the library, unless there is none or it has been added.
 * @param {Record<string, any>} props
 * @param {() => unknown} [added]
 */
export function downloadsButton(props, added) {
  const { downloads: path, library } = state;
  if (!path || [...library.folders, ...library.given].includes(path)) return null;
  const onclick = async () => (await tell("folder", { path, on: true })) && added?.();
  return h("button", { onclick, title: path, ...props }, icon("folder"), "Find games in Downloads");
}
