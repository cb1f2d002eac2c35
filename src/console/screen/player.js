// What the Screen page shows: the live picture, or one frame of a held minute.

import { api, route } from "../lib/api.js";
import { box } from "../lib/box.js";
import { toast } from "../lib/notify.js";
import { coalesced, repeat } from "../lib/time.js";
import { showLive } from "./live.js";
import { Picture } from "./picture.js";
import { Reel } from "./reel.js";

const CHART_INTERVAL = 2000;
const BLANK = { end: 0, seconds: 0, marks: [], signal: [] };

/** Sends `change` whenever any of its public fields has. */
export class Player extends EventTarget {
  picture = new Picture();
  /** The screen's name, or null for the first. */
  screen = null;
  chart = BLANK;
  /** Null while live. */
  reel = null;
  frame = 0;
  isReading = false;
  #page;
  #mode = new AbortController();
  #holding = null;

  constructor(signal) {
    super();
    this.#page = signal;
    signal.addEventListener("abort", () => this.#mode.abort());
    box.on("privacy", ({ paused }) => paused && this.#forget(), signal);
    this.goLive();
  }

  get ago() {
    return this.reel?.frames[this.frame] ?? 0;
  }

  goLive(screen = this.screen) {
    if (this.#page.aborted) return;
    const signal = this.#enterMode();
    this.#set({ screen, reel: null, isReading: false, chart: screen === this.screen ? this.chart : BLANK });
    showLive(this.picture, screen, signal);
    repeat(CHART_INTERVAL, signal, async () => {
      const chart = await api.get(route("/api/screen/marks", { screen }), signal).catch(() => BLANK);
      if (!signal.aborted) this.#set({ chart });
    });
  }

  /** Goes to a time of the chart that is on show, which the held minute may have overtaken. */
  seek(ago) {
    const at = this.chart.end - ago;
    return this.#go((reel) => reel.frameAt(reel.chart.end - at));
  }

  step(frames) {
    return this.#go(() => this.frame + frames);
  }

  skip(seconds) {
    return this.#go((reel) => reel.frameAt(this.ago - seconds));
  }

  /** To the nearest moment before (-1) or after (1) this frame, if there is one. */
  jump(direction) {
    return this.#go((reel) => {
      const distances = reel.chart.marks.map((mark) => (reel.frameAt(mark.clearest) - this.frame) * direction);
      const nearest = Math.min(...distances.filter((distance) => distance > 0));
      return this.frame + (Number.isFinite(nearest) ? nearest * direction : 0);
    });
  }

  async #go(choose) {
    if (!this.reel) await (this.#holding ??= this.#hold());
    if (!this.reel) return;
    this.#set({ frame: Math.max(0, Math.min(choose(this.reel), this.reel.last)) });
    this.#draw();
  }

  async #hold() {
    const reel = await Reel.hold(this.screen, this.#mode.signal).catch((error) => this.#complain(error));
    this.#holding = null;
    if (!reel) return;
    const signal = this.#enterMode();
    this.#set({ reel, chart: reel.chart, frame: reel.last, isReading: reel.chart.marks.length > 0 });
    if (!this.isReading) return;
    const read = reel.read(signal).catch((error) => this.#complain(error));
    read.then(() => signal.aborted || this.#set({ isReading: false }));
  }

  /** Frames that a drag has passed meanwhile are never fetched. */
  #draw = coalesced(async () => {
    const [{ reel, frame, ago }, { signal }] = [this, this.#mode];
    if (!reel) return;
    try {
      const blob = await reel.picture(frame, signal);
      const regions = reel.marksAt(frame).slice(0, 1).map((mark) => mark.region);
      if (!signal.aborted) await this.picture.show(blob, `The screen ${ago.toFixed(2)} seconds back`, regions);
    } catch (error) {
      this.#complain(error);
      if (error.status === 404) this.goLive();
      else if (!signal.aborted) this.picture.cover(error.message);
    }
  });

  #forget() {
    this.#set({ chart: BLANK });
    if (!this.reel) return;
    this.picture.cover();
    this.goLive();
  }

  #enterMode() {
    this.#mode.abort();
    this.#mode = new AbortController();
    return this.#mode.signal;
  }

  #complain(error) {
    if (error.name !== "AbortError") toast(error.message, "failed");
  }

  #set(fields) {
    Object.assign(this, fields);
    this.dispatchEvent(new Event("change"));
  }
}
