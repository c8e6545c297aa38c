// The adjudication desk.

import { Desk } from "./desk.js";
import { byId, config, counted, make, say } from "./page.js";
import { fromCriterion, giveKeys, NO_VALUE } from "./questions.js";
import { call } from "./server.js";
import { answered, BLANK } from "./sheet.js";

const HAND = 2; // an opened dispute can no longer be labelled blind, so few are loaded ahead

const voters = (votes, value) => votes.filter((vote) => vote.value === value).map(({ by }) => by);

function criterionQuestion(criterion) {
  const question = fromCriterion(criterion, "Exclude: cannot be judged");
  for (const choice of question.choices) choice.by = voters(criterion.votes, choice.value);
  return question;
}

function fieldQuestion({ pointer, name, value, kind, votes }) {
  const choices = [...new Set([...votes.map((vote) => vote.value), value])].map((one) => ({
    value: one,
    text: one || "(empty)",
    description: one === value && "as in the output",
    by: voters(votes, one),
  }));
  giveKeys(choices);
  return { id: `field ${pointer}`, pointer, name, kind, text: "Which value does the image show?", choices, typed: true };
}

function toFacts(dispute) {
  const referred = dispute.criteria.filter(({ referral }) => referral !== null);
  // An engineer's pages name a pair's own sides.
  const sideA = dispute.criteria.flatMap(({ choices }) => choices).find(({ value }) => value === "a");
  const legend = sideA ? ` (their side a is on your ${sideA.title.toLowerCase()})` : "";
  return {
    subject: dispute.item.id,
    item: dispute.item,
    revision: dispute.revision,
    questions: [...dispute.criteria.map(criterionQuestion), ...dispute.fields.map(fieldQuestion)],
    agreed: dispute.agreed_corrections,
    remarks: [
      ...(dispute.own ? ["You labelled this item, and the team has no third person. The evidence will say so."] : []),
      ...referred.map(({ key, referral }) => `An engineer sent ${key} back${legend}. ${referral}`),
      ...dispute.remarks.map(({ by, text, swapped }) => {
        return `${by === "You" ? by : `Labeller ${by}`}${swapped ? ", whose left is your right" : ""}: ${text}`;
      }),
    ],
  };
}

const isSkipped = (sheet) => sheet.given.stage === "skipped";

class Adjudication extends Desk {
  /** Gives whether it asked the server. */
  async refill() {
    const count = HAND - this.hand.length;
    if (count < 1) {
      this.deal([]);
      return false;
    }
    const passed = this.sheets.filter((sheet) => sheet.state !== "saved" || isSkipped(sheet));
    const skip = passed.map(({ subject }) => subject);
    const { disputes, left } = await call("POST", `${config.api}disputes`, { count, skip, html: true });
    this.deal(disputes.map(toFacts));
    say("progress", `${counted(left, "item")} in dispute`);
    if (!disputes.length) this.idle(...this.#whyNone(left));
    return true;
  }

  #whyNone(left) {
    if (!left) return ["No dispute to settle", "An item comes here when its labellers disagree or cannot judge it."];
    if (this.sheets.some(isSkipped)) return ["No more disputes for you", "Reload the page to see those that you skipped."];
    if (this.outbox.refused.length) return ["No more disputes for you", "Send again or discard the rulings that were refused."];
    return ["No dispute for you", "You labelled the items that are left, so a third person must settle them."];
  }

  objection(sheet) {
    const { values, note } = sheet.answer;
    if (this.questions.firstOpen() >= 0 || note.trim() || !Object.values(values).includes(NO_VALUE)) return super.objection(sheet);
    byId("note").focus();
    return ["Give the reason for the exclusion, then press Ctrl+Enter."];
  }

  typedNumbers({ questions, answer, given }) {
    const typed = questions.filter(({ kind }) => kind === "number").map((question) => ({ ...question, text: answer.values[question.id] }));
    return typed.filter(({ id, text, choices }) => text !== given.answer.values[id] && !choices.some(({ value }) => value === text));
  }

  send(sheet, answer, undoing) {
    const body = { values: {}, exclude: [], reason: answer.note.toWellFormed().replaceAll("\0", ""), corrections: null };
    for (const { id, pointer } of sheet.questions) {
      const value = answer.values[id];
      if (pointer) (body.corrections ??= { ...sheet.agreed })[pointer] = value;
      else if (value === NO_VALUE) body.exclude.push(id);
      else body.values[id] = value;
    }
    this.post(sheet, `${config.api}rulings`, body, { answer, undoing });
  }

  after(work, { body, undoing }, { questions }) {
    const valueOf = ({ id, pointer }) => (pointer ? body.corrections?.[pointer] : body.exclude.includes(id) ? NO_VALUE : body.values[id]);
    const values = questions.map((question) => [question.id, valueOf(question)]).filter(([, value]) => value !== undefined);
    return answered(work, { ...BLANK, values: Object.fromEntries(values), note: body.reason }, undoing);
  }

  /** The server is not told: the dispute is passed over until the page is loaded again. */
  skip() {
    const { sheet } = this;
    if (!sheet.isOpen) return this.forward();
    sheet.draft = null;
    sheet.saved = { ...sheet.saved, stage: "skipped" };
    this.place(sheet);
    this.show(this.hand[0]);
    this.sync();
  }

  /** A ruling can be changed but not taken back, so undo only goes back to it. */
  withdraw(sheet) {
    if (isSkipped(sheet)) sheet.saved = { ...sheet.saved, stage: "open" };
  }

  showExtras({ remarks }) {
    byId("remarks").replaceChildren(...remarks.map((text) => make("p", { className: "notice prewrap", dir: "auto" }, text)));
    byId("remarks").hidden = !remarks.length;
  }
}

const desk = new Adjudication();
desk.start({
  correct: () => byId("questions").querySelector(".marked input")?.focus(),
});
