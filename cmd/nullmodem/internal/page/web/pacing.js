// Chooses the refresh of the screen at which each picture appears.
//
// Pictures arrive a little early or late. Shown as they come, those that arrive near a
// refresh would fall now before it and now after, and the game would stutter for as long as
// the two clocks stay in that phase. So each is timed by a smoothed clock of the game's frames.

/** In milliseconds: how late a picture may arrive and still keep its refresh. */
const margin = 3;
/** A picture that is due within this share of a refresh stays on the side that the last such one took. */
const near = 0.045;
/** One that is further than this from the clock is a correction, or the clock is wrong. */
const stray = 4;
const mostStrays = 4;

export class Pacer {
  /** When the latest frame should have arrived. */
  #clock = 0;
  #strays = 0;
  #early = false;
  #refreshedAt = -Infinity;
  #interval = 1000 / 60;

  /** @param {number} now the time of a refresh */
  refreshed(now) {
    // A longer gap is mostly a missed refresh, so it counts for little.
    const gap = now - this.#refreshedAt;
    this.#interval += (Math.min(gap, 1.1 * this.#interval) - this.#interval) / 8;
    this.#refreshedAt = now;
  }

  /**
   * Returns how many refreshes to let pass before a picture that has just arrived is drawn.
   * @param {number} now
   * @param {number} frame the milliseconds between the game's frames
   */
  wait(now, frame) {
    const frames = Math.round((now - this.#clock) / frame);
    const error = now - this.#clock - frames * frame;
    if (frames < 1 || Math.abs(error) > stray) {
      if (++this.#strays > mostStrays) this.#clock = now;
      return 0;
    }
    this.#strays = 0;
    this.#clock += frames * frame + error / 16;
    if (now - this.#refreshedAt > 2 * this.#interval) return 0;
    const due = (this.#clock + margin - this.#refreshedAt) / this.#interval;
    const nearest = Math.round(due);
    const off = Math.abs(due - nearest);
    if (off > near && off < 2 * near) this.#early = due < nearest;
    const refresh = off > near ? Math.ceil(due) : nearest + (this.#early ? 0 : 1);
    return Math.max(refresh - 1, 0);
  }
}

const pacer = new Pacer();
/** @type {{refreshes: number, show: () => void}[]} the oldest first */
let waiting = [];
let arrivedAt = 0;
let following = false;

/** @param {number} now */
function follow(now) {
  pacer.refreshed(now);
  const due = waiting.findLast((picture) => picture.refreshes <= 0);
  waiting = waiting.slice(due ? waiting.indexOf(due) + 1 : 0);
  for (const picture of waiting) picture.refreshes--;
  due?.show();
  following = waiting.length > 0 || now - arrivedAt < 1000;
  if (following) requestAnimationFrame(follow);
}

/**
 * Shows a picture now, if the next refresh is its own, and otherwise at that refresh.
 * @param {() => void} show
 * @param {number} rate the game's frames a second
 */
export function pace(show, rate) {
  arrivedAt = performance.now();
  const refreshes = pacer.wait(arrivedAt, 1000 / rate);
  waiting = waiting.filter((picture) => picture.refreshes < refreshes);
  if (refreshes) waiting.push({ refreshes, show });
  else show();
  if (!following) requestAnimationFrame(follow);
  following = true;
}
