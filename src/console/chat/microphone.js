// An audio worklet that turns the microphone's sound into 20 ms blocks of 16-bit samples at 16 kHz.
// Not every browser lets a context resample a microphone, so each sample is the mean of those that it covers.

const RATE = 16_000;
const BLOCK = 320;

class Microphone extends AudioWorkletProcessor {
  #block = new Int16Array(BLOCK);
  #filled = 0;
  #sum = 0;
  #summed = 0;
  #phase = 0;
  #isOpen = true;

  constructor() {
    super();
    this.port.onmessage = () => (this.#isOpen = false);
  }

  process([[samples = []]]) {
    for (const sample of samples) {
      this.#sum += sample;
      this.#summed += 1;
      this.#phase += RATE;
      if (this.#phase < sampleRate) continue;
      for (; this.#phase >= sampleRate; this.#phase -= sampleRate) this.#add(this.#sum / this.#summed);
      this.#sum = this.#summed = 0;
    }
    return this.#isOpen;
  }

  #add(level) {
    this.#block[this.#filled++] = 0x7fff * Math.max(-1, Math.min(level, 1));
    if (this.#filled < BLOCK) return;
    this.port.postMessage(this.#block);
    this.#filled = 0;
  }
}

registerProcessor("microphone", Microphone);
