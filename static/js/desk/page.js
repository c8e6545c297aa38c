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

/** A message that stays until it is dismissed. One with buttons of its own is left for them to remove. */
export function notify(text, ...buttons) {
  const notice = make("div", { className: "notice warn row between" }, make("span", {}, text));
  if (!buttons.length) {
    notice.classList.add("passing");
    buttons = [button("Dismiss", () => notice.remove())];
  }
  notice.append(make("span", { className: "row" }, ...buttons));
  byId("notices").append(notice);
  return notice;
}

export function clearNotices() {
  for (const notice of byId("notices").querySelectorAll(".passing")) notice.remove();
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
