// The user's own keyboard and mouse on the computer, through `/api/input`.

import { openSocket, toSentence } from "../lib/api.js";
import { toast } from "../lib/notify.js";

/** Control keeps tasks out, so a tab that has been forgotten gives it back. */
const HIDDEN_TIMEOUT = 120_000;
/** Beyond this, input would arrive so late that it could only do harm. */
const MAX_UNSENT_BYTES = 65_536;
const MAX_TEXT_CHARS = 4096;
const LOST_MESSAGE = "The connection to the box was lost, and control with it.";

/** Dispatches `change` whenever one of its public fields changes. */
export class Hands extends EventTarget {
  hasControl = false;
  /** True while the box is typing a text. */
  isTyping = false;
  /** The codes of the modifiers that go with the next key. */
  latched = new Set();
  #held = new Set();
  #socket = null;
  #unfinishedTexts = 0;
  #hiddenTimer = null;
  #player;

  constructor(player, signal) {
    super();
    this.#player = player;
    let wasLive = player.isLive;
    player.addEventListener("change", () => {
      if (!this.canTake) this.giveBack();
      if (wasLive && !player.isLive) this.stop();
      wasLive = player.isLive;
    });
    document.addEventListener("visibilitychange", () => this.#watchVisibility(), { signal });
    signal.addEventListener("abort", () => this.giveBack());
  }

  /** The keyboard belongs to the first screen's computer. */
  get canTake() {
    return this.#player.isFirstScreen;
  }

  /** Resolves once the box has stopped any other input. */
  take() {
    const { promise, resolve, reject } = Promise.withResolvers();
    const socket = (this.#socket = openSocket("/api/input"));
    socket.onmessage = ({ data }) => {
      const { type, message } = JSON.parse(data);
      if (type === "ready") resolve(this.#set({ hasControl: true }));
      // A text that fails takes those after it along.
      if (type === "typed") this.#countTexts(message ? 0 : this.#unfinishedTexts - 1);
      if (message) toast(toSentence(message), "failed");
    };
    socket.onclose = ({ reason }) => {
      if (socket !== this.#socket) return resolve();
      if (this.hasControl) toast(reason ? toSentence(reason) : LOST_MESSAGE, "warning");
      reject(new Error(reason ? toSentence(reason) : "The box did not hand over the keyboard."));
      this.giveBack();
    };
    return promise;
  }

  /** The box releases every key when the socket closes. */
  giveBack() {
    if (!this.#socket) return;
    Object.assign(this.#socket, { onmessage: null }).close();
    this.#socket = null;
    this.#unfinishedTexts = 0;
    this.#held.clear();
    this.#set({ hasControl: false, isTyping: false, latched: new Set() });
  }

  isHeld(code) {
    return this.#held.has(code);
  }

  /** `code` names a key by its place, as `KeyboardEvent.code` does. The computer repeats a key that is held. */
  setKey(code, isDown) {
    if (isDown === this.#held.has(code)) return;
    this.#held[isDown ? "add" : "delete"](code);
    this.#sendIfLive({ type: "key", code, down: isDown });
    if (!isDown && this.latched.size) this.#unlatch();
  }

  /** Presses the keys in order, and releases them in reverse. */
  tap(...codes) {
    for (const code of codes) this.setKey(code, true);
    for (const code of codes.toReversed()) this.setKey(code, false);
  }

  toggleLatch(code) {
    const latched = new Set(this.latched);
    const wasLatched = latched.delete(code);
    if (wasLatched) this.#held.delete(code);
    else latched.add(code);
    this.#sendIfLive({ type: "key", code, down: !wasLatched });
    this.#set({ latched });
  }

  /** The box types it by the computer's layout. */
  type(text) {
    if (text.length > MAX_TEXT_CHARS) return toast(`The box types at most ${MAX_TEXT_CHARS} characters at a time.`, "failed");
    if (!this.#sendIfLive({ type: "text", text })) return;
    this.#countTexts(this.#unfinishedTexts + 1);
    this.#unlatch();
  }

  /** `x` and `y` are fractions of the screen's sides, and `buttons` is as in `MouseEvent`. */
  moveTo({ x, y }, buttons) {
    this.#sendIfLive({ type: "move_to", x, y, buttons });
  }

  moveBy(motion, buttons) {
    this.#sendIfLive({ type: "move_by", ...motion, buttons });
  }

  releaseAll() {
    this.#held.clear();
    this.#send({ type: "release" });
    this.#set({ latched: new Set() });
  }

  /** Also ends the typing of a text. */
  stop() {
    this.#send({ type: "stop" });
    this.#countTexts(0);
    this.releaseAll();
  }

  #countTexts(count) {
    this.#unfinishedTexts = Math.max(0, count);
    this.#set({ isTyping: count > 0 });
  }

  #unlatch() {
    for (const code of this.latched) this.toggleLatch(code);
  }

  #sendIfLive(message) {
    return this.#player.isLive && this.#send(message);
  }

  #send(message) {
    if (!this.hasControl || this.#socket.readyState !== WebSocket.OPEN) return false;
    if (this.#socket.bufferedAmount > MAX_UNSENT_BYTES) {
      toast(LOST_MESSAGE, "warning");
      this.giveBack();
      return false;
    }
    this.#socket.send(JSON.stringify(message));
    return true;
  }

  #watchVisibility() {
    clearTimeout(this.#hiddenTimer);
    if (!document.hidden) return;
    this.releaseAll();
    this.#hiddenTimer = setTimeout(() => this.giveBack(), HIDDEN_TIMEOUT);
  }

  #set(fields) {
    Object.assign(this, fields);
    this.dispatchEvent(new Event("change"));
  }
}
