// The one WebSocket to the node. docs/contributing/page.md describes its messages.

import { notify, page, redraw, redrawLater, state } from "./store.js";

const retryMillis = 1000;

/** A command that the node did not carry out. */
export class Refusal extends Error {
  /**
   * @param {string} message
   * @param {string} [need] what would help: "password" or "internet"
   */
  constructor(message, need) {
    super(message);
    this.need = need;
  }
}

/** @type {WebSocket | undefined} */
let socket;
let commands = 0;
/** @type {Map<number, {resolve: (result: any) => void, reject: (error: Error) => void}>} */
const unanswered = new Map();

/**
 * @typedef {object} Listener
 * @property {(message: ArrayBuffer) => void} binary
 * @property {(before: import("./store.js").State, first: boolean) => void} state
 */

/**
 * Connects, and again whenever the node comes back.
 * @param {Listener} listener
 */
export async function connect(listener) {
  const lost = (/** @type {"gone" | "refused"} */ why) => {
    redraw();
    if (page.connection === "quit") return;
    page.connection = why;
    if (why === "gone") setTimeout(connect, retryMillis, listener);
  };
  let token;
  try {
    const secret = location.hash.slice(1) || localStorage.getItem("token") || "";
    const answer = await fetch("token", { method: "POST", body: secret });
    if (!answer.ok) return lost("refused");
    token = await answer.text();
  } catch {
    return lost("gone");
  }
  localStorage.setItem("token", token);
  history.replaceState(null, "", location.pathname);

  open(`ws://${location.host}/socket/1?token=${token}`, listener, () => lost("gone"));
}

/**
 * Opens the socket that send, ask and tell use.
 * @param {string} url
 * @param {Listener} listener
 * @param {(code: number) => void} closed
 */
export function open(url, listener, closed) {
  socket = new WebSocket(url);
  socket.binaryType = "arraybuffer";
  socket.onmessage = ({ data }) => (typeof data === "string" ? take(JSON.parse(data), listener) : listener.binary(data));
  socket.onclose = ({ code }) => {
    abandon();
    closed(code);
  };
  return socket;
}

/** Gives the socket up, and hears no more of it. */
export function abandon() {
  if (socket) socket.onmessage = socket.onclose = null;
  socket?.close();
  for (const { reject } of unanswered.values()) reject(new Refusal("nullmodem has stopped"));
  unanswered.clear();
}

/**
 * @param {{state?: object, notice?: string, bad?: boolean, reply?: number, result?: any, error?: string, need?: string}} message
 * @param {Listener} listener
 */
function take(message, listener) {
  if (message.state) {
    const before = { ...state };
    const first = page.connection !== "open" && page.connection !== "quit";
    Object.assign(state, message.state);
    if (first) page.connection = "open";
    listener.state(before, first);
    redrawLater();
  } else if (message.notice) {
    notify(sentence(message.notice), message.bad);
  } else if (message.reply) {
    const asker = unanswered.get(message.reply);
    unanswered.delete(message.reply);
    if (message.error) asker?.reject(new Refusal(sentence(message.error), message.need));
    else asker?.resolve(message.result);
  }
}

/**
 * Turns one of the node's errors into a sentence.
 * @param {string} text
 */
export function sentence(text) {
  return text.replace(/^[a-z]/, (first) => first.toUpperCase()).replace(/[a-z)]$/, "$&.");
}

/** @param {string | ArrayBuffer} message */
export function send(message) {
  if (socket?.readyState === WebSocket.OPEN) socket.send(message);
}

/**
 * Gives the node a command, and waits for its result or its Refusal.
 * @param {string} name
 * @param {object} args
 * @returns {Promise<any>}
 */
export function ask(name, args = {}) {
  return new Promise((resolve, reject) => {
    if (socket?.readyState !== WebSocket.OPEN) return reject(new Refusal("nullmodem has stopped"));
    unanswered.set(++commands, { resolve, reject });
    send(JSON.stringify({ ...args, id: commands, do: name }));
  });
}

/**
 * Is like ask, and shows a refusal as a notice.
 * @param {string} name
 * @param {object} args
 */
export async function tell(name, args = {}) {
  try {
    await ask(name, args);
    return true;
  } catch (error) {
    if (page.connection === "open") notify(/** @type {Error} */ (error).message, true);
    return false;
  }
}
