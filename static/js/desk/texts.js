// An item's texts. The server has escaped them and laid out their tables.

import { byId, make } from "./page.js";

const TITLES = JSON.parse(byId("titles").textContent);

export function showTexts(item) {
  // A conversation holds its output, which gets a part of its own only while its fields are corrected.
  const parts = Object.entries(TITLES).filter(([name]) => name in item.html || (name === "output" && item.fields.length));
  const texts = byId("texts");
  byId("work").classList.toggle("two-texts", "sides" in item.html);
  byId("work").classList.toggle("threaded", "messages" in item.html);
  texts.replaceChildren(...parts.map(([name, title]) => part(item, name, title)));
  texts.hidden = !parts.length;
  texts.scrollTop = 0;
  // A long conversation opens at what is judged, under the turns that led to it.
  if (!item.html.messages) return;
  const judged = texts.querySelector(".judged, #text-sides")?.getBoundingClientRect();
  const { top, height } = texts.getBoundingClientRect();
  if (judged) texts.scrollTop = judged.top - top - Math.max(height / 2, height - judged.height - 16);
}

function part(item, name, title) {
  const text = item.html[name] ? make("div", { innerHTML: item.html[name] }) : make("span", { className: "badge" }, "Empty");
  const origin = name === "source_text" && item.source_text_origin ? `, read by ${item.source_text_origin}` : "";
  return make("div", { id: `text-${name}`, className: "desk-text", hidden: !(name in item.html) }, title && make("h2", {}, title + origin), text);
}
