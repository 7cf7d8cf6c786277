// Runs on the audio thread: gathers the microphone's samples into 16-bit frames.
// Where a study streams it also plays the system's sound, so that both are on one clock.
import { JitterBuffer } from "./jitter_buffer.js";

const FRAME_SECS = 0.04;

registerProcessor("capture", class extends AudioWorkletProcessor {
  frame = new Int16Array(Math.round(sampleRate * FRAME_SECS));
  filled = 0;
  peak = 0;
  playing = new JitterBuffer(sampleRate);

  constructor() {
    super();
    this.port.onmessage = ({ data }) => {
      if (data === "hush") this.playing.drop();
      else if (data === "reset") this.playing = new JitterBuffer(sampleRate);
      else this.playing.add(new Int16Array(data));
    };
  }

  // Some interfaces carry the microphone on one channel only; the node mixes them to mono.
  process([[heard = []]], [[output]]) {
    for (let i = 0; i < heard.length; i++) {
      output[i] = this.playing.next(this.filled);
      this.peak = Math.max(this.peak, Math.abs(heard[i]));
      this.frame[this.filled++] = Math.max(-1, Math.min(1, heard[i])) * 32767;
      if (this.filled === this.frame.length) {
        this.port.postMessage({ pcm: this.frame.slice().buffer, peak: this.peak, played: this.playing.endFrame() });
        this.filled = this.peak = 0;
      }
    }
    return true;
  }
});
