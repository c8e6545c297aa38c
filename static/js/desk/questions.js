// The questions of one item, with a key for each choice.

import { breakable, byId, make } from "./page.js";

const SPARE_KEYS = "qwdgjklpvbmot"; // the letters that are no command
export const NO_VALUE = null; // "cannot be judged", or an adjudicator's exclusion

/** A criterion as a question. `last` is the wording of the choice that gives no value. */
export function fromCriterion(criterion, last) {
  // A preference comes from left to right, each choice with the item's own side as its value.
  const offered = criterion.choices.length ? criterion.choices : criterion.options;
  const choices = offered.map(({ value, title, description }) => ({ value, text: title ?? String(value), description }));
  if (criterion.scale === "binary") {
    choices.reverse();
    Object.assign(choices[0], { text: "Yes", keys: "y1" });
    Object.assign(choices[1], { text: "No", keys: "n02" });
  } else {
    giveKeys(choices, choices.some(({ text }) => /^\d$/.test(text)));
  }
  choices.push({ value: NO_VALUE, text: last, keys: "x" });
  return { id: criterion.key, name: criterion.key, text: criterion.question, choices, isPreference: criterion.choices.length > 0 };
}

/** On a scale of numbers a digit means that number; otherwise it means a place in the list. */
export function giveKeys(choices, numbers = false) {
  const free = [...(numbers ? "" : "123456789"), ...SPARE_KEYS];
  for (const choice of choices) choice.keys = numbers && /^\d$/.test(choice.text) ? choice.text : (free.shift() ?? "");
}

export class Questions {
  /** `onChange` is given each new version of the values. `onAnswered` is called when the last open question gets one. */
  constructor(onChange, onAnswered) {
    Object.assign(this, { onChange, onAnswered });
  }

  /** `values` has the value chosen for each question id. */
  show(questions, values) {
    Object.assign(this, { questions, answers: new Map(Object.entries(values)), buttons: new Map() });
    this.rows = questions.map((question, place) => this.#row(question, place));
    byId("questions").replaceChildren(...this.rows);
    this.mark(Math.max(0, this.firstOpen()), false);
    byId("questions").parentElement.scrollTop = 0;
  }

  firstOpen() {
    return this.questions.findIndex(({ id }) => !this.answers.has(id));
  }

  mark(place, scroll = true) {
    this.marked = Math.max(0, Math.min(this.questions.length - 1, place));
    this.rows.forEach((row, at) => row.classList.toggle("marked", at === this.marked));
    for (const [element, { id, value }] of this.buttons) {
      element.ariaPressed = this.answers.has(id) && this.answers.get(id) === value;
    }
    if (scroll) this.rows[this.marked].scrollIntoView({ block: "nearest" });
  }

  /** What a key does for the marked question, if anything. */
  actionFor(key) {
    const choice = key.length === 1 && this.questions[this.marked].choices.find(({ keys }) => keys.includes(key));
    return choice && (() => this.#choose(this.marked, choice));
  }

  #choose(place, choice) {
    const wasOpen = !this.answers.has(this.questions[place].id);
    this.answers.set(this.questions[place].id, choice.value);
    this.onChange(Object.fromEntries(this.answers));
    this.rows[place].querySelectorAll("input").forEach((input) => (input.value = ""));
    const open = this.firstOpen();
    const isLast = place === this.questions.length - 1;
    this.mark(isLast && open >= 0 ? open : place + 1);
    byId("problem").textContent = "";
    if (open < 0 && (wasOpen || isLast)) this.onAnswered();
  }

  #row(question, place) {
    const choices = question.choices.map((choice) => {
      const isOwnKey = choice.keys === choice.text; // a digit that needs showing only once
      const element = make(
        "button",
        { type: "button", className: "choice", onclick: () => this.#choose(place, choice) },
        choice.keys && make("kbd", { ariaHidden: !isOwnKey, className: isOwnKey ? "value" : "" }, choice.keys[0].toUpperCase()),
        make("span", { dir: "auto" }, !isOwnKey && make("strong", {}, `${choice.text} `), choice.description),
        ...(choice.by ?? []).map((name) => make("span", { className: "badge accent" }, name === "You" ? name : `Labeller ${name}`)),
      );
      this.buttons.set(element, { id: question.id, value: choice.value });
      return element;
    });
    const layout = question.choices.some(({ description }) => description) || question.typed ? "choices long" : "choices";
    return make(
      "div",
      { className: "question", role: "group", ariaLabel: question.name },
      make("h2", {}, breakable(question.name)),
      make("p", { className: "prewrap", dir: "auto" }, question.text),
      make("div", { className: layout }, ...choices, question.typed && this.#typed(question, place)),
    );
  }

  #typed({ id, name, choices }, place) {
    const isChoice = choices.some(({ value }) => value === this.answers.get(id));
    const input = make("input", { dir: "auto", placeholder: "Another value (E)", ariaLabel: `Another value of ${name}` });
    input.value = isChoice ? "" : (this.answers.get(id) ?? "");
    input.oninput = () => {
      if (input.value) this.answers.set(id, input.value);
      else this.answers.delete(id);
      this.onChange(Object.fromEntries(this.answers));
      this.mark(place);
    };
    return input;
  }
}
