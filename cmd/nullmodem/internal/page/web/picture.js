// Draws a picture on the canvas, sharp or as a CRT shows it.

import { changes, state } from "./store.js";

/** The bytes before a picture's pixels. */
const header = 12;
/** Past this, the blur of the last scaling step is too fine to see. Scanlines need the exact size. */
const maxPrescale = 4;
const maxExactScale = 12;

const source = new OffscreenCanvas(1, 1);
const sourceContext = /** @type {OffscreenCanvasRenderingContext2D} */ (source.getContext("2d", { alpha: false }));
/** @type {HTMLCanvasElement | undefined} */
let canvas;
let aspect = 4 / 3;
let shownHeight = 0;

const sizes = new ResizeObserver(([entry]) => {
  shownHeight = entry.contentRect.height * devicePixelRatio;
  paint();
});

/** @param {HTMLCanvasElement} element */
export function showOn(element) {
  sizes.disconnect();
  canvas = element;
  canvas.style.setProperty("--aspect", String(aspect));
  sizes.observe(canvas);
}

/** Forgets the last picture, so that the next game does not open with it. */
export function blank() {
  source.width = source.height = 1;
  paint();
}

/** @param {ArrayBuffer} message */
export function draw(message) {
  const fields = new DataView(message);
  const width = fields.getUint16(4, true);
  const height = fields.getUint16(6, true);
  if (source.width !== width || source.height !== height) Object.assign(source, { width, height });
  sourceContext.putImageData(new ImageData(new Uint8ClampedArray(message, header), width, height), 0, 0);
  if (aspect !== fields.getFloat32(8, true)) {
    aspect = fields.getFloat32(8, true);
    canvas?.style.setProperty("--aspect", String(aspect));
  }
  paint();
}

let look = "";

changes.addEventListener("redraw", () => {
  const before = look;
  look = `${state.controls?.crt} ${state.controls?.wholeScale}`;
  if (look !== before) paint();
});

// Whole-number scaling keeps pixels sharp, and the browser's smooth scaling of what
// remains keeps them all one size.
function paint() {
  const context = canvas?.getContext("2d", { alpha: false, desynchronized: true });
  if (!canvas || !context) return;
  const { crt, wholeScale } = state.controls ?? {};
  // Scanlines that are scaled by a fraction make bands.
  const exact = crt || wholeScale;
  const line = exact ? `${source.height / devicePixelRatio}px` : "1px";
  if (canvas.style.getPropertyValue("--step") !== line) canvas.style.setProperty("--step", line);
  const scale = Math.min(Math.max(Math.round(shownHeight / source.height), 1), exact ? maxExactScale : maxPrescale);
  const width = source.width * scale;
  const height = source.height * scale;
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  context.imageSmoothingEnabled = false;
  context.drawImage(source, 0, 0, width, height);
  if (crt && scale > 1) addScanlines(context, scale);
}

/** @type {Map<number, CanvasPattern | null>} by scale */
const scanlines = new Map();

/**
 * Lets each pixel bleed into the next, and darkens the gaps between lines.
 * @param {CanvasRenderingContext2D} context
 * @param {number} scale
 */
function addScanlines(context, scale) {
  const { width, height } = context.canvas;
  if (!scanlines.has(scale)) {
    const line = new ImageData(1, scale);
    for (let y = 0; y < scale; y++) line.data[4 * y + 3] = 130 * (((y + 1) / scale) * 2 - 1) ** 4;
    const tile = new OffscreenCanvas(1, scale);
    tile.getContext("2d")?.putImageData(line, 0, 0);
    scanlines.set(scale, context.createPattern(tile, "repeat"));
  }
  context.save();
  context.globalAlpha = 0.4;
  context.drawImage(source, Math.floor(scale / 2), 0, width, height);
  context.globalAlpha = 1;
  context.fillStyle = scanlines.get(scale) ?? "transparent";
  context.fillRect(0, 0, width, height);
  context.restore();
}
