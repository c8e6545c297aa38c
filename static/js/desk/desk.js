// What both desks do: show one sheet at a time, keep the next ones ready, and get answers to the server.
//
// A sheet is one item to answer: {subject, item, revision, questions, answers, note}. `hand` holds the unanswered
// ones, the first being on show; `trail` holds the finished ones, newest first.

import { listen } from "./keys.js";
import { Outbox } from "./outbox.js";
import { byId, config, counted } from "./page.js";
import { NO_VALUE, Questions } from "./questions.js";
import { Refused, SignedOut, Unreachable } from "./server.js";
import { showTexts } from "./texts.js";
import { Picture, Viewer } from "./viewer.js";

const RETRY_MS = 2_000;
const RENEW_MS = 20_000;
const PICTURES_KEPT = 5; // of finished sheets
const AUTO = `calibrant:auto:${config.person}`;

export class Desk {
  hand = [];
  trail = [];
  depth = 0; // how many sheets back the person has gone
  sheet = null;
  outbox = new Outbox();
  viewer = new Viewer();
  questions = new Questions(() => byId("auto").checked && this.submit());
  #syncing = false;
  #again = false;
  #timer;

  /** A subclass gives `refill()`, `send(sheet)` and `skip()`, and may give `showExtras(sheet)` and `earlier()`. */
  start(ownActions) {
    const onSheet = (action) => () => this.sheet && action();
    const scroll = (pages) => () => byId("texts").scrollBy(0, pages * byId("texts").clientHeight);
    const actions = {
      ...this.viewer.actions,
      submit: onSheet(() => this.submit()),
      skip: onSheet(() => this.skip()),
      previousQuestion: onSheet(() => this.questions.mark(this.questions.marked - 1)),
      nextQuestion: onSheet(() => this.questions.mark(this.questions.marked + 1)),
      note: () => byId("note").focus(),
      back: () => this.back(),
      forward: () => this.goTo(Math.max(0, this.depth - 1)),
      scrollUp: scroll(-0.8),
      scrollDown: scroll(0.8),
      auto: () => byId("auto").click(),
      help: () => byId("help").showModal(),
      ...ownActions,
    };
    listen(actions, (key) => this.sheet && this.questions.actionFor(key));
    byId("auto").checked = localStorage.getItem(AUTO) === "true";
    byId("auto").onchange = () => localStorage.setItem(AUTO, byId("auto").checked);
    byId("note").oninput = () => (this.sheet.note = byId("note").value);
    addEventListener("online", () => this.sync());
    document.addEventListener("visibilitychange", () => document.hidden || this.sync());
    this.sync();
  }

  goTo(depth) {
    this.depth = depth;
    const sheet = (depth ? this.trail[depth - 1] : this.hand[0]) ?? null;
    byId("place").textContent = depth ? `${counted(depth, "item")} back` : "";
    byId("place").hidden = byId("forward").hidden = !depth;
    byId("work").hidden = !sheet;
    byId("idle").hidden = Boolean(sheet);
    if (sheet === this.sheet) return;
    this.sheet = sheet;
    this.lastShown = performance.now();
    byId("work").dataset.item = sheet?.item.id ?? "";
    if (!sheet) return this.idle("Getting the next item", "");
    document.activeElement.blur();
    showTexts(sheet.item);
    this.questions.show(sheet.questions, sheet.answers);
    byId("note").value = sheet.note;
    byId("problem").textContent = "";
    this.showExtras(sheet);
    this.viewer.show(picturesOf(sheet));
    scrollTo(0, 0);
  }

  idle(title, reason) {
    byId("idle-title").textContent = title;
    byId("idle-reason").textContent = reason;
  }

  async back() {
    if (this.depth === this.trail.length) await this.attempt(() => this.earlier?.());
    this.goTo(Math.min(this.depth + 1, this.trail.length));
  }

