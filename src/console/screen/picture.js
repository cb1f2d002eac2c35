// Shows the picture of a screen, or the reason why there is none.

import { h, setAttributes, setChildren, svg } from "../lib/dom.js";
import { loadingState } from "../lib/states.js";

const OUTLINE_MARGIN = 8;

export class Picture {
  #image = h("img", { hidden: true, alt: "" });
  #canvas = h("canvas", { hidden: true, role: "img", width: 0, height: 0 });
  #overlay = svg("svg", { class: "overlay", "aria-hidden": "true" });
  #placeholder = h("div.cover", loadingState("Waiting for the picture…"));
  element = h("div.picture", this.#image, this.#canvas, this.#overlay, this.#placeholder);

  /** Shows an image with an outline around each of `regions`, which are in the image's own pixels. */
  async show(blob, description, regions = []) {
    const image = this.#image;
    const previousUrl = this.#image.src;
    setAttributes(image, { src: URL.createObjectURL(blob), alt: description });
    const isShown = await image.decode().then(() => true, () => false);
    URL.revokeObjectURL(previousUrl);
    if (!isShown) return; // A newer image has replaced this one.
    image.hidden = false;
    this.#clearCanvas();
    setAttributes(this.#overlay, { viewBox: `0 0 ${image.naturalWidth} ${image.naturalHeight}` });
    setChildren(this.#overlay, regions.map(outline));
    setChildren(this.#placeholder);
  }

  /** Shows a `VideoFrame`. */
  draw(frame, description) {
    const canvas = this.#canvas;
    const { displayWidth: width, displayHeight: height } = frame;
    if (this.#image.src || canvas.width !== width || canvas.height !== height) {
      this.showPlaceholder();
      setAttributes(canvas, { width, height, hidden: false, "aria-label": description });
    }
    canvas.getContext("2d", { alpha: false }).drawImage(frame, 0, 0);
  }

  /** Draws over a region of the last `VideoFrame`. */
  drawPart(part, { x, y }) {
    this.#canvas.getContext("2d", { alpha: false }).drawImage(part, x, y);
  }

  /** Releases the image, so that it is not merely hidden, and shows `content` in its place. */
  showPlaceholder(content) {
    URL.revokeObjectURL(this.#image.src);
    setAttributes(this.#image, { src: null, hidden: true });
    this.#clearCanvas();
    setChildren(this.#overlay);
    setChildren(this.#placeholder, content);
  }

  /** Returns where a pointer event lies, as fractions of the picture's sides, or null if there is no picture. */
  locate({ clientX, clientY }) {
    const width = this.#canvas.width || this.#image.naturalWidth;
    const height = this.#canvas.height || this.#image.naturalHeight;
    if (!width) return null;
    const area = this.element.getBoundingClientRect();
    const scale = Math.min(area.width / width, area.height / height);
    return {
      x: 0.5 + (clientX - area.left - area.width / 2) / (scale * width),
      y: 0.5 + (clientY - area.top - area.height / 2) / (scale * height),
    };
  }

  #clearCanvas() {
    setAttributes(this.#canvas, { width: 0, height: 0, hidden: true });
  }
}

function outline({ x, y, width, height }) {
  const margin = OUTLINE_MARGIN;
  return svg("rect", { x: x - margin, y: y - margin, width: width + 2 * margin, height: height + 2 * margin, rx: margin });
}
