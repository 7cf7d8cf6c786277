// Runs on the audio thread: gathers the microphone's samples into 16-bit frames.
const FRAME_SECS = 0.04;

registerProcessor("capture", class extends AudioWorkletProcessor {
  frame = new Int16Array(Math.round(sampleRate * FRAME_SECS));
  filled = 0;
  peak = 0;

  process([channels]) {
    // Some interfaces carry the microphone on one channel only; the node mixes them to mono.
    for (const sample of channels[0] ?? []) {
      this.peak = Math.max(this.peak, Math.abs(sample));
      this.frame[this.filled++] = Math.max(-1, Math.min(1, sample)) * 32767;
      if (this.filled === this.frame.length) {
        this.port.postMessage({ pcm: this.frame.slice().buffer, peak: this.peak });
        this.filled = this.peak = 0;
      }
    }
    return true;
  }
});
