// The bar of classes: choosing one, and adding, renaming and removing them.

import { $, button, colorOf, counted, fill, html, toast } from "./dom.js";
import { clamp } from "./geometry.js";

export const UNNAMED = "target";
const CHOSEN = `${location.pathname}class`;

export class ClassBar {
  // `send(name, body)` saves a change, and `onChoose(id)` reports the user's choice.
  constructor({ send, onChoose }) {
    Object.assign(this, { send, onChoose, classes: [], chosen: JSON.parse(sessionStorage.getItem(CHOSEN)), naming: null });
    const input = $("class-name");
    input.onfocus = () => (this.naming ??= { id: this.active.id, is_new: false });
    input.onblur = () => this.finish();
    input.onkeydown = (event) => {
      if (event.key === "Escape") input.value = "";
      if (event.key === "Escape" || (event.key === "Enter" && !event.isComposing)) input.blur();
    };
    $("classes").onwheel = ({ deltaY }) => void ($("classes").scrollLeft += deltaY);
    addEventListener("pagehide", () => {
      this.finish();
      sessionStorage.setItem(CHOSEN, JSON.stringify(this.chosen)); // or the boxes after a reload would get another class
    });
    $("add-class").onclick = () => this.begin({ id: Math.max(...this.classes.map(({ id }) => id)) + 1, is_new: true }, "");
    $("rename-class").onclick = () => this.begin({ id: this.active.id, is_new: false }, this.active.name);
    $("remove-class").onclick = () => {
      const { id, name, boxes } = this.active;
      send("remove-class", { id });
      toast(`Removed ${name} and its ${counted(boxes, "box", "boxes")}. Undo brings them back.`);
    };
  }

  // The class of new boxes.
  get active() {
    return this.classes.find(({ id }) => id === this.chosen) ?? this.classes[0];
  }

  choose(one) {
    if (!one) return;
    this.chosen = one.id;
    this.onChoose(one.id);
  }

  begin(naming, name) {
    this.naming = naming;
    this.show(this.classes);
    $("class-name").value = name;
    $("class-name").focus();
    $("class-name").select();
  }

  // Leaving the field in any way saves the name.
  finish() {
    const { naming } = this;
    const name = $("class-name").value.trim();
    this.naming = null;
    $("class-name").value = "";
    if (naming && name) {
      this.chosen = naming.id;
      this.send("name-class", { ...naming, name });
    }
    this.show(this.classes);
  }

  show(classes) {
    this.classes = classes;
    const isUnnamed = classes.length === 1 && classes[0].name === UNNAMED;
    const isTyping = isUnnamed || this.naming !== null;
    $("class-name").hidden = !isTyping;
    $("class-name").placeholder = this.naming?.is_new ? "Name the new class" : "Name the object";
    for (const id of ["add-class", "rename-class", "remove-class"]) $(id).hidden = isTyping;
    const shown = isUnnamed ? [] : classes.map(({ id, name }) => ({ id, name }));
    fill($("classes"), shown, () => shown.map((one, place) => this.chip(one, place + 1)));
    shown.forEach(({ id }, place) => $("classes").children[place].setAttribute("aria-pressed", id === this.active.id));
    // Many classes scroll. The chosen one comes into view, since boxes get it and Remove takes it.
    const bar = $("classes");
    const chip = bar.querySelector("[aria-pressed=true]");
    if (chip && chip !== this.revealed) bar.scrollLeft = clamp(bar.scrollLeft, chip.offsetLeft + chip.offsetWidth - bar.clientWidth, chip.offsetLeft);
    this.revealed = chip;
  }

  chip(one, number) {
    const key = number < 10 ? [html("kbd", {}, `${number}`)] : [];
    return button({ class: `chip ${colorOf(one.id)}` }, () => this.choose(one), html("bdi", {}, one.name), ...key);
  }
}
