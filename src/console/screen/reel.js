// A minute that the box holds still for us, frame by frame. Times are seconds before its last frame.

import { api, request, route } from "../lib/api.js";

const CACHED_FRAMES = 90;
/** Times come rounded to the millisecond. */
const ROUNDING = 0.002;

export class Reel {
  #cache = new Map();

  static async hold(screen, signal) {
    return new Reel(await api.get(route("/api/screen/reel", { screen }), signal));
  }

  constructor({ id, frames, ...chart }) {
    this.url = `/api/screen/reel/${id}`;
    this.frames = frames;
    this.last = frames.length - 1;
    this.chart = chart;
  }

  /** The number of the frame nearest to that time. */
  frameAt(ago) {
    const distance = (frame) => Math.abs(this.frames[frame] - ago);
    return this.frames.reduce((nearest, _, frame) => (distance(frame) < distance(nearest) ? frame : nearest), 0);
  }

  /** The moments that a frame shows, the briefest first. */
  marksAt(frame) {
    const isShown = (mark) => {
      const since = mark.ago - this.frames[frame] + ROUNDING;
      return since >= 0 && since < mark.duration;
    };
    return this.chart.marks.filter(isShown).sort((a, b) => a.duration - b.duration);
  }

  async picture(frame, signal) {
    if (!this.#cache.has(frame)) {
      const response = await request(`${this.url}/frames/${frame}?format=jpeg`, { signal });
      this.#cache.set(frame, await response.blob());
      if (this.#cache.size > CACHED_FRAMES) this.#cache.delete(this.#cache.keys().next().value);
    }
    return this.#cache.get(frame);
  }

  /** Gives each mark the `text` and the `image_url` of its close-up. This takes the box a few seconds. */
  async read(signal) {
    const { moments } = await api.get(`${this.url}/moments`, signal);
    const key = ({ ago, region }) => JSON.stringify([ago, region]);
    for (const mark of this.chart.marks) {
      const { text, image_url } = moments.find((moment) => key(moment) === key(mark)) ?? {};
      Object.assign(mark, { text, image_url });
    }
  }
}
