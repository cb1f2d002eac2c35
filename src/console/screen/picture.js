// Shows the picture of a screen, or the reason why there is none.

import { h, setAttributes, setChildren, svg } from "../lib/dom.js";
import { loadingState } from "../lib/states.js";

const OUTLINE_MARGIN = 8;

export class Picture {
  #image = h("img", { hidden: true, alt: "" });
  #overlay = svg("svg", { class: "overlay", "aria-hidden": "true" });
  #placeholder = h("div.cover", loadingState("Waiting for the picture…"));
  element = h("div.picture", this.#image, this.#overlay, this.#placeholder);

  /** Shows an image with an outline around each of `regions`, which are in the image's own pixels. */
  async show(blob, description, regions = []) {
    const image = this.#image;
    const previousUrl = this.#image.src;
    setAttributes(image, { src: URL.createObjectURL(blob), alt: description });
    const isShown = await image.decode().then(() => true, () => false);
    URL.revokeObjectURL(previousUrl);
    if (!isShown) return; // A newer image has replaced this one.
    image.hidden = false;
    setAttributes(this.#overlay, { viewBox: `0 0 ${image.naturalWidth} ${image.naturalHeight}` });
    setChildren(this.#overlay, regions.map(outline));
    setChildren(this.#placeholder);
  }

  /** Releases the image, so that it is not merely hidden, and shows `content` in its place. */
  showPlaceholder(content) {
    URL.revokeObjectURL(this.#image.src);
    setAttributes(this.#image, { src: null, hidden: true });
    setChildren(this.#overlay);
    setChildren(this.#placeholder, content);
  }
}

function outline({ x, y, width, height }) {
  const margin = OUTLINE_MARGIN;
  return svg("rect", { x: x - margin, y: y - margin, width: width + 2 * margin, height: height + 2 * margin, rx: margin });
}
