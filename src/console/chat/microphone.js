// An audio worklet that turns the microphone's audio into 20 ms blocks of 16-bit samples at 16 kHz. Not every
// browser can resample a microphone, so each output sample is the mean of the input samples that it covers.

const OUTPUT_RATE = 16_000;
const BLOCK_SAMPLES = 320;

class Microphone extends AudioWorkletProcessor {
  #block = new Int16Array(BLOCK_SAMPLES);
  #filled = 0;
  #sum = 0;
  #count = 0;
  #phase = 0;
  #isOpen = true;

  constructor() {
    super();
    this.port.onmessage = () => (this.#isOpen = false);
  }

  process([[samples = []]]) {
    for (const sample of samples) {
      this.#sum += sample;
      this.#count += 1;
      this.#phase += OUTPUT_RATE;
      if (this.#phase < sampleRate) continue;
      for (; this.#phase >= sampleRate; this.#phase -= sampleRate) this.#add(this.#sum / this.#count);
      this.#sum = this.#count = 0;
    }
    return this.#isOpen;
  }

  #add(level) {
    this.#block[this.#filled++] = 0x7fff * Math.max(-1, Math.min(level, 1));
    if (this.#filled < BLOCK_SAMPLES) return;
    this.port.postMessage(this.#block);
    this.#filled = 0;
  }
}

registerProcessor("microphone", Microphone);
