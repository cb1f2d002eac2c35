// Decides how much of each frame to draw. Drawing is most of a frame's cost in a browser without a GPU, so a
// still screen is not drawn again, and the first change after it is drawn only where it is.

/** The headers of frames that hold nothing differ in length by this much. */
const HEADER_SLACK = 2;
export const WHOLE = Symbol("whole");

export class Redraw {
  /** The smallest frame so far is taken for one that holds nothing. */
  #emptyBytes = Infinity;
  #isCanvasCurrent = false;

  /** Takes a frame's size and the box's word on it. Returns what has changed: a region, `WHOLE` or null. */
  changeIn({ bytes, isKeyframe, region }) {
    this.#emptyBytes = isKeyframe ? this.#emptyBytes : Math.min(this.#emptyBytes, bytes);
    if (isKeyframe) return WHOLE;
    // The box names no region for a faint change, or one of colour alone.
    return region ?? (bytes > this.#emptyBytes + HEADER_SLACK ? WHOLE : null);
  }

  /** Returns what to draw for that change. A region may lack its faint edges, so the whole frame follows it. */
  partFor(change) {
    const part = this.#isCanvasCurrent ? change : WHOLE;
    this.#isCanvasCurrent = part === null || part === WHOLE;
    return part;
  }

  /** Notes a frame that is not drawn. */
  skip() {
    this.#isCanvasCurrent = false;
  }
}
