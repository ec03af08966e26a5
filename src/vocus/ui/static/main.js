// The page's state and actions. The server holds all marks; this holds only where the user is.

import { coalesced, get, post } from "./api.js";
import { $, toast, write } from "./dom.js";
import { showGallery } from "./gallery.js";
import { showCaption, showHeader, showProblem } from "./header.js";
import { showPrompt } from "./prompt.js";
import { save } from "./saving.js";
import { Stage } from "./stage.js";
import { centerOf, clamp, holds } from "./viewport.js";
import { Why } from "./why.js";

const PAGE = 48; // cards
const BUSY_MS = 60;
const IDLE_MS = 1000;
const GLANCE_MS = 150; // nobody has seen a focus sooner, so the key was meant for the one before

const view = { key: "", order: "doubt", count: PAGE };
const trail = []; // the pictures seen before this one
const stage = new Stage({ onBox: drawn, onSelect: select });
const why = new Why(stage);
let state = null;
let stateOf = ""; // the view that `state` answers
let selected = null;
let mode = "";
let asked = null;
let askedAt = 0;
let isEditing = false;
let timer;

const refresh = coalesced(async () => {
  clearTimeout(timer);
  const wanted = JSON.stringify(view);
  const start = performance.now();
  try {
    const answer = await get("state", { ...view, seen: wanted === stateOf ? state.version : -1 });
    if (answer && wanted === JSON.stringify(view)) {
      view.key = answer.open.key;
      [state, stateOf] = [answer, JSON.stringify(view)];
      render();
    }
  } catch (error) {
    stateOf = "";
    showProblem(error.message);
  }
  // Ranking a huge folder takes time that the search should have.
  const pause = stateOf && state.busy ? clamp(4 * (performance.now() - start), BUSY_MS, IDLE_MS / 2) : IDLE_MS;
  if (!document.hidden) timer = setTimeout(refresh, pause);
});

function render() {
  const card = state.open;
  const before = asked;
  asked = card.foci.find((focus) => selected && holds(selected, centerOf(focus.box))) ?? card.foci[0] ?? null;
  if (asked && !(before && holds(before.box, centerOf(asked.box)))) askedAt = performance.now();
  showHeader(state);
  showCaption(card, mode, chooseMode);
  showGallery(state, open);
  stage.show(card, { asked, selected, mode });
  showPrompt(state, { asked, selected, picture: stage.picture });
  why.follow(state);
}

function select(box) {
  selected = box;
  render();
}

function chooseMode(name) {
  mode = name;
  render();
}

async function open(key, { remember = true } = {}) {
  if (key === view.key) return;
  if (remember) trail.push(view.key);
  view.key = key;
  selected = null;
  await refresh();
  $("stage").scrollIntoView({ block: "nearest" });
}

const isRanked = () => state.round > 0 && ["doubt", "score"].includes(view.order);

// Keys hold the numbers of the file and the frame, so they sort as the names do.
const isBefore = (first, second) => first.localeCompare(second, "en", { numeric: true }) < 0;

// A ranking changes with each answer, so there the next picture is the first that is not yet seen.
async function next() {
  const keys = state.cards.map((card) => card.key);
  const seen = new Set([...trail, view.key]);
  const waiting = state.cards.filter((card) => card.foci.length).map((card) => card.key);
  const key = isRanked() ? keys.find((one) => !seen.has(one)) : keys.find((one) => isBefore(view.key, one));
  if (key) return open(key);
  if (keys.length < state.listed) {
    await showMore();
    return state.cards.length > keys.length && next();
  }
  const longestUnseen = waiting.filter((one) => one !== view.key).sort((a, b) => trail.lastIndexOf(a) - trail.lastIndexOf(b))[0];
  return isRanked() && longestUnseen ? open(longestUnseen) : toast(new Error("That was the last picture."));
}

function back() {
  const key = isRanked() ? trail.pop() : state.cards.findLast((card) => isBefore(card.key, view.key))?.key;
  return key && open(key, { remember: false });
}

function showMore() {
  view.count += PAGE;
  return refresh();
}

function openFrame(frame) {
  const isThere = state.open.frame !== null && frame >= 0 && frame < (state.open.length ?? Infinity);
  return isThere && open(`${view.key.split("-")[0]}-${frame}`, { remember: false });
}

