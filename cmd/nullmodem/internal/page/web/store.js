// What the page knows: the node's state, as views.go describes it, and the page's own.

/**
 * @typedef {object} Me
 * @property {string} name
 * @property {string[]} addresses
 * @property {number} port
 * @property {string} system
 * @property {boolean} offline there is no node, only one game
 * @property {string} trouble why the LAN cannot be searched
 * @property {string} code six words with which a friend adds this node
 * @property {string} contact the same at length, with addresses
 * @property {boolean} published whether this node's codes, its room's too, work beyond the LAN yet
 * @property {"off" | "connecting" | "on" | "unreachable"} internet
 * @property {string} group the flag that a friend needs, if the DHT is not the public one
 *
 * @typedef {object} Friend
 * @property {string} id
 * @property {string} name empty until the two have met
 * @property {boolean} online
 * @property {boolean} otherVersion
 *
 * @typedef {{id: string, name: string}} Person
 *
 * @typedef {object} Opponent a stranger that a quick match offers
 * @property {string} id
 * @property {string} game
 * @property {number} ping
 * @property {number} seconds left in which to answer
 * @property {boolean} accepted by this player
 *
 * @typedef {object} Offer a save that the player may prefer to their own
 * @property {boolean} earlier it is an earlier version's, and not from a match of this one
 * @property {string} time
 *
 * @typedef {object} SaveState
 * @property {string} file
 * @property {string} hash
 * @property {string} game
 * @property {string} time
 * @property {string[]} players the others
 * @property {boolean} automatic
 * @property {boolean} picture it has one
 * @property {string} problem why it cannot be read
 *
 * @typedef {object} Listed
 * @property {string} id
 * @property {string} name
 * @property {string} game
 * @property {number} players
 * @property {number} seats
 * @property {number} ping in milliseconds, or -1
 * @property {boolean} locked
 * @property {boolean} running
 * @property {boolean} public
 * @property {boolean} have
 * @property {"" | "frontend" | "cable"} outside what plays its game, if not nullmodem
 *
 * @typedef {object} Member
 * @property {string} id
 * @property {string} name
 * @property {number} locals how many want to play on its machine, guests included
 * @property {number} ownLocals those who are no guests
 * @property {number} seat the machine's first, or -1 if nobody plays on it
 * @property {number[]} ownSeats
 * @property {{id: number, name: string, seat: number, away: boolean}[]} guests
 * @property {boolean} me
 * @property {boolean} host
 * @property {boolean} ready
 * @property {boolean} loaded it can run the room's game
 * @property {boolean} away
 * @property {boolean} idle
 * @property {boolean} silent
 * @property {number} ping
 * @property {string} path
 *
 * @typedef {{key: string, title: string, help: string, values: string[], value: string, port: number}} Option
 * @typedef {{seats: number, delayMin: number, delayMax: number, rollback: number, link: string, noPeek: boolean}} Rules
 *
 * @typedef {object} Room
 * @property {string} name
 * @property {string} code five words that let a friend in
 * @property {string} invite the same at length, with addresses
 * @property {boolean} public
 * @property {boolean} locked
 * @property {boolean} running
 * @property {Member[]} members players in the order of their seats, then watchers
 * @property {string} game
 * @property {string} hash
 * @property {string} cartridge the hash of what this machine has loaded
 * @property {string} core
 * @property {string} problem why this machine cannot run the game
 * @property {boolean} lacksGame that is the problem
 * @property {Core | null} lacksCore the host's, if that is the problem
 * @property {string} obstacle why no game can start
 * @property {boolean} punching a start would wait for a better path than a public relay
 * @property {Rules} rules
 * @property {{ways: string[], console: string, now: string, peeking: boolean, byCore: boolean}} link
 * @property {boolean} automatic it starts by itself once enough players are ready
 * @property {boolean} stuck it stands still until somebody says to play on
 * @property {string[]} awaited
 *
 * @typedef {{id: number, seat: number, name: string, text: string}} Line
 *
 * @typedef {object} Invitation how guests come in
 * @property {string} url
 * @property {string} qr an SVG path, on a square of size
 * @property {number} size
 * @property {string} address
 * @property {{name: string, address: string, vpn: boolean}[]} networks
 *
 * @typedef {object} Game
 * @property {"room" | "offline" | "replay"} mode
 * @property {string} run differs from one game to the next
 * @property {string} title
 * @property {number} locals
 * @property {boolean} paused
 * @property {string} pausedBy
 * @property {boolean} joining
 * @property {number} stateHave
 * @property {number} stateSize
 * @property {string} ended
 * @property {number} [speed] with no room, how many times as fast as its console it runs
 * @property {boolean} [rewinding]
 * @property {{frame: number, frames: number, rate: number, ended: boolean}} [position] a recording's
 * @property {number} [seekTo] the frame to which the recording is on its way
 *
 * @typedef {{frame: number, ping: number, delay: number, rollback: number}} Meter
 *
 * @typedef {object} Title
 * @property {string} hash
 * @property {string} name
 * @property {string} kind
 * @property {string} path
 * @property {string} problem
 * @property {string} [core] the name of the one that plays it, if the player has a choice
 * @property {string} [needs] the ID of the core to download, if none is installed
 * @property {boolean} [linkRestarts] a running game must start again, on another core, to link
 * @property {string} [links] its console, if that has a link cable
 * @property {string} [linkWay] "mirror" or "cable"
 * @property {string} [linkNeeds] the ID of the core to download for that, if none is installed
 *
 * @typedef {{id: string, name: string, licence: string, url: string}} Core
 * @typedef {{id: string, done: number, total: number}} Download
 * @typedef {{folders: string[], given: string[], games: Title[], trouble: string, missing: Record<string, Core> | null}} Library
 * @typedef {{done: number, total: number}} Scan
 * @typedef {{id: number, text: string, bad: boolean}} Notice
 *
 * @typedef {object} State
 * @property {Me} me
 * @property {Friend[]} friends
 * @property {Person[]} alwaysLetIn
 * @property {Person[]} blocked
 * @property {Opponent | null} opponent
 * @property {Person[]} knocks the earliest first
 * @property {Listed[]} rooms
 * @property {string} busy what the node is doing that can be cancelled
 * @property {Room | null} room
 * @property {Offer | null} offer
 * @property {boolean} hasStates the running game, or the room's next, can save and load them
 * @property {SaveState[]} stops where each game's last room stopped, the newest first
 * @property {SaveState | null} nextState the room's next game goes on from it
 * @property {Invitation | null} invitation
 * @property {Line[]} chat
 * @property {Option[]} options
 * @property {Game | null} game
 * @property {{discs: string[], disc: number, cheats: string[], nextCheats: string[]}} front the running game's, and the cheats of the room's next
 * @property {number} frameRate the game's frames a second, at its present speed
 * @property {Meter | null} meter
 * @property {Library} library
 * @property {Scan | null} scan
 * @property {Download | null} download a core that is on its way
 * @property {string} downloads the user's Downloads folder, if there is one
 * @property {import("./bindings.js").Controls | null} controls
 */

