// Turns mouse, pen and touch input on the stage into clicks, boxes, panning and zooming.
//
// A drag draws a new box, unless it begins on the box that the user has selected. A second finger turns
// whatever the first began into a pinch, which lasts until all are lifted.

import { centerOf, clamp, cornersOf, distance, holds, iou, sidesOf, spanned } from "./geometry.js";

const GRIP = { touch: 22, other: 9 }; // screen pixels around a corner
const SLIP = { touch: 14, other: 5 }; // screen pixels that a click may wander
const LEAST_ON_SCREEN = [5, 11]; // a box's shorter and longer side
const LEAST_IN_PICTURE = [2, 5];

const forPointer = (sizes, event) => sizes[event.pointerType] ?? sizes.other;

// The file keeps quarters of a pixel.
const rounded = (value) => Math.round(value * 4) / 4;

export class Gestures {
  // `stage` has the `view`, the `selected` box and `isReady`. It is told of onClick(point, reach),
  // onBox(box, replaced), onSpeck(), onDraft(box, replaced) and onView().
  constructor(element, stage) {
    Object.assign(this, { element, stage, pointers: new Map(), gesture: null });
    element.onpointerdown = (event) => this.press(event);
    element.onpointermove = (event) => this.move(event);
    element.onpointerup = (event) => this.release(event);
    element.onpointercancel = element.onlostpointercapture = (event) => this.pointers.delete(event.pointerId) && this.cancel();
    element.oncontextmenu = (event) => event.preventDefault();
    element.addEventListener("wheel", (event) => this.turnWheel(event), { passive: false });
  }

  get isActive() {
    return this.gesture !== null;
  }

  cancel() {
    this.gesture = null;
    this.stage.onDraft(null);
  }

  placeOf(event) {
    const { left, top } = this.element.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }

  press(event) {
    document.activeElement?.blur(); // this saves a name that was being typed, and gives the keys back
    if (!this.stage.isReady) return;
    this.cancel();
    this.element.setPointerCapture(event.pointerId);
    const place = this.placeOf(event);
    this.pointers.set(event.pointerId, place);
    const isPan = this.pointers.size > 1 || event.button > 0 || event.shiftKey;
    this.gesture = isPan ? this.panning() : { ...this.drawing(event), place, slip: forPointer(SLIP, event) };
  }

  // The point between the pointers stays between them, and their distance sets the zoom.
  panning() {
    const { view } = this.stage;
    const { middle, spread } = this.span();
    return { kind: "pan", cursor: "grabbing", point: view.toPicture(middle), spread, zoom: view.zoom };
  }

  span() {
    const [first, second = first] = this.pointers.values();
    return { middle: centerOf([...first, ...second]), spread: Math.max(distance(first, second), 1) };
  }

  // What a drag that begins with this event does.
  drawing(event) {
    const { view, selected } = this.stage;
    const start = view.toPicture(this.placeOf(event));
    if (!selected) return { kind: "draw", cursor: "crosshair", start };
    const isInside = holds(selected, start);
    const reach = Math.min(forPointer(GRIP, event) / view.scale, isInside ? Math.min(...sidesOf(selected)) / 3 : Infinity);
    const corners = cornersOf(selected);
    const gaps = corners.map((corner) => distance(corner, start));
    const near = gaps.indexOf(Math.min(...gaps));
    if (gaps[near] > reach) return { kind: isInside ? "move" : "draw", cursor: isInside ? "move" : "crosshair", start };
    return { kind: "resize", cursor: near % 2 ? "nesw-resize" : "nwse-resize", start, corner: corners[near], anchor: corners[(near + 2) % 4] };
  }

  move(event) {
    const { gesture, stage } = this;
    if (stage.view) this.element.style.cursor = (gesture ?? this.drawing(event)).cursor;
    if (!gesture || !this.pointers.has(event.pointerId)) return;
    const place = this.placeOf(event);
    this.pointers.set(event.pointerId, place);
    if (gesture.kind === "pan") {
      const { middle, spread } = this.span();
      stage.view.pin(gesture.point, middle, (gesture.zoom * spread) / gesture.spread);
      stage.onView();
    } else if (gesture.box || distance(place, gesture.place) > gesture.slip) {
      gesture.replaced ??= gesture.kind === "draw" ? null : stage.selected;
      gesture.box = this.boxOf(gesture, stage.view.toPicture(place));
      stage.onDraft(gesture.box, gesture.replaced);
    }
  }

  boxOf({ kind, start, corner, anchor, replaced }, point) {
    const { size } = this.stage.view;
    const fitted = (box) => box.map((value, index) => rounded(clamp(value, 0, size[index % 2])));
    const shift = point.map((value, axis) => value - start[axis]);
    const drawn = fitted(spanned(start, point));
    if (kind === "draw" || !replaced) return drawn;
    if (kind === "move") {
      const allowed = shift.map((value, axis) => rounded(clamp(value, -replaced[axis], size[axis] - replaced[axis + 2])));
      return replaced.map((value, index) => value + allowed[index % 2]);
    }
    // Whoever drags from one corner all the way to the opposite one is drawing the box again.
    const resized = fitted(spanned(anchor, corner.map((value, axis) => value + shift[axis])));
    return iou(drawn, replaced) > 0.5 ? drawn : resized;
  }

  release(event) {
    const { gesture, stage } = this;
    if (!this.pointers.delete(event.pointerId) || !gesture) return;
    this.cancel();
    if (gesture.kind === "pan") return void (this.gesture = this.pointers.size ? this.panning() : null);
    if (!gesture.box) return stage.onClick(gesture.start, gesture.slip / stage.view.scale);
    const sides = sidesOf(gesture.box).sort((a, b) => a - b);
    const isSpeck = sides.some((side, rank) => side < LEAST_IN_PICTURE[rank] || side * stage.view.scale < LEAST_ON_SCREEN[rank]);
    if (isSpeck && gesture.kind !== "move") stage.onSpeck();
    else stage.onBox(gesture.box, gesture.replaced);
  }

  turnWheel(event) {
    const { view } = this.stage;
    if (!view) return;
    event.preventDefault();
    const place = this.placeOf(event);
    view.pin(view.toPicture(place), place, view.zoom * Math.exp(-event.deltaY * (event.deltaMode ? 0.06 : 0.002)));
    this.stage.onView();
  }
}
