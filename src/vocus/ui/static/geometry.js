// Points are [x, y] and boxes [x1, y1, x2, y2].

export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

export const holds = (box, [x, y]) => box[0] <= x && x <= box[2] && box[1] <= y && y <= box[3];

export const centerOf = (box) => [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2];

export const sidesOf = (box) => [box[2] - box[0], box[3] - box[1]];

export const longerSide = (box) => Math.max(...sidesOf(box));

export const distance = ([x1, y1], [x2, y2]) => Math.hypot(x2 - x1, y2 - y1);

export const cornersOf = (box) => [[0, 1], [2, 1], [2, 3], [0, 3]].map(([x, y]) => [box[x], box[y]]);

export const spanned = ([x1, y1], [x2, y2]) => [Math.min(x1, x2), Math.min(y1, y2), Math.max(x1, x2), Math.max(y1, y2)];

export const isSame = (first, second) => Boolean(first && second) && first.every((value, index) => value === second[index]);

// Intersection over union.
export function iou(first, second) {
  const area = (box) => sidesOf(box).reduce((product, side) => product * Math.max(side, 0), 1);
  const shared = area(first.map((value, index) => (index < 2 ? Math.max : Math.min)(value, second[index])));
  return shared && shared / (area(first) + area(second) - shared);
}

// Whether a question, if there is one, is about this focus. Learning may have shifted the focus since.
export const standsFor = (question, focus) => Boolean(question) && iou(question.box, focus.box) > 0.5;
