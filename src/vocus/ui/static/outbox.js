// This tab's changes on their way to the file, and its own undo history.
//
// A change shows at once, and stays here until the server has saved it. So a stopped server, a full disk or
// a reload loses nothing. The server gives each saved change an id, and undoing is reverting that id.

import { GoneError, UnsavedError, coalesced, post } from "./api.js";
import { toast } from "./dom.js";
import { centerOf, holds, iou, isSame } from "./geometry.js";

const RETRY_MS = 1000;
const SAME_BOX = 0.7; // these two are those of marks.py
const SAME_PLACE = 0.3;
const OWN_ADDRESS = /^http:\/\/(127\.0\.0\.1|localhost|\[::1\])(:\d+)?\/[\w-]+\/$/;

export class Outbox {
  // `onChange(entry, answer)` is called after each attempt to save.
  constructor(onChange) {
    const kept = JSON.parse(sessionStorage.getItem(location.pathname));
    Object.assign(this, { onChange, trouble: null, saved: [], unsaved: [], undoable: [], redoable: [] }, kept);
    this.unsaved.push(...JSON.parse(new URLSearchParams(location.hash.slice(1)).get("unsaved") ?? "[]"));
    this.flush = coalesced(() => this.sendAll());
    onbeforeunload = (event) => void (this.trouble && this.unsaved.length && event.preventDefault());
  }

  send(name, body = {}) {
    this.unsaved.push({ name, body });
    this.remember();
    return this.flush();
  }

  // A change that was saved without passing through here, and is to be undone like any other.
  adopt(change) {
    if (!change) return;
    this.undoable.push(change);
    this.redoable.length = 0;
    this.remember();
  }

  step(isBack) {
    if (!this.trouble) return this.send(isBack ? "undo" : "redo");
    if (isBack) this.unsaved.pop();
    if (!this.unsaved.length) this.trouble = null;
    this.remember();
  }

  // Call this before asking for the state, and its result once that has come: it holds what was saved by then.
  expectState() {
    const known = new Set(this.saved);
    return () => (this.saved = this.saved.filter((entry) => !known.has(entry)));
  }

  // Takes the unsaved changes along to a server that was started anew.
  moveTo(typed) {
    if (!OWN_ADDRESS.test(typed.trim())) return;
    const unsaved = JSON.stringify(this.unsaved.filter(({ name }) => !isStep(name)));
    const hash = new URLSearchParams(location.hash.slice(1));
    hash.set("unsaved", unsaved);
    onbeforeunload = null;
    location.assign(`${typed.trim()}#${hash}`);
  }

  // The server's state, with the changes that it does not hold yet.
  appliedTo(state) {
    let { open, classes, target, rotate, mirror } = state;
    for (const { name, body } of [...this.saved, ...this.unsaved]) {
      if (name === "edit") open = body.edits.filter(({ key }) => key === open.key).reduce(edited, open);
      if (name === "name-class") classes = named(classes, body);
      if (name === "options") {
        ({ rotate, mirror } = { rotate, mirror, ...body });
        if (target && body.min_score) target = { ...target, threshold: body.min_score };
      }
    }
    const hasBoxes = state.totals.boxes > 0 || (open.boxes.length > 0 && !open.changed);
    return { ...state, open, classes, target, rotate, mirror, hasBoxes };
  }

  async sendAll() {
    clearTimeout(this.timer);
    do {
      const entry = this.unsaved[0];
      if (!entry) return;
      const answer = await this.attempt(entry);
      if (!this.trouble) this.unsaved = this.unsaved.filter((other) => other !== entry);
      this.remember();
      this.onChange(entry, answer);
    } while (!this.trouble);
    this.timer = setTimeout(this.flush, RETRY_MS);
  }

  async attempt(entry) {
    const { name, body } = entry;
    const [from, to] = name === "undo" ? [this.undoable, this.redoable] : [this.redoable, this.undoable];
    let answer;
    try {
      if (!isStep(name)) answer = await post(name, body);
      else if (from.length) answer = await post("revert", { change: from.at(-1) });
      this.saved.push(entry);
    } catch (error) {
      if (error instanceof GoneError || error instanceof UnsavedError) return void (this.trouble = error);
      toast(error);
    }
    this.trouble = null;
    if (isStep(name)) from.pop();
    else if (answer?.change) from.length = 0;
    if (answer?.change) to.push(answer.change);
    return answer;
  }

  remember() {
    const { unsaved, undoable, redoable } = this;
    sessionStorage.setItem(location.pathname, JSON.stringify({ unsaved, undoable, redoable }));
  }
}

// Whether the user has already said what this focus is.
export const isAnswered = ({ box, classId }, card) =>
  card.complete ||
  card.rejected.some((other) => iou(other, box) >= SAME_PLACE) ||
  card.boxes.some((own) => iou(own.box, box) >= SAME_PLACE || (own.classId === classId && holds(own.box, centerOf(box))));

const isStep = (name) => name === "undo" || name === "redo";

function edited(card, { add = [], reject = [], remove = [], complete = card.complete }) {
  const stays = (box) =>
    ![...remove, ...reject].some((other) => isSame(box, other)) && !add.some(([other]) => iou(box, other) >= (remove.length ? 1 : SAME_BOX));
  const marks = {
    boxes: [...card.boxes.filter(({ box }) => stays(box)), ...add.map(([box, classId]) => ({ box, classId }))],
    rejected: [...card.rejected.filter(stays), ...reject],
    ignored: card.ignored.filter(stays),
    complete,
  };
  const isOpen = (focus) => !isAnswered(focus, marks);
  return { ...card, ...marks, found: card.found.filter(isOpen), questions: card.questions.filter(isOpen) };
}

function named(classes, { id, name }) {
  const all = classes.some((one) => one.id === id) ? classes : [...classes, { id, boxes: 0, objects: 0 }];
  return all.map((one) => (one.id === id ? { ...one, name } : one));
}
