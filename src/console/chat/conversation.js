// The turns of every client, in the order in which they were asked.
//
// The history says which turns there are, and has their questions. Events add to the answers.

import { api, withQuery } from "../lib/api.js";
import { box } from "../lib/box.js";
import { ROOT } from "../lib/root.js";
import { coalesce, sleep } from "../lib/time.js";
import { Turn } from "./turn.js";

const TURN_EVENTS = "heard turn_started assistant_delta tool_call tool_progress tool_result evidence done";
/** An answer whose beginning this page has missed is fetched whole as it grows, at most this often. */
const CATCH_UP_INTERVAL = 200;
/** This tab's own requests are stored here, so that it can still steer them after a reload. */
const STORAGE_KEY = `requests ${ROOT.pathname}`;
const MAX_OWN_REQUESTS = 40;

const ownRequests = () => JSON.parse(sessionStorage.getItem(STORAGE_KEY)) ?? [];

export class Conversation {
  /** Maps the id of each request to its turn, oldest first. */
  turns = new Map();
  isLoaded = false;
  /** The error with which the history could not be loaded. */
  error = null;
  #signal;
  #update;

  /** `update(change)` must call `change`, and then show the conversation. */
  constructor(signal, update) {
    this.#signal = signal;
    this.#update = update;
    box.on(TURN_EVENTS, (event) => event.request_id && this.#handleEvent(event), signal);
    box.on("steered", this.load, signal);
    box.on("resync", () => {
      for (const turn of this.turns.values()) turn.isFollowed = false;
      this.load();
    }, signal);
    this.load();
  }

  /** The id of this tab's latest request that has not ended. */
  get ownId() {
    return ownRequests().findLast((id) => this.turns.get(id)?.hasEnded === false);
  }

  /** The id of the request that a stop is for: this tab's own, or else the one that is being answered. */
  get stoppableId() {
    return this.ownId ?? [...this.turns.keys()].find((id) => !this.turns.get(id).hasEnded);
  }

  /** `frame` names the held frame that the question is about. */
  async ask(message, frame) {
    // The tab names the request itself, since a reload may come before the reply. Plain HTTP has no `randomUUID`.
    const id = [...crypto.getRandomValues(new BigUint64Array(2))].map((part) => part.toString(36)).join("");
    sessionStorage.setItem(STORAGE_KEY, JSON.stringify([...ownRequests(), id].slice(-MAX_OWN_REQUESTS)));
    await api.post("/api/chat", { request_id: id, message, frame, wait: false });
    this.#update(() => this.#turn(id).setQuestion(message));
  }

  /** Steers this tab's own answer. Behind anyone else's, the message waits its turn. */
  async send(message) {
    if (!this.ownId) return this.ask(message);
    const steering = api.post("/api/chat/steer", { request_id: this.ownId, message });
    await steering.catch((error) => (["ended", "not_found"].includes(error.code) ? this.ask(message) : Promise.reject(error)));
  }

  load = coalesce(async () => {
    const known = new Set(this.turns.keys());
    try {
      const { turns } = await api.get("/api/chat/history", this.#signal);
      this.#update(() => this.#adopt(turns, known));
    } catch (error) {
      if (this.#signal.aborted) return;
      box.afterOutage(error, this.load);
      this.#update(() => (this.error = error));
    }
  });

  /** A turn that was `known` before the history was asked for, and is not in it, is forgotten or too old. */
  #adopt(history, known) {
    const stored = history.map(({ request_id: id, ...record }) => {
      const turn = this.turns.get(id) ?? new Turn();
      turn.setQuestion(record.message, record.asked_at);
      turn.applyResult(record);
      return [id, turn];
    });
    this.turns = new Map([...stored, ...[...this.turns].filter(([id]) => !known.has(id))]);
    [this.isLoaded, this.error] = [true, null];
  }

  #turn(id) {
    if (!this.turns.has(id)) {
      this.turns.set(id, new Turn());
      this.load();
    }
    return this.turns.get(id);
  }

  #handleEvent(event) {
    const turn = this.#turn(event.request_id);
    this.#update(() => turn.handleEvent(event));
    if (!turn.isFollowed && !turn.hasEnded) this.#catchUp();
  }

  #catchUp = coalesce(async () => {
    for (const [id, turn] of [...this.turns].filter(([, turn]) => turn.isRunning && !turn.isFollowed)) {
      const result = await api.get(withQuery("/api/chat/result", { request_id: id }), this.#signal).catch(() => null);
      if (result) this.#update(() => turn.applyResult(result));
    }
    await sleep(CATCH_UP_INTERVAL, this.#signal);
  });
}
