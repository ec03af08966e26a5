// Where the full picture's pixels lie on the screen, as it is zoomed and panned.

import { centerOf, clamp, holds, longerSide } from "./geometry.js";

const MARGIN = 10;
const MOST_ZOOM = 40;

export class Viewport {
  constructor(element, size) {
    this.element = element;
    this.size = size;
    this.fit();
  }

  get room() {
    return [this.element.clientWidth, this.element.clientHeight];
  }

  // Screen pixels per pixel of the picture.
  get scale() {
    return this.zoom * Math.min(...this.room.map((side, axis) => Math.max(side - 2 * MARGIN, 1) / this.size[axis]));
  }

  fit() {
    this.look(this.size.map((side) => side / 2), 1);
  }

  look(center, zoom = this.zoom) {
    this.zoom = clamp(zoom, 1, MOST_ZOOM);
    const { room, scale } = this;
    this.center = this.size.map((side, axis) => {
      const reach = Math.min((room[axis] / 2 - MARGIN) / scale, side / 2);
      return clamp(center[axis], reach, side - reach);
    });
  }

  closeIn(box) {
    this.look(centerOf(box), Math.max((this.zoom * Math.min(...this.room)) / (4 * longerSide(box) * this.scale), 2));
  }

  reveal(box) {
    if (!holds([0, 0, ...this.room], this.toScreen(centerOf(box)))) this.look(centerOf(box));
  }

  // Zooms, and puts a point of the picture at this place on the stage.
  pin(point, place, zoom = this.zoom) {
    this.zoom = clamp(zoom, 1, MOST_ZOOM);
    const { room, scale } = this;
    this.look(point.map((value, axis) => value - (place[axis] - room[axis] / 2) / scale));
  }

  toScreen(values) {
    const { room, scale } = this;
    return values.map((value, index) => room[index % 2] / 2 + (value - this.center[index % 2]) * scale);
  }

  toPicture(place) {
    const { room, scale } = this;
    return place.map((value, axis) => this.center[axis] + (value - room[axis] / 2) / scale);
  }
}
