// Plays a reply: WAV sentences as they arrive, or words for a voice on this device.

export class Speaker {
  #context;
  #reply = null;

  constructor(context) {
    this.#context = context;
  }

  /** Begin a reply. `onPlayed` runs when all of it has been heard, unless it is stopped. */
  begin(slow, onPlayed) {
    this.stop();
    this.#reply = { queue: Promise.resolve(), source: null, onPlayed, slow, secs: 0, since: null };
  }

  readOut(words) {
    this.#enqueue((reply) => timed(reply, readAloud(words, reply.slow ? 0.7 : 1)));
  }

  add(wav) {
    this.#enqueue(async (reply) => {
      const buffer = await this.#context.decodeAudioData(wav);
      if (reply !== this.#reply) return;
      reply.source = new AudioBufferSourceNode(this.#context, { buffer });
      reply.source.connect(this.#context.destination);
      reply.source.start();
      await timed(reply, endOf(reply.source, ["ended"], buffer.duration + 1), buffer.duration);
    });
  }

  /** No more sentences will come. */
  finish() {
    this.#enqueue((reply) => {
      this.#reply = null;
      reply.onPlayed();
    });
  }

  stop() {
    this.#reply?.source?.stop();
    this.#reply = null;
    globalThis.speechSynthesis?.cancel();
  }

  get isPlaying() {
    return this.#reply !== null;
  }

  /** Of the reply that is playing, without its stalls. */
  get playedSecs() {
    const { secs, since } = this.#reply;
    return secs + (since === null ? 0 : (performance.now() - since) / 1000);
  }

  #enqueue(step) {
    const reply = this.#reply;
    if (!reply) return;
    // A sentence that cannot be played is still shown, so the call goes on.
    reply.queue = reply.queue.then(() => reply === this.#reply && step(reply)).catch(console.error);
  }
}

async function timed(reply, playing, duration) {
  reply.since = performance.now();
  await playing;
  reply.secs += duration ?? (performance.now() - reply.since) / 1000;
  reply.since = null;
}

/** A remote voice would send the words to its maker, so only local ones will do. */
export function localVoice() {
  const voices = globalThis.speechSynthesis?.getVoices() ?? [];
  const [language] = document.documentElement.lang.split("-");
  const fitting = voices.filter((voice) => voice.localService && voice.lang.split(/[-_]/)[0] === language);
  return fitting.find((voice) => voice.default) ?? fitting[0];
}

/** Must be called from a click. Until then, iOS drops all speech in silence. */
export function wakeVoice() {
  const voice = localVoice();
  if (voice) speechSynthesis.speak(Object.assign(new SpeechSynthesisUtterance(" "), { voice, volume: 0 }));
}

async function readAloud(words, rate) {
  const voice = localVoice();
  if (!voice) return;
  const utterance = new SpeechSynthesisUtterance(words);
  utterance.voice = voice;
  utterance.rate = rate;
  speechSynthesis.speak(utterance);
  await endOf(utterance, ["end", "error"], 3 + words.length / 6 / rate);
}

/** Browsers sometimes never report the end, as when the output device goes. */
function endOf(target, events, atMostSecs) {
  return new Promise((resolve) => {
    for (const event of events) target.addEventListener(event, resolve);
    setTimeout(resolve, atMostSecs * 1000);
  });
}

// Voices load in the background once they have been asked for.
localVoice();
