// The state that every page shares: the box's status and its single event stream.
//
// These local events are added to the API's own:
// - `status` follows each status poll.
// - `resync` means that any list may have changed unnoticed.
// - `erased` means that the box has dropped the screen's past, in a pause, a forget or a restart.
// - `clips`, `memories`, `settings` and `watches` stand for the API's `changed`.

import { api } from "./api.js";
import { urlOf } from "./root.js";
import { coalesce, sleep } from "./time.js";

const STATUS_INTERVAL = 3000;
const STATUS_CHANGING_EVENTS = ["screen", "privacy", "conversation", "companion", "timeline", "recording", "forgotten", "settings"];

class Box {
  /** The latest response of `/api/status`, or null before the first. */
  status = null;
  isOwner = false;
  isReachable = true;
  /** True while the deny list blocks the live picture. */
  isDenied = false;
  #listeners = new EventTarget();
  #stream = null;

  /** A hidden tab goes on asking for the status, because that tells it of a pause or a forget. */
  async connect(role) {
    this.isOwner = role === "owner";
    document.addEventListener("visibilitychange", () => (document.hidden ? this.#updateStream() : this.refresh()));
    for (;;) {
      await this.refresh();
      await sleep(STATUS_INTERVAL);
    }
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
    const isErased = status && this.status && status.erasure !== this.status.erasure;
    this.isReachable = status !== null;
    this.status = status ?? this.status;
    if (status) this.#updateStream();
    for (const type of isErased ? ["erased", "resync", "status"] : ["status"]) this.#emit({ type });
  });

  /** If `error` only says that the box did not answer, calls `clear` once it does. */
  afterOutage(error, clear) {
    if (error.code !== "unreachable") return;
    const waiting = new AbortController();
    this.on("status", () => {
      if (!this.isReachable) return;
      waiting.abort();
      clear();
    }, waiting.signal);
  }

  setDenied(isDenied) {
    if (isDenied === this.isDenied) return;
    this.isDenied = isDenied;
    this.#emit({ type: "status" });
  }

  /** Runs `cause`, and resolves to its result once the service has restarted. */
  async restartBy(cause) {
    const { erasure } = this.status;
    const result = await cause();
    for (let tries = 0; tries < 120; tries++) {
      await sleep(1000);
      await this.refresh();
      if (this.status.erasure !== erasure) return result;
    }
    throw new Error("The box has not come back. If you changed its address or HTTPS, open the new address.");
  }

  /** Opens or closes the event stream. A browser allows six connections per host, so a hidden tab holds none. */
  #updateStream() {
    if (document.hidden) return this.#stream?.close();
    if (this.#stream && this.#stream.readyState !== EventSource.CLOSED) return;
    this.#stream = new EventSource(urlOf("/api/events"));
    this.#stream.onopen = () => this.#emit({ type: "resync" });
    this.#stream.onerror = () => this.#stream.close();
    this.#stream.onmessage = ({ data }) => this.#receive(JSON.parse(data));
  }

  #receive(event) {
    const type = event.type === "changed" ? event.list : event.type;
    this.#emit({ ...event, type });
    if (event.paused) this.#emit({ type: "erased" });
    if (type === "missed" || type === "forgotten") this.#emit({ type: "resync" });
    if (STATUS_CHANGING_EVENTS.includes(type)) this.refresh();
  }

  #emit(detail) {
    this.#listeners.dispatchEvent(new CustomEvent(detail.type, { detail }));
  }
}

export const box = new Box();
