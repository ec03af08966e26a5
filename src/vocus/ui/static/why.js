// Why attention goes where it does: saliency over the picture, the template, the maps and their weights.

import { coalesced, get } from "./api.js";
import { $, html, toast, write } from "./dom.js";

const WIDEST_OCTAVES = 5; // a weight of 32 fills its bar

export class Why {
  constructor(stage) {
    Object.assign(this, { stage, isOpen: false, subject: "", saliency: null });
    this.loadSaliency = coalesced(() => this.load("saliency", (answer) => this.showSaliency(answer)));
    this.loadMaps = coalesced(() => this.load("maps", (answer) => this.showMaps(answer)));
    $("top-down").oninput = () => this.slide();
  }

  setOpen(isOpen) {
    this.isOpen = isOpen;
    $("why").hidden = !isOpen;
    $("pictures").hidden = $("order").hidden = isOpen;
    $("show-why").setAttribute("aria-pressed", isOpen);
    $("show-pictures").setAttribute("aria-pressed", !isOpen);
  }

  follow(state) {
    const key = this.isOpen && state.open.size ? state.open.key : "";
    const subject = key && `${key} ${state.round}`;
    if (subject === this.subject) return;
    if (key !== this.key) {
      this.showSaliency(null);
      $("maps").classList.add("loading");
    }
    Object.assign(this, { key, subject });
    $("top-down").disabled = !state.round;
    this.slide();
    this.loadMaps();
  }

  slide() {
    const factor = Number($("top-down").value).toFixed(2);
    write("factor", $("top-down").disabled ? "bottom-up, until you draw a box" : `top-down factor ${factor}`);
    this.loadSaliency();
  }

  async load(name, show) {
    const { key } = this;
    const answer = key && (await get(name, { key, top_down: $("top-down").value }).catch(toast));
    if (answer && key === this.key) show(answer);
  }

  showSaliency(saliency) {
    this.saliency = saliency;
    this.stage.showHeat(saliency?.heat, saliency?.foci);
  }

  showMaps({ maps, templates, facts }) {
    $("learned").hidden = !templates.length;
    $("templates").replaceChildren(...templates.map(({ name, picture }) => html("img", { src: picture, alt: name, title: name })));
    $("facts").replaceChildren(...facts.flatMap(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]));
    const modes = maps.map(({ name }) => name.split(".").at(-2));
    const heading = (place) => (modes[place] === modes[place - 1] ? [] : [html("p", { class: "mode" }, modes[place] ?? "color")]);
    $("maps").replaceChildren(...maps.flatMap((map, place) => [...heading(place), this.tile(map)]));
    $("maps").classList.remove("loading");
  }

  tile({ name, picture, weight }) {
    const title = name.split(".").at(-1).replace(/orientation_(\d+)/, "edges $1°").replace("_", " ");
    const caption = html("figcaption", {}, html("span", {}, title));
    const tile = html("figure", { tabindex: 0, title: name }, html("img", { src: picture, alt: "" }), caption);
    if (weight !== null) {
      const bar = html("span", { class: weight >= 1 ? "excites" : "inhibits" });
      bar.style.width = `${50 * Math.min(Math.abs(Math.log2(weight)) / WIDEST_OCTAVES, 1)}%`;
      caption.append(html("b", {}, weight.toFixed(weight < 1 ? 2 : 1)));
      tile.append(html("span", { class: "weight" }, bar));
    }
    tile.onpointerenter = tile.onfocus = () => this.stage.showHeat(picture, []);
    tile.onpointerleave = tile.onblur = () => this.showSaliency(this.saliency);
    return tile;
  }
}
