// The picture of a screen, or the reason why there is none.

import { assign, fill, h, svg } from "../lib/dom.js";
import { waiting } from "../lib/states.js";

const OUTLINE_MARGIN = 8;

export class Picture {
  #image = h("img", { hidden: true, alt: "" });
  #overlay = svg("svg", { class: "overlay", "aria-hidden": "true" });
  #cover = h("div.cover", waiting("Waiting for the picture…"));
  element = h("div.picture", this.#image, this.#overlay, this.#cover);

  /** `regions` are outlined, and are in the picture's own pixels. */
  async show(blob, description, regions = []) {
    const [image, before] = [this.#image, this.#image.src];
    assign(image, { src: URL.createObjectURL(blob), alt: description });
    const isShown = await image.decode().then(() => true, () => false);
    URL.revokeObjectURL(before);
    if (!isShown) return; // Something newer has taken its place.
    image.hidden = false;
    assign(this.#overlay, { viewBox: `0 0 ${image.naturalWidth} ${image.naturalHeight}` });
    fill(this.#overlay, regions.map(outline));
    fill(this.#cover);
  }

  /** The picture is let go, not only hidden. */
  cover(content) {
    URL.revokeObjectURL(this.#image.src);
    assign(this.#image, { src: null, hidden: true });
    fill(this.#overlay);
    fill(this.#cover, content);
  }
}

function outline({ x, y, width, height }) {
  const margin = OUTLINE_MARGIN;
  return svg("rect", { x: x - margin, y: y - margin, width: width + 2 * margin, height: height + 2 * margin, rx: margin });
}
