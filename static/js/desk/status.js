// What the desk says of its sheets' states, of the server and of who is signed in.

import { button, byId, counted, notice, say } from "./page.js";
import { OtherPerson, SignedOut, Unreachable } from "./server.js";

const BADGES = {
  draft: ["Draft", ""],
  waiting: ["To send", "warn"],
  saved: ["Saved", "good"],
  refused: ["Refused", "bad"],
};

let listed = [];

/** A draft of an open item is plain to see. A change to a finished one could be taken for saved, so it is counted. */
export function showSaving({ outbox, sheet, hasWorked }) {
  const counts = [
    [outbox.waiting.length, "answer", "to send"],
    [outbox.refused.filter(({ kept }) => !kept).length, "answer", "not saved"],
    [outbox.refused.filter(({ kept }) => kept).length, "answer", "not counted"],
    [Number(Boolean(sheet?.draft && !sheet.isOpen)), "change", "not submitted"],
  ];
  const parts = counts.filter(([count]) => count).map(([count, noun, fate]) => `${counted(count, noun)} ${fate}`);
  say("saving", parts.join(" · ") || (hasWorked ? "All saved" : ""));
  byId("saving").classList.toggle("refused", outbox.refused.length > 0);
}

export function showState(sheet, depth) {
  const state = sheet?.state;
  const [text, tone] = state === "saved" && sheet.given.stage === "skipped" ? ["Skipped", ""] : (BADGES[state] ?? []);
  byId("work").dataset.state = state ?? "";
  say("place", depth ? `${counted(depth, "item")} back` : "");
  say("state", text ?? "");
  byId("state").className = `badge ${tone}`;
  byId("place").hidden = byId("state").hidden = byId("forward").hidden = !depth;
}

export function showRefusals(refused, { retry, discard }) {
  if (refused.length === listed.length && refused.every((entry, place) => entry === listed[place])) return;
  listed = refused;
  const notices = refused.map((entry) => {
    const { body, message, answer } = entry;
    if (entry.final) return notice(`Item ${body.item}: ${message}`, button("Dismiss", () => discard(entry)));
    return notice(
      `Item ${body.item} was not saved. ${message} This browser keeps your answer (${answer}).`,
      button("Try again", () => retry(entry)),
      button("Discard it", () => discard(entry)),
    );
  });
  byId("refusals").replaceChildren(...notices);
}

/** `fault` is what stopped the last exchange with the server, if anything did. */
export function showFault(fault) {
  const aboutSignIn = fault instanceof SignedOut || fault instanceof OtherPerson;
  const comfort = fault instanceof Unreachable ? " This browser keeps your answers and will send them." : "";
  byId("signed-out").hidden = !(fault instanceof SignedOut);
  byId("offline").hidden = !fault || aboutSignIn;
  say("offline", fault && !aboutSignIn ? fault.message + comfort : "");
  if (fault instanceof OtherPerson) say("other-person", fault.message);
}
