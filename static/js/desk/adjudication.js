// The adjudication desk.

import { Desk } from "./desk.js";
import { byId, config, counted, make } from "./page.js";
import { fromCriterion, giveKeys, NO_VALUE } from "./questions.js";
import { call } from "./server.js";

const HAND = 2; // an opened dispute can no longer be labelled blind, so few are loaded ahead

const voters = (votes, value) => votes.filter((vote) => vote.value === value).map(({ by }) => by);

function criterionQuestion(criterion) {
  const question = fromCriterion(criterion, "Exclude: cannot be judged");
  for (const choice of question.choices) choice.by = voters(criterion.votes, choice.value);
  return question;
}

function fieldQuestion({ pointer, name, value, votes }) {
  const choices = [...new Set([...votes.map((vote) => vote.value), value])].map((one) => ({
    value: one,
    text: one || "(empty)",
    description: one === value && "as in the output",
    by: voters(votes, one),
  }));
  giveKeys(choices);
  return { id: `field ${pointer}`, pointer, name, text: "Which value does the image show?", choices, typed: true };
}

function toSheet(dispute) {
  const referred = dispute.criteria.filter(({ referral }) => referral !== null);
  return {
    subject: dispute.item.id,
    item: dispute.item,
    revision: dispute.revision,
    questions: [...dispute.criteria.map(criterionQuestion), ...dispute.fields.map(fieldQuestion)],
    answers: new Map(),
    note: "",
    agreed: dispute.agreed_corrections,
    remarks: [
      ...(dispute.own ? ["You labelled this item, and the team has no third person. The evidence will say so."] : []),
      ...referred.map(({ key, referral }) => `An engineer sent ${key} back. ${referral}`),
      ...dispute.remarks.map(({ by, text }) => `${by === "You" ? by : `Labeller ${by}`}: ${text}`),
    ],
  };
}

class Adjudication extends Desk {
  #skipped = new Set();

  async refill() {
    const skip = [...this.#skipped, ...this.hand.map(({ subject }) => subject)];
    const count = HAND - this.hand.length;
    if (count < 1) return this.deal([]);
    const { disputes, left } = await call("POST", `${config.api}disputes`, { count, skip, html: true });
    this.deal(disputes.map(toSheet));
    byId("progress").textContent = `${counted(left, "item")} in dispute`;
    if (disputes.length) return;
    if (!left) this.idle("No dispute to settle", "An item comes here when its labellers disagree or cannot judge it.");
    else if (this.#skipped.size) this.idle("No more disputes for you", "Reload the page to see those that you skipped.");
    else this.idle("No dispute for you", "You labelled the items that are left, so a third person must settle them.");
  }

  objection(sheet) {
    if (this.questions.firstOpen() >= 0 || sheet.note.trim() || ![...sheet.answers.values()].includes(NO_VALUE)) {
      return super.objection(sheet);
    }
    byId("note").focus();
    return "Give the reason for the exclusion, then press Ctrl+Enter.";
  }

  send(sheet) {
    const body = { values: {}, exclude: [], reason: sheet.note.toWellFormed(), corrections: null };
    for (const { id, pointer } of sheet.questions) {
      const value = sheet.answers.get(id);
      if (pointer) (body.corrections ??= { ...sheet.agreed })[pointer] = value;
      else if (value === NO_VALUE) body.exclude.push(id);
      else body.values[id] = value;
    }
    this.#skipped.delete(sheet.subject);
    this.post(sheet, `${config.api}rulings`, body, true);
  }

  skip() {
    if (!this.depth) this.#skipped.add(this.sheet.subject);
    this.leave();
  }

  showExtras({ remarks }) {
    byId("remarks").replaceChildren(...remarks.map((text) => make("p", { className: "notice prewrap", dir: "auto" }, text)));
    byId("remarks").hidden = !remarks.length;
  }
}

const desk = new Adjudication();
desk.start({
  undo: () => desk.back(),
  correct: () => byId("questions").querySelector(".marked input")?.focus(),
});
