// Small elements that know nothing of rooms or games.

import { notify } from "../store.js";
import { h } from "../view.js";

/** @typedef {import("../view.js").Child} Child */

/** Outlines on a 24-unit square. */
const icons = {
  lock: "M6 11h12v9H6zM8 11V8a4 4 0 0 1 8 0v3",
  globe: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM3 12h18M12 3c-5 5-5 13 0 18 5-5 5-13 0-18z",
  play: "M7 5l12 7-12 7z",
  pause: "M8 5v14M16 5v14",
  back: "M6 5v14M19 5L9 12l10 7z",
  next: "M18 5v14M5 5l10 7-10 7z",
  rewind: "M11 6l-8 6 8 6zM21 6l-8 6 8 6z",
  forward: "M13 6l8 6-8 6zM3 6l8 6-8 6z",
  plus: "M12 5v14M5 12h14",
  people: "M9 11a3 3 0 1 0 0-6 3 3 0 0 0 0 6zM3 20a6 6 0 0 1 12 0M16 5a3 3 0 0 1 0 6M18 15a6 6 0 0 1 3 5",
  power: "M12 3v8M7 6a8 8 0 1 0 10 0",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  save: "M4 4h13l3 3v13H4zM8 4v5h7V4M8 20v-6h8v6",
  folder: "M3 6h6l2 2h10v11H3z",
  up: "M6 15l6-6 6 6",
  down: "M6 9l6 6 6-6",
  close: "M6 6l12 12M18 6L6 18",
  check: "M5 13l4 4L19 7",
  more: "M5 12h.5M11.75 12h.5M18.5 12h.5",
  full: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  sound: "M4 10v4h4l5 4V6l-5 4zM17 9a4 4 0 0 1 0 6",
  mute: "M4 10v4h4l5 4V6l-5 4zM17 10l4 4M21 10l-4 4",
  chat: "M4 5h16v11H10l-4 4v-4H4z",
  phone: "M7 3h10v18H7zM11.5 17.5h1",
  screen: "M3 5h18v12H3zM9 21h6",
  graph: "M3 13h4l3-8 4 14 3-6h4",
  disc: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM12 10a2 2 0 1 0 0 4 2 2 0 0 0 0-4z",
  reset: "M5 5v5h5M5.5 10a7 7 0 1 1 0 5",
};

/** @param {keyof typeof icons} name */
export function icon(name) {
  return h("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": true }, h("path", { d: icons[name] }));
}

/**
 * A button that shows only an icon.
 * @param {keyof typeof icons} name
 * @param {string} label
 * @param {Record<string, any>} props
 */
export function iconButton(name, label, props) {
  return h("button.quiet.square", { type: "button", title: label, "aria-label": label, ...props }, icon(name));
}

/**
 * A nine-pin serial socket: the logo, and a seat.
 * @param {string} look classes
 */
export function connector(look) {
  return h(
    "svg.connector",
    { viewBox: "0 11 64 42", class: look, "aria-hidden": true },
    h("path.shell", { d: "M9 13h46a7 7 0 0 1 7 8l-4 24a7 7 0 0 1-7 6H13a7 7 0 0 1-7-6L2 21a7 7 0 0 1 7-8z" }),
    h("path.pins", { d: "M13 26h0m9.5 0h0m9.5 0h0m9.5 0h0m9.5 0h0M17.8 38h0m9.5 0h0m9.5 0h0m9.5 0h0" }),
  );
}

/** @param {number} seat */
export function seatColour(seat) {
  return seat < 0 ? "" : `seat${seat % 4}`;
}

/**
 * Text from another person, which must not turn the words around it.
 * @param {string} text
 */
export function isolated(text) {
  return h("bdi", {}, text);
}

export function publicTag() {
  return h("span.tag.public", { title: "Everybody with the internet on sees this room" }, icon("globe"), "Public");
}

/** @param {number} millis negative if unknown */
export function ping(millis) {
  if (millis < 0) return null;
  const light = millis < 80 ? "good" : millis < 160 ? "fair" : "poor";
  return h("span.ping", { title: "Round trip" }, h("i.led", { class: light }), millis < 1 ? "<1 ms" : `${Math.round(millis)} ms`);
}

