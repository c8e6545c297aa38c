// The labelling desk.

import { numberFields, showCorrections } from "./corrections.js";
import { Desk } from "./desk.js";
import { byId, config, counted, say } from "./page.js";
import { fromCriterion, NO_VALUE } from "./questions.js";
import { call } from "./server.js";
import { answered, BLANK } from "./sheet.js";

const HAND = 4; // the item on show, and three that are loaded ahead
const MOST_HELD = 10;
const MOST_KNOWN = 100;
const RECOUNT_MS = 15_000;
const AWAY_MS = 15 * 60_000; // after so long without an answer, leases are left to run out

/** An answer from the form that the API gives and takes. */
function toAnswer({ values = {}, cannot_judge: unjudged = [], note = "", corrections = null, hard_reason: hard }) {
  return { values: { ...values, ...Object.fromEntries(unjudged.map((key) => [key, NO_VALUE])) }, note, corrections, hard };
}

function toWork({ state, answer, hard_reason, earlier }) {
  const stage = ["done", "skipped"].includes(state) ? state : "open";
  return { stage, answer: toAnswer({ ...answer, hard_reason }), earlier: earlier.map(toAnswer) };
}

function toFacts(task) {
  return {
    subject: task.assignment,
    item: task.item,
    revision: task.revision,
    questions: task.criteria.map((criterion) => fromCriterion(criterion, "Cannot be judged")),
    saved: toWork(task),
    wasCounted: task.state === "done",
  };
}

const isDone = (sheet) => sheet.given.stage === "done";

class Labelling extends Desk {
  #before = null; // how far back the history has been read
  #progress = null;
  #countedAt = -Infinity;
  savedOf = toWork;

