// Where players choose their keys and gamepad buttons.

import {
  gamepads,
  keyName,
  keysOf,
  layoutOf,
  maxLocals,
  movedSensor,
  pressure,
  rebound,
  saveControls,
  sensorName,
} from "../bindings.js";
import { empty, panel, range, select, titledScreen } from "../parts/widgets.js";
import { page, redraw, state } from "../store.js";
import { changed, h } from "../view.js";

/**
 * @typedef {import("../bindings.js").Layout} Layout
 * @typedef {{gamepad: Gamepad, name: string, player: number}} Plugged
 */

const usual = {
  up: "Up",
  down: "Down",
  left: "Left",
  right: "Right",
  a: "A",
  b: "B",
  x: "X",
  y: "Y",
  l: "L",
  r: "R",
  start: "Start",
  select: "Select",
};
const rare = {
  l2: "L2",
  r2: "R2",
  l3: "L3",
  r3: "R3",
  leftUp: "Left stick ↑",
  leftDown: "Left stick ↓",
  leftLeft: "Left stick ←",
  leftRight: "Left stick →",
  rightUp: "Right stick ↑",
  rightDown: "Right stick ↓",
  rightLeft: "Right stick ←",
  rightRight: "Right stick →",
};
const pollMillis = 30;

let player = 0;
/**
 * The actions that wait for an input, in turn, from the keyboard or the named gamepad.
 * @type {{device: string, actions: string[], rest?: Parameters<typeof movedSensor>[1], settling?: boolean} | null}
 */
let asking = null;
/** @type {number | undefined} */
let poller;

/**
 * @param {string[]} actions
 * @param {Plugged} [plugged]
 */
function askFor(actions, plugged) {
  const rest = plugged && { pressed: plugged.gamepad.buttons.map((button) => button.pressed), axes: [...plugged.gamepad.axes] };
  asking = { device: plugged?.name ?? "keyboard", actions, rest };
  redraw();
}

/** @param {string} input a key's code, a gamepad's sensor, or nothing */
function bind(input) {
  if (!asking) return;
  const [action, ...later] = asking.actions;
  const plugged = gamepads().find(({ name }) => name === asking?.device);
  if (plugged) {
    saveControls({
      gamepads: { ...state.controls?.gamepads, [plugged.gamepad.id]: rebound(layoutOf(plugged.gamepad), action, input) },
    });
  } else if (asking.device === "keyboard") {
    // A key serves one player.
    const layouts = range(0, maxLocals - 1).map(([other]) =>
      other === player ? rebound(keysOf(other), action, input) : without(keysOf(other), input),
    );
    saveControls({ keys: { ...layouts } });
  }
  asking = later.length ? { ...asking, actions: later, settling: true } : null;
}

/**
 * @param {Layout} layout
 * @param {string} input
 */
function without(layout, input) {
  return Object.fromEntries(Object.entries(layout).filter(([, used]) => used !== input));
}

addEventListener(
  "keydown",
  (event) => {
    if (!asking || page.screen !== "controls") return;
    if (event.code !== "Tab") event.preventDefault();
    if (event.repeat) return;
    if (event.code === "Escape" || event.code === "Tab") asking = null;
    else if (event.code === "Delete") bind("");
    else if (asking.device === "keyboard") bind(event.code);
    redraw();
  },
  { capture: true },
);

function poll() {
  if (page.screen !== "controls") {
    asking = null;
    poller = void clearInterval(poller);
    return;
  }
  const plugged = gamepads();
  const asked = plugged.find(({ name }) => name === asking?.device);
  if (asked && asking?.rest) {
    const sensor = movedSensor(asked.gamepad, asking.rest);
    if (!sensor) asking.settling = false;
    else if (!asking.settling) bind(sensor);
  }
  if (plugged.length) redraw();
}

/**
 * @param {Layout} layout
 * @param {Plugged} [plugged]
 */
