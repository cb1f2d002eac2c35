// What every page shares: the box's status, and its one stream of events.
//
// Besides the API's own events there are `status`, whenever that was read, and `resync`, when events
// may have been missed.

import { api } from "./api.js";
import { coalesced, repeat, sleep } from "./time.js";

const STATUS_INTERVAL = 3000;
const CHANGE_STATUS = ["screen", "privacy", "conversation", "companion"];

class Box {
  /** The latest `/api/status`, or null before the first. */
  status = null;
  isOwner = false;
  isReachable = true;
  /** The live picture was refused for the deny list. Without the timeline, the status does not know that. */
  isWithheld = false;
  #listeners = new EventTarget();
  #stream = null;

  connect(role) {
    this.isOwner = role === "owner";
    document.addEventListener("visibilitychange", () => this.#listen());
    repeat(STATUS_INTERVAL, undefined, this.refresh);
  }

  /** `types` are separated by spaces. */
  on(types, listener, signal) {
    for (const type of types.split(" ")) {
      this.#listeners.addEventListener(type, ({ detail }) => listener(detail), { signal });
    }
  }

  /** Calls `listener` with the status now, if it is known, and with each later one. */
  follow(listener, signal) {
    if (this.status) listener(this.status);
    this.on("status", () => this.status && listener(this.status), signal);
  }

  refresh = coalesced(async () => {
    const status = await api.get("/api/status", AbortSignal.timeout(10_000)).catch(() => null);
    // The pages belong to the release that served them.
    if (status && this.status && status.version !== this.status.version) location.reload();
    // A tab in the background hears no event.
    if (status?.paused && this.status?.paused === false) this.#tell({ type: "privacy", paused: true });
    this.isReachable = status !== null;
    this.status = status ?? this.status;
    if (status) this.#listen();
    this.#tell({ type: "status" });
  });

  noteWithheld(isWithheld) {
    if (isWithheld === this.isWithheld) return;
    this.isWithheld = isWithheld;
    this.#tell({ type: "status" });
  }

  /** Returns once a restart that was just asked for is over. */
  async comesBack() {
    for (let tries = 0; tries < 120; tries++) {
      await sleep(1000);
      await this.refresh();
      if (this.isReachable) return;
    }
    throw new Error("The box has not come back. If you changed its address or HTTPS, open the new address.");
  }

  /** A browser allows six connections to one host, so a tab in the background holds none. */
  #listen() {
    if (document.hidden) return this.#stream?.close();
    if (this.#stream && this.#stream.readyState !== EventSource.CLOSED) return;
    this.#stream = new EventSource("/api/events");
    this.#stream.onopen = () => this.#tell({ type: "resync" });
    this.#stream.onerror = () => this.#stream.close();
    this.#stream.onmessage = ({ data }) => {
      const event = JSON.parse(data);
      this.#tell(event.type === "missed" ? { type: "resync" } : event);
      if (CHANGE_STATUS.includes(event.type)) this.refresh();
    };
  }

  #tell(detail) {
    this.#listeners.dispatchEvent(new CustomEvent(detail.type, { detail }));
  }
}

export const box = new Box();
