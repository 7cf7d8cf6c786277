// A call that streams both ways. What the page shows follows the sound alone, so it is alike in every arm.
import { clearTrouble } from "./troubles.js";
import * as view from "./view.js";

const AUDIBLE = 0.01, VOICE = 0.05, HEADER_BYTES = 8;
// A pause between two sentences is shorter than this many frames.
const PAUSE_FRAMES = 15;
// Most systems speak first, and some take a moment to begin.
const GREETING_FRAMES = 50;

export class Stream {
  #microphone;
  #state = "connecting";
  #framesLeft = GREETING_FRAMES;

  constructor(microphone) {
    this.#microphone = microphone;
  }

  /** The message for one frame of the microphone. */
  carry({ pcm, peak, played }) {
    if (played.peak > AUDIBLE) this.#hold("sounding", PAUSE_FRAMES);
    else if (--this.#framesLeft <= 0) this.#state = "listening";
    view.show(this.#state);
    // No turn comes to clear this warning.
    if (peak > VOICE) clearTrouble("silent");
    if (this.#state === "listening") view.showLevel(peak);
    const message = new Uint8Array(HEADER_BYTES + pcm.byteLength), header = new DataView(message.buffer);
    header.setUint32(0, played.position, true);
    header.setUint16(4, played.offset, true);
    header.setUint16(6, played.count, true);
    message.set(new Uint8Array(pcm), HEADER_BYTES);
    return message.buffer;
  }

  play(pcm) {
    this.#microphone.tell(pcm);
  }

  hush() {
    this.#microphone.tell("hush");
    this.#hold(this.#state, 0);
  }

  /** Each socket counts its sound from zero. */
  reset() {
    this.#microphone.tell("reset");
  }

  #hold(state, frames) {
    this.#state = state;
    this.#framesLeft = frames;
  }
}
