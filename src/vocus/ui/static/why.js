// Why: the target's score for one place, with its parts and its nearest marks. Beside it, bottom-up saliency.

import { coalesced, get, post } from "./api.js";
import { $, button, colorOf, cropOf, fill, html, rectangle, svg, toast, waitFor, write } from "./dom.js";

export class Why {
  constructor(stage, onOpen) {
    Object.assign(this, { stage, onOpen, isBottomUp: false, subject: "", saliency: null });
    this.load = coalesced(() => this.loadSubject());
    $("why-target").onclick = () => this.choose(false);
    $("why-bottom-up").onclick = () => this.choose(true);
    $("top-down").oninput = () => this.show(this.state, this.box);
  }

  choose(isBottomUp) {
    this.isBottomUp = isBottomUp;
    this.show(this.state, this.box);
  }

  // `box` is the place to explain, if there is one.
  show(state, box) {
    Object.assign(this, { state, box });
    const { isBottomUp } = this;
    const { open, round } = state;
    const isOpen = !$("why").hidden && Boolean(open.size);
    const hasPlace = Boolean(round && box);
    $("why-target").setAttribute("aria-pressed", !isBottomUp);
    $("why-bottom-up").setAttribute("aria-pressed", isBottomUp);
    $("bottom-up").hidden = !isBottomUp;
    $("no-place").hidden = isBottomUp || hasPlace;
    write("no-place", round ? "Click a box or a focus to see why it scores as it does." : "Draw a box first.");
    $("top-down").disabled = !round;
    const factor = round ? $("top-down").valueAsNumber : 0;
    write("factor", `top-down factor ${factor.toFixed(2)}`);
    if (isBottomUp || !hasPlace) $("place").hidden = true;
    else if (this.explained) this.showScore();
    const picture = isOpen && isBottomUp ? `${open.key} ${open.stamp}` : "";
    if (picture !== this.picture) this.showSaliency(null);
    const wanted = isBottomUp ? factor : hasPlace && box;
    const subject = isOpen && wanted !== false ? JSON.stringify([open.key, open.stamp, round, wanted]) : "";
    if (subject === this.subject) return;
    Object.assign(this, { subject, picture, factor });
    $("why").classList.toggle("loading", Boolean(subject));
    this.load();
  }

  async loadSubject() {
    const { subject, picture, isBottomUp, box, factor } = this;
    if (!subject) return;
    const { key } = this.state.open;
    const maps = picture !== this.mapped;
    const request = isBottomUp ? get("saliency", { key, top_down: factor, maps }) : post("explain", { key, box });
    const answer = await waitFor("Working out why…", request).catch(toast);
    if (subject !== this.subject) return;
    $("why").classList.remove("loading");
    if (!isBottomUp) return this.showPlace(answer);
    this.showSaliency(answer);
    if (answer && maps) this.showMaps(answer.maps, picture);
  }

  showPlace(answer) {
    this.explained = answer;
    $("place").hidden = !answer;
    if (!answer) return;
    const { inner, parts } = answer;
    const [width, height] = [0, 1].map((axis) => (inner[axis + 2] - inner[axis]) / parts.length);
    const most = Math.max(...parts.flat().map(Math.abs), 0.1 * this.state.target.threshold);
    const part = (drop, row, column) => {
      const [x, y] = [inner[0] + column * width, inner[1] + row * height];
      const cell = rectangle([x, y, x + width, y + height], drop > 0 ? "for" : "against");
      cell.setAttribute("fill-opacity", (0.65 * Math.abs(drop)) / most);
      return cell;
    };
    $("parts").replaceChildren(...cropOf(answer, "rank").children, ...parts.flatMap((drops, row) => drops.map((drop, column) => part(drop, row, column))));
    this.showScore();
    const tile = (one) =>
      button({ title: one.title }, () => this.onOpen(one.key), cropOf(one, one.classId === null ? "rejected" : colorOf(one.classId)), html("span", {}, one.likeness.toFixed(2)));
    for (const kind of ["examples", "rejections"]) {
      $(`like-${kind}`).replaceChildren(...(answer[kind].length ? answer[kind].map(tile) : [html("p", { class: "note" }, "None yet.")]));
    }
  }

  showScore() {
    const { score, classId } = this.explained;
    const { classes, target } = this.state;
    const { threshold } = target;
    const name = classes.length > 1 ? ` as ${classes.find(({ id }) => id === classId)?.name}` : "";
    const digits = [2, 3].find((count) => score?.toFixed(count) !== threshold.toFixed(count)) ?? 4; // questions lie close to it
    const verdict = `${score >= threshold ? "reaches" : "is below"} the threshold of ${threshold.toFixed(digits)}`;
    write("place-score", score === null ? "The target sees no object here" : `Its score of ${score.toFixed(digits)}${name} ${verdict}`);
    const unit = 95 / Math.max(2 * threshold, score);
    fill($("gauge"), [score, threshold], () => [
      rectangle([0, 2, 100, 6], "track"),
      rectangle([0, 2, Math.max(score * unit, 0), 6], score >= threshold ? "for" : "against"),
      svg("path", { d: `M${threshold * unit} 0v8` }),
    ]);
  }

  showSaliency(saliency) {
    this.saliency = saliency;
    this.stage.showHeat(saliency?.heat, saliency?.foci);
  }

  showMaps(maps, picture) {
    this.mapped = picture;
    const modes = maps.map(({ name }) => name.split(".").at(-2));
    const heading = (place) => (modes[place] === modes[place - 1] ? [] : [html("p", { class: "mode" }, modes[place] ?? "color")]);
    $("maps").replaceChildren(...maps.flatMap((map, place) => [...heading(place), this.mapTile(map)]));
  }

  mapTile({ name, picture }) {
    const title = name.split(".").at(-1).replace(/orientation_(\d+)/, "edges $1°").replace("_", " ");
    const tile = html("figure", { tabindex: 0, title: name }, html("img", { src: picture, alt: "" }), html("figcaption", {}, title));
    tile.onpointerenter = tile.onfocus = () => this.stage.showHeat(picture, []);
    tile.onpointerleave = tile.onblur = () => this.showSaliency(this.saliency);
    return tile;
  }
}
