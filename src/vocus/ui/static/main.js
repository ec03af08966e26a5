// Joins the page's parts, and turns the user's answers into changes.
//
// The server owns the marks and the results. The tab owns what the user is looking at: the open picture, its
// zoom, the question and the selected box. Nothing that arrives from the server replaces those.

import { Browsing } from "./browsing.js";
import { ClassBar } from "./classes.js";
import { $, waitFor, write } from "./dom.js";
import { follow } from "./following.js";
import { showGallery } from "./gallery.js";
import { centerOf, distance, holds, isSame, longerSide, standsFor } from "./geometry.js";
import { showCaption, showHeader, showNotices, showProblem } from "./header.js";
import { connectImport } from "./importing.js";
import { connectKeys } from "./keys.js";
import { Outbox, isAnswered } from "./outbox.js";
import { showPrompt } from "./prompt.js";
import { connectResults, showResults } from "./results.js";
import { save } from "./saving.js";
import { Stage } from "./stage.js";
import { Why } from "./why.js";

const GLANCE_MS = 150; // nobody has seen a question sooner, so the key was meant for the one before
const PANES = ["pictures", "results", "why"];

let state = null; // the server's, with this tab's unsaved changes
let asked = null; // the focus in question. It stays until it is answered
let selected = null; // a marked box
let shownAt = 0;
let askedAt = 0;
let mode = "";

const outbox = new Outbox(changed);
const stage = new Stage({ onClick: select, onBox: drawn, isLive });
const browsing = new Browsing({ outbox, prepare: ({ open }) => stage.preload(open, mode), onState: render });
const classBar = new ClassBar({ send, onChoose: reclassify });
const why = new Why(stage, open);

function open(key) {
  browsing.open(key);
}

function isLive() {
  return browsing.isSettled;
}

function send(name, body) {
  outbox.send(name, body);
  render();
}

async function changed({ name }, answer) {
  if (answer?.key) browsing.open(answer.key);
  if (outbox.trouble) return render();
  await browsing.refresh();
  if (name === "undo" || name === "redo") asked = null; // the question that was undone comes back
  render();
}

function render(isNewList = false) {
  showProblem(outbox, browsing.failure, browsing.state?.problem);
  if (!browsing.state) return;
  const before = state?.open;
  state = outbox.appliedTo(browsing.state);
  const card = state.open;
  if (card.key !== before?.key || card.stamp !== before.stamp) [asked, selected, shownAt] = [null, null, performance.now()];
  const names = new Map(state.classes.map(({ id, name }) => [id, name]));
  const own = card.boxes.find(({ box }) => isSame(box, selected))?.box;
  if (!own && ![...card.rejected, ...card.ignored].some((box) => isSame(box, selected))) selected = null;
  const isOpen = (focus) => state.target && !card.changed && names.has(focus.classId) && !isAnswered(focus, card);
  if (!asked || !isOpen(asked)) [asked, askedAt] = [card.questions.find(isOpen) ?? null, performance.now()];
  const question = selected ? null : asked && { ...asked, score: scoreAt(asked, card) };
  classBar.show(state.classes);
  showHeader(state, outbox);
  showNotices(state, { onOpen: open, onForget: () => send("clear-missing") });
  showCaption(card, mode, chooseMode);
  showGallery(state, { onOpen: open, isNewList });
  showResults(state);
  stage.show(card, { asked: question, selected: own, picked: selected, mode, names, classId: classBar.active.id });
  showPrompt(state, { asked: question, selected, picture: stage.picture, classId: classBar.active.id });
  why.show(state, subject());
}

// A question outlasts the target that asked it. The present one may think more of its place, or nothing.
const scoreAt = (question, { found, questions }) => [...found, ...questions].find((focus) => standsFor(question, focus))?.score ?? 0;

// The yellow focus stands for the guess beneath it, since the user may have changed its class.
function acceptAll() {
  const shown = state.open.found.map((focus) => (standsFor(asked, focus) ? asked : focus));
  answer({ add: shown.map(({ box, classId }) => [box, classId]) });
}

// The box that zooming and Why are about.
const subject = () => selected ?? asked?.box ?? state.open.boxes.at(-1)?.box;

function chooseMode(name) {
  mode = name;
  render();
}

