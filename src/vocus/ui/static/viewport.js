// Where the full picture's pixels lie on the screen. Points are [x, y] and boxes [x1, y1, x2, y2].

const MARGIN = 10;
const MOST_ZOOM = 40;

export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

export const holds = (box, [x, y]) => box[0] <= x && x <= box[2] && box[1] <= y && y <= box[3];

export const centerOf = (box) => [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2];

export const longerSide = (box) => Math.max(box[2] - box[0], box[3] - box[1]);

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

  // The point stays where it is on the screen.
  zoomAt(point, factor) {
    const zoom = clamp(this.zoom * factor, 1, MOST_ZOOM);
    this.look(point.map((value, axis) => value + ((this.center[axis] - value) * this.zoom) / zoom), zoom);
  }

  toScreen(values) {
    const { room, scale } = this;
    return values.map((value, index) => room[index % 2] / 2 + (value - this.center[index % 2]) * scale);
  }

  pointOf(event) {
    const { left, top } = this.element.getBoundingClientRect();
    const { room, scale } = this;
    return [event.clientX - left, event.clientY - top].map(
      (value, axis) => this.center[axis] + (value - room[axis] / 2) / scale,
    );
  }

  within(values) {
    return values.map((value, index) => clamp(value, 0, this.size[index % 2]));
  }
}
