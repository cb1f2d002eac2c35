// Uses the browser as the box's microphone and speaker, until the box goes back to standby.

import { openSocket, toSentence } from "../lib/api.js";
import { urlOf } from "../lib/root.js";

const SPEAKER_RATE = 24_000;
/** Playback is delayed by this much, to absorb network jitter. */
const JITTER_BUFFER_SECONDS = 0.08;
/** This is ten seconds of audio. Anything beyond it is dropped, because it would arrive too late to matter. */
const MAX_UNSENT_BYTES = 320_000;
const MICROPHONE_ERRORS = {
  NotAllowedError: "The microphone is blocked. Allow it for this site, in the browser's address bar.",
  NotFoundError: "This device has no microphone.",
};

export class VoiceCall {
  /** The box's conversation state, such as `listening` or `speaking`. */
  voiceState = null;
  #audio = new AudioContext();
  #worklet = this.#audio.audioWorklet.addModule(urlOf("/console/chat/microphone.js"));
  #socket = null;
  #microphone = null;
  #openAttempt = null;
  #playhead = 0;
  #onChange;
  #onEnd;

  /** `onEnd` receives an error message if the call failed. */
  constructor(onChange, onEnd) {
    this.#onChange = onChange;
    this.#onEnd = onEnd;
  }

  get isSending() {
    return this.#microphone !== null && this.#socket?.readyState === WebSocket.OPEN;
  }

  async openMicrophone() {
    const attempt = (this.#openAttempt = Symbol());
    try {
      await this.#worklet;
      const stream = await navigator.mediaDevices.getUserMedia({ audio: { echoCancellation: true, channelCount: 1 } });
      // The button may have been released while the browser asked for permission.
      if (attempt !== this.#openAttempt) return stream.getTracks().forEach((track) => track.stop());
      const node = new AudioWorkletNode(this.#audio, "microphone", { numberOfOutputs: 0 });
      node.port.onmessage = ({ data }) => this.#send(data);
      this.#audio.createMediaStreamSource(stream).connect(node);
      this.#microphone = { stream, node };
      this.#socket ??= this.#connect();
      this.#onChange();
    } catch (error) {
      this.#end(MICROPHONE_ERRORS[error.name] ?? `The microphone could not be opened: ${error.message}`);
    }
  }

  /** The box treats missing audio as silence, so this ends the user's turn. */
  closeMicrophone() {
    this.#microphone?.stream.getTracks().forEach((track) => track.stop());
    this.#microphone?.node.port.postMessage("close");
    this.#microphone = this.#openAttempt = null;
  }

  #connect() {
    const socket = openSocket("/api/voice");
    let closeMessage = "The box refused the call. Another browser may be talking to it.";
    socket.onopen = () => {
      closeMessage = "The connection to the box was lost.";
      this.#onChange();
    };
    socket.onmessage = ({ data }) => (typeof data === "string" ? this.#handleEvent(JSON.parse(data)) : this.#play(data));
    socket.onclose = ({ reason }) => this.#end(reason ? toSentence(reason) : closeMessage);
    return socket;
  }

  #send(samples) {
    if (this.isSending && this.#socket.bufferedAmount < MAX_UNSENT_BYTES) this.#socket.send(samples);
  }

  #handleEvent({ type, state, paused }) {
    if (type === "privacy" && paused) return this.#end();
    if (type !== "conversation") return;
    // Hanging up returns the box to its own microphone and speaker.
    if (state === "standby") return this.#end();
    this.voiceState = state;
    this.#onChange();
  }

  #play(bytes) {
    const samples = Float32Array.from(new Int16Array(bytes), (sample) => sample / 0x8000);
    const buffer = new AudioBuffer({ length: samples.length, sampleRate: SPEAKER_RATE });
    buffer.copyToChannel(samples, 0);
    const source = new AudioBufferSourceNode(this.#audio, { buffer });
    source.connect(this.#audio.destination);
    if (this.#playhead < this.#audio.currentTime) this.#playhead = this.#audio.currentTime + JITTER_BUFFER_SECONDS;
    source.start(this.#playhead);
    this.#playhead += buffer.duration;
  }

  #end(errorMessage) {
    this.closeMicrophone();
    if (this.#socket) Object.assign(this.#socket, { onclose: null, onmessage: null }).close();
    setTimeout(() => this.#audio.close(), 1000 * (this.#playhead - this.#audio.currentTime));
    this.#onEnd(errorMessage);
  }
}
