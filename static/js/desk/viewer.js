// An item's images, side by side: zoom, pan, rotate, fit, flip and full screen.

import { byId, make } from "./page.js";

const MOST_ZOOM = 32;

const hasOutput = (panels) => panels.some(({ role }) => role !== "input");
const wholeView = () => ({ zoom: 1, x: 0, y: 0, turns: 0, pictures: [] }); // x and y are shares of an image's size

/** An item's pictures. Where some are its output they share one view, and so move in step. */
export function picturesOf(panels) {
  const shared = hasOutput(panels) && wholeView();
  const figures = panels.flatMap((panel) => panel.figures.map((figure) => ({ ...figure, panel })));
  return figures.map((figure, place) => new Picture(figure, place + 1, shared || wholeView()));
}

/** One image. It starts to load when it is made, so the next items' pictures are ready before they are shown. */
class Picture {
  #original = false;

  constructor({ url, caption, panel }, number, view) {
    Object.assign(this, { url, panel, view });
    view.pictures.push(this);
    this.image = make("img", { alt: caption || `Image ${number} of the item`, draggable: false, hidden: true });
    this.status = make("p", { className: "muted" });
    this.pane = make("div", { className: "pane" }, this.image, this.status);
    this.element = make("figure", {}, caption && make("figcaption", {}, caption), this.pane);
    this.load();
  }

  async load() {
    this.state = "loading";
    this.status.textContent = "The image is loading.";
    this.image.src = `${this.url}?size=display`;
    try {
      await this.image.decode();
      [this.state, this.image.hidden, this.status.textContent] = ["ready", false, ""];
      this.place();
    } catch {
      [this.state, this.status.textContent] = ["failed", "The image did not load. The desk will try again."];
    }
  }

  place() {
    const { width, x, y, across, down } = this.#measure() ?? {};
    if (!width) return;
    const { style } = this.image;
    style.width = `${width}px`;
    style.transform = `translate(-50%, -50%) translate(${x * across}px, ${y * down}px) rotate(${this.view.turns * 90}deg)`;
    this.pane.classList.toggle("zoomed", this.view.zoom > 1);
  }

  /** Zoom about a point, given from the middle of the pane. */
  zoomBy(factor, x = 0, y = 0) {
    const { view } = this;
    const zoom = Math.max(1, Math.min(MOST_ZOOM, view.zoom * factor));
    const growth = zoom / view.zoom;
    view.zoom = zoom;
    this.panBy(x * (1 - growth), y * (1 - growth));
    if (zoom > 1) for (const picture of view.pictures) picture.#showOriginal();
  }

  panBy(right, lower) {
    const { x, y } = this.#measure(right, lower) ?? this.view;
    Object.assign(this.view, { x, y });
    for (const picture of this.view.pictures) picture.place();
  }

  rotate() {
    this.view.turns = (this.view.turns + 1) % 4;
    this.panBy(0, 0);
  }

  /** Its size on the screen, and the view moved by so many pixels as far as its edges allow. Null while it is unseen. */
  #measure(right = 0, lower = 0) {
    const { clientWidth, clientHeight } = this.pane;
    if (this.state !== "ready" || !clientWidth || !clientHeight) return null;
    const { naturalWidth, naturalHeight } = this.image;
    const { zoom, x, y, turns } = this.view;
    const turned = turns % 2 ? [naturalHeight, naturalWidth] : [naturalWidth, naturalHeight];
    const scale = Math.min(clientWidth / turned[0], clientHeight / turned[1]) * zoom;
    const [across, down] = turned.map((length) => length * scale);
    const within = (share, seen) => Math.sign(share) * Math.min(Math.abs(share), Math.max(0, 1 - seen) / 2);
    const moved = { x: within(x + right / across, clientWidth / across), y: within(y + lower / down, clientHeight / down) };
    return { width: naturalWidth * scale, across, down, ...moved };
  }

  async #showOriginal() {
    if (this.#original || this.state !== "ready") return;
    this.#original = true;
    const original = make("img", { alt: this.image.alt, draggable: false, src: this.url });
    try {
      await original.decode();
      this.image.replaceWith(original);
      this.image = original;
      this.place();
    } catch {
      this.#original = false; // the smaller copy stays, and the next zoom asks again
    }
  }
}

export class Viewer {
  pictures = [];
  #pointers = new Map();
  #flipped = []; // the two panels that Space flips between

