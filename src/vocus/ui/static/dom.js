// Building the page. Text only ever goes in as text nodes, so no file name can become markup.

const COLORS = 9; // .class-0 to .class-8 in style.css

export const $ = (id) => document.getElementById(id);

export const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const button = (attributes, onclick, ...children) => Object.assign(html("button", attributes, ...children), { onclick });

export const rectangle = ([x1, y1, x2, y2], kind) =>
  svg("rect", { x: x1, y: y1, width: x2 - x1, height: y2 - y1, class: kind });

// A box with a dark rim, which shows on any background.
export const outline = (box, kind) => svg("g", { class: kind }, rectangle(box, "rim"), rectangle(box, "box"));

export const dot = ([x, y], kind) => svg("g", { class: kind }, ...["rim", "dot"].map((part) => svg("path", { d: `M${x} ${y}h0`, class: part })));

export const colorOf = (classId) => `class-${(classId + COLORS - 1) % COLORS}`;

// The small picture of a place that the server has cut out, with its box.
export const cropOf = ({ picture, inner }, kind) =>
  svg("svg", { viewBox: "0 0 1 1" }, svg("image", { href: picture, width: 1, height: 1 }), outline(inner, kind));

export const counted = (count, one, many = `${one}s`) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

// Setting equal text again would make screen readers repeat it, and drop the user's selection.
export function write(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text;
}

export const writeAll = (id, texts) => fill($(id), texts, () => texts.map((text) => html("p", {}, text)));

// Builds a node's children only when `content` has changed, so that no click lands on a node that is gone.
export function fill(node, content, build) {
  const text = JSON.stringify(content);
  if (node.content === text) return;
  node.content = text;
  node.replaceChildren(...build());
}

// The slider that the user is moving, which no news may set back. A finger's drag does not make it :active.
let held = null;
addEventListener("input", ({ target }) => (held = target), true);
for (const end of ["change", "pointerup", "touchend"]) addEventListener(end, () => (held = null), true);

export const isHeld = (slider) => slider === held;

let toastTimer;

export function toast(error) {
  write("toast", sentence(error.message ?? error));
  $("toast").hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("toast").hidden = true), 6000);
}

const waits = [];

// Says what is going on until the promise settles. The style sheet shows it only if that takes a while.
export async function waitFor(words, promise) {
  const show = () => Object.assign($("waiting"), { hidden: !waits.length, textContent: waits.at(-1) ?? "" });
  waits.push(words);
  show();
  try {
    return await promise;
  } finally {
    waits.splice(waits.indexOf(words), 1);
    show();
  }
}

// A message may begin with a file's name, whose case must stay.
export const sentence = (text) =>
  text.replace(/^(a|another|the|there|this|no|only|cannot) /, (word) => word[0].toUpperCase() + word.slice(1));

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
