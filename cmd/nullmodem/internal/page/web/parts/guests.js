// The invitation for phones and laptops, and the guests who have come by it.

import { tell } from "../socket.js";
import { openDialog, state } from "../store.js";
import { changed, h } from "../view.js";
import { dialog } from "./dialogs.js";
import { connector, field, icon, iconButton, isolated, nameAndFacts, seatColour, select } from "./widgets.js";

/** @typedef {import("../store.js").Member} Member */

const title = "Invite a phone or laptop";

async function invite() {
  if (await tell("inviteGuests", { text: state.invitation?.address })) openDialog(invitationDialog);
}

export function inviteButton() {
  return h("div.body.phones", {}, h("button", { onclick: invite }, icon("phone"), title), h("small", {}, "They need only a browser, on your network."));
}

export function inviteIcon() {
  return iconButton("phone", title, { onclick: invite });
}

function invitationDialog() {
  const { invitation, room } = state;
  const me = room?.members.find((member) => member.me);
  if (!invitation || !room || !me) return dialog(title, h("p", {}, room ? "One moment…" : "The room has closed."));
  const { url, qr, size, address, networks } = invitation;
  const taken = room.members.reduce((sum, member) => sum + (member.seat >= 0 && !member.away ? member.locals : 0), 0);
  const choices = networks.map(({ name, address, vpn }) => /** @type {[string, string]} */ ([address, `${name}, ${address}${vpn ? " (VPN or virtual)" : ""}`]));
  return dialog(
    title,
    h("svg.qr", { viewBox: `0 0 ${size} ${size}`, role: "img", "aria-label": "QR code of the address" }, h("path", { d: qr })),
    h("p.address", { translate: "no", tabindex: -1, autofocus: true }, url.replace("http://", "")),
    h("p.faint", { id: "question" }, "Scan the code or type the address, on the same Wi-Fi. Whoever has it can play, watch and chat in this room."),
    taken >= room.rules.seats && h("p.caution", {}, "Every seat is taken, so a new guest can only watch. The host can add seats under Settings."),
    networks.length > 1 && field("Network", select({ value: address, onchange: changed((text) => tell("inviteGuests", { text })) }, choices)),
    me.guests.length > 0 && h("ul.list", {}, guestRows(me)),
    h("footer", {}, h("small.grow", {}, "A new link keeps out all but the guests who are here."), h("button", { onclick: () => tell("renewGuests") }, "Renew the link")),
  );
}

/** @param {Member} member */
export function guestRows(member) {
  return member.guests.map(({ id, name, seat, away }) =>
    h(
      "li",
      { key: `${member.id} ${id}`, class: away && "away" },
      h("span.port", {}, seat < 0 ? h("span.watcher", {}, icon("people")) : [connector(seatColour(seat)), `P${seat + 1}`]),
      nameAndFacts(isolated(name), h("span", {}, "Guest of ", isolated(member.name))),
      away ? h("span.mark.poor", {}, "Away") : seat < 0 && h("span.mark", {}, "Watching"),
      member.me && iconButton("close", `Remove ${name}`, { onclick: () => tell("removeGuest", { guest: id }) }),
    ),
  );
}
