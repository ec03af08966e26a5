// Draws the open picture with its boxes and foci. Only the user moves its view.

import { pictureAddress } from "./api.js";
import { $, colorOf, dot, outline, sentence, svg, toast, write } from "./dom.js";
import { centerOf, cornersOf, iou, isSame, longerSide } from "./geometry.js";
import { Gestures } from "./gestures.js";
import { Viewport } from "./viewport.js";

const USUAL_SIDE = 2048;
const ZOOMED_SIDE = 8192;
const CROWD = 12; // shapes in view, beyond which captions would hide the picture
const THRONG = 50; // guesses in view, beyond which their outlines would, so they are dots

export class Stage {
  // `listener` has onClick(point) and onBox(box, replaced). `isLive()` tells whether the user may edit.
  constructor({ onClick, onBox, isLive }) {
    Object.assign(this, { onClick, onBox, isLive, card: null, view: null, ranks: null, moved: null });
    this.gestures = new Gestures($("stage"), this);
    new ResizeObserver(() => this.view && (this.view.look(this.view.center), this.draw())).observe($("stage"));
  }

  get isReady() {
    return Boolean(this.view) && this.isLive();
  }

  get picture() {
    return $("photo").getAttribute("src");
  }

  // Fetches a picture before it is shown, so that it, its caption and its boxes all change at once.
  async preload(card, mode) {
    if (!card.size || (card.key === this.card?.key && card.stamp === this.card.stamp)) return;
    this.loaded = Object.assign(new Image(), { src: this.addressOf(card, mode) });
    await new Promise((resolve) => (this.loaded.onload = this.loaded.onerror = resolve));
  }

  addressOf(card, mode) {
    const isZoomed = this.keepsView(card) && this.view.zoom > 1 && Math.max(...card.size) > USUAL_SIDE;
    return pictureAddress(card, isZoomed ? ZOOMED_SIDE : USUAL_SIDE, mode);
  }

  // The frames of one video share their zoom.
  keepsView(card) {
    return card.name === this.card?.name && isSame(card.size, this.card.size);
  }

  show(card, details) {
    if (card.key !== this.card?.key || card.stamp !== this.card.stamp) this.gestures.cancel();
    if (!this.keepsView(card)) this.view = card.size && new Viewport($("stage"), card.size);
    Object.assign(this, { card }, details);
    $("photo").hidden = !card.size;
    $("unreadable").hidden = Boolean(card.size);
    write("unreadable", sentence(card.problem));
    this.draw();
  }

  // A map over the picture, and the foci that it gives, or null for none.
  showHeat(picture, ranks = null) {
    $("heat").hidden = !picture;
    if (picture) $("heat").src = picture;
    this.ranks = ranks;
    this.draw();
  }

  toggleZoom(box = [0, 0, ...(this.card?.size ?? [])]) {
    if (this.view?.zoom > 1) this.view.fit();
    else this.view?.closeIn(box);
    this.draw();
  }

  reveal(box) {
    this.view?.reveal(box);
    this.draw();
  }

  onView() {
    this.draw();
  }

  onSpeck() {
    toast("That box is too small to be kept. For a small object, zoom in first.");
  }

  onDraft(box, replaced = null) {
    const classId = this.card?.boxes.find((own) => isSame(own.box, replaced))?.classId ?? this.classId;
    $("draft").replaceChildren(...(box ? [outline(this.view.toScreen(box), `own ${colorOf(classId)}`)] : []));
    if (replaced === this.moved) return;
    this.moved = replaced;
    this.draw();
  }

  draw() {
    const { view, card, asked, names } = this;
    if (!view) return $("shapes").replaceChildren();
    const address = this.addressOf(card, this.mode);
    if (this.picture !== address) $("photo").src = address;
    const [left, top, right, bottom] = view.toScreen([0, 0, ...card.size]);
    for (const { style } of [$("photo"), $("heat")]) {
      Object.assign(style, { left: `${left}px`, top: `${top}px`, width: `${right - left}px`, height: `${bottom - top}px` });
    }
    const seen = [...view.toPicture([0, 0]), ...view.toPicture(view.room)];
    const boxes = card.boxes.filter(({ box }) => iou(box, seen) && !isSame(box, this.moved));
    const found = this.ranks ? [] : card.found.filter(({ box }) => iou(box, seen) && !(asked && iou(box, asked.box) > 0.5));
    const isCrowd = boxes.length + found.length > CROWD;
    const nameOf = (classId) => (names.size > 1 ? `${names.get(classId) ?? ""} ` : "");
    const caption = (text) => (isCrowd ? "" : text);
    const guess = ({ box, classId, score }, kind = `found ${colorOf(classId)}`) =>
      found.length > THRONG ? dot(view.toScreen(centerOf(box)), kind) : this.shape(box, kind, caption(nameOf(classId) + score.toFixed(2)));
    $("overlay").classList.toggle("crowd", isCrowd);
    $("shapes").replaceChildren(
      ...(this.ranks ?? []).map((box, index) => this.shape(box, "rank", `${index + 1}`)),
      ...card.ignored.map((box) => this.shape(box, "ignored", caption("ignored"))),
      ...card.rejected.map((box) => this.shape(box, "rejected", caption("✕"))),
      ...found.map((focus) => guess(focus)),
      ...boxes.map(({ box, classId }) => this.shape(box, `own ${colorOf(classId)}`, caption(`${nameOf(classId)}✓`))),
      ...(asked && isCrowd ? [this.ring(asked.box)] : []),
      ...(asked ? [this.shape(asked.box, "asked", `${nameOf(asked.classId)}?`)] : []),
    );
  }

  shape(box, kind, caption) {
    const at = this.view.toScreen(box);
    const isSelected = isSame(box, this.selected) || isSame(box, this.picked);
    const group = outline(at, isSelected ? `${kind} selected` : kind);
    const isAbove = kind === "rank" ? at[3] > this.view.room[1] - 24 : at[1] > 24;
    if (caption) group.append(svg("text", { x: (at[0] + at[2]) / 2, y: isAbove ? at[1] - 8 : at[3] + 18 }, caption));
    if (isSame(box, this.selected)) group.append(...cornersOf(at).map(([cx, cy]) => svg("circle", { cx, cy, r: 4, class: "grip" })));
    return group;
  }

  // It leads the eye to one box among many.
  ring(box) {
    const at = this.view.toScreen(box);
    const [cx, cy] = centerOf(at);
    return svg("circle", { cx, cy, r: 0.7 * longerSide(at) + 24, class: "ring" });
  }
}
