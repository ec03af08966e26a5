// The keyboard. A key presses its button, and so does nothing while that is not offered.

import { $ } from "./dom.js";

const REPEATING = { ArrowRight: "next", " ": "next", ArrowLeft: "back", ",": "frame-back", ".": "frame-on" };
const KEYS = {
  ...REPEATING,
  ...{ y: "accept", n: "reject", a: "accept-all", d: "complete", f: "follow", Delete: "remove", Backspace: "remove" },
  ...{ u: "undo", U: "redo", z: "zoom", r: "show-results", w: "show-why", s: "save", "?": "help" },
};
const CONTROL_KEYS = { z: "undo", Z: "redo", y: "redo", s: "save" };
const BY_POSITION = { Comma: ",", Period: "." };

// While `isBusy()`, as during a drag, only Escape counts.
export function connectKeys({ isBusy, onEscape, onNumber, onFind }) {
  addEventListener("keydown", (event) => {
    const { target } = event;
    if (target.matches("input:not([type]), [type=search]") || event.altKey || document.querySelector("dialog[open]")) return;
    if (target !== document.body && event.key === " ") return; // it belongs to the focused control
    if (target.matches("select, [type=range]") && event.key.startsWith("Arrow")) return;
    const key = keyOf(event);
    const hasControl = event.ctrlKey || event.metaKey;
    if (key === "Escape") return onEscape();
    const id = (hasControl ? CONTROL_KEYS : KEYS)[key];
    if (!id && (hasControl || !/^[1-9/]$/.test(key))) return;
    event.preventDefault();
    if (isBusy() || (event.repeat && !(key in REPEATING))) return;
    if (id) return $(id).hidden || $(id).click();
    return key === "/" ? onFind() : onNumber(Number(key));
  });
  // After a click the keys should work on the picture again, not on what was clicked.
  addEventListener("click", (event) => event.detail && event.target.closest("main button, header button, [type=range], [type=checkbox]")?.blur());
  addEventListener("change", (event) => event.target.matches("select") && event.target.blur());
}

// Where a layout has no Latin letters, the key's position counts.
function keyOf({ key, code, shiftKey }) {
  const isLatin = /^[ -~]+$/.test(key);
  const typed = isLatin ? key : (code.match(/^(?:Key|Digit)(.)$/)?.[1] ?? BY_POSITION[code] ?? key);
  return typed.length > 1 ? typed : typed[shiftKey ? "toUpperCase" : "toLowerCase"]();
}
