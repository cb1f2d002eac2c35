// A scrub session: a minute of frames that the box has pinned, which the API calls a reel. Times are in
// seconds before its last frame.

import { api, request, withQuery } from "../lib/api.js";
import { box } from "../lib/box.js";

const MAX_CACHED_FRAMES = 90;
/** The API rounds times to the millisecond. */
const ROUNDING_TOLERANCE = 0.002;
const MAX_MARK_OFFSET = 0.5;
const RENEWAL_INTERVAL = 30_000;

export class ScrubSession {
  #cache = new Map();

  /** This cannot be aborted: the box would hold the minute all the same, and nobody could release it. */
  static async open(screen) {
    return new ScrubSession(await api.get(withQuery("/api/screen/reel", { screen })));
  }

  constructor({ id, frames, ...momentMap }) {
    this.id = id;
    this.url = `/api/screen/reel/${id}`;
    this.frames = frames;
    this.last = frames.length - 1;
    this.momentMap = momentMap;
  }

  /** Holds the minute until `signal` is aborted or the tab is closed. No other viewer can displace the owner's. */
  holdUntil(signal) {
    const renew = () => box.isOwner && api.patch(this.url).catch(() => {});
    const timer = setInterval(renew, RENEWAL_INTERVAL);
    const release = () => {
      clearInterval(timer);
      api.delete(this.url).catch(() => {});
    };
    if (signal.aborted) return release();
    renew();
    signal.addEventListener("abort", release);
    addEventListener("pagehide", release, { signal });
  }

  /** Returns the index of the frame nearest to that time. */
  frameAt(ago) {
    const distance = (frame) => Math.abs(this.frames[frame] - ago);
    return this.frames.reduce((nearest, _, frame) => (distance(frame) < distance(nearest) ? frame : nearest), 0);
  }

  /** Returns the moments that a frame shows, with the briefest first. */
  marksAt(frame) {
    const isShown = (mark) => {
      const since = mark.ago - this.frames[frame] + ROUNDING_TOLERANCE;
      return since >= 0 && since < mark.duration;
    };
    return this.momentMap.marks.filter(isShown).sort((a, b) => a.duration - b.duration);
  }

  async picture(frame, signal) {
    if (!this.#cache.has(frame)) {
      const response = await request(`${this.url}/frames/${frame}?format=jpeg`, { signal });
      this.#cache.set(frame, await response.blob());
      if (this.#cache.size > MAX_CACHED_FRAMES) this.#cache.delete(this.#cache.keys().next().value);
    }
    return this.#cache.get(frame);
  }

  /** Fetches the `text` and `image_url` of each mark. With the eyes off, the box reads them only now, and its moments differ a little. */
  async loadText(signal) {
    const { moments } = await api.get(`${this.url}/moments`, signal);
    const key = ({ ago, region }) => JSON.stringify([ago, region]);
    const offset = (one, other) => Math.abs(one.ago - other.ago) + Math.abs(one.duration - other.duration);
    for (const mark of this.momentMap.marks) {
      const isNear = (moment) => offset(moment, mark) < MAX_MARK_OFFSET;
      const { text, image_url } = moments.find((moment) => key(moment) === key(mark)) ?? moments.find(isNear) ?? {};
      Object.assign(mark, { text, image_url });
    }
  }
}
