// The state of the Screen page, which shows either the live picture or one frame of a scrub session.

import { api, withQuery } from "../lib/api.js";
import { box } from "../lib/box.js";
import { toastFailure } from "../lib/controls.js";
import { coalesce, poll } from "../lib/time.js";
import { screenStatus, showLive } from "./live.js";
import { Picture } from "./picture.js";
import { ScrubSession } from "./scrub-session.js";

const MOMENT_MAP_INTERVAL = 2000;
const EMPTY_MAP = { end: 0, seconds: 0, marks: [], signal: [] };

/** Dispatches `change` whenever one of its public fields changes. */
export class Player extends EventTarget {
  picture = new Picture();
  /** The screen's name, or null for the first screen. */
  screen = null;
  momentMap = EMPTY_MAP;
  /** The scrub session, or null while the picture is live. */
  session = null;
  /** True from when the live view has replaced any past frame, until another is chosen. */
  isLive = false;
  frame = 0;
  isReading = false;
  #pageSignal;
  #modeController = new AbortController();
  #openingSession = null;

  constructor(signal) {
    super();
    this.#pageSignal = signal;
    signal.addEventListener("abort", () => this.#modeController.abort());
    box.on("erased", () => this.#clear(), signal);
    this.goLive();
  }

  get ago() {
    return this.session?.frames[this.frame] ?? 0;
  }

  get isFirstScreen() {
    return !this.screen || this.screen === screenStatus()?.name;
  }

  goLive(screen = this.screen) {
    if (this.#pageSignal.aborted) return;
    const signal = this.#enterMode();
    this.#set({ screen, session: null, isReading: false, momentMap: screen === this.screen ? this.momentMap : EMPTY_MAP });
    showLive(this.picture, screen, signal, () => this.isLive || this.#set({ isLive: true }));
    poll(MOMENT_MAP_INTERVAL, signal, async () => {
      const momentMap = await api.get(withQuery("/api/screen/marks", { screen }), signal).catch(() => EMPTY_MAP);
      if (!signal.aborted) this.#set({ momentMap });
    });
  }

  /** Seeks to a time on the displayed moment map. A new scrub session may end later than that map does. */
  seek(ago) {
    const at = this.momentMap.end - ago;
    return this.#goToFrame((session) => session.frameAt(session.momentMap.end - at));
  }

  step(frames) {
    return this.#goToFrame(() => this.frame + frames);
  }

  skip(seconds) {
    return this.#goToFrame((session) => session.frameAt(this.ago - seconds));
  }

  /** Seeks to the nearest moment before (-1) or after (1) this frame, if there is one. */
  jump(direction) {
    return this.#goToFrame((session) => {
      const distances = session.momentMap.marks.map((mark) => (session.frameAt(mark.clearest) - this.frame) * direction);
      const nearest = Math.min(...distances.filter((distance) => distance > 0));
      return this.frame + (Number.isFinite(nearest) ? nearest * direction : 0);
    });
  }

  async #goToFrame(chooseFrame) {
    if (!this.session) await (this.#openingSession ??= this.#openSession());
    if (!this.session) return;
    this.#set({ frame: Math.max(0, Math.min(chooseFrame(this.session), this.session.last)) });
    this.#draw();
  }

  async #openSession() {
    const live = this.#modeController.signal;
    const session = await ScrubSession.open(this.screen).catch(toastFailure);
    this.#openingSession = null;
    if (!session || live.aborted) return session?.holdUntil(live);
    const signal = this.#enterMode();
    session.holdUntil(signal);
    const { momentMap, last } = session;
    this.#set({ session, isLive: false, momentMap, frame: last, isReading: momentMap.marks.length > 0 });
    if (!this.isReading) return;
    const read = session.loadText(signal).catch(toastFailure);
    read.then(() => signal.aborted || this.#set({ isReading: false }));
  }

  /** Draws the current frame. Frames that a drag passes during a fetch are skipped. */
  #draw = coalesce(async () => {
    const { session, frame, ago } = this;
    const { signal } = this.#modeController;
    if (!session) return;
    try {
      const blob = await session.picture(frame, signal);
      const regions = session.marksAt(frame).slice(0, 1).map((mark) => mark.region);
      if (!signal.aborted) await this.picture.show(blob, `The screen ${ago.toFixed(2)} seconds back`, regions);
    } catch (error) {
      if (signal.aborted) return;
      toastFailure(error);
      box.afterOutage(error, this.#draw);
      if (error.status === 404) this.goLive();
      else this.picture.showPlaceholder(error.message);
    }
  });

  #clear() {
    this.#set({ momentMap: EMPTY_MAP });
    if (!this.session) return;
    this.picture.showPlaceholder();
    this.goLive();
  }

  #enterMode() {
    this.#modeController.abort();
    this.#modeController = new AbortController();
    return this.#modeController.signal;
  }

  #set(fields) {
    Object.assign(this, fields);
    this.dispatchEvent(new Event("change"));
  }
}
