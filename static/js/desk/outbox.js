// Requests on their way to the server. Each is in the browser's storage, under its person's name, from the key press
// until it is acknowledged, so it outlives the tab. A desk that opens sends what that person's other tabs left; the
// server counts a repeat once.
//
// A stored entry is {key, tab, subject, url, body, answer, undoing}. Browsers hold these across releases, so it may only grow.
// In memory it also has a `state`, "waiting" or "refused". A refusal has a `message`, and is `final` where there is
// nothing to send again.

import { config } from "./page.js";
import { call, Refused } from "./server.js";

const PREFIX = `calibrant:outbox:${JSON.stringify([config.person, config.dataset])}:`;
const TAB = Math.random().toString(36).slice(2);
const NOT_COUNTED = ["stale", "frozen", "seen", "adjudicated"];

export class Outbox {
  #count = 0;
  #time = 0;
  #tabs = new BroadcastChannel(PREFIX);
  #onReply;

  /** `onReply(entry, receipt)` hears each reply of the server. A request that it refused has no receipt. */
  constructor(onReply) {
    this.#onReply = onReply;
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));
    this.entries = keys.sort().map((key) => ({ ...JSON.parse(localStorage.getItem(key)), state: "waiting" }));
    this.#tabs.onmessage = ({ data }) => this.#acknowledge(data.key, data.receipt);
    addEventListener("beforeunload", (event) => this.entries.some((entry) => entry.unstored) && event.preventDefault());
  }

  get waiting() {
    return this.entries.filter(({ state }) => state === "waiting");
  }

  get refused() {
    return this.entries.filter(({ state }) => state === "refused");
  }

  /** `subject` names what is answered. `answer` is the answer in words, for an entry that must never be dropped. */
  add({ subject, url, body, answer, undoing }) {
    this.#time = Math.max(this.#time, Date.now()); // keys sort in the order given, even if the clock is set back
    const key = `${PREFIX}${this.#time}:${String(this.#count++).padStart(6, "0")}:${TAB}`;
    const entry = { key, tab: TAB, subject, url, body, answer, undoing, state: "waiting" };
    this.#dropRefusals(subject);
    this.entries.push(entry);
    this.#store(entry);
  }

  remove(entry) {
    this.entries = this.entries.filter((other) => other !== entry);
    localStorage.removeItem(entry.key);
  }

  retry(entry) {
    entry.state = "waiting";
  }

  /** Send all that waits, in order. */
  async flush() {
    for (let entry; (entry = this.waiting[0]); ) {
      try {
        const receipt = await call("POST", entry.url, entry.body);
        this.#tabs.postMessage({ key: entry.key, receipt }); // another tab may hold the same entry
        this.#acknowledge(entry.key, receipt);
      } catch (error) {
        if (!(error instanceof Refused)) throw error;
        if (!this.waiting.includes(entry)) continue;
        this.#dropRefusals(entry.subject);
        this.#refuse(entry, { message: error.message, final: !entry.answer });
        this.#onReply(entry, null);
      }
    }
  }

  #acknowledge(key, receipt) {
    const entry = this.entries.find((one) => one.key === key && !one.final);
    if (!entry) return;
    // What follows a stale answer was given without seeing the newer one too, so it keeps its old revision.
    for (const later of receipt.outcome === "stale" ? [] : this.waiting) {
      if (later === entry || later.subject !== entry.subject || later.tab !== entry.tab) continue;
      later.body.revision = receipt.revision;
      this.#store(later);
    }
    entry.state = "waiting";
    this.#dropRefusals(entry.subject);
    if (NOT_COUNTED.includes(receipt.outcome)) this.#refuse(entry, { message: receipt.message, final: true, kept: true });
    else this.remove(entry);
    this.#onReply(entry, receipt);
  }

  /** A refused answer stays in storage, and is tried again when a desk next opens, until the person discards it. */
  #refuse(entry, refusal) {
    Object.assign(entry, refusal, { state: "refused" });
    if (entry.final) localStorage.removeItem(entry.key);
  }

  /** A later word on an item replaces a refused one, which must not be sent after it. */
  #dropRefusals(subject) {
    for (const entry of this.refused) if (entry.subject === subject) this.remove(entry);
  }

  #store(entry) {
    const { key, tab, subject, url, body, answer, undoing } = entry;
    try {
      localStorage.setItem(key, JSON.stringify({ key, tab, subject, url, body, answer, undoing }));
    } catch {
      entry.unstored = true; // storage is full, so closing the tab asks first
    }
  }
}
