// A guest's connection to the node, and what it knows. docs/contributing/page.md describes the messages.

import { abandon, open, send } from "../socket.js";
import { page, redraw, state } from "../store.js";

/**
 * @typedef {{name: string, plays: boolean, seat: number}} Self
 * @typedef {object} Party
 * @property {string} name the room's
 * @property {string} game
 * @property {string} console
 * @property {"lobby" | "waiting" | "paused" | "playing"} phase
 * @property {boolean} freeSeat
 * @property {{name: string, seat: number}[]} people
 */

/** The node's state, beside the chat. It is empty until this guest has been let in. */
export const room = /** @type {{self: Self, party: Party}} */ (/** @type {unknown} */ (state));

/** The node's close codes, after which the page does not come back by itself. */
const farewells = /** @type {const} */ ({
  4001: "wrongCode", 4002: "nameNeeded", 4003: "tooManyTries", 4004: "full", 4005: "removed",
  4006: "replaced", 4007: "roomOver", 4008: "cutOff", 4009: "left",
});

export const session = {
  /** @type {"connecting" | "open" | "lost" | (typeof farewells)[keyof typeof farewells]} */
  status: "connecting",
};

const retryMillis = 500;
/** The node says something every second. */
const silentMillis = 3000;
const connectMillis = 10000;

/** What outlasts a reload. A browser that stores nothing keeps it until then. */
export const kept = { name: "", secret: "", picture: true, muted: false };
try {
  Object.assign(kept, JSON.parse(localStorage.getItem("guest") ?? "{}"));
} catch {
  // The defaults serve.
}

/** @param {Partial<typeof kept>} change */
export function keep(change) {
  Object.assign(kept, change);
  redraw();
  try {
    localStorage.setItem("guest", JSON.stringify(kept));
  } catch {
    // See kept.
  }
}

/** @type {{frame: (message: ArrayBuffer) => void, connecting: () => void}} */
let listener;
/** @type {{name: string, plays: boolean} | undefined} */
let newcomer;
let heardAt = 0;

/** @param {typeof listener} given */
export function begin(given) {
  listener = given;
  connect();
  setInterval(watch, retryMillis);
  document.addEventListener("visibilitychange", watch);
}

/**
 * Comes in as a new guest.
 * @param {string} name
 * @param {boolean} plays
 */
export function enter(name, plays) {
  newcomer = { name, plays };
  keep({ name, secret: crypto.getRandomValues(new Uint8Array(16)).join("-") });
  connect();
}

/** Comes back by this guest's secret, or learns whether the address's code is right. */
export function connect() {
  if (session.status !== "lost") session.status = "connecting";
  page.connection = "connecting";
  listener.connecting();
  heardAt = performance.now();
  const socket = open(`ws://${location.host}/guest/1`, { binary: listener.frame, state: takeState }, closed);
  socket.addEventListener("open", () => send(JSON.stringify({ do: "hello", code: location.pathname.slice(1), secret: kept.secret, ...newcomer })));
  socket.addEventListener("message", () => (heardAt = performance.now()));
  redraw();
}

/**
 * @param {unknown} _before
 * @param {boolean} first
 */
function takeState(_before, first) {
  if (!first) return;
  session.status = "open";
  newcomer = undefined;
}

/** @param {number} code */
function closed(code) {
  page.connection = "gone";
  const farewell = farewells[/** @type {keyof typeof farewells} */ (code)];
  session.status = farewell ?? "lost";
  if (farewell) [newcomer, page.dialog] = [undefined, null];
  redraw();
}

// A phone that was locked, or has changed its access point, may have a socket that will never close.
function watch() {
  const waiting = ["connecting", "open", "lost"].includes(session.status);
  const silent = performance.now() - heardAt > (session.status === "open" ? silentMillis : connectMillis);
  if (document.hidden || !waiting || (page.connection !== "gone" && !silent)) return;
  abandon();
  session.status = "lost";
  connect();
}