/**
 * @param {string} title
 * @param {Child} aside
 * @param {...(Child | Child[])} content
 */
export function panel(title, aside, ...content) {
  return h("section.panel", { key: title, "aria-label": title }, h("header", {}, h("h2", {}, title), aside), ...content);
}

/**
 * A screen that opens with a title and a line about itself.
 * @param {string} title
 * @param {string} about
 * @param {...Child} content
 */
export function titledScreen(title, about, ...content) {
  return h("main", { key: title }, h("header.heading", {}, h("div.grow", {}, h("h1", {}, title), h("p", {}, about))), ...content);
}

/**
 * The wide part of a row in a list: a name, and facts beneath it.
 * @param {Child | Child[]} name
 * @param {...(Child | Child[])} facts
 */
export function nameAndFacts(name, ...facts) {
  return h("div.grow", {}, h("h3", {}, name), h("div.facts", {}, ...facts));
}

/**
 * A box for a code, which the browser leaves as it is typed.
 * @param {Record<string, any>} props
 */
export function codeInput(props) {
  const asTyped = { autocomplete: "off", autocapitalize: "none", spellcheck: "false" };
  return h("input.code", { name: "text", required: true, ...asTyped, ...props });
}

/**
 * @param {string} title
 * @param {...Child} content
 */
export function empty(title, ...content) {
  return h("div.empty", { key: "empty" }, connector("vacant"), h("h3", {}, title), ...content);
}

/**
 * @param {string} label
 * @param {Child} control
 * @param {string} [hint]
 */
export function field(label, control, hint) {
  return h("label.field", {}, h("span", {}, label), control, hint && h("small", {}, hint));
}

/**
 * @param {Record<string, any>} props
 * @param {[string | number, string][]} choices each value with its label
 */
export function select(props, choices) {
  const options = choices.map(([value, label]) => h("option", { key: value, value: String(value) }, label));
  return h("select", { ...props, value: String(props.value) }, options);
}

/**
 * Lists the whole numbers from first to last as choices.
 * @param {number} first
 * @param {number} last
 * @param {(n: number) => string} label
 * @returns {[number, string][]}
 */
export function range(first, last, label = String) {
  return Array.from({ length: last - first + 1 }, (_, i) => [first + i, label(first + i)]);
}

/**
 * @param {number} n
 * @param {string} noun
 */
export function count(n, noun) {
  return `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
}

/** @param {string[]} names */
export function listOf(names) {
  // The marks are those that a bdi element stands for.
  return new Intl.ListFormat("en-GB").format(names.map((name) => `\u2068${name}\u2069`));
}

/** @param {number} seconds */
export function minutesAndSeconds(seconds) {
  return `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
}

/**
 * @param {string} label
 * @param {string} text
 */
function copyButton(label, text) {
  const onclick = async () => {
    try {
      await navigator.clipboard.writeText(text);
      notify(`${label} copied.`);
    } catch {
      notify("The browser would not copy. Select the text and copy it yourself.", true);
    }
  };
  return h("button", { onclick, "aria-label": `Copy ${label.toLowerCase()}` }, icon("copy"), "Copy");
}

/**
 * A short code, whole and large enough to read aloud, with a button that copies it.
 * @param {string} label
 * @param {string} code
 */
export function shortCode(label, code) {
  return h("div.words", { role: "group", "aria-label": label }, h("p", { translate: "no" }, code), copyButton(label, code));
}

/**
 * The long form of a code, folded away.
 * @param {string} label
 * @param {string} text
 */
export function longCode(label, text) {
  const use = "It holds this machine’s addresses, so it works with the internet off wherever those can be reached, as on a VPN.";
  return h("details", { key: label }, h("summary", {}, label), h("div.body", {}, h("p", {}, use), copyable(label, text)));
}

/**
 * Text to pass on, with a button that copies it.
 * @param {string} label
 * @param {string} text
 */
export function copyable(label, text) {
  const selectAll = (/** @type {FocusEvent} */ event) => /** @type {HTMLInputElement} */ (event.target).select();
  return h(
    "div.joined",
    {},
    h("input.code", { readonly: true, value: text, "aria-label": label, onfocus: selectAll }),
    copyButton(label, text),
  );
}
