// The state that every page shares: the box's status and its single event stream.
//
// Two local events are added to the API's own: `status` follows each status poll, and `resync` means that
// events may have been missed.

import { api } from "./api.js";
import { coalesce, poll, sleep } from "./time.js";

const STATUS_INTERVAL = 3000;
const STATUS_CHANGING_EVENTS = ["screen", "privacy", "conversation", "companion"];

class Box {
  /** The latest response of `/api/status`, or null before the first. */
  status = null;
  isOwner = false;
  isReachable = true;
  /** True while the deny list blocks the live picture. */
  isDenied = false;
  #listeners = new EventTarget();
  #stream = null;

  connect(role) {
    this.isOwner = role === "owner";
    document.addEventListener("visibilitychange", () => this.#updateStream());
    poll(STATUS_INTERVAL, undefined, this.refresh);
  }

  /** Listens for each event in `types`, which are separated by spaces. */
  on(types, listener, signal) {
    for (const type of types.split(" ")) {
      this.#listeners.addEventListener(type, ({ detail }) => listener(detail), { signal });
    }
  }

  /** Calls `listener` with the status now, if it is known, and with each later one. */
  watchStatus(listener, signal) {
    if (this.status) listener(this.status);
    this.on("status", () => this.status && listener(this.status), signal);
  }

  refresh = coalesce(async () => {
    const status = await api.get("/api/status", AbortSignal.timeout(10_000)).catch(() => null);
    // After an update, the page must load the console files of the new release.
    if (status && this.status && status.version !== this.status.version) location.reload();
    // A background tab has no event stream, so a pause is also detected here.
    if (status?.paused && this.status?.paused === false) this.#emit({ type: "privacy", paused: true });
    this.isReachable = status !== null;
    this.status = status ?? this.status;
    if (status) this.#updateStream();
    this.#emit({ type: "status" });
  });

  setDenied(isDenied) {
    if (isDenied === this.isDenied) return;
    this.isDenied = isDenied;
    this.#emit({ type: "status" });
  }

  /** Resolves once the box answers again after a restart. */
  async waitForRestart() {
    for (let tries = 0; tries < 120; tries++) {
      await sleep(1000);
      await this.refresh();
      if (this.isReachable) return;
    }
    throw new Error("The box has not come back. If you changed its address or HTTPS, open the new address.");
  }

  /** Opens or closes the event stream. A browser allows six connections per host, so a hidden tab holds none. */
  #updateStream() {
    if (document.hidden) return this.#stream?.close();
    if (this.#stream && this.#stream.readyState !== EventSource.CLOSED) return;
    this.#stream = new EventSource("/api/events");
    this.#stream.onopen = () => this.#emit({ type: "resync" });
    this.#stream.onerror = () => this.#stream.close();
    this.#stream.onmessage = ({ data }) => {
      const event = JSON.parse(data);
      this.#emit(event.type === "missed" ? { type: "resync" } : event);
      if (STATUS_CHANGING_EVENTS.includes(event.type)) this.refresh();
    };
  }

  #emit(detail) {
    this.#listeners.dispatchEvent(new CustomEvent(detail.type, { detail }));
  }
}

export const box = new Box();