  /** Gives whether it asked the server. */
  async refill() {
    if (this.hand.length && performance.now() - this.lastShown > AWAY_MS) return false;
    const refused = this.trail.filter(({ state, saved }) => state === "refused" && saved.stage === "open"); // still leased
    const known = [...this.hand, ...refused].slice(0, MOST_KNOWN).map(({ subject }) => subject);
    const count = Math.min(MOST_HELD, Math.max(HAND + refused.length, known.length)); // undoing adds to the hand
    const { held, tasks, reason } = await call("POST", `${config.api}hand`, { count, known, html: true });
    // An item that the person has begun stays even if its lease has gone: the server keeps the answer, and says whether it counts.
    const isUntouched = (sheet) => sheet !== this.sheet && sheet.isOpen && !sheet.draft && !sheet.entries.length;
    const lost = known.filter((subject) => !held.includes(subject));
    this.sheets = this.sheets.filter((sheet) => !(lost.includes(sheet.subject) && isUntouched(sheet)));
    this.deal(tasks.map(toFacts));
    if (reason) this.idle("Nothing to label now", reason);
    if (reason || performance.now() - this.#countedAt > RECOUNT_MS) await this.#recount();
    return true;
  }

  /** Read on through the history until it gives an item that the desk does not have, or ends. */
  async earlier() {
    for (;;) {
      const query = new URLSearchParams({ html: true, ...(this.#before && { before: this.#before }) });
      const { tasks } = await call("GET", `${config.api}history?${query}`);
      this.#before = tasks.at(-1)?.finished_at ?? this.#before;
      if (!tasks.length || this.recall(tasks.map(toFacts))) return;
    }
  }

  send(sheet, answer, undoing) {
    const { values, note, corrections, hard } = answer;
    const chosen = Object.entries(values);
    const body = {
      values: Object.fromEntries(chosen.filter(([, value]) => value !== NO_VALUE)),
      cannot_judge: chosen.filter(([, value]) => value === NO_VALUE).map(([key]) => key),
      note: note.toWellFormed().replaceAll("\0", ""),
      corrections,
      hard_reason: hard,
      seconds: Math.min(performance.now() - this.lastShown, AWAY_MS) / 1000,
      undoing,
    };
    this.#act(sheet, "labels", body, { answer, undoing });
  }

  skip() {
    const { sheet } = this;
    if (isDone(sheet) || (!sheet.isOpen && sheet.answer.hard === sheet.given.answer.hard)) return this.forward();
    this.#act(sheet, "skip", { hard_reason: sheet.answer.hard });
    this.show(this.hand[0]);
  }

  /** The item is open again, with its answer as a draft. */
  withdraw(sheet) {
    const { answer } = sheet.given;
    this.#act(sheet, "undo", {});
    sheet.draft = answer;
  }

  after(work, { url, body, undoing }) {
    if (url.endsWith("/labels")) return answered(work, toAnswer(body), undoing);
    const answer = { ...BLANK, hard: body.hard_reason ?? work.answer.hard };
    return { stage: url.endsWith("/skip") ? "skipped" : "open", answer, earlier: [] };
  }

  unskip() {
    this.exchange(async () => {
      await call("DELETE", `${config.api}skips`);
      this.sheets = this.sheets.filter((sheet) => sheet === this.sheet || sheet.state !== "saved" || isDone(sheet));
      this.#countedAt = -Infinity;
      this.sync();
    });
  }

  typedNumbers({ item, answer, given }) {
    const changed = ({ pointer, text }) => text !== given.answer.corrections?.[pointer];
    return answer.corrections ? numberFields(item.fields, answer.corrections).filter(changed) : [];
  }

  showExtras({ item, answer }) {
    byId("hard-mark").textContent = answer.hard ? `Hard: ${answer.hard}` : "Mark as hard";
    byId("correct").hidden = !item.fields.length;
    if (answer.corrections) showCorrections(item.fields, answer.corrections, (corrections) => this.edit({ corrections }));
  }

  correct() {
    if (!this.sheet?.item.fields.length) return;
    this.edit({ corrections: this.sheet.answer.corrections ?? {} });
    this.showExtras(this.sheet);
    byId("text-output").querySelector("textarea")?.focus();
  }

  markHard(reason) {
    this.edit({ hard: reason.trim() });
    this.showExtras(this.sheet);
    byId("hard").close();
  }

  /** Let others have the items that were only loaded ahead. */
  release() {
    const untouched = this.hand.slice(1).filter(({ draft }) => !draft);
    const assignments = untouched.slice(-MOST_HELD).map(({ subject }) => subject);
    call("POST", `${config.api}release`, { assignments }, { keepalive: true }).catch(() => {});
  }

  /** The server's last count, moved by what has been given or taken back since. */
  showProgress() {
    if (!this.#progress) return;
    const counts = (sheet) => (sheet.state === "refused" ? sheet.saved : sheet.given).stage === "done";
    const change = this.sheets.reduce((sum, sheet) => sum + counts(sheet) - sheet.wasCounted, 0);
    const { labelled, today, left, skipped, seconds_per_item: seconds } = this.#progress;
    const [done, toDo] = [Math.max(0, today + change), Math.max(0, left - change)];
    const parts = [`${counted(labelled + change, "item")} labelled`, `${done} today`, `${toDo.toLocaleString("en")} left`];
    if (seconds) parts.push(`${seconds.toFixed(1)} s each`);
    say("progress", parts.join(" · "));
    byId("unskip").hidden = !skipped;
  }

  async #recount() {
    this.#progress = await call("GET", `${config.api}pace`);
    this.#countedAt = performance.now();
    for (const sheet of this.sheets) sheet.wasCounted = sheet.saved.stage === "done";
  }

  #act(sheet, act, body, work) {
    this.post(sheet, `/api/v1/assignments/${sheet.subject}/${act}`, { dataset: config.dataset, take_next: false, ...body }, work);
  }
}

const desk = new Labelling();
desk.start({
  unskip: () => desk.unskip(),
  correct: () => desk.correct(),
  hard: () => {
    byId("hard-text").value = "";
    if (desk.sheet) byId("hard").showModal();
  },
});
addEventListener("pagehide", () => desk.release());

for (const preset of byId("hard").querySelectorAll("button[data-key]")) preset.onclick = () => desk.markHard(preset.value);
byId("hard").querySelector("form").onsubmit = () => desk.markHard(byId("hard-text").value);
byId("hard").onkeydown = (event) => {
  if (!byId("hard").open) return;
  event.stopPropagation(); // a digit here answers no question
  const control = /^\d$/.test(event.key) && byId("hard").querySelector(`[data-key="${event.key}"]`);
  if (!control || event.target === byId("hard-text")) return;
  event.preventDefault();
  control.focus();
  control.click();
};
