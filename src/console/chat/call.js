// The browser as the box's microphone and speaker, until the box goes back to standby.

import { sentence } from "../lib/api.js";

const SPEAKER_RATE = 24_000;
/** Sound is played this late, to ride out the network's jitter. */
const LEAD_SECONDS = 0.08;
/** Ten seconds of sound. More than that is dropped, rather than sent too late to matter. */
const MOST_UNSENT_BYTES = 320_000;
const REFUSALS = {
  NotAllowedError: "The microphone is blocked. Allow it for this site, in the browser's address bar.",
  NotFoundError: "This device has no microphone.",
};

export class Call {
  /** What the box is doing. */
  posture = null;
  #audio = new AudioContext();
  #worklet = this.#audio.audioWorklet.addModule("/console/chat/microphone.js");
  #socket = null;
  #microphone = null;
  #opening = null;
  #playhead = 0;
  #onChange;
  #onEnd;

  /** `onEnd` gets what went wrong, if anything did. */
  constructor(onChange, onEnd) {
    [this.#onChange, this.#onEnd] = [onChange, onEnd];
  }

  get isHearing() {
    return this.#microphone !== null && this.#socket?.readyState === WebSocket.OPEN;
  }

  async openMicrophone() {
    const opening = (this.#opening = Symbol());
    try {
      await this.#worklet;
      const stream = await navigator.mediaDevices.getUserMedia({ audio: { echoCancellation: true, channelCount: 1 } });
      // The button may have been let go while the browser asked for leave.
      if (opening !== this.#opening) return stream.getTracks().forEach((track) => track.stop());
      const node = new AudioWorkletNode(this.#audio, "microphone", { numberOfOutputs: 0 });
      node.port.onmessage = ({ data }) => this.#send(data);
      this.#audio.createMediaStreamSource(stream).connect(node);
      this.#microphone = { stream, node };
      this.#socket ??= this.#connect();
      this.#onChange();
    } catch (error) {
      this.#end(REFUSALS[error.name] ?? `The microphone could not be opened: ${error.message}`);
    }
  }

  /** The box takes no sound for silence, and so ends the turn. */
  closeMicrophone() {
    this.#microphone?.stream.getTracks().forEach((track) => track.stop());
    this.#microphone?.node.port.postMessage("close");
    this.#microphone = this.#opening = null;
  }

  #connect() {
    const socket = new WebSocket(`${location.origin.replace("http", "ws")}/api/voice`);
    let refusal = "The box refused the call. Another browser may be talking to it.";
    socket.binaryType = "arraybuffer";
    socket.onopen = () => {
      refusal = "The connection to the box was lost.";
      this.#onChange();
    };
    socket.onmessage = ({ data }) => (typeof data === "string" ? this.#hear(JSON.parse(data)) : this.#play(data));
    socket.onclose = ({ reason }) => this.#end(reason ? sentence(reason) : refusal);
    return socket;
  }

  #send(samples) {
    if (this.isHearing && this.#socket.bufferedAmount < MOST_UNSENT_BYTES) this.#socket.send(samples);
  }

  #hear({ type, state, paused }) {
    if (type === "privacy" && paused) return this.#end();
    if (type !== "conversation") return;
    // Hanging up gives the box its own microphone and speaker back.
    if (state === "standby") return this.#end();
    this.posture = state;
    this.#onChange();
  }

  #play(bytes) {
    const samples = Float32Array.from(new Int16Array(bytes), (sample) => sample / 0x8000);
    const buffer = new AudioBuffer({ length: samples.length, sampleRate: SPEAKER_RATE });
    buffer.copyToChannel(samples, 0);
    const source = new AudioBufferSourceNode(this.#audio, { buffer });
    source.connect(this.#audio.destination);
    if (this.#playhead < this.#audio.currentTime) this.#playhead = this.#audio.currentTime + LEAD_SECONDS;
    source.start(this.#playhead);
    this.#playhead += buffer.duration;
  }

  #end(problem) {
    this.closeMicrophone();
    if (this.#socket) Object.assign(this.#socket, { onclose: null, onmessage: null }).close();
    setTimeout(() => this.#audio.close(), 1000 * (this.#playhead - this.#audio.currentTime));
    this.#onEnd(problem);
  }
}
