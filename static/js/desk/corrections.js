// The form in which a labeller corrects a JSON output's fields. It takes the place of the output.

import { breakable, button, byId, make } from "./page.js";
import { nameOf, pointerTo, Shape } from "./shape.js";

/** The corrected fields that hold numbers, each with the `text` typed for it. */
export function numberFields(fields, corrections) {
  const all = new Shape(fields, corrections).fields();
  const typed = all.map((field) => ({ ...field, text: corrections[field.pointer] ?? field.value }));
  return typed.filter(({ kind, text, value }) => kind === "number" && text !== value);
}

/** `corrections` maps JSON Pointers to typed values. `onChange` is given each new version of it. */
export function showCorrections(fields, corrections, onChange) {
  const shape = new Shape(fields, corrections);
  const rows = make("div", { className: "stack tight" });
  const boxes = () => [...rows.querySelectorAll("textarea")];
  const valueOf = ({ pointer, value }) => corrections[pointer] ?? value;

  /** An added field stays in the corrections while it is empty, so that it keeps its row. */
  function set(changed, text) {
    corrections = { ...corrections };
    for (const { pointer, value, added } of changed) {
      if (added || (text ?? value) !== value) corrections[pointer] = text ?? "";
      else delete corrections[pointer];
    }
    onChange(corrections);
  }

  function draw(focused) {
    rows.replaceChildren(...parts(shape.root, []));
    boxes().find(({ name }) => name === focused?.pointer)?.focus();
  }

  function add(route) {
    const added = shape.add(route);
    set(added, "");
    draw(added[0]);
  }

  function parts(node, route) {
    if (node instanceof Map) return [...node].flatMap(([key, part]) => parts(part, [...route, key]));
    if (!Array.isArray(node)) return [row(node)];
    const lines = node.map((part, index) => line(part, [...route, index]));
    return [...lines, button(`Add a line${route.length ? ` to ${nameOf(route)}` : ""}`, () => add([...route, node.length]))];
  }

  /** The server leaves out a line whose values have all been emptied. */
  function line(node, route) {
    const own = shape.fields(node);
    const isRemoved = own.some(({ value }) => value) && !own.some(valueOf);
    const toggle = button(`${isRemoved ? "Put back" : "Remove"} ${nameOf(route)}`, () => {
      set(own, isRemoved ? null : "");
      draw();
    });
    const note = isRemoved && make("p", { className: "help" }, "This line is removed.");
    return make("div", { className: "stack tight line" }, ...(isRemoved ? [note] : parts(node, route)), toggle);
  }

  function row(field) {
    const { pointer, name, value } = field;
    const box = make("textarea", { rows: 1, dir: "auto", name: pointer, value: valueOf(field) });
    const was = make("del", { dir: "auto", className: "small prewrap", hidden: box.value === value }, value);
    box.oninput = () => {
      set([field], box.value);
      was.hidden = box.value === value;
    };
    box.onkeydown = (event) => {
      if (!isPlainEnter(event)) return;
      const next = boxes()[boxes().indexOf(box) + 1];
      if (next) next.select();
      else box.blur();
      next?.focus();
    };
    return make("div", { className: "field correction" }, make("label", { className: "field" }, make("code", {}, breakable(name)), box), was);
  }

  function adder() {
    const name = make("input", { dir: "auto", placeholder: "A missing field's name", ariaLabel: "A missing field's name" });
    const addNamed = () => {
      if (!name.value.trim()) return;
      const route = shape.routeNamed(name.value.trim());
      const taken = route && shape.fields().some(({ pointer }) => `${pointer}/`.startsWith(`${pointerTo(route)}/`));
      const example = "Name a field of an object that it has, or of a list's next line.";
      name.setCustomValidity(taken ? "The output has this field already." : route ? "" : `The output has no such place. ${example}`);
      if (!name.reportValidity()) return;
      name.value = "";
      add(route);
    };
    name.oninput = () => name.setCustomValidity("");
    name.onkeydown = (event) => isPlainEnter(event) && addNamed();
    return make("div", { className: "row" }, name, button("Add", addNamed));
  }

  draw();
  const help = make("p", { className: "help" }, "Make each value match the image. Submitting says that the others are right.");
  byId("text-output").hidden = false;
  byId("text-output").lastChild.replaceWith(make("div", { className: "stack tight" }, help, rows, adder()));
}

function isPlainEnter(event) {
  const plain = event.key === "Enter" && !(event.shiftKey || event.ctrlKey || event.metaKey || event.isComposing);
  if (plain) {
    event.preventDefault();
    event.stopPropagation(); // or the desk would take it for Submit
  }
  return plain;
}
