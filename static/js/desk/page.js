// What every part of a desk needs: the page's settings, its elements and its messages.

export const byId = (id) => document.getElementById(id);
export const config = JSON.parse(byId("config").textContent);

/** An element. Children that are strings become text, never markup. */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter(Boolean));
  return element;
}

export function button(text, onclick) {
  return make("button", { type: "button", onclick }, text);
}

/** A name that wraps at `.`, `[` and `_`, as `annotations.markup.breakable` writes it. */
export function breakable(name) {
  const parts = name.split(/(?<=[^._])(?=[.[])|(?<=_)(?=[^_])/).flatMap((part) => [make("wbr"), part]);
  return make("span", { className: "breakable" }, ...parts.slice(1));
}

/** Set an element's text. Text that is the same is left alone, or a screen reader would say it again. */
export function say(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

export function notice(text, ...buttons) {
  return make("div", { className: "notice warn row between" }, make("span", {}, text), make("span", { className: "row" }, ...buttons));
}

/** A message that stays until it is dismissed. */
export function notify(text) {
  const message = notice(text, button("Dismiss", () => message.remove()));
  byId("notices").append(message);
}

export function clearNotices() {
  byId("notices").replaceChildren();
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
