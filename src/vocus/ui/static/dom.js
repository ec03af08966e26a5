// Building the page. Text only ever goes in as text nodes, so no file name can become markup.

export const $ = (id) => document.getElementById(id);

export const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const rectangle = ([x1, y1, x2, y2], kind) =>
  svg("rect", { x: x1, y: y1, width: x2 - x1, height: y2 - y1, class: kind });

export const counted = (count, one, many = `${one}s`) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

// Setting equal text again would make screen readers repeat it, and drop the user's selection.
export function write(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text;
}

let toastTimer;

export function toast(error) {
  write("toast", sentence(error.message));
  $("toast").hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("toast").hidden = true), 8000);
}

// A message may begin with a file's name, whose case must stay.
export const sentence = (text) => text.replace(/^(a|the|there|no|cannot) /, (word) => word[0].toUpperCase() + word.slice(1));

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
