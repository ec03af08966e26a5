// The threshold, the totals, the quality to expect, the options and the downloads.

import { getFile } from "./api.js";
import { $, colorOf, counted, fill, html, isHeld, svg, toast, waitFor, write, writeAll } from "./dom.js";
import { ONLY_BOXES } from "./importing.js";

const HIGHEST = 2.5; // the slider's end, over the suggested threshold
const FIGURES = { f1: "F1", precision: "Precision", recall: "Recall" };

// `send(name, body)` saves a change, and `saved()` resolves once all are saved. `onChoice()` follows a download's options.
export function connectResults({ send, saved, onChoice }) {
  $("label-format").onchange = $("only-complete").onchange = onChoice;
  $("threshold").oninput = () => write("threshold-value", $("threshold").valueAsNumber.toFixed(2));
  $("threshold").onchange = () => send("options", { min_score: $("threshold").valueAsNumber });
  $("own-threshold").onclick = () => send("options", { min_score: null });
  for (const id of ["rotate", "mirror"]) $(id).onchange = () => send("options", { [id]: $(id).checked });
  $("download-counts").onclick = () => download(saved, "counts", {}, "counts.csv");
  $("download-labels").onclick = () => {
    const format = $("label-format").value;
    download(saved, "labels", { format, only_complete: $("only-complete").checked }, `labels-${format}.zip`);
  };
}

export function showResults({ classes, totals, target, rotate, mirror, hasBoxes }) {
  $("rotate").checked = rotate;
  $("mirror").checked = mirror;
  $("download-counts").disabled = $("download-labels").disabled = !hasBoxes;
  showThreshold(target);
  showQuality(target);
  const row = ({ id, name, boxes, objects }) =>
    html("tr", {}, html("th", { class: colorOf(id) }, html("bdi", {}, name)), ...[boxes, objects].map((count) => html("td", {}, count.toLocaleString("en"))));
  fill($("class-totals"), classes, () => classes.map(row));
  const frames = totals.frames ? ` Of videos, only the ${counted(totals.frames, "listed frame")} count.` : "";
  write("counts-note", `Your answers overrule the guesses. ${totals.complete} of ${counted(totals.pictures, "picture")} done.${frames}`);
  writeAll("not-in-download", gapsOf(totals));
}

// What the label set, as it is chosen now, would lack.
function gapsOf({ ignored, unfinished, unusable, unreadable, imported }) {
  const isOnlyDone = $("only-complete").checked;
  return [
    ignored && $("label-format").value === "yolo" && `YOLO cannot hold the ${counted(ignored, "ignored area")}. COCO and VOC can.`,
    unfinished && `${counted(unfinished, "marked picture is", "marked pictures are")} not done, and ${isOnlyDone ? "left out" : "may get guesses too"}.`,
    unusable && `The marks of ${counted(unusable, "changed or missing picture")} are left out.`,
    unreadable && !isOnlyDone && `${counted(unreadable, "picture")} cannot be searched, and ${unreadable > 1 ? "are" : "is"} left out.`,
    imported && ONLY_BOXES,
  ].filter(Boolean);
}

function showThreshold(target) {
  const slider = $("threshold");
  slider.disabled = !target;
  $("own-threshold").disabled = !target || target.isOwnThreshold;
  if (isHeld(slider)) return;
  write("threshold-value", target?.threshold.toFixed(2) ?? "");
  if (!target) return;
  const max = Math.max(HIGHEST * target.ownThreshold, target.threshold).toFixed(2);
  Object.assign(slider, { min: target.lowestThreshold, max, value: target.threshold });
}

function showQuality(target) {
  const { quality, qualities = [], advice = [] } = target ?? {};
  write("expected", quality ? `F1 ${quality.f1.toFixed(2)}` : "");
  fill($("quality"), quality ?? null, () =>
    quality ? Object.entries(FIGURES).flatMap(([key, name]) => [html("dt", {}, name), html("dd", {}, quality[key].toFixed(2))]) : [],
  );
  $("history").toggleAttribute("hidden", !quality || qualities.length < 2);
  const points = qualities.map((f1, round) => [2 + (96 * round) / Math.max(qualities.length - 1, 1), 38 - 36 * f1]);
  fill($("history"), points, () => [svg("title", {}, $("history").ariaLabel), svg("polyline", { points: points.join(" ") })]);
  const basis = quality ? "Measured on marked pictures that were left out of learning, at the suggested threshold." : "There is no estimate yet.";
  writeAll("advice", [basis, ...advice]);
}

async function download(saved, name, query, fileName) {
  const file = await waitFor("Preparing the download…", saved().then(() => getFile(name, query))).catch(toast);
  if (!file) return;
  const href = URL.createObjectURL(file);
  html("a", { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
