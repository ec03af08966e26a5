// Where the user is: the open picture, and the list's order and filters. It is kept in the address, so that
// it outlasts a reload. This module also fetches the server's state for that view.

import { coalesced, get } from "./api.js";
import { $, toast, waitFor } from "./dom.js";
import { clamp } from "./geometry.js";

const PAGE = 48; // cards
const MOST_WAITING = 5; // steps; a held key must not run on for long after its release
const BUSY_MS = 80;
const IDLE_MS = 1000;

export class Browsing {
  // `prepare(state)` runs before a state is taken over, and `onState(isNewList)` after it or after a `failure`.
  constructor({ outbox, prepare, onState }) {
    Object.assign(this, { outbox, prepare, onState, state: null, failure: null, answered: "", trail: [], waiting: 0 });
    const kept = new URLSearchParams(location.hash.slice(1));
    this.view = { key: kept.get("key") ?? "", name: "", count: PAGE };
    for (const id of ["order", "filter"]) {
      $(id).selectedIndex = Math.max([...$(id).options].findIndex(({ value }) => value === kept.get(id)), 0);
      this.view[id] = $(id).value;
      $(id).onchange = () => this.list({ [id]: $(id).value });
    }
    $("find").oninput = () => this.list({ name: $("find").value });
    $("find").onkeydown = ({ key, isComposing }) => {
      if (!isComposing && (key === "Enter" || key === "Escape")) this.jump(key === "Enter");
    };
    this.refresh = coalesced(() => this.fetchState());
    this.turn = Promise.resolve();
    this.remember();
    document.addEventListener("visibilitychange", this.refresh);
    new IntersectionObserver((entries) => entries.at(-1).isIntersecting && this.showMore()).observe($("more"));
  }

  // Whether the picture on the screen is the one that the user last asked for.
  get isSettled() {
    return this.state?.open.key === this.view.key;
  }

  async fetchState() {
    clearTimeout(this.timer);
    const wanted = JSON.stringify(this.view);
    const start = performance.now();
    const confirm = this.outbox.expectState();
    const isKnown = wanted === this.answered && !this.outbox.saved.length;
    try {
      const state = await get("state", { ...this.view, seen: isKnown ? this.state.version : -1 });
      if (state && wanted === JSON.stringify(this.view)) await this.prepare(state);
      if (state && wanted === JSON.stringify(this.view)) {
        const listOf = (text) => JSON.stringify({ ...JSON.parse(text || "{}"), key: "" });
        const isNewList = listOf(wanted) !== listOf(this.answered);
        this.view.key = state.open.key;
        Object.assign(this, { state, failure: null, answered: JSON.stringify(this.view) });
        this.remember();
        confirm();
        this.onState(isNewList);
      }
    } catch (error) {
      if (this.state) this.view.key = this.state.open.key; // what cannot be opened is not waited for
      Object.assign(this, { failure: error, answered: "" });
      this.onState(false);
    }
    // Ranking a huge folder takes time that the search should have.
    const isBusy = !this.failure && this.state?.phase !== "idle";
    const pause = isBusy ? clamp(4 * (performance.now() - start), BUSY_MS, IDLE_MS / 2) : IDLE_MS;
    if (!document.hidden) this.timer = setTimeout(this.refresh, pause);
  }

  remember() {
    const { key, order, filter } = this.view;
    const hash = `#${new URLSearchParams({ key, order, filter })}`;
    if (hash !== location.hash) history.replaceState(null, "", hash);
  }

  list(change) {
    Object.assign(this.view, change, { count: PAGE });
    $("pictures").scrollTop = 0;
    return this.refresh();
  }

  showMore() {
    this.view.count += PAGE;
    return this.refresh();
  }

  // Opens the picture with the typed name, or else the first that holds it, and lists all again.
  async jump(isWanted) {
    const typed = $("find").value.trim().toLowerCase();
    $("find").blur();
    await this.refresh();
    const { cards } = this.state;
    const stemOf = ({ name }) => name.toLowerCase().split("/").at(-1).replace(/\.[^.]*$/, "");
    const card = cards.find((one) => one.name.toLowerCase() === typed || stemOf(one) === typed) ?? cards[0];
    if (isWanted && !card) return;
    $("find").value = this.view.name = "";
    if (isWanted) this.open(card.key);
    await this.refresh();
  }

  async open(key, { remember = true } = {}) {
    if (key !== this.view.key) {
      if (remember) this.trail.push(this.view.key);
      this.view.key = key;
      await waitFor("Opening…", this.refresh());
    }
    if ($("stage").getBoundingClientRect().top < 0) scrollTo(0, 0); // in a narrow window, the cards lie below it
  }

  // Counts from the frame that was asked for last, which may not have arrived yet.
  stepFrame(step) {
    const frame = this.view.key.split("-")[1];
    if (frame !== undefined) this.openFrame(Number(frame) + step);
  }

  openFrame(frame) {
    const [file] = this.view.key.split("-");
    const { key, length } = this.state.open;
    if (key.startsWith(file) && length) this.open(`${file}-${clamp(frame, 0, length - 1)}`, { remember: false });
  }

  get isRanked() {
    return this.view.order !== "name" && this.state.round > 0;
  }

  // Each step needs the state of the picture before it, so quick ones wait their turn.
  step(isBack) {
    if (this.waiting >= MOST_WAITING) return;
    this.waiting++;
    this.turn = this.turn.then(() => (isBack ? this.back() : this.next())).finally(() => this.waiting--);
  }

  // A ranking changes with each answer, so there the next picture is the first that is not yet seen.
  async next() {
    const { cards, listed, after } = this.state;
    if (!this.isRanked) return after ? this.open(after) : toast("That was the last picture.");
    const seen = new Set([...this.trail, this.view.key]);
    const unseen = cards.find(({ key }) => !seen.has(key));
    if (unseen) return this.open(unseen.key);
    if (cards.length < listed) {
      await this.showMore();
      return this.state.cards.length > cards.length && this.next();
    }
    const waiting = cards.filter(({ key, asks }) => asks && key !== this.view.key).map(({ key }) => key);
    const [longestAgo] = waiting.sort((a, b) => this.trail.lastIndexOf(a) - this.trail.lastIndexOf(b));
    return longestAgo ? this.open(longestAgo) : toast("That was the last picture.");
  }

  back() {
    const key = this.isRanked ? this.trail.pop() : this.state.before;
    return key && this.open(key, { remember: false });
  }
}
