// The microphone, captured at the audio context's own rate. The server resamples.

export class Microphone {
  #stream;
  #nodes = [];

  /** Must be called from a click. Rejects with the browser's own error names. */
  async open(context, { onFrame, onLost, onMute }) {
    if (!navigator.mediaDevices?.getUserMedia) throw new DOMException("", "InsecureError");
    this.#stream = await navigator.mediaDevices.getUserMedia({
      audio: { channelCount: 1, echoCancellation: true, autoGainControl: true },
    });
    await context.audioWorklet.addModule(new URL("capture.js", import.meta.url));
    const capture = new AudioWorkletNode(context, "capture", {
      channelCount: 1,
      channelCountMode: "explicit",
      outputChannelCount: [1],
    });
    capture.port.onmessage = ({ data }) => onFrame(data);
    const source = context.createMediaStreamSource(this.#stream);
    // Even where it plays nothing: some browsers run only what leads to the speakers.
    source.connect(capture).connect(context.destination);
    this.#nodes = [source, capture];
    const [track] = this.#stream.getAudioTracks();
    track.addEventListener("ended", onLost);
    for (const event of ["mute", "unmute"]) track.addEventListener(event, onMute);
  }

  /** To its node, which also plays the sound of a call that streams. */
  tell(message) {
    this.#nodes.at(-1)?.port.postMessage(message);
  }

  /** By the device or its system, where they tell the browser. The server notices the rest. */
  get isMuted() {
    return this.isOpen && this.#stream.getAudioTracks()[0].muted;
  }

  get isOpen() {
    return this.#nodes.length > 0;
  }

  close() {
    for (const node of this.#nodes.splice(0)) {
      node.disconnect();
      node.port?.close();
    }
    this.#stream?.getTracks().forEach((track) => track.stop());
  }
}
