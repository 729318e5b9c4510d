// The touch pad of each console. Actions are those of bindings.js, as the trusted cores read them.

/**
 * @typedef {[action: string, label: string]} Key
 * @typedef {object} Layout
 * @property {Key[]} face the round buttons: 1 to 3 from left to right; 4 as left, bottom, right and top; 6 in two rows
 * @property {Key[]} [left] the shoulder buttons, from the outside in
 * @property {Key[]} [right]
 * @property {Key[]} menu
 * @property {boolean} [analog] the cross is the left stick too
 */

/** @type {(text: string) => Key[]} */
const keys = (text) => text.split(",").map((key) => /** @type {Key} */ (key.split(":")));

const menu = keys("select:Select,start:Start");
const nes = { face: keys("b:B,a:A"), menu };
const shoulders = { left: keys("l:L"), right: keys("r:R") };
const snes = { face: keys("y:Y,b:B,a:A,x:X"), ...shoulders, menu };
const masterSystem = { face: keys("b:1,a:2"), menu: keys("start:Pause") };
const megaDrive = { face: keys("y:A,b:B,a:C,l:X,x:Y,r:Z"), menu: keys("select:Mode,start:Start") };
const pcEngine = { face: keys("b:II,a:I"), menu: keys("select:Select,start:Run") };

/** @type {Record<string, Layout>} by the names in internal/gamefile, or that of a core which differs */
const layouts = {
  paddles: { face: keys("b:Dash,a:Smash"), menu: [] },
  NES: nes,
  SNES: snes,
  "Game Boy": nes,
  "Game Boy Advance": { ...nes, ...shoulders },
  "Virtual Boy": { face: keys("b:B,a:A"), left: keys("l:L,r2:←,r3:→"), right: keys("r:R,l2:↑,l3:↓"), menu },
  "SG-1000": masterSystem,
  "Master System": masterSystem,
  "Game Gear": { ...masterSystem, menu: keys("start:Start") },
  "Mega Drive": megaDrive,
  "Mega CD": megaDrive,
  "32X": megaDrive,
  "PC Engine": pcEngine,
  "PC Engine CD": pcEngine,
  SuperGrafx: pcEngine,
  PlayStation: { face: keys("y:□,b:✕,a:○,x:△"), left: keys("l:L1,l2:L2"), right: keys("r:R1,r2:R2"), menu, analog: true },
  "Neo Geo Pocket": { face: keys("a:A,b:B"), menu: keys("start:Option") },
  "Beetle NeoPop": { face: keys("b:A,a:B"), menu: keys("start:Option") },
  WonderSwan: { face: keys("b:B,a:A"), left: keys("l:Y←,r:Y→"), right: keys("r2:Y↑,l2:Y↓"), menu: keys("select:Turn,start:Start") },
  "Atari 2600": { face: keys("b:Fire"), menu: keys("select:Select,start:Reset") },
  "Atari 7800": { face: keys("b:1,a:2"), left: keys("x:Reset"), menu: keys("select:Select,start:Pause") },
  Lynx: { face: keys("b:B,a:A"), left: keys("l:Opt 1"), right: keys("r:Opt 2"), menu: keys("start:Pause") },
  Arcade: { ...snes, menu: keys("select:Coin,start:Start") },
};

/**
 * @param {string} console
 * @returns {Layout}
 */
export function layoutFor(console) {
  return layouts[console] ?? { ...snes, left: keys("l:L,l2:L2"), right: keys("r:R,r2:R2"), analog: true };
}