  /** Why the sheet cannot be submitted yet, if so. */
  objection(sheet) {
    const open = this.questions.firstOpen();
    if (open >= 0) {
      this.questions.mark(open);
      return `Answer ${sheet.questions[open].name} first.`;
    }
    const unseen = picturesOf(sheet).some(({ state }) => state !== "ready");
    return unseen && [...sheet.answers.values()].some((value) => value !== NO_VALUE) ? "Wait for the image." : "";
  }

  submit() {
    byId("problem").textContent = this.objection(this.sheet);
    if (byId("problem").textContent) return;
    this.send(this.sheet);
    this.leave();
  }

  /** Move on from the sheet on show. */
  leave() {
    if (this.depth) this.trail.unshift(...this.trail.splice(this.depth - 1, 1));
    else this.trail.unshift(this.hand.shift());
    for (const sheet of this.trail.slice(PICTURES_KEPT)) sheet.pictures = null;
    this.goTo(0);
    requestAnimationFrame(() => setTimeout(() => this.sync())); // paint first
    this.#showSaving();
  }

  /** Queue a request about a sheet. `isAnswer` marks one that carries the person's work. */
  post(sheet, url, body, isAnswer = false) {
    const values = [...sheet.answers].map(([id, value]) => `${id}: ${value ?? "no value"}`);
    const answer = isAnswer ? [...values, sheet.note].filter(Boolean).join("; ") : "";
    this.outbox.add({ subject: sheet.subject, url, answer, body: { item: sheet.item.id, revision: sheet.revision, ...body } });
  }

  /** Add sheets from the server to the hand, but for those that were answered while they were on their way. */
  deal(sheets) {
    for (const sheet of sheets) {
      if (this.outbox.has(sheet.subject) || this.hand.some(({ subject }) => subject === sheet.subject)) continue;
      this.hand.push(sheet);
    }
    if (!this.depth) this.goTo(0);
    for (const picture of [...this.hand.flatMap(picturesOf), ...this.viewer.pictures]) {
      if (picture.state === "failed") picture.load();
    }
  }

  /** Send what waits, then fill the hand. One exchange runs at a time, so their order is the person's own. */
  async sync() {
    this.#again = true;
    if (this.#syncing) return;
    this.#syncing = true;
    clearTimeout(this.#timer);
    let reached = true;
    try {
      while (this.#again && reached) {
        this.#again = false;
        reached = await this.attempt(async () => {
          await this.outbox.flush((subject, revision) => {
            for (const sheet of [...this.hand, ...this.trail]) if (sheet.subject === subject) sheet.revision = revision;
          });
          this.#showSaving();
          await this.refill();
        });
      }
    } finally {
      this.#syncing = false;
      this.#showSaving();
      this.#timer = setTimeout(() => this.sync(), reached ? RENEW_MS : RETRY_MS);
    }
  }

  /** Run an exchange with the server, and say on the page what stopped it. Gives whether the server answered. */
  async attempt(exchange) {
    let fault = null;
    try {
      await exchange();
    } catch (error) {
      if (!(error instanceof Unreachable || error instanceof Refused)) throw error;
      fault = error;
    }
    const waits = fault instanceof Unreachable;
    byId("signed-out").hidden = !(fault instanceof SignedOut);
    byId("offline").hidden = !fault || fault instanceof SignedOut;
    const comfort = waits ? " This browser keeps your answers and will send them." : "";
    byId("offline").textContent = fault ? fault.message + comfort : "";
    if (fault && !this.sheet) this.idle(waits ? "Waiting for the server" : "No item can be offered", "");
    return !waits;
  }

  #showSaving() {
    const waiting = this.outbox.entries.length;
    byId("saving").textContent = waiting ? `${counted(waiting, "answer")} to send` : this.trail.length ? "All saved" : "";
  }
}

function picturesOf(sheet) {
  return (sheet.pictures ??= sheet.item.images.map((url, place) => new Picture(url, place + 1)));
}
