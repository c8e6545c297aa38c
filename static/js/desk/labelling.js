// The labelling desk.

import { showCorrections } from "./corrections.js";
import { Desk } from "./desk.js";
import { byId, config, counted } from "./page.js";
import { fromCriterion, NO_VALUE } from "./questions.js";
import { call } from "./server.js";

const HAND = 4; // the item on show, and three that are loaded ahead
const MOST_HELD = 10;
const RECOUNT_MS = 15_000;
const AWAY_MS = 15 * 60_000; // after so long without an answer, leases are left to run out

function toSheet(task) {
  const { values = {}, cannot_judge: unjudged = [], note = "", corrections = null } = task.answer ?? {};
  return {
    subject: task.assignment,
    item: task.item,
    revision: task.revision,
    state: task.state,
    questions: task.criteria.map((criterion) => fromCriterion(criterion, "Cannot be judged")),
    answers: new Map([...Object.entries(values), ...unjudged.map((key) => [key, NO_VALUE])]),
    note,
    corrections,
    hard: task.hard_reason,
  };
}

class Labelling extends Desk {
  #before = config.openedAt;
  #progress = null;
  #countedAt = -Infinity;

  async refill() {
    if (this.hand.length && performance.now() - this.lastShown > AWAY_MS) return;
    const known = this.hand.map(({ subject }) => subject);
    const count = Math.min(MOST_HELD, Math.max(HAND, known.length)); // undoing adds to the hand
    const { held, tasks, reason } = await call("POST", `${config.api}hand`, { count, known, html: true });
    // The item on show stays even if its lease has gone: the server keeps the answer, and says whether it counts.
    this.hand = this.hand.filter(({ subject }, place) => !place || held.includes(subject) || !known.includes(subject));
    this.deal(tasks.map(toSheet));
    if (reason) this.idle("Nothing to label now", reason);
    if (reason || performance.now() - this.#countedAt > RECOUNT_MS) {
      const progress = await call("GET", `${config.api}pace`);
      if (!this.outbox.entries.length) [this.#progress, this.#countedAt] = [progress, performance.now()];
      this.#count(0);
    }
  }

  async earlier() {
    const { tasks } = await call("GET", `${config.api}history?html=true&before=${encodeURIComponent(this.#before)}`);
    this.#before = tasks.at(-1)?.finished_at ?? this.#before;
    const here = new Set([...this.trail, ...this.hand].map(({ subject }) => subject));
    this.trail.push(...tasks.map(toSheet).filter(({ subject }) => !here.has(subject)));
  }

  send(sheet) {
    const answers = [...sheet.answers];
    const body = {
      values: Object.fromEntries(answers.filter(([, value]) => value !== NO_VALUE)),
      cannot_judge: answers.filter(([, value]) => value === NO_VALUE).map(([key]) => key),
      note: sheet.note.toWellFormed().replaceAll("\0", ""),
      corrections: sheet.corrections && { ...sheet.corrections },
      hard_reason: sheet.hard,
      seconds: Math.min(performance.now() - this.lastShown, AWAY_MS) / 1000,
    };
    this.#act(sheet, "labels", "done", body);
  }

  skip() {
    if (this.sheet.state === "done") return this.goTo(this.depth - 1);
    this.#act(this.sheet, "skip", "skipped", { hard_reason: this.sheet.hard });
    this.leave();
  }

  async undo() {
    if (!this.trail.length) await this.attempt(() => this.earlier());
    const [sheet] = this.trail.splice(Math.max(0, this.depth - 1), 1);
    if (!sheet) return;
    this.#act(sheet, "undo", "held", {});
    sheet.answers = new Map();
    this.hand.unshift(sheet);
    this.sheet = null;
    this.goTo(0);
    this.sync();
  }

  async unskip() {
    await this.attempt(() => call("DELETE", `${config.api}skips`));
    this.trail = this.trail.filter(({ state }) => state !== "skipped");
    this.#countedAt = -Infinity;
    this.sync();
  }

  showExtras(sheet) {
    byId("hard-mark").textContent = sheet.hard ? `Hard: ${sheet.hard}` : "Mark as hard";
    byId("correct").hidden = !sheet.item.fields.length;
    if (sheet.corrections) showCorrections(sheet);
  }

  correct() {
    if (!this.sheet?.item.fields.length) return;
    this.sheet.corrections ??= {};
    showCorrections(this.sheet);
    byId("text-output").querySelector("textarea").focus();
  }

  markHard(reason) {
    this.sheet.hard = reason.trim();
    this.showExtras(this.sheet);
    byId("hard").close();
  }

  /** Let others have the items that were only loaded ahead. */
  release() {
    const assignments = this.hand.slice(1).map(({ subject }) => subject);
    call("POST", `${config.api}release`, { assignments: assignments.slice(-MOST_HELD) }, { keepalive: true }).catch(() => {});
  }

  #act(sheet, act, state, body) {
    const url = `/api/v1/assignments/${sheet.subject}/${act}`;
    this.post(sheet, url, { dataset: config.dataset, take_next: false, ...body }, state === "done");
    this.#count((state === "done") - (sheet.state === "done"));
    sheet.state = state;
  }

  #count(change) {
    const progress = this.#progress;
    if (!progress) return;
    progress.labelled += change;
    progress.today += change;
    progress.left = Math.max(0, progress.left - change);
    const { labelled, today, left, seconds_per_item: seconds } = progress;
    const parts = [`${counted(labelled, "item")} labelled`, `${Math.max(0, today)} today`, `${left.toLocaleString("en")} left`];
    if (seconds) parts.push(`${seconds.toFixed(1)} s each`);
    byId("progress").textContent = parts.join(" · ");
    byId("unskip").hidden = !progress.skipped;
  }
}

const desk = new Labelling();
desk.start({
  undo: () => desk.undo(),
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
