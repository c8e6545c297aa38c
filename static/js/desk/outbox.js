// Answers on their way to the server. Each is in the browser's storage from the key press until it is acknowledged,
// so it outlives the tab. A desk that opens sends what others left; the server counts a repeat once.

import { button, config, notify } from "./page.js";
import { call, Refused } from "./server.js";

const PREFIX = `calibrant:outbox:${JSON.stringify([config.person, config.dataset])}:`;
const TAB = Math.random().toString(36).slice(2);

export class Outbox {
  #count = 0;

  constructor() {
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));
    this.entries = keys.sort().map((key) => JSON.parse(localStorage.getItem(key)));
    addEventListener("beforeunload", (event) => this.entries.some((entry) => entry.unstored) && event.preventDefault());
  }

  /** `subject` names what is answered. `answer` is the answer in words, for an entry that must never be dropped. */
  add({ subject, url, body, answer }) {
    const key = `${PREFIX}${Date.now()}:${String(this.#count++).padStart(6, "0")}:${TAB}`;
    const entry = { key, tab: TAB, subject, url, body, answer };
    this.entries.push(entry);
    this.#store(entry);
  }

  has(subject) {
    return this.entries.some((entry) => entry.subject === subject);
  }

  /** Send everything in order. `onRevision(subject, revision)` hears what this tab's own answers led to. */
  async flush(onRevision) {
    while (this.entries.length) {
      const entry = this.entries[0];
      try {
        this.#acknowledge(entry, await call("POST", entry.url, entry.body), onRevision);
      } catch (error) {
        if (!(error instanceof Refused)) throw error;
        this.#refuse(entry, error.message);
      }
      this.entries.shift();
    }
  }

  #acknowledge(entry, { outcome, message, revision }, onRevision) {
    if (outcome !== "stale") {
      for (const later of this.entries.slice(1)) {
        if (later.subject !== entry.subject || later.tab !== entry.tab) continue;
        later.body.revision = revision;
        this.#store(later);
      }
      if (entry.tab === TAB) onRevision(entry.subject, revision);
    }
    localStorage.removeItem(entry.key);
    const expected = ["saved", "revised", "unchanged", "skipped", "undone"];
    if (!expected.includes(outcome)) notify(`Item ${entry.body.item}: ${message}`);
  }

  /** A refused answer stays in storage, and is tried again when a desk next opens, until the person discards it. */
  #refuse(entry, message) {
    if (!entry.answer) {
      localStorage.removeItem(entry.key);
      notify(`Item ${entry.body.item}: ${message}`);
      return;
    }
    const notice = notify(
      `Item ${entry.body.item} was not saved. ${message} This browser keeps your answer (${entry.answer}).`,
      button("Try again", () => location.reload()),
      button("Discard it", () => {
        localStorage.removeItem(entry.key);
        notice.remove();
      }),
    );
  }

  #store(entry) {
    try {
      localStorage.setItem(entry.key, JSON.stringify(entry));
    } catch {
      entry.unstored = true; // storage is full, so closing the tab asks first
    }
  }
}