// Resolves to the server's answer, or to undefined if it refused.
async function change(name, body) {
  const answer = await post(name, body).catch(toast);
  stateOf = "";
  await refresh();
  return answer;
}

async function edit(body) {
  selected = null;
  return (await change("edit", { key: state.open.key, ...body })) !== undefined;
}

function drawn(box, replaced) {
  return edit({ add: box, remove: replaced });
}

// Answers about what is on the screen, and goes on once nothing is left to ask in this picture.
async function answer(body) {
  const { key } = state.open;
  const hasSeen = stage.shownAt !== null && performance.now() - Math.max(stage.shownAt, askedAt) > GLANCE_MS;
  if (isEditing || key !== view.key || !hasSeen) return;
  isEditing = true;
  try {
    const isDone = (await edit(body)) && body.complete !== false && !state.open.foci.length;
    if (isDone && view.key === key) await next();
  } finally {
    isEditing = false;
  }
}

async function step(isBack) {
  const key = (await change("step", { back: isBack }))?.key;
  if (key) await open(key);
}

function configure() {
  return change("options", { label: $("label").value, rotate: $("rotate").checked, mirror: $("mirror").checked });
}

function showWhy(isOpen) {
  why.setOpen(isOpen);
  why.follow(state);
}

// By the id of the button. A key presses the button, and so does nothing while that is not offered.
const ACTIONS = {
  accept: () => answer({ add: asked.box }),
  reject: () => answer({ reject: asked.box }),
  complete: () => answer({ complete: !state.open.complete }),
  remove: () => edit({ remove: selected }),
  clear: () => change("clear", { key: state.open.key }),
  next,
  onward: next,
  back,
  more: showMore,
  undo: () => step(true),
  redo: () => step(false),
  zoom: () => stage.toggleZoom(),
  save: () => save(),
  help: () => $("keys").showModal(),
  "show-why": () => showWhy(!why.isOpen),
  "show-pictures": () => showWhy(false),
};
const REPEATING = { ArrowRight: "next", " ": "next", ArrowLeft: "back" };
const KEYS = {
  ...REPEATING,
  ...{ y: "accept", n: "reject", d: "complete", Delete: "remove", Backspace: "remove" },
  ...{ u: "undo", U: "redo", z: "zoom", w: "show-why", s: "save", "?": "help" },
};
const CONTROL_KEYS = { z: "undo", Z: "redo", y: "redo", s: "save" };

function press(event) {
  const { target } = event;
  if (target === $("label")) return event.key === "Enter" && target.blur();
  if (!state || event.altKey || document.querySelector("dialog[open]")) return;
  if (target !== document.body && event.key === " ") return; // it belongs to the focused control
  if (target.matches("select, [type=range]") && event.key.startsWith("Arrow")) return;
  const key = event.key.length > 1 ? event.key : event.key[event.shiftKey ? "toUpperCase" : "toLowerCase"]();
  if (key === "Escape") {
    stage.cancel();
    return select(null);
  }
  if (key === "," || key === ".") return openFrame(state.open.frame + (key === "." ? 1 : -1));
  const id = (event.ctrlKey || event.metaKey ? CONTROL_KEYS : KEYS)[key];
  if (!id) return;
  event.preventDefault();
  if (!$(id).hidden && (!event.repeat || key in REPEATING)) $(id).click();
}

for (const [id, action] of Object.entries(ACTIONS)) $(id).onclick = () => state && action();
for (const button of document.querySelectorAll("[data-closes]")) button.onclick = () => button.closest("dialog").close();
$("label").onchange = $("rotate").onchange = $("mirror").onchange = configure;
$("frame").oninput = () => write("frame-number", `frame ${$("frame").value}`);
$("frame").onchange = () => openFrame(Number($("frame").value));
$("order").onchange = () => {
  Object.assign(view, { order: $("order").value, count: PAGE });
  $("order").blur();
  $("pictures").scrollTop = 0;
  refresh();
};
// After a click the keys should work on the picture again, not on what was clicked.
addEventListener("click", (event) => event.detail && event.target.closest("main button, header button, main input")?.blur());
addEventListener("keydown", press);
document.addEventListener("visibilitychange", refresh);
new IntersectionObserver((entries) => entries.at(-1).isIntersecting && showMore()).observe($("more"));
refresh();
