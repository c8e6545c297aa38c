// What both desks do: show one sheet at a time, keep the next ones ready, and get answers to the server.
//
// The `hand` is the open sheets, in the order to work on them. The `trail` is the finished ones, newest first.

import { Drafts } from "./drafts.js";
import { listen } from "./keys.js";
import { Outbox } from "./outbox.js";
import { button, byId, clearNotices, config, notify } from "./page.js";
import { NO_VALUE, Questions } from "./questions.js";
import { call, OtherPerson, Refused, Unreachable } from "./server.js";
import { Sheet } from "./sheet.js";
import { showFault, showRefusals, showSaving, showState } from "./status.js";
import { showTexts } from "./texts.js";
import { Viewer } from "./viewer.js";

const RETRY_MS = 2_000;
const RENEW_MS = 20_000;
const PICTURES_KEPT = 5; // of finished sheets
const NUMBER = /^(-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?)?$/;
const AUTO = `calibrant:auto:${config.person}`;

export class Desk {
  sheets = []; // finished ones are in the order of finishing
  sheet = null; // the one on show
  hasWorked = false;
  stopped = false; // someone else has signed in
  outbox = new Outbox((entry, receipt) => this.#hear(entry, receipt));
  viewer = new Viewer();
  questions = new Questions(
    (values) => this.edit({ values }),
    () => byId("auto").checked && this.submit(),
  );
  #drafts = new Drafts();
  #exchanges = Promise.resolve();
  #syncDue = false;
  #edits = 0;
  #timer;

  get hand() {
    return this.sheets.filter((sheet) => sheet.isOpen);
  }

  get trail() {
    return this.sheets.filter((sheet) => !sheet.isOpen).reverse();
  }

  /** How many sheets back the person has gone. */
  get depth() {
    return this.sheet && !this.sheet.isOpen ? this.trail.indexOf(this.sheet) + 1 : 0;
  }

  /**
   * A subclass gives `refill()`, `send(sheet, answer, undoing)`, `after(work, entry, sheet)`, `skip()`, `withdraw(sheet)`,
   * `typedNumbers(sheet)` and `showExtras(sheet)`. It may give `earlier()`, `savedOf(stored)` and `showProgress()`.
   */
  start(ownActions) {
    const onSheet = (action) => () => this.sheet && action();
    const scroll = (pages) => () => byId("texts").scrollBy(0, pages * byId("texts").clientHeight);
    const actions = {
      ...this.viewer.actions,
      submit: onSheet(() => this.submit()),
      skip: onSheet(() => this.skip()),
      undo: () => this.undo(),
      previousQuestion: onSheet(() => this.questions.mark(this.questions.marked - 1)),
      nextQuestion: onSheet(() => this.questions.mark(this.questions.marked + 1)),
      note: () => byId("note").focus(),
      back: () => this.back(),
      forward: () => this.forward(),
      scrollUp: scroll(-0.8),
      scrollDown: scroll(0.8),
      auto: () => byId("auto").click(),
      help: () => byId("help").showModal(),
      dismiss: () => this.#dismiss(),
      ...ownActions,
    };
    listen(actions, (key) => this.sheet && (this.viewer.actionFor(key) ?? this.questions.actionFor(key)), () => this.stopped);
    byId("auto").checked = localStorage.getItem(AUTO) === "true";
    byId("auto").onchange = () => localStorage.setItem(AUTO, byId("auto").checked);
    byId("note").oninput = () => this.edit({ note: byId("note").value });
    addEventListener("online", () => this.sync());
    addEventListener("focus", () => this.sync());
    document.addEventListener("visibilitychange", () => document.hidden || this.sync());
    this.render();
    this.sync();
  }

  // What the person does

  /** Change a part of the answer on show. */
  edit(change) {
    this.#edits++;
    this.sheet.draft = { ...this.sheet.answer, ...change };
    this.render();
  }

  submit() {
    const { sheet } = this;
    const objection = this.objection(sheet);
    byId("problem").replaceChildren(...objection);
    if (objection.length) return;
    if (sheet.draft || sheet.state === "refused") this.send(sheet, sheet.answer, false);
    this.show(this.hand[0]);
  }

  /** Why the sheet cannot be submitted yet, as text and buttons. Empty where it can. */
  objection(sheet) {
    const open = this.questions.firstOpen();
    if (open >= 0) {
      this.questions.mark(open);
      return [`Answer ${sheet.questions[open].name} first.`];
    }
    const odd = this.typedNumbers(sheet).find(({ text }) => !NUMBER.test(text.trim()) && !sheet.texts?.includes(text));
    if (odd) {
      const keep = button("Submit it as text", () => {
        sheet.texts = [...(sheet.texts ?? []), odd.text];
        this.submit();
      });
      return [`${odd.name} is a number. Write it in digits with no separator but a point, as in 1234.50. `, keep];
    }
    const unseen = sheet.pictures.some(({ state }) => state !== "ready");
    return unseen && Object.values(sheet.answer.values).some((value) => value !== NO_VALUE) ? ["Wait for the image."] : [];
  }

  async back() {
    if (this.depth === this.trail.length && !(await this.#loadEarlier())) return;
    this.show(this.trail[this.depth] ?? this.sheet);
  }

  forward() {
    if (this.depth) this.show(this.trail[this.depth - 2] ?? this.hand[0]);
  }

  /** Take back one step: the draft on show, or else the last thing given on the item gone back to, or the newest. */
  async undo() {
    if (this.sheet?.draft) {
      this.#edits++;
      this.sheet.draft = null;
      return this.#draw();
    }
    if (!this.trail.length && !(await this.#loadEarlier())) return;
    const sheet = this.depth ? this.sheet : this.trail[0];
    if (!sheet) return;
    const { answer, earlier } = sheet.given;
    if (sheet.state === "refused") {
      this.outbox.remove(sheet.entries.at(-1));
      sheet.draft = answer;
    } else if (earlier.length) {
      this.send(sheet, earlier.at(-1), true);
    } else {
      this.withdraw(sheet);
    }
    this.#edits++;
    this.place(sheet);
    this.sheet = sheet;
    this.#draw();
  }

  #dismiss() {
    clearNotices();
    for (const entry of this.outbox.refused) if (entry.final) this.outbox.remove(entry);
    this.render();
  }

  #discard(entry) {
    this.outbox.remove(entry);
    const sheet = this.#find(entry);
    if (sheet && !entry.final) this.#revert(sheet);
    this.render();
    this.sync();
  }

  // Sheets

  /** Queue a request about a sheet, in place of its draft. `answer` is the person's work, if it carries any. */
  post(sheet, url, parts, { answer, undoing } = {}) {
    const body = { item: sheet.item.id, revision: sheet.revision, ...parts };
    this.outbox.add({ subject: sheet.subject, url, body, answer: answer ? sheet.inWords(answer) : "", undoing });
    this.#edits++;
    sheet.draft = null;
    this.place(sheet);
    requestAnimationFrame(() => setTimeout(() => this.sync())); // paint first
  }

  /** Make the sheet the first of the hand or of the trail. */
  place(sheet) {
    const others = this.sheets.filter((other) => other !== sheet);
    this.sheets = [...others.filter(({ isOpen }) => !isOpen), sheet, ...others.filter(({ isOpen }) => isOpen)];
    for (const old of this.trail.slice(PICTURES_KEPT)) if (old !== this.sheet) old.loaded = null;
  }

  /** Add open items from the server to the hand. One that the desk has replaces its sheet only if that is at rest. */
  deal(items) {
    for (const facts of items) {
      const old = this.#find(facts);
      if (old && (old.state !== "saved" || old === this.sheet)) continue;
      this.sheets = [...this.sheets.filter((sheet) => sheet !== old), this.#sheetOf(facts)];
    }
    const { hand } = this;
    if (!this.sheet) this.show(hand.find(({ draft }) => draft) ?? hand[0]);
    if (this.sheet?.isOpen) this.place(this.sheet);
    for (const picture of [...hand.flatMap(({ pictures }) => pictures), ...this.viewer.pictures]) {
      if (picture.state === "failed") picture.load();
    }
  }

  /** Add finished items from the server, newest first, to the end of the trail. Gives whether any was new. */
  recall(items) {
    const unknown = items.filter((facts) => !this.#find(facts));
    this.sheets.unshift(...unknown.map((facts) => this.#sheetOf(facts)).reverse());
    return unknown.length > 0;
  }

  #sheetOf(facts) {
    const sheet = new Sheet(facts, this.outbox, this.after);
    this.#drafts.restore(sheet);
    return sheet;
  }

  #find({ subject }) {
    return this.sheets.find((sheet) => sheet.subject === subject);
  }

  /** The sheet is back to what the server has. If it is open, the server says whether it is still to be done. */
  #revert(sheet) {
    if (sheet === this.sheet) this.#draw();
    else if (sheet.isOpen && !sheet.draft) this.sheets = this.sheets.filter((other) => other !== sheet);
  }

  // The page

  /** Only the sheet on show can have a change that is not submitted, so leaving it drops the change. */
  show(sheet = null) {
    const left = this.sheet;
    if (sheet === left) return this.render();
    if (left?.draft && !left.isOpen) {
      notify(`Item ${left.item.id}: your change (${left.inWords(left.draft)}) was not submitted, so it was dropped.`);
      left.draft = null;
    }
    this.sheet = sheet;
    this.#draw();
  }

  #draw() {
    const { sheet } = this;
    this.lastShown = performance.now();
    this.render();
    if (!sheet) return this.idle("Getting the next item", "");
    document.activeElement.blur();
    this.viewer.show(sheet.item.panels, sheet.pictures);
    showTexts(sheet.item);
    this.questions.show(sheet.questions, sheet.answer.values);
    byId("note").value = sheet.answer.note;
    byId("problem").textContent = "";
    this.showExtras(sheet);
    this.viewer.place();
    scrollTo(0, 0);
  }

  /** Say all that follows from the sheets' states. */
  render() {
    const { sheet, stopped } = this;
    byId("work").dataset.item = sheet?.item.id ?? "";
    byId("work").hidden = stopped || !sheet;
    byId("idle").hidden = stopped || Boolean(sheet);
    byId("messages").hidden = stopped;
    byId("stopped").hidden = !stopped;
    showState(sheet, this.depth);
    showSaving(this);
    showRefusals(this.outbox.refused, {
      retry: (entry) => (this.outbox.retry(entry), this.render(), this.sync()),
      discard: (entry) => this.#discard(entry),
    });
    this.showProgress?.();
    this.#drafts.store(this.sheets.filter(({ draft }) => draft));
  }

  idle(title, reason) {
    byId("idle-title").textContent = title;
    byId("idle-reason").textContent = reason;
  }

  // The server

  /** Send what waits, then fill the hand. */
  sync() {
    if (this.#syncDue) return;
    this.#syncDue = true;
    const sending = this.exchange(
      async () => {
        if (!(await this.refill())) await call("GET", "/api/v1/account"); // every sync learns who is signed in
        await this.#placeDrafts();
      },
      () => (this.#syncDue = false),
    );
    sending.then((fault) => {
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => this.sync(), fault instanceof Unreachable ? RETRY_MS : RENEW_MS);
    });
  }

  /**
   * Ask the server something. Exchanges run one at a time, each after all that waits has been sent, so the server
   * answers knowing all that the person has done. Gives the fault that stopped it, which the page then shows.
   */
  exchange(ask, onStart) {
    const run = async () => {
      let fault = null;
      onStart?.();
      try {
        await this.outbox.flush();
        await ask();
      } catch (error) {
        if (!(error instanceof Unreachable || error instanceof Refused)) throw error;
        fault = error;
      }
      this.stopped = fault instanceof Unreachable && (this.stopped || fault instanceof OtherPerson);
      if (this.stopped) this.#cover();
      showFault(fault);
      if (fault && !this.sheet) this.idle(fault instanceof Refused ? "No item can be offered" : "Waiting for the server", "");
      this.render();
      return fault;
    };
    const result = this.#exchanges.then(run);
    this.#exchanges = result.catch(() => {}); // the caller hears of it
    return result;
  }

  #cover() {
    document.querySelector("dialog[open]")?.close();
    if (document.fullscreenElement) document.exitFullscreen();
  }

  #hear(entry, receipt) {
    const sheet = this.#find(entry);
    this.hasWorked = true;
    if (entry.state !== "refused" && receipt.not_counted?.length) notify(`Item ${entry.body.item}: ${receipt.message}`);
    if (sheet) {
      if (receipt) sheet.revision = receipt.revision;
      if (entry.kept) sheet.saved = this.savedOf(receipt.stored);
      else if (receipt) sheet.confirm(entry);
      if (entry.final) this.#revert(sheet);
    }
    this.render();
  }

  /** Gives whether the person may go on: the server answered, and they have done nothing else meanwhile. */
  async #loadEarlier() {
    const edits = this.#edits;
    const fault = this.earlier && (await this.exchange(() => this.earlier()));
    return !fault && edits === this.#edits;
  }

  /** Go back to a change that the page before this one was showing, and own up to drafts whose items have gone. */
  async #placeDrafts() {
    const drafts = this.#drafts;
    if (drafts.unplaced.some(({ isOpen }) => !isOpen)) await this.earlier?.();
    const changed = this.sheets.find((sheet) => sheet !== this.sheet && sheet.draft && !sheet.isOpen);
    if (changed) this.show(changed);
    for (const { item, words } of drafts.unplaced.splice(0)) {
      notify(`Item ${item} is no longer on your desk, so what you had not submitted (${words}) was dropped.`);
    }
  }
}