/** Empty until the node's first message, which has all but the meter. No screen is drawn before that. */
export const state = /** @type {State} */ ({});

/**
 * @typedef {"play" | "game" | "friends" | "library" | "controls" | "recordings"} Screen
 * @typedef {(() => import("./view.js").View) | null} Dialog
 */

export const page = {
  /** @type {"connecting" | "open" | "gone" | "refused" | "quit"} */
  connection: "connecting",
  /** @type {Screen} */
  screen: "play",
  /** @type {Dialog} */
  dialog: null,
  /** @type {Notice[]} */
  notices: [],
};

/** Says "redraw" when anything above has changed. */
export const changes = new EventTarget();

let due = false;

export function redraw() {
  if (due) return;
  due = true;
  queueMicrotask(() => {
    due = false;
    changes.dispatchEvent(new Event("redraw"));
  });
}

// A timer would wait for up to a minute in a hidden tab.
const later = new MessageChannel();
let dueLater = false;

later.port2.onmessage = () => {
  dueLater = false;
  redraw();
};

/** Redraws after the messages that have arrived, so that a slow page skips states and does not fall behind. */
export function redrawLater() {
  if (!dueLater) later.port1.postMessage(null);
  dueLater = true;
}

/** @param {Screen} screen */
export function go(screen) {
  page.screen = screen;
  scrollTo(0, 0);
  redraw();
}

/** @param {Dialog} dialog null closes the one that is open */
export function openDialog(dialog) {
  page.dialog = dialog;
  redraw();
}

const noticeMillis = 6000;
const maxNotices = 3;
let notices = 0;

/**
 * Shows a sentence for a while; bad news for longer.
 * @param {string} text
 */
export function notify(text, bad = false) {
  const notice = { id: ++notices, text, bad };
  page.notices = [...page.notices.filter((other) => other.text !== text), notice].slice(-maxNotices);
  setTimeout(() => dismiss(notice), bad ? 3 * noticeMillis : noticeMillis);
  redraw();
}

/** @param {Notice} notice */
export function dismiss(notice) {
  page.notices = page.notices.filter((other) => other !== notice);
  redraw();
}
