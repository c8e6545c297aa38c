// One item at a desk, and its one state. All else that the desk says or does about an item is derived from here.
//
//   draft    the person has not submitted what it shows
//   waiting  submitted, and kept in this browser until the server confirms it
//   saved    the server has confirmed what it shows
//   refused  the server did not take it, or did not count it
//
// An answer is {values, note, corrections, hard}, and is replaced, never changed. Work is how far an item has come:
// {stage, answer, earlier}, where the stage is "open", "done" or "skipped" and `earlier` has the answers replaced.

import { picturesOf } from "./viewer.js";

export const BLANK = Object.freeze({ values: {}, note: "", corrections: null, hard: "" });

export class Sheet {
  #outbox;
  #after;
  #draft = null;

  /**
   * `facts` has the subject that names the sheet, its item, revision and questions, and the work that is `saved`.
   * `after(work, entry)` gives the work that an entry of the outbox leads to.
   */
  constructor(facts, outbox, after) {
    Object.assign(this, { saved: { stage: "open", answer: BLANK, earlier: [] } }, facts);
    this.#outbox = outbox;
    this.#after = (work, entry) => after(work, entry, this);
  }

  get state() {
    if (this.draft) return "draft";
    return this.entries.at(-1)?.state ?? (this.isOpen ? "draft" : "saved");
  }

  get entries() {
    return this.#outbox.entries.filter(({ subject }) => subject === this.subject);
  }

  /** The work as the person has given it: what is saved, and then what this browser still holds for the server. */
  get given() {
    return this.entries.filter(({ final }) => !final).reduce(this.#after, this.saved);
  }

  get isOpen() {
    return this.given.stage === "open";
  }

  /** The answer on show where it differs from the one given, and otherwise null. */
  get draft() {
    return this.#draft && !same(this.#draft, this.given.answer) ? this.#draft : null;
  }

  set draft(answer) {
    this.#draft = answer;
  }

  get answer() {
    return this.draft ?? this.given.answer;
  }

  /** They start to load when they are first asked for. */
  get pictures() {
    return (this.loaded ??= picturesOf(this.item.panels));
  }

  /** The answer in words. A preference is told as the person saw it. */
  inWords({ values, note, corrections }) {
    const word = (name, value) => {
      const preference = this.questions.find(({ id, isPreference }) => id === name && isPreference);
      return value === null ? "no value" : (preference?.choices.find((choice) => choice.value === value).text ?? value);
    };
    const parts = Object.entries({ ...values, ...corrections }).map(([name, value]) => `${name}: ${word(name, value)}`);
    return [...parts, note].filter(Boolean).join("; ");
  }

  /** The server has taken the entry. */
  confirm(entry) {
    this.saved = this.#after(this.saved, entry);
  }
}

/** The work after an answer is submitted. One that is `undoing` brings back the last of the earlier answers. */
export function answered({ stage, answer: old, earlier }, answer, undoing) {
  if (undoing) return { stage: "done", answer, earlier: earlier.slice(0, -1) };
  return { stage: "done", answer, earlier: stage === "done" && !same(old, answer) ? [...earlier, old] : earlier };
}

function same(one, other) {
  if (one === other || !(one instanceof Object && other instanceof Object)) return one === other;
  const keys = Object.keys(one);
  return keys.length === Object.keys(other).length && keys.every((key) => same(one[key], other[key]));
}