  constructor() {
    const panes = byId("panes");
    new ResizeObserver(() => this.place()).observe(panes);
    panes.addEventListener("wheel", (event) => this.#zoomAt(event, Math.exp(-event.deltaY / 400)), { passive: false });
    panes.ondblclick = (event) => this.#zoomAt(event, this.active.view.zoom > 1 ? 0 : 3);
    panes.onpointerdown = (event) => {
      this.#chooseAt(event);
      this.#pointers.set(event.pointerId, event);
      event.target.setPointerCapture(event.pointerId);
    };
    panes.onpointermove = (event) => this.#drag(event);
    panes.onpointerup = panes.onpointercancel = (event) => this.#pointers.delete(event.pointerId);
  }

  /** Call `place` once the rest of the page is drawn. */
  show(panels, pictures) {
    this.pictures = pictures;
    const compared = panels.filter(({ figures }) => figures.length).slice(-2);
    this.#flipped = compared.length === 2 ? compared : [];
    byId("work").classList.toggle("text-only", !pictures.length);
    byId("work").classList.toggle("comparing", hasOutput(panels));
    byId("flip").hidden = byId("side-by-side").hidden = !this.#flipped.length;
    const groups = panels.map((panel) => {
      const figures = this.#within(panel).map(({ element }) => element);
      const none = !figures.length && make("p", { className: "muted" }, `${panel.title}: no image`);
      return make("div", { className: `panel ${panel.role}` }, ...figures, none);
    });
    byId("panes").replaceChildren(...groups);
    this.#setAlone(false);
    this.#choose(pictures[0]);
  }

  place() {
    for (const picture of this.pictures) picture.place();
  }

  /** Space keeps its usual meaning on an item that has nothing to flip between. */
  actionFor(key) {
    if (!this.#flipped.length) return null;
    if (key === " ") return () => this.#flip();
    return key === "b" && !byId("side-by-side").disabled ? () => this.#sideBySide() : null;
  }

  get actions() {
    const pan = (x, y) => () => this.active?.panBy(x * 80, y * 80);
    return {
      zoomIn: () => this.active?.zoomBy(1.5),
      zoomOut: () => this.active?.zoomBy(1 / 1.5),
      fit: () => this.active?.zoomBy(0),
      rotate: () => this.active?.rotate(),
      flip: () => this.#flip(),
      sideBySide: () => this.#sideBySide(),
      fullScreen: () => (document.fullscreenElement ? document.exitFullscreen() : this.#fillScreen()),
      nextImage: () => this.#choose(this.pictures[(this.pictures.indexOf(this.active) + 1) % this.pictures.length]),
      panLeft: pan(1, 0),
      panRight: pan(-1, 0),
      panUp: pan(0, 1),
      panDown: pan(0, -1),
    };
  }

  #fillScreen() {
    if (this.active) byId("viewer").requestFullscreen?.();
  }

  #within(panel) {
    return this.pictures.filter((picture) => picture.panel === panel);
  }

  /** Give the whole viewer to one image, and then to its counterpart in the same place. */
  #flip() {
    const [first, second] = this.#flipped;
    const others = this.#within(this.active.panel === first ? second : first);
    const place = this.#within(this.active.panel).indexOf(this.active);
    const stays = byId("side-by-side").disabled && this.#flipped.includes(this.active.panel);
    this.#setAlone(true);
    this.#choose(stays ? this.active : (others[place] ?? others[0]));
  }

  #sideBySide() {
    this.#setAlone(false);
    this.place();
  }

  #setAlone(alone) {
    byId("panes").classList.toggle("alone", alone);
    byId("side-by-side").disabled = !alone;
  }

  #choose(chosen) {
    this.active = chosen;
    for (const { element } of this.pictures) element.classList.toggle("chosen", element === chosen.element && this.pictures.length > 1);
    if (!byId("side-by-side").disabled) this.place();
  }

  #chooseAt(event) {
    this.#choose(this.pictures.find(({ pane }) => pane.contains(event.target)) ?? this.active);
  }

  #zoomAt(event, factor) {
    event.preventDefault();
    this.#chooseAt(event);
    const { x, y, width, height } = this.active.pane.getBoundingClientRect();
    this.active.zoomBy(factor, event.clientX - x - width / 2, event.clientY - y - height / 2);
  }

  #drag(event) {
    const before = this.#pointers.get(event.pointerId);
    if (!before) return;
    const other = [...this.#pointers.values()].find((pointer) => pointer.pointerId !== event.pointerId);
    const apart = (pointer) => Math.hypot(pointer.clientX - other.clientX, pointer.clientY - other.clientY) || 1;
    if (other) this.active.zoomBy(apart(event) / apart(before));
    else this.active.panBy(event.clientX - before.clientX, event.clientY - before.clientY);
    this.#pointers.set(event.pointerId, event);
  }
}
