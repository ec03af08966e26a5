// The folder's pictures as cards, each with its count and with what is marked and found in it.

import { pictureAddress } from "./api.js";
import { $, button, colorOf, dot, fill, html, outline, svg, writeAll } from "./dom.js";
import { centerOf } from "./geometry.js";

const THUMBNAIL_SIDE = 400;
const CROWD = 10; // objects, beyond which a thumbnail shows dots for boxes
const nodes = new Map(); // by key, so that a card that moves keeps its loaded picture

const titleOf = (card) => (card.frame === null ? card.name : `${card.name} · ${card.frame}`);

// Unless the user has asked for another list, no card changes its place while the pointer is over them.
export function showGallery(state, { onOpen, isNewList }) {
  const list = $("cards");
  const cards = state.cards.map((card) => {
    if (!nodes.has(card.key)) nodes.set(card.key, created(card, onOpen));
    return updated(nodes.get(card.key), card, state.open.key);
  });
  const held = !isNewList && list.matches(":hover") ? [...list.children] : [];
  const order = [...new Set([...held, ...cards])];
  order.forEach((card, place) => list.children[place] === card || list.insertBefore(card, list.children[place] ?? null));
  while (list.children.length > order.length) list.lastChild.remove();
  $("more").hidden = cards.length >= state.listed;
  $("nothing").hidden = order.length > 0;
  $("left-out").hidden = !state.notes.length;
  writeAll("notes", state.notes);
}

function created(card, onOpen) {
  const picture = html("img", { alt: "", loading: "lazy" });
  picture.onload = picture.onerror = (event) => picture.classList.toggle("broken", event.type === "error");
  return button(
    { class: "card", title: titleOf(card) },
    () => onOpen(card.key),
    html("span", { class: "thumbnail" }, picture, svg("svg", { "aria-hidden": true })),
    html("span", { class: "title" }, html("bdi", {}, titleOf(card))),
    html("span", { class: "badge" }),
  );
}

function updated(node, card, openKey) {
  node.setAttribute("aria-current", card.key === openKey);
  node.classList.toggle("stale", !card.current);
  const [picture, overlay] = node.firstChild.children;
  const address = pictureAddress(card, THUMBNAIL_SIDE);
  if (picture.getAttribute("src") !== address) picture.src = address;
  if (card.size) overlay.setAttribute("viewBox", `0 0 ${card.size.join(" ")}`);
  fill(overlay, [card.boxes, card.rejected, card.found], () => shapesOf(card));
  const [kind, text] = badgeOf(card);
  Object.assign(node.lastChild, { className: `badge ${kind}`, textContent: text });
  return node;
}

function shapesOf({ boxes, rejected, found }) {
  const shape = boxes.length + found.length > CROWD ? (box, kind) => dot(centerOf(box), kind) : outline;
  return [
    ...rejected.map((box) => shape(box, "rejected")),
    ...found.map(({ box, classId }) => shape(box, `found ${colorOf(classId)}`)),
    ...boxes.map(({ box, classId }) => shape(box, `own ${colorOf(classId)}`)),
  ];
}

function badgeOf({ problem, changed, count, complete, unsure }) {
  if (problem || changed) return ["rejected", changed ? "changed" : "problem"];
  if (count === null) return ["", ""];
  if (complete) return ["done", `${count} ✓`];
  return unsure ? ["asked", `${count} ?`] : [count ? "" : "empty", `${count}`];
}
