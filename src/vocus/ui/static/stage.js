// Draws the open picture with its boxes and foci. Only the user moves its view.

import { pictureAddress } from "./api.js";
import { $, colorOf, dot, outline, sentence, svg, toast, write } from "./dom.js";
import { centerOf, clamp, cornersOf, iou, isSame, longerSide, standsFor } from "./geometry.js";
import { Gestures } from "./gestures.js";
import { Viewport } from "./viewport.js";

const USUAL_SIDE = 2048;
const ZOOMED_SIDE = 8192;
const CROWD = 12; // shapes in view, beyond which captions would hide the picture
const THRONG = 50; // guesses in view, beyond which their outlines would, so they are dots

export class Stage {
  // `listener` has onClick(point, reach) and onBox(box, replaced). `isLive()` tells whether the user may edit.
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
    $("draft").replaceChildren();
    if (box) {
      const kind = `own ${colorOf(classId)}`;
      $("draft").append(outline(this.view.toScreen(box), kind));
      this.label($("draft"), [{ box, kind, caption: this.nameOf(classId) }]);
    }
    if (replaced === this.moved) return;
    this.moved = replaced;
    this.draw();
  }

  draw() {
    const { view, card, asked } = this;
    for (const id of ["shapes", "captions"]) $(id).replaceChildren();
    if (!view) return;
    const address = this.addressOf(card, this.mode);
    if (this.picture !== address) $("photo").src = address;
    const [left, top, right, bottom] = view.toScreen([0, 0, ...card.size]);
    for (const { style } of [$("photo"), $("heat")]) {
      Object.assign(style, { left: `${left}px`, top: `${top}px`, width: `${right - left}px`, height: `${bottom - top}px` });
    }
    const seen = [...view.toPicture([0, 0]), ...view.toPicture(view.room)];
    const boxes = card.boxes.filter(({ box }) => iou(box, seen) && !isSame(box, this.moved));
    const found = this.ranks ? [] : card.found.filter((focus) => iou(focus.box, seen) && !standsFor(asked, focus));
    const isCrowd = boxes.length + found.length > CROWD;
    const ranks = (this.ranks ?? []).map((box, index) => ({ box, kind: "rank", caption: `${index + 1}` }));
    const marks = [
      ...card.ignored.map((box) => ({ box, kind: "ignored", caption: "ignored" })),
      ...card.rejected.map((box) => ({ box, kind: "rejected", caption: "✕" })),
      ...found.map(({ box, classId, score }) => ({
        box,
        kind: `found ${colorOf(classId)}`,
        caption: this.nameOf(classId) + score.toFixed(2),
        isDot: found.length > THRONG,
      })),
      ...boxes.map(({ box, classId }) => ({ box, kind: `own ${colorOf(classId)}`, caption: `${this.nameOf(classId)}✓` })),
    ];
    const question = asked ? [{ box: asked.box, kind: "asked", caption: `${this.nameOf(asked.classId)}?` }] : [];
    $("overlay").classList.toggle("crowd", isCrowd);
    $("shapes").append(...[...ranks, ...marks, ...question].map((one) => this.shape(one)));
    if (asked && isCrowd) $("shapes").append(this.ring(asked.box));
    this.label($("captions"), [...ranks, ...(isCrowd ? [] : marks), ...question]);
  }

  nameOf(classId) {
    return this.names.size > 1 ? `${this.names.get(classId) ?? ""} ` : "";
  }

  shape({ box, kind, isDot }) {
    const at = this.view.toScreen(box);
    if (isDot) return dot(centerOf(at), kind);
    const isSelected = isSame(box, this.selected) || isSame(box, this.picked);
    const group = outline(at, isSelected ? `${kind} selected` : kind);
    if (isSame(box, this.selected)) group.append(...cornersOf(at).map(([cx, cy]) => svg("circle", { cx, cy, r: 4, class: "grip" })));
    return group;
  }

  // Writes the captions of the shapes in view into a layer above all outlines, and within the stage.
  label(layer, shapes) {
    const [width, height] = this.view.room;
    for (const { box, kind, caption } of shapes) {
      const at = this.view.toScreen(box);
      if (!caption || !iou(at, [0, 0, width, height])) continue;
      const isAbove = kind === "rank" ? at[3] > height - 24 : at[1] > 24;
      const text = layer.appendChild(svg("text", { class: kind, y: clamp(isAbove ? at[1] - 8 : at[3] + 18, 18, height - 10) }, caption));
      const reach = text.getComputedTextLength() / 2 + 4;
      text.setAttribute("x", clamp(centerOf(at)[0], reach, width - reach));
    }
  }

  // It leads the eye to one box among many.
  ring(box) {
    const at = this.view.toScreen(box);
    const [cx, cy] = centerOf(at);
    return svg("circle", { cx, cy, r: 0.7 * longerSide(at) + 24, class: "ring" });
  }
}
