// The bar under the picture, which always says what to do next.

import { $, counted, rectangle, sentence, svg, write } from "./dom.js";
import { isSame } from "./stage.js";
import { centerOf, longerSide } from "./viewport.js";

const ANSWERS = ["remove", "clear", "accept", "reject", "complete", "onward"];

export function showPrompt(state, { asked, selected, picture }) {
  const card = state.open;
  const { question, hint, answers, box, kind } = promptFor(state, card, asked, selected);
  write("question", question);
  write("hint", hint);
  write("complete-words", card.complete ? "Reopen" : card.boxes.length ? "No others here" : "None here");
  for (const id of ANSWERS) $(id).hidden = !answers.includes(id);
  showLoupe(card, picture, box, kind);
}

function promptFor(state, card, asked, selected) {
  if (!card.size) {
    const isMarked = card.boxes.length || card.rejected.length || card.complete;
    return { question: "This file cannot be used", hint: "Go on with another.", answers: isMarked ? ["clear", "onward"] : ["onward"] };
  }
  if (card.boxes.some((box) => isSame(box, selected))) {
    return { question: "Your box", hint: "Drag it or its corners to fit the object tightly.", answers: ["remove"], box: selected, kind: "accepted" };
  }
  if (card.rejected.some((box) => isSame(box, selected))) {
    return { question: "A focus that you rejected", hint: "It teaches what to pass over.", answers: ["remove"], box: selected, kind: "rejected" };
  }
  if (asked) {
    const name = state.options.label === "target" ? "object" : state.options.label;
    return {
      question: card.boxes.length ? `Is this another ${name}?` : `Is this the ${name}?`,
      hint: card.boxes.length
        ? `${verdict(asked.score, state.minScore)}. Once each one here has its box, “No others here” teaches the most.`
        : `${verdict(asked.score, state.minScore)}. If the box is off, drag its corners or draw your own.`,
      answers: ["accept", "reject", "complete"],
      box: asked.box,
      kind: "asked",
    };
  }
  const answers = ["complete", "onward"];
  const last = { box: card.boxes.at(-1), kind: "accepted" };
  if (card.complete) {
    const question = card.boxes.length ? `${counted(card.boxes.length, "box", "boxes")}, and no others` : "None in this picture";
    return { question, hint: "Everything else here teaches what to pass over.", answers, ...last };
  }
  if (card.boxes.length) {
    const hint = "Draw any others in this picture. “No others here” then teaches the most, and goes on.";
    return { question: `${counted(card.boxes.length, "box", "boxes")} saved`, hint, answers, ...last };
  }
  if (!state.totals.boxes) {
    const hint = "vocus then looks for it in all the other pictures. If it is not in this one, go on.";
    return { question: "Drag a tight box around the object", hint, answers: ["onward"] };
  }
  if (card.problem) return { question: "This picture cannot be searched", hint: sentence(card.problem), answers: ["onward"] };
  return { question: card.current ? "Nothing found here" : "Looking…", hint: "If the object is here, drag a box around it.", answers };
}

function verdict(score, minScore) {
  if (score < 0.8 * minScore) return "Probably not";
  return score < 1.2 * minScore ? "Unsure" : "Likely";
}

function showLoupe(card, picture, box, kind) {
  const loupe = $("loupe");
  const content = JSON.stringify([picture, box, kind]);
  if (loupe.content === content) return;
  loupe.content = content;
  if (!box) {
    loupe.setAttribute("viewBox", "0 0 32 32");
    return loupe.replaceChildren(svg("image", { href: "icon.svg", width: 32, height: 32 }));
  }
  const side = 1.4 * longerSide(box) + 16;
  loupe.setAttribute("viewBox", [...centerOf(box).map((value) => value - side / 2), side, side].join(" "));
  loupe.replaceChildren(
    svg("image", { href: picture, width: card.size[0], height: card.size[1], preserveAspectRatio: "none" }),
    svg("g", { class: kind }, rectangle(box, "box")),
  );
}
