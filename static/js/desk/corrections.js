// The table in which a labeller corrects a JSON output's fields. It takes the place of the output.

import { button, byId, make } from "./page.js";

const pointerTo = (name) => `/${name.replaceAll("~", "~0").replaceAll("/", "~1")}`;
const nameAt = (pointer) => pointer.slice(1).replaceAll("~1", "/").replaceAll("~0", "~");

/** `sheet.corrections` maps JSON Pointers to typed values, and is changed in place. */
export function showCorrections(sheet) {
  const { fields } = sheet.item;
  const added = Object.keys(sheet.corrections).filter((pointer) => !fields.some((field) => field.pointer === pointer));
  const all = [...fields, ...added.map((pointer) => ({ pointer, name: nameAt(pointer), value: "" }))];
  const rows = make("div", { className: "stack tight" }, ...all.map((field) => row(field, sheet.corrections)));
  const help = "Make each value match the image. Submitting says that the others are right.";
  const isObject = !fields[0].name.startsWith("[");
  const parts = [make("p", { className: "help" }, help), rows, isObject && adder(all, rows, sheet.corrections)];
  byId("text-output").lastChild.replaceWith(make("div", { className: "stack tight" }, ...parts));
}

function row({ pointer, name, value }, corrections) {
  const box = make("textarea", { rows: 1, dir: "auto", value: corrections[pointer] ?? value });
  const was = make("del", { dir: "auto", className: "small prewrap", hidden: box.value === value }, value);
  box.oninput = () => {
    corrections[pointer] = box.value;
    was.hidden = box.value === value;
  };
  box.onkeydown = (event) => {
    if (!isPlainEnter(event)) return;
    event.preventDefault();
    const next = box.closest(".correction").nextElementSibling?.querySelector("textarea");
    if (next) next.select();
    else box.blur();
    next?.focus();
  };
  return make("div", { className: "field correction" }, make("label", { className: "field" }, make("code", {}, name), box), was);
}

function adder(fields, rows, corrections) {
  const name = make("input", { dir: "auto", placeholder: "A missing field's name", ariaLabel: "A missing field's name" });
  const add = () => {
    const field = { pointer: pointerTo(name.value.trim()), name: name.value.trim(), value: "" };
    const taken = fields.some(({ pointer }) => `${pointer}/`.startsWith(`${field.pointer}/`));
    name.setCustomValidity(taken ? "The output has this field already." : "");
    if (!field.name || !name.reportValidity()) return;
    fields.push(field);
    rows.append(row(field, corrections));
    rows.lastChild.querySelector("textarea").focus();
    name.value = "";
  };
  name.onkeydown = (event) => isPlainEnter(event) && (event.preventDefault(), add());
  return make("div", { className: "row" }, name, button("Add", add));
}

function isPlainEnter(event) {
  const plain = event.key === "Enter" && !(event.shiftKey || event.ctrlKey || event.metaKey || event.isComposing);
  if (plain) event.stopPropagation(); // or the desk would take it for Submit
  return plain;
}
