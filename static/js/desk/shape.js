// The shape of a JSON output, with the fields and lines that a labeller adds. `annotations/core/json_fields.py` has the same rules.
//
// A node is a Map for an object, an Array for a list, or a field. A route is the keys and list positions that lead to one.

export const pointerTo = (route) => route.map((step) => `/${String(step).replaceAll("~", "~0").replaceAll("/", "~1")}`).join("");
export const nameOf = (route) => route.reduce((name, step) => (isIndex(step) ? `${name}[${step}]` : name ? `${name}.${step}` : step), "");

const isIndex = (step) => typeof step === "number";
const partOf = (node, step) => (node instanceof Map ? node.get(step) : Array.isArray(node) ? node[step] : undefined);

export class Shape {
  constructor(fields, corrections) {
    this.root = isIndex(fields[0].route[0]) ? [] : new Map();
    for (const field of fields) this.#put(field.route, field.kind === "list" && !(field.pointer in corrections) ? [] : field);
    for (const pointer of Object.keys(corrections)) {
      const keys = pointer.split("/").slice(1).map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
      this.add(this.#routeOf(keys));
    }
  }

  fields(node = this.root) {
    return node instanceof Map || Array.isArray(node) ? [...node.values()].flatMap((part) => this.fields(part)) : [node];
  }

  /** Add what the route lacks. A new line is like the first of its list. Gives the new fields, the route's own first. */
  add(route) {
    const before = new Set(this.fields());
    let node = this.root;
    for (const [depth, step] of route.entries()) {
      const way = route.slice(0, depth);
      if (Array.isArray(node) && node.length) while (node.length <= step) node.push(blank(node[0], [...way, node.length]));
      if (partOf(node, step) === undefined || (partOf(node, step).added && depth < route.length - 1)) {
        this.#put(route, blank(null, route));
        break;
      }
      node = partOf(node, step);
    }
    const added = this.fields().filter((field) => !before.has(field));
    return added.sort((one, other) => (other.pointer === pointerTo(route)) - (one.pointer === pointerTo(route)));
  }

  /** The route that a name such as `lines[1].price` stands for, or null where the output has no such place. */
  routeNamed(name) {
    const steps = name.match(/\[\d+\]|[^.[\]]+/g)?.map((step) => (step.startsWith("[") ? Number(step.slice(1, -1)) : step)) ?? [];
    const route = /[[\]]|\.\S/.test(name) ? steps : [name];
    if (nameOf(route) !== name) return null;
    let node = this.root;
    for (const step of route) {
      if (isIndex(step) ? !(Array.isArray(node) && step <= node.length) : !(node instanceof Map)) return null;
      node = partOf(node, step) ?? (isIndex(step) ? (node[0] ?? new Map()) : null);
    }
    return route;
  }

  #routeOf(keys) {
    let node = this.root;
    return keys.map((key) => {
      const step = Array.isArray(node) ? Number(key) : key;
      node = partOf(node, step) ?? (isIndex(step) ? node[0] : undefined);
      return step;
    });
  }

  #put(route, leaf) {
    let node = this.root;
    for (const [depth, step] of route.entries()) {
      const next = route[depth + 1];
      let part = next === undefined ? leaf : partOf(node, step);
      if (next !== undefined && !(part instanceof Map || Array.isArray(part))) part = isIndex(next) ? [] : new Map();
      if (node instanceof Map) node.set(step, part);
      else node[step] = part;
      node = part;
    }
  }
}

/** A node with the shape of `like`, and no values. */
function blank(like, route) {
  if (like instanceof Map) return new Map([...like].map(([key, part]) => [key, blank(part, [...route, key])]));
  if (Array.isArray(like)) return like.slice(0, 1).map((part) => blank(part, [...route, 0]));
  return { pointer: pointerTo(route), name: nameOf(route), route, value: "", kind: like?.kind, added: true };
}
