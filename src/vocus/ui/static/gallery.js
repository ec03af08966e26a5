// The folder's pictures, each with what is marked and found in it.

import { address } from "./api.js";
import { $, counted, html, rectangle, svg } from "./dom.js";

const THUMBNAIL_SIDE = 512;
const nodes = new Map(); // by key, so that a card that moves keeps its loaded picture

export const titleOf = (card) => (card.frame === null ? card.name : `${card.name} · ${card.frame}`);

export function showGallery(state, onOpen) {
  const cards = state.cards.map((card) => {
    if (!nodes.has(card.key)) nodes.set(card.key, created(card, onOpen));
    return updated(nodes.get(card.key), card, state);
  });
  const list = $("cards");
  cards.forEach((card, place) => list.children[place] === card || list.insertBefore(card, list.children[place] ?? null));
  while (list.children.length > cards.length) list.lastChild.remove();
  $("more").hidden = cards.length >= state.listed;
  $("nothing").hidden = cards.length > 0;
}

function created(card, onOpen) {
  const picture = html("img", { alt: "", loading: "lazy", src: address("picture", { key: card.key, side: THUMBNAIL_SIDE }) });
  picture.onerror = () => (picture.hidden = true);
  const node = html(
    "button",
    { class: "card", title: titleOf(card), "data-key": card.key },
    html("span", { class: "thumbnail" }, picture, svg("svg", { "aria-hidden": true })),
    html("span", { class: "title" }, html("bdi", {}, titleOf(card))),
    html("span", { class: "badge" }),
  );
  node.onclick = () => onOpen(card.key);
  return node;
}

function updated(node, card, state) {
  node.setAttribute("aria-current", card.key === state.open.key);
  node.classList.toggle("stale", !card.current);
  const content = JSON.stringify([card, state.minScore]);
  if (node.content === content) return node;
  node.content = content;
  const overlay = node.querySelector("svg");
  if (card.size) overlay.setAttribute("viewBox", `0 0 ${card.size.join(" ")}`);
  const shape = (box, kind) => svg("g", { class: kind }, rectangle(box, "rim"), rectangle(box, "box"));
  overlay.replaceChildren(
    ...card.rejected.map((box) => shape(box, "rejected")),
    ...card.foci.map((focus, rank) => shape(focus.box, rank || focus.score < state.minScore ? "focus" : "asked")),
    ...card.boxes.map((box) => shape(box, "accepted")),
  );
  const [kind, text] = badgeOf(card, state.minScore);
  Object.assign(node.querySelector(".badge"), { className: `badge ${kind}`, textContent: text });
  return node;
}

function badgeOf(card, minScore) {
  const score = card.foci[0]?.score;
  if (card.problem) return ["rejected", "problem"];
  if (score !== undefined) return [score >= minScore ? "asked" : "", score.toFixed(2)];
  if (card.boxes.length) return ["accepted", counted(card.boxes.length, "box", "boxes")];
  if (card.complete) return ["", "none"];
  return card.rejected.length ? ["rejected", `✕ ${card.rejected.length}`] : ["", ""];
}
