// Turns fingers into presses of the pad's elements. A finger that has reached the cross steers it
// until it is lifted, wherever it goes. Any other presses what it is on now, or between two buttons both.

/** Shares of the cross's radius: how near its middle is no direction, and how far out it is still hit. */
const deadZone = 0.2;
const crossReach = 1.25;
/** A diagonal needs this much of the lesser direction, so the four main ones are wider. */
const diagonal = 0.55;
/** The share of a button's height by which a finger may miss it. */
const buttonReach = 0.33;

/** @type {Map<number, {x: number, y: number, steers: boolean}>} */
const fingers = new Map();

/** What the fingers press, and where they hold the cross, from -1 to 1. */
export const touched = { actions: /** @type {Set<string>} */ (new Set()), x: 0, y: 0 };

/** Says "change" after each movement. */
export const touches = new EventTarget();

/**
 * Returns a point's place from an element's middle, and the element's half sizes.
 * @param {Element} element
 * @param {{x: number, y: number}} point
 */
function measure(element, { x, y }) {
  const box = element.getBoundingClientRect();
  return { dx: x - box.x - box.width / 2, dy: y - box.y - box.height / 2, across: box.width / 2, radius: box.height / 2 };
}

/** @param {{x: number, y: number}} finger */
function buttonsUnder(finger) {
  const near = [...document.querySelectorAll("[data-action]")].flatMap((button) => {
    const { dx, dy, across, radius } = measure(button, finger);
    const miss = Math.hypot(Math.max(Math.abs(dx) - across + radius, 0), dy) - radius; // its ends are round
    return miss < 2 * radius * buttonReach ? [{ action: button.getAttribute("data-action") ?? "", miss }] : [];
  });
  const hit = near.filter(({ miss }) => miss <= 0);
  return (hit.length ? hit : near).map(({ action }) => action);
}

/**
 * @param {number} x
 * @param {number} y
 */
function steer(x, y) {
  const length = Math.hypot(x, y);
  if (length < deadZone) return;
  if (Math.abs(x) > diagonal * Math.abs(y)) touched.actions.add(x < 0 ? "left" : "right");
  if (Math.abs(y) > diagonal * Math.abs(x)) touched.actions.add(y < 0 ? "up" : "down");
  [touched.x, touched.y] = [x / Math.max(length, 1), y / Math.max(length, 1)];
}

function update() {
  touched.actions.clear();
  touched.x = touched.y = 0;
  const cross = document.querySelector(".cross");
  for (const finger of fingers.values()) {
    if (!cross) break;
    const { dx, dy, radius } = measure(cross, finger);
    const buttons = finger.steers ? [] : buttonsUnder(finger);
    finger.steers ||= !buttons.length && Math.hypot(dx, dy) < crossReach * radius;
    if (finger.steers) steer(dx / radius, dy / radius);
    for (const action of buttons) touched.actions.add(action);
  }
  touches.dispatchEvent(new Event("change"));
}

export function liftFingers() {
  fingers.clear();
  update();
}

/** @param {Event} event */
const onPad = ({ target }) => target instanceof Element && !!target.closest(".console") && !target.closest("button");

addEventListener("pointerdown", (event) => {
  // No other finger is down. A browser may not report the lift of one whose element has gone.
  if (event.isPrimary) fingers.clear();
  if (onPad(event)) fingers.set(event.pointerId, { x: event.clientX, y: event.clientY, steers: false });
  update();
});

addEventListener("pointermove", (event) => {
  const finger = fingers.get(event.pointerId);
  if (!finger) return;
  [finger.x, finger.y] = [event.clientX, event.clientY];
  update();
});

for (const name of /** @type {const} */ (["pointerup", "pointercancel"])) {
  addEventListener(name, ({ pointerId }) => {
    fingers.delete(pointerId);
    update();
  });
}

// touch-action leaves Safari's magnifier and pinch, and Android's menu of a long press.
for (const name of ["touchstart", "touchmove", "gesturestart", "contextmenu"]) {
  addEventListener(name, (event) => onPad(event) && event.preventDefault(), { passive: false });
}
