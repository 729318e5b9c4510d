// A room's members, and the ways out of its game: shown in the room and beside the game.

import { tell } from "../socket.js";
import { page, state } from "../store.js";
import { h } from "../view.js";
import { blockButton } from "./blocking.js";
import { confirmFirst } from "./dialogs.js";
import { guestRows } from "./guests.js";
import { connector, icon, isolated, listOf, nameAndFacts, ping, seatColour } from "./widgets.js";

/** @typedef {import("../store.js").Member} Member */

/**
 * A member's row, and its guests' beneath.
 * @param {Member} member
 * @param {import("../view.js").Child} [tools]
 */
export function memberRows(member, tools) {
  const { ownSeats } = member;
  const [seat = -1, last = -1] = [ownSeats[0], ownSeats.at(-1)];
  const inRow = ownSeats.length > 1 && last - seat === ownSeats.length - 1;
  const port = seat < 0 ? "" : inRow ? `P${seat + 1}–${last + 1}` : `P${ownSeats.map((own) => own + 1).join(",")}`;
  const row = h(
    "li",
    { key: member.id, class: member.away && "away" },
    h("span.port", {}, seat < 0 ? h("span.watcher", {}, icon("people")) : connector(seatColour(seat)), port),
    nameAndFacts(
      [isolated(member.name), member.me && h("span.tag", {}, "You"), member.host && h("span.tag", {}, "Host")],
      connection(member),
      blockButton(member),
    ),
    memberStatus(member),
    tools,
  );
  return [row, ...guestRows(member)];
}

/** @param {Member} member */
function connection(member) {
  if (member.me) return "This machine";
  if (member.away) return null;
  if (member.silent) return h("span.ping", {}, h("i.led.poor.blink"), "No answer");
  return [ping(member.ping), h("span", {}, member.path)];
}

/**
 * A host says that it is ready by starting, unless the room starts by itself.
 * @param {Member} member
 */
export function saysReady(member) {
  return member.seat >= 0 && (!member.host || !!state.room?.automatic);
}

/** @param {Member} member */
function memberStatus(member) {
  if (member.away) return h("span.mark.poor", {}, "Away");
  if (member.idle && !member.ready) return h("span.mark", {}, "No page open");
  if (member.seat < 0) return h("span.mark", {}, member.locals ? "Wants a seat" : "Watching");
  if (state.room?.running) return null;
  if (!member.loaded) return h("span.mark.poor", {}, "No game yet");
  if (!saysReady(member)) return null;
  return member.ready ? h("span.mark.good", {}, icon("check"), "Ready") : h("span.mark", {}, "Not ready");
}

/** @param {import("../store.js").Room} room */
export function waitingFor(room) {
  return `Waiting for ${room.awaited.length ? listOf(room.awaited) : "the others"}`;
}

/**
 * Says whether anybody plays through this machine, if only its guests.
 * @param {import("../store.js").Game} game
 */
export const playsHere = (game) => game.locals > 0 || !!state.room?.members.some((member) => member.me && member.seat >= 0);

export const amHost = () => !!state.room?.members.some((member) => member.me && member.host);

export function leaveRoom() {
  const after = state.room?.members.length === 1 ? "The game ends." : "The others play on without you.";
  if (state.room?.running) confirmFirst("Leave the room?", after, "Leave", () => tell("leave"));
  else tell("leave");
  if (state.me.offline) page.connection = "quit";
}

export function endGame() {
  confirmFirst("End the game?", "Everybody goes back to the room.", "End game", () => tell("end"));
}
