// The top bar and the open picture's caption.

import { $, counted, html, sentence, write } from "./dom.js";

export function showHeader(state) {
  const { totals, options } = state;
  document.title = `${state.folder.split(/[\\/]/).at(-1)} · vocus`;
  if (document.activeElement !== $("label")) $("label").value = options.label === "target" ? "" : options.label;
  $("rotate").checked = options.rotate;
  $("mirror").checked = options.mirror;
  $("variations").hidden = $("save").disabled = !totals.boxes;
  $("undo").disabled = !state.canUndo;
  $("redo").disabled = !state.canRedo;
  Object.assign($("progress"), {
    hidden: !(state.busy && totals.boxes),
    max: totals.pictures,
    value: state.teaching ? 0 : totals.searched,
  });
  write("status", statusOf(state));
  showProblem(state.problem && `Nothing can be learned: ${state.problem}`);
}

export function showProblem(text) {
  $("problem").hidden = !text;
  write("problem", sentence(text));
}

export function showCaption(card, mode, onMode) {
  write("name", card.name);
  $("scrubber").hidden = card.frame === null;
  if (card.frame !== null && !$("frame").matches(":active")) {
    Object.assign($("frame"), { max: card.length ? card.length - 1 : card.frame + 1000, value: card.frame });
    write("frame-number", `frame ${card.frame}`);
  }
  const modes = card.modes.length > 1 ? card.modes : [];
  const chosen = modes.includes(mode) ? mode : modes[0];
  if ($("modes").content === `${modes} ${chosen}`) return;
  $("modes").content = `${modes} ${chosen}`;
  const button = (name) => Object.assign(html("button", { "aria-pressed": name === chosen }, name), { onclick: () => onMode(name) });
  $("modes").replaceChildren(...modes.map(button));
}

function statusOf({ totals, teaching, busy, round }) {
  const pictures = counted(totals.pictures, "picture");
  if (!totals.boxes) return `${pictures}, no boxes yet`;
  const marks = counted(totals.boxes, "box", "boxes") + (totals.rejected ? `, ${totals.rejected} rejected` : "");
  if (teaching) return `${marks} · learning…`;
  if (!round) return marks;
  if (busy) return `${marks} · searched ${totals.searched.toLocaleString("en")} of ${pictures}…`;
  return `${marks} · found in ${totals.found.toLocaleString("en")} of ${pictures}`;
}
