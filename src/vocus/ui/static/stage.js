// The open picture: its boxes, and drawing, moving and zooming with the pointer.

import { address } from "./api.js";
import { $, rectangle, sentence, svg, write } from "./dom.js";
import { Viewport, centerOf, holds, longerSide } from "./viewport.js";

const USUAL_SIDE = 2048;
const ZOOMED_SIDE = 8192;
const GRIP = 9; // screen pixels around a corner
const LEAST_DRAG = 4;

export const isSame = (first, second) => Boolean(first && second) && first.join() === second.join();

const cornersOf = (box) => [[0, 1], [2, 1], [2, 3], [0, 3]].map(([x, y]) => [box[x], box[y]]);

const spanned = ([x1, y1], [x2, y2]) => [Math.min(x1, x2), Math.min(y1, y2), Math.max(x1, x2), Math.max(y1, y2)];

export class Stage {
  // `onBox(box, replaced)` reports a drawn or changed box, and `onSelect(box)` a click.
  constructor({ onBox, onSelect }) {
    Object.assign(this, { onBox, onSelect, card: null, view: null, drag: null, ranks: null });
    const stage = $("stage");
    stage.onpointerdown = (event) => this.press(event);
    stage.onpointermove = (event) => this.move(event);
    stage.onpointerup = () => this.release();
    stage.onpointercancel = () => this.cancel();
    stage.oncontextmenu = (event) => event.preventDefault();
    stage.addEventListener("wheel", (event) => this.turnWheel(event), { passive: false });
    $("photo").onload = () => {
      stage.classList.remove("loading");
      this.shownAt ??= performance.now();
    };
    new ResizeObserver(() => this.draw()).observe(stage);
  }

  show(card, { asked, selected, mode }) {
    if (card.key !== this.card?.key || !isSame(card.size, this.card.size)) {
      const isSameVideo = card.name === this.card?.name && isSame(card.size, this.card.size);
      if (!isSameVideo) this.view = card.size && new Viewport($("stage"), card.size);
      Object.assign(this, { drag: null, shownAt: null, side: USUAL_SIDE });
      $("stage").classList.toggle("loading", Boolean(card.size));
    }
    if (this.view && asked && !this.drag && !(this.asked && holds(this.asked.box, centerOf(asked.box)))) {
      this.view.reveal(asked.box);
    }
    Object.assign(this, { card, asked, selected, mode });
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

  toggleZoom() {
    if (!this.view) return;
    const box = this.selected ?? this.asked?.box ?? this.card.boxes.at(-1) ?? [0, 0, ...this.card.size];
    if (this.view.zoom > 1) this.view.fit();
    else this.view.closeIn(box);
    this.draw();
  }

  get picture() {
    return address("picture", { key: this.card.key, side: this.side, mode: this.mode });
  }

  draw() {
    const { view, card, drag } = this;
    if (!view) return $("overlay").replaceChildren();
    if (view.zoom > 1 && Math.max(...card.size) > USUAL_SIDE) this.side = ZOOMED_SIDE;
    if ($("photo").getAttribute("src") !== this.picture) $("photo").src = this.picture;
    const [left, top, right, bottom] = view.toScreen([0, 0, ...card.size]);
    for (const { style } of [$("photo"), $("heat")]) {
      Object.assign(style, { left: `${left}px`, top: `${top}px`, width: `${right - left}px`, height: `${bottom - top}px` });
    }
    const stays = (box) => !(drag?.box && isSame(box, drag.replaced));
    const foci = card.foci.filter((focus) => stays(focus.box) && (!this.ranks || focus === this.asked));
    $("overlay").replaceChildren(
      ...(this.ranks ?? []).map((box, index) => this.shape(box, "rank", index + 1)),
      ...card.rejected.map((box) => this.shape(box, "rejected", "✕")),
      ...foci.map((focus) => this.shape(focus.box, focus === this.asked ? "asked" : "focus", this.ranks ? "" : focus.score.toFixed(2))),
      ...card.boxes.filter(stays).map((box) => this.shape(box, "accepted", "✓")),
      ...(drag?.box ? [this.shape(drag.box, "accepted", "")] : []),
    );
  }

  shape(box, kind, tag) {
    const at = this.view.toScreen(box);
    const isSelected = isSame(box, this.selected);
    const group = svg("g", { class: isSelected ? `${kind} selected` : kind }, rectangle(at, "rim"), rectangle(at, "box"));
    const isAbove = kind === "rank" ? at[3] > this.view.room[1] - 24 : at[1] > 24;
    if (tag) group.append(svg("text", { x: (at[0] + at[2]) / 2, y: isAbove ? at[1] - 8 : at[3] + 18 }, tag));
    if (kind === "accepted" || kind === "asked") {
      const radius = Math.min(longerSide(at) / 9, 4);
      group.append(...cornersOf(at).map(([cx, cy]) => svg("circle", { cx, cy, r: radius })));
    }
    return group;
  }

  // What a drag from this point would do.
  gestureAt(point) {
    for (const box of [...this.card.boxes, ...(this.asked ? [this.asked.box] : [])]) {
      const reach = Math.min(GRIP / this.view.scale, longerSide(box) / 2);
      const corners = cornersOf(box);
      const near = corners.findIndex(([x, y]) => Math.hypot(x - point[0], y - point[1]) < reach);
      if (near >= 0) return { cursor: near % 2 ? "nesw-resize" : "nwse-resize", anchor: corners[(near + 2) % 4], replaced: box };
    }
    const moved = this.card.boxes.find((box) => isSame(box, this.selected) && holds(box, point));
    return moved ? { cursor: "move", replaced: moved } : { cursor: "crosshair", anchor: point };
  }

  press(event) {
    if (!this.view || this.shownAt === null || !event.isPrimary) return;
    const start = this.view.pointOf(event);
    this.drag = { start, ...(event.button || event.shiftKey ? { cursor: "grabbing", pans: true } : this.gestureAt(start)) };
    $("stage").setPointerCapture(event.pointerId);
  }

  move(event) {
    const { view, drag } = this;
    if (!view || !event.isPrimary) return;
    const point = view.pointOf(event);
    $("stage").style.cursor = (drag ?? this.gestureAt(point)).cursor;
    if (!drag) return;
    const shift = point.map((value, axis) => value - drag.start[axis]);
    if (drag.pans) view.look(view.center.map((value, axis) => value - shift[axis]));
    else if (drag.box || Math.hypot(...shift) * view.scale >= LEAST_DRAG) {
      drag.box = view.within(drag.anchor ? spanned(drag.anchor, point) : drag.replaced.map((value, index) => value + shift[index % 2]));
    }
    this.draw();
  }

  async release() {
    const { drag, card } = this;
    this.drag = null;
    if (!drag || drag.pans) return;
    if (drag.box) {
      await this.onBox(drag.box, drag.replaced);
      return this.draw();
    }
    const boxes = [...card.boxes, ...card.rejected, ...card.foci.map((focus) => focus.box)];
    this.onSelect(boxes.filter((box) => holds(box, drag.start)).sort((a, b) => longerSide(a) - longerSide(b))[0] ?? null);
  }

  cancel() {
    this.drag = null;
    this.draw();
  }

  turnWheel(event) {
    if (!this.view) return;
    event.preventDefault();
    this.view.zoomAt(this.view.pointOf(event), Math.exp(-event.deltaY * (event.deltaMode ? 0.06 : 0.002)));
    this.draw();
  }
}
