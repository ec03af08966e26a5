// Sends label files that the user chooses to the server, which takes their boxes over.

import { post } from "./api.js";
import { $, counted, toast, waitFor, write, writeAll } from "./dom.js";

export const ONLY_BOXES =
  "Of imported labels, the page keeps upright boxes within the picture, classes and ignored areas. Outlines, masks, key points and turned " +
  "boxes became the boxes around them. Ids, scores, attributes, map coordinates and the split into train and val stay only in the source, so keep it.";

const MOST_BYTES = 64 << 20;
const IN_FOLDERS = /\.(json|geojson|xml|txt|csv|tsv|ya?ml|names|ini)$/i; // the pictures are on the server already

export function connectImport({ outbox, onImported }) {
  for (const [button, input] of [["open-labels", "label-files"], ["open-label-folder", "label-folder"]]) {
    $(button).onclick = () => $(input).click();
    $(input).onchange = async () => {
      const files = [...$(input).files].filter(isWanted);
      $(input).value = "";
      const answer = await waitFor("Reading the labels…", outbox.flush().then(() => send(files))).catch(toast);
      if (!answer) return;
      outbox.adopt(answer.change);
      const kept = answer.kept ? [`${counted(answer.kept, "picture keeps its", "pictures keep their")} own marks.`] : [];
      write("imported-title", `Took over the labels of ${counted(answer.taken, "picture")}`);
      writeAll("import-notes", [...kept, ...answer.notes, ONLY_BOXES]);
      $("imported").showModal();
      onImported();
    };
  }
}

const isWanted = ({ name, webkitRelativePath }) => !webkitRelativePath || IN_FOLDERS.test(name);

async function send(files) {
  if (!files.length) throw new Error("That folder holds no label files. Choose another.");
  if (files.some(({ name }) => /\.zip$/i.test(name))) throw new Error("Unpack the ZIP file, and open its folder.");
  if (files.reduce((sum, { size }) => sum + size, 0) > MOST_BYTES) {
    throw new Error(`These labels pass ${MOST_BYTES >> 20} MB. Start vocus ui with --labels instead.`);
  }
  const pairs = await Promise.all(files.map(async (file) => [file.webkitRelativePath || file.name, await asBase64(file)]));
  return post("import", { files: Object.fromEntries(pairs) });
}

function asBase64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",")[1] ?? "");
    reader.onerror = () => reject(new Error(`${file.name} cannot be read.`));
    reader.readAsDataURL(file);
  });
}
