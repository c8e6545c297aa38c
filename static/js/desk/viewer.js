// An item's images, side by side: zoom, pan, rotate, fit and full screen.

import { byId, make } from "./page.js";

const MOST_ZOOM = 32;

/** One image. It starts to load when it is made, so the next items' pictures are ready before they are shown. */
export class Picture {
  #original = false;

  constructor(url, number) {
    this.url = url;
    this.image = make("img", { alt: `Image ${number} of the item`, draggable: false, hidden: true });
    this.status = make("p", { className: "muted" });
    this.pane = make("div", { className: "pane" }, this.image, this.status);
    Object.assign(this, { zoom: 1, x: 0, y: 0, turns: 0 });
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
    if (this.state !== "ready" || !this.pane.isConnected) return;
    const { naturalWidth: width, naturalHeight: height, style } = this.image;
    const [across, down] = this.turns % 2 ? [height, width] : [width, height];
    const scale = Math.min(this.pane.clientWidth / across, this.pane.clientHeight / down) * this.zoom;
    const within = (offset, spare) => Math.max(-Math.max(spare, 0) / 2, Math.min(Math.max(spare, 0) / 2, offset));
    this.x = within(this.x, across * scale - this.pane.clientWidth);
    this.y = within(this.y, down * scale - this.pane.clientHeight);
    style.width = `${width * scale}px`;
    style.transform = `translate(-50%, -50%) translate(${this.x}px, ${this.y}px) rotate(${this.turns * 90}deg)`;
    this.pane.classList.toggle("zoomed", this.zoom > 1);
  }

  /** Zoom about a point, given from the middle of the pane. */
  zoomBy(factor, x = 0, y = 0) {
    const zoom = Math.max(1, Math.min(MOST_ZOOM, this.zoom * factor));
    this.x = x - ((x - this.x) * zoom) / this.zoom;
    this.y = y - ((y - this.y) * zoom) / this.zoom;
    this.zoom = zoom;
    this.place();
    if (zoom > 1) this.#showOriginal();
  }

  panBy(x, y) {
    this.x += x;
    this.y += y;
    this.place();
  }

  rotate() {
    this.turns = (this.turns + 1) % 4;
    this.place();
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

  constructor() {
    const panes = byId("panes");
    new ResizeObserver(() => this.pictures.forEach((picture) => picture.place())).observe(panes);
    panes.addEventListener("wheel", (event) => this.#zoomAt(event, Math.exp(-event.deltaY / 400)), { passive: false });
    panes.ondblclick = (event) => this.#zoomAt(event, this.active.zoom > 1 ? 0 : 3);
    panes.onpointerdown = (event) => {
      this.#chooseAt(event);
      this.#pointers.set(event.pointerId, event);
      event.target.setPointerCapture(event.pointerId);
    };
    panes.onpointermove = (event) => this.#drag(event);
    panes.onpointerup = panes.onpointercancel = (event) => this.#pointers.delete(event.pointerId);
  }

  show(pictures) {
    this.pictures = pictures;
    byId("work").classList.toggle("text-only", !pictures.length);
    byId("panes").replaceChildren(...pictures.map((picture) => picture.pane));
    pictures.forEach((picture) => picture.place());
    this.#choose(pictures[0]);
  }

  get actions() {
    const pan = (x, y) => () => this.active?.panBy(x * 80, y * 80);
    return {
      zoomIn: () => this.active?.zoomBy(1.5),
      zoomOut: () => this.active?.zoomBy(1 / 1.5),
      fit: () => this.active?.zoomBy(0),
      rotate: () => this.active?.rotate(),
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

  #choose(chosen) {
    this.active = chosen;
    for (const { pane } of this.pictures) pane.classList.toggle("chosen", pane === chosen.pane && this.pictures.length > 1);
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
