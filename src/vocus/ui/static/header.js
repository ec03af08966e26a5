// What surrounds the picture: the top bar, the caption, the status line, notices and problems.

import { GoneError } from "./api.js";
import { $, button, counted, fill, html, isHeld, sentence, write } from "./dom.js";

const SAVE_WORDS = { unsaved: "Save target", saved: "Target saved", outdated: "Target out of date" };

export function showHeader(state, outbox) {
  const { totals, target, phase, hasBoxes } = state;
  document.title = `${state.folder.split(/[\\/]/).at(-1)} · vocus`;
  $("save").disabled = !hasBoxes;
  $("save").dataset.file = target?.file ?? "unsaved";
  write("save-words", SAVE_WORDS[$("save").dataset.file]);
  $("undo").disabled = !outbox.undoable.length && !outbox.unsaved.length;
  $("redo").disabled = !outbox.redoable.length && !outbox.unsaved.some(({ name }) => name === "undo");
  $("progress").hidden = phase === "idle";
  if (phase === "searching") Object.assign($("progress"), { max: totals.pictures, value: totals.searched });
  else $("progress").removeAttribute("value");
  write("status", statusOf(state));
}

export function showNotices({ notices }, { onOpen, onForget }) {
  const action = (key) => (key ? button({}, () => onOpen(key), "Show") : button({}, onForget, "Remove the marks"));
  fill($("notices"), notices, () => notices.map(({ text, key }) => html("p", {}, html("span", {}, text), action(key))));
}

// `failure` is why the last state did not come, and `problem` why nothing could be learned.
export function showProblem({ unsaved, trouble }, failure, problem) {
  const cause = trouble ?? failure;
  const isGone = cause instanceof GoneError;
  const words = cause ? [sentence(cause.message)] : problem ? [`Nothing can be learned: ${problem}`] : [];
  if (trouble && unsaved.length) {
    words.push(`${counted(unsaved.length, "change is", "changes are")} not saved yet. Keep this tab open.`);
    words.push(isGone ? "Start vocus ui again, and paste the address that it prints:" : "It tries again by itself.");
  } else if (isGone) {
    words.push("All your changes are saved. Start it again, and paste the address that it prints:");
  }
  $("problem").hidden = !words.length;
  $("new-address").hidden = !isGone;
  write("problem-text", words.join(" "));
}

export function showCaption(card, mode, onMode) {
  write("name", card.name);
  $("scrubber").hidden = card.frame === null;
  if (card.frame !== null && !isHeld($("frame"))) {
    Object.assign($("frame"), { max: (card.length ?? card.frame + 1) - 1, value: card.frame });
    write("frame-number", `frame ${card.frame}`);
  }
  const modes = card.modes.length > 1 ? card.modes : [];
  const chosen = modes.includes(mode) ? mode : modes[0];
  fill($("modes"), [modes, chosen], () => modes.map((name) => button({ "aria-pressed": name === chosen }, () => onMode(name), name)));
}

function statusOf({ totals, phase, round }) {
  const pictures = counted(totals.pictures, "picture");
  if (!totals.boxes) return `${pictures}, no boxes yet${phase === "learning" ? " · getting ready…" : ""}`;
  const marks = counted(totals.boxes, "box", "boxes") + (totals.rejected ? `, ${totals.rejected} rejected` : "");
  if (phase === "learning") return `${marks} · learning…`;
  if (!round) return marks;
  if (phase === "searching") return `${marks} · searched ${totals.searched.toLocaleString("en")} of ${pictures}…`;
  return `${marks} · ${totals.objects.toLocaleString("en")} found in ${totals.found.toLocaleString("en")} of ${pictures}`;
}
