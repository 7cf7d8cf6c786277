// The system's sound, between the network and the speakers. It says what it played in each frame.

// It starts once it holds this much, or has waited this long. Each stutter adds a step.
const LEAST_SECS = 0.06, STEP_SECS = 0.04, MOST_SECS = 0.3;

export class JitterBuffer {
  #rate;
  #cushion;
  #pieces = [];
  #inPiece = 0;
  // In samples since the socket opened: all that came, and all that was played or dropped.
  #received = 0;
  #position = 0;
  #isPlaying = false;
  #waited = 0;
  #sinceDry = Infinity;
  #wasLoud = false;
  #run = newRun();

  constructor(rate) {
    this.#rate = rate;
    this.#cushion = LEAST_SECS * rate;
  }

  add(samples) {
    if (this.#wasLoud && this.#sinceDry < MOST_SECS * this.#rate) {
      this.#cushion = Math.min(MOST_SECS * this.#rate, this.#cushion + STEP_SECS * this.#rate);
    }
    this.#sinceDry = Infinity;
    if (samples.length) this.#pieces.push(samples);
    this.#received += samples.length;
  }

  drop() {
    this.#pieces = [];
    this.#position = this.#received;
    this.#inPiece = this.#waited = 0;
    this.#isPlaying = false;
  }

  /** The sample for this place in the microphone's frame. */
  next(offset) {
    const [piece] = this.#pieces, run = this.#run;
    if (!piece) {
      this.#sinceDry = this.#isPlaying ? 0 : this.#sinceDry + 1;
      this.#isPlaying = false;
      return 0;
    }
    if (!this.#isPlaying) {
      const isReady = Math.max(++this.#waited, this.#received - this.#position) >= this.#cushion;
      // A frame tells of one unbroken run.
      if (!isReady || run.count) return 0;
      this.#isPlaying = true;
      this.#waited = 0;
    }
    if (!run.count++) Object.assign(run, { position: this.#position, offset });
    const sample = piece[this.#inPiece++] / 32768;
    this.#position++;
    run.peak = Math.max(run.peak, Math.abs(sample));
    this.#wasLoud = run.peak > 0.02;
    if (this.#inPiece === piece.length) {
      this.#pieces.shift();
      this.#inPiece = 0;
    }
    return sample;
  }

  endFrame() {
    const run = this.#run;
    this.#run = newRun();
    return run;
  }
}

function newRun() {
  return { position: 0, offset: 0, count: 0, peak: 0 };
}
