// An item's texts. The server has escaped them and laid out their tables.

import { byId, make } from "./page.js";

const TITLES = JSON.parse(byId("titles").textContent);

export function showTexts(item) {
  const parts = Object.entries(TITLES).filter(([name]) => item.html[name] || name === "output");
  byId("texts").replaceChildren(...parts.map(([name, title]) => part(item, name, title)));
  byId("texts").scrollTop = 0;
}

function part(item, name, title) {
  const text = item.html[name] ? make("div", { innerHTML: item.html[name] }) : make("span", { className: "badge" }, "Empty");
  const origin = name === "source_text" && item.source_text_origin ? `, read by ${item.source_text_origin}` : "";
  return make("div", { id: `text-${name}`, className: "desk-text" }, make("h2", {}, title + origin), text);
}
