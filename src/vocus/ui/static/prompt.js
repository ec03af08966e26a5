// The bar under the picture, which always says what to do next.

import { UNNAMED } from "./classes.js";
import { $, colorOf, counted, fill, outline, sentence, svg, write } from "./dom.js";
import { centerOf, isSame, longerSide } from "./geometry.js";

const BUTTONS = ["accept", "reject", "accept-all", "remove", "keep", "clear", "complete", "follow", "onward"];

// These keep their places whether or not there is a question, so that none moves under the pointer.
const USUAL = ["accept", "reject", "accept-all", "complete", "follow", "onward"];

const TOUCH = matchMedia("(pointer: coarse)");

export function showPrompt(state, { asked, selected, picture, classId }) {
  const card = state.open;
  const { question, hint, buttons = USUAL, box, kind } = promptFor(state, card, asked, selected, classId);
  write("question", question);
  write("hint", hint);
  write("accept-all-words", card.found.length > 1 ? `Yes to all ${card.found.length}` : "Yes to all");
  write("complete-words", completeWords(card));
  for (const id of BUTTONS) $(id).hidden = !buttons.includes(id) || (id === "follow" && card.frame === null);
  $("accept").disabled = $("reject").disabled = !asked;
  $("accept-all").disabled = !card.found.length;
  $("complete").disabled = !state.hasBoxes && !card.complete;
  $("follow").disabled = !card.boxes.length;
  showLoupe(card, picture, box, kind);
}

function completeWords({ complete, found, boxes }) {
  if (complete) return "Reopen";
  if (found.length > 1) return `No to all ${found.length}`;
  return boxes.length ? "No others" : "None here";
}

function promptFor(state, card, asked, selected, chosen) {
  const nameOf = (id) => state.classes.find((one) => one.id === id && one.name !== UNNAMED)?.name ?? "object";
  const classKeys = state.classes.length > 1 ? ` ${TOUCH.matches ? "A tap at the top" : "A number key"} changes its class.` : "";
  if (!card.size) {
    const isMarked = card.boxes.length || card.rejected.length || card.complete;
    return { question: "This file cannot be used", hint: "Go on with another.", buttons: isMarked ? ["clear", "onward"] : ["onward"] };
  }
  if (card.changed) {
    const hint = "Nothing is learned from it until you say whether its marks still fit.";
    return { question: "This file has changed since it was marked", hint, buttons: ["keep", "clear", "onward"] };
  }
  if (selected) {
    const own = card.boxes.find(({ box }) => isSame(box, selected));
    const buttons = ["remove", "complete", ...(own ? ["follow"] : []), "onward"];
    if (own) return { question: `Your box: ${nameOf(own.classId)}`, hint: `Drag it or its corners.${classKeys}`, buttons, box: selected, kind: colorOf(own.classId) };
    const isRejected = card.rejected.some((box) => isSame(box, selected));
    return isRejected
      ? { question: "A focus that you rejected", hint: "It teaches what to pass over.", buttons, box: selected, kind: "rejected" }
      : { question: "An ignored area", hint: "It is neither object nor background.", buttons, box: selected, kind: "ignored" };
  }
  if (asked) {
    const isAnother = card.boxes.some(({ classId }) => classId === asked.classId);
    const redraw = asked.classId === chosen ? "draw your own" : `choose ${nameOf(asked.classId)} and draw`; // a new box has the chosen class
    return {
      question: `Is this ${isAnother ? "another" : "the"} ${nameOf(asked.classId)}?`,
      hint: `${likelihood(asked.score, state.target.threshold)}. If the box is off, ${redraw} over it.${classKeys}`,
      box: asked.box,
      kind: "asked",
    };
  }
  const last = card.boxes.at(-1) && { box: card.boxes.at(-1).box, kind: colorOf(card.boxes.at(-1).classId) };
  const boxes = counted(card.boxes.length, "box", "boxes");
  if (card.complete) {
    return { question: last ? `${boxes}, and no others` : "None in this picture", hint: "Everything else here teaches what to pass over.", ...last };
  }
  if (last) return { question: `${boxes}. Any others here?`, hint: "Draw them. “No others” then teaches the most, and goes on.", ...last };
  if (!state.totals.boxes) {
    return { question: "Drag a tight box around the object", hint: "vocus then looks for it in all the pictures. If it is not in this one, go on." };
  }
  if (card.problem) return { question: "This picture cannot be searched", hint: sentence(card.problem), buttons: ["onward"] };
  return { question: state.round ? "Nothing found here" : "Looking…", hint: "If the object is here, drag a box around it." };
}

function likelihood(score, threshold) {
  if (score < 0.8 * threshold) return "Probably not";
  return score < 1.2 * threshold ? "Unsure" : "Likely";
}

function showLoupe(card, picture, box, kind) {
  const side = box && 1.4 * longerSide(box) + 16;
  $("loupe").setAttribute("viewBox", box ? [...centerOf(box).map((value) => value - side / 2), side, side].join(" ") : "0 0 32 32");
  fill($("loupe"), [picture, box, kind], () =>
    box
      ? [svg("image", { href: picture, width: card.size[0], height: card.size[1], preserveAspectRatio: "none" }), outline(box, kind)]
      : [svg("image", { href: "icon.svg", width: 32, height: 32 })],
  );
}
