// Draws each picture as it arrives, without waiting for an animation frame.

/** The bytes before a picture's pixels. */
const header = 12;
/** Past this, the blur of the last scaling step is too fine to see. */
const maxPrescale = 4;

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

// Whole-number scaling keeps pixels sharp, and the browser's smooth scaling of what
// remains keeps them all one size.
function paint() {
  const context = canvas?.getContext("2d", { alpha: false, desynchronized: true });
  if (!canvas || !context) return;
  const scale = Math.min(Math.max(Math.round(shownHeight / source.height), 1), maxPrescale);
  const width = source.width * scale;
  const height = source.height * scale;
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  context.imageSmoothingEnabled = false;
  context.drawImage(source, 0, 0, width, height);
}