// A click selects a mark, or makes a focus the question. It means the one whose center is within `reach`, since
// dots and tiny boxes are hard to hit, or else the smallest there.
function select(point, reach) {
  const { boxes, rejected, ignored, found } = state.open;
  const marks = [...boxes.map(({ box }) => box), ...rejected, ...ignored].map((box) => ({ box }));
  const all = [...marks, ...(asked ? [asked] : []), ...found.filter((focus) => !standsFor(asked, focus))];
  const gap = ({ box }) => distance(centerOf(box), point);
  const [near] = all.filter((one) => gap(one) <= reach).sort((a, b) => gap(a) - gap(b));
  const [hit] = near ? [near] : all.filter(({ box }) => holds(box, point)).sort((a, b) => longerSide(a.box) - longerSide(b.box));
  selected = marks.includes(hit) ? hit.box : null;
  if (hit && !selected) asked = hit;
  render();
}

function edit(change) {
  const { key, stamp } = state.open;
  if (isLive()) send("edit", { edits: [{ key, stamp, ...change }] });
}

// A new box is not selected, so that the next number key or drag does not change it.
function drawn(box, replaced) {
  const classId = state.open.boxes.find((own) => isSame(own.box, replaced))?.classId ?? classBar.active.id;
  selected = replaced && box;
  edit({ add: [[box, classId]], remove: replaced ? [replaced] : [] });
}

function reclassify(classId) {
  if (state.open.boxes.some(({ box }) => isSame(box, selected))) return edit({ add: [[selected, classId]], remove: [selected] });
  if (asked && !selected) asked = { ...asked, classId };
  render();
}

const hasSeen = (time) => isLive() && performance.now() - time > GLANCE_MS;

// An answer never leaves the picture, since the key after it may still be meant for this one.
function answer(change) {
  if (!hasSeen(askedAt)) return;
  edit(change);
  if (asked) stage.reveal(asked.box);
}

function finishPicture() {
  if (!hasSeen(shownAt) || browsing.waiting) return;
  const complete = !state.open.complete;
  edit({ complete });
  if (complete) browsing.step(false);
}

function followBox() {
  const { open: card } = state;
  const own = card.boxes.find(({ box }) => isSame(box, selected)) ?? card.boxes.at(-1);
  if (isLive()) follow(card, own, (edits) => send("edit", { edits }));
}

// A pane's button or key shows it, and a second press leads back to the pictures.
function showPane(name) {
  const shown = $(name).hidden ? name : "pictures";
  for (const pane of PANES) {
    $(pane).hidden = pane !== shown;
    $(`show-${pane}`).setAttribute("aria-pressed", pane === shown);
  }
  render();
}

function step(isBack) {
  outbox.step(isBack);
  render();
}

// By the id of the button.
const ACTIONS = {
  accept: () => answer({ add: [[asked.box, asked.classId]] }),
  reject: () => answer({ reject: [asked.box] }),
  "accept-all": acceptAll,
  complete: finishPicture,
  follow: followBox,
  remove: () => edit({ remove: [selected] }),
  keep: () => send("keep", { key: state.open.key }),
  clear: () => send("clear", { key: state.open.key }),
  next: () => browsing.step(false),
  onward: () => browsing.step(false),
  back: () => browsing.step(true),
  "frame-back": () => browsing.stepFrame(-1),
  "frame-on": () => browsing.stepFrame(1),
  more: () => browsing.showMore(),
  undo: () => step(true),
  redo: () => step(false),
  zoom: () => stage.toggleZoom(subject()),
  save: () => outbox.flush().then(() => save(state)).then(browsing.refresh),
  help: () => $("keys").showModal(),
  ...Object.fromEntries(PANES.map((name) => [`show-${name}`, () => showPane(name)])),
};

for (const [id, action] of Object.entries(ACTIONS)) $(id).onclick = () => state && action();
for (const button of document.querySelectorAll("[data-closes]")) button.onclick = () => button.closest("dialog").close();
$("frame").oninput = () => write("frame-number", `frame ${$("frame").value}`);
$("frame").onchange = () => browsing.openFrame($("frame").valueAsNumber);
$("new-address").oninput = () => outbox.moveTo($("new-address").value);
$("cards").onpointerleave = () => render();
connectResults({ send, saved: outbox.flush, onChoice: () => render() });
connectImport({ outbox, onImported: browsing.refresh });
connectKeys({
  isBusy: () => !state || stage.gestures.isActive,
  onNumber: (number) => classBar.choose(state.classes[number - 1]),
  onFind() {
    showPane("pictures");
    $("find").focus();
  },
  onEscape() {
    stage.gestures.cancel();
    selected = null;
    render();
  },
});
outbox.flush();
waitFor("Opening…", browsing.refresh());