function bindings(layout, plugged) {
  const waiting = asking?.device === (plugged?.name ?? "keyboard") ? asking.actions[0] : "";
  const grid = (/** @type {Record<string, string>} */ labels) =>
    h(
      "div.bindings",
      {},
      Object.entries(labels).map(([action, label]) => {
        const input = layout[action];
        const name = input ? (plugged ? sensorName(input) : keyName(input)) : "—";
        const lit = plugged && pressure(plugged.gamepad, input) > 0.4;
        return h(
          "button",
          { class: waiting === action ? "asking" : lit && "lit", onclick: () => askFor([action], plugged) },
          h("span", {}, label),
          h("b", {}, waiting === action ? "Press…" : name),
        );
      }),
    );
  const forget = () => {
    const [kind, name] = plugged
      ? /** @type {const} */ (["gamepads", plugged.gamepad.id])
      : /** @type {const} */ (["keys", String(player)]);
    saveControls({
      [kind]: Object.fromEntries(Object.entries(state.controls?.[kind] ?? {}).filter(([other]) => other !== name)),
    });
  };
  return [
    grid(usual),
    h("details", {}, h("summary", {}, "Triggers and sticks"), grid(rare)),
    h(
      "footer",
      {},
      h(
        "p.grow",
        { role: "status" },
        waiting
          ? `Press what should be ${{ ...usual, ...rare }[waiting]}. Delete clears it, Esc stops.`
          : "Choose a button to change it.",
      ),
      h("button", { onclick: forget }, "Defaults"),
      h("button", { onclick: () => askFor(Object.keys(usual), plugged) }, "Set all in turn"),
    ),
  ];
}

function picturePanel() {
  const { crt, wholeScale } = state.controls ?? {};
  const look = select({ value: !!crt, "aria-label": "Look", onchange: changed((value) => saveControls({ crt: value === "true" })) }, [
    ["false", "Sharp"],
    ["true", "CRT"],
  ]);
  const whole = h("input", {
    type: "checkbox",
    checked: !!(wholeScale || crt),
    disabled: !!crt,
    onchange: changed((_, box) => saveControls({ wholeScale: box.checked })),
  });
  return panel("Picture", look, h("div.body", {}, h("label.row", {}, whole, "Integer scaling: every line is equally tall")));
}

export function controlsScreen() {
  poller ??= setInterval(poll, pollMillis);
  const players = range(0, maxLocals - 1, (n) => `Player ${n + 1}`);
  const choose = changed((value) => {
    [player, asking] = [Number(value), null];
    redraw();
  });
  const pads = gamepads().map((plugged, index) => {
    const onchange = changed((value) => saveControls({ owners: { ...state.controls?.owners, [plugged.name]: Number(value) } }));
    return panel(
      `Gamepad ${index + 1}`,
      select({ value: plugged.player, "aria-label": "Whose gamepad this is", onchange }, players),
      h(
        "p.model",
        {},
        plugged.gamepad.id,
        plugged.gamepad.mapping !== "standard" && ". The browser does not know its layout, so check each button.",
      ),
      bindings(layoutOf(plugged.gamepad), plugged),
    );
  });
  const stick = h("input", {
    type: "checkbox",
    checked: !state.controls?.stickOnly,
    onchange: changed((_, box) => saveControls({ stickOnly: !box.checked })),
  });
  return titledScreen(
    "Controls",
    "For up to four players on this machine. Changes are kept at once.",
    h(
      "div.columns.even",
      {},
      panel(
        "Keyboard",
        select({ value: player, "aria-label": "Whose keys these are", onchange: choose }, players),
        bindings(keysOf(player)),
      ),
      h(
        "div.stack",
        {},
        pads.length
          ? pads
          : panel(
              "Gamepads",
              null,
              empty("No gamepad yet", h("p", {}, "Plug one in at any time, and press one of its buttons.")),
            ),
        pads.length > 0 && h("label.row", {}, stick, "The left stick also presses the directions"),
        picturePanel(),
      ),
    ),
  );
}
