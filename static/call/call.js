// The call page: joins the microphone, the socket and the speaker.
import { CLOSE, Connection } from "./connection.js";
import { Microphone } from "./microphone.js";
import { Note } from "./note.js";
import { openSound } from "./sound.js";
import { Speaker, localVoice, wakeVoice } from "./speaker.js";
import { Stream } from "./stream.js";
import { clearTrouble, troubleOf } from "./troubles.js";
import * as view from "./view.js";
import { keepAwake } from "./wake_lock.js";

const WAIT_MS = 1500;
// Each message costs the server, and only a pause is urgent. Other frames go together.
const FRAMES_TOGETHER = 3;
const frames = [];
let loudest = 0;
const { element } = view;
const page = element("call").dataset;
const microphone = new Microphone();
const stream = "streams" in page ? new Stream(microphone) : null;
const note = element("note") && new Note(element("note"), () => page.call);
let context, speaker, connection;
// Audio is sent during replies too. The server tells the caller from its own echo.
let sending = false;
// The number of the reply that was begun last.
let reply = null;
let hangingUp = false;
let ended = false;

function post(path, fields = {}) {
  const body = new FormData(element("hang-up"));
  for (const [name, value] of Object.entries(fields)) body.set(name, value);
  return fetch(path, { method: "POST", body });
}

async function start(withMicrophone) {
  view.showTrouble(null);
  context ??= openSound();
  speaker ??= new Speaker(context);
  wakeVoice();
  keepAwake(true);
  if (withMicrophone) {
    view.show("permission");
    try {
      await microphone.open(context, { onFrame, onLost: () => loseMicrophone("unplugged"), onMute: showMute });
    } catch (error) {
      return loseMicrophone(error.name);
    }
  }
  showMute();
  view.show("connecting");
  if (!page.call && !(await getLine(withMicrophone))) return;
  note?.save();
  connection = new Connection({
    path: `${page.call}socket/`,
    start: { type: "start", sample_rate: withMicrophone ? context.sampleRate : null },
    resumeSecs: Number(page.resumeSecs),
    onMessage,
    onDropped() {
      sending = false;
      speaker.stop();
      stream?.reset();
      view.show("reconnecting");
    },
    onLost: () => stop("lost"),
  });
}

/** Ask for a call, and go on asking while there is a queue. */
async function getLine(withMicrophone) {
  const fields = { task: page.task, ...(withMicrophone ? {} : { typed: "" }) };
  for (let waited = false; ; waited = true) {
    const response = await post(page.start, fields).catch(() => null);
    // The microphone may have been lost meanwhile.
    if (!["connecting", "waiting"].includes(page.state)) return false;
    // The study has paused or the task has moved on, and the page will say which.
    const isOurs = response?.headers.get("Content-Type") === "application/json";
    if (isOurs && [409, 503].includes(response.status)) return location.reload();
    if (response?.status === 200) return (page.call = (await response.json()).call);
    if (response?.status === 202) view.showWait(await response.json());
    else if (waited && (!response || response.status >= 500)) view.showWaitUnknown();
    else return stop("ready", troubleOf(response));
    await new Promise((resolve) => setTimeout(resolve, WAIT_MS));
  }
}

function stop(state, trouble = null) {
  sending = false;
  connection?.close();
  connection = null;
  microphone.close();
  speaker.stop();
  keepAwake(false);
  view.show(state);
  view.showTrouble(trouble);
}

function loseMicrophone(trouble) {
  if (ended) return;
  if (connection) connection.close(CLOSE.microphoneLost);
  else if (page.call) post(`${page.call}no-microphone/`).catch(console.error);
  stop(page.call ? "interrupted" : "ready", trouble);
}

function showMute() {
  if (microphone.isMuted) view.showTrouble("muted");
  else clearTrouble("muted");
}

function onFrame({ pcm, peak, played }) {
  if (!sending) return;
  if (stream) return connection.send(stream.carry({ pcm, peak, played }));
  frames.push(new Int16Array(pcm));
  if (!speaker.isPlaying) view.showLevel(peak);
  loudest = Math.max(peak, 0.98 * loudest);
  const mayBePause = !speaker.isPlaying && peak < loudest / 4;
  if (mayBePause || frames.length >= FRAMES_TOGETHER) sendFrames();
}

function sendFrames() {
  if (frames.length) connection?.send(Int16Array.from(frames.splice(0).flatMap((each) => [...each])).buffer);
}

/** The server places a signal by the audio that came before it. */
function signal(type, more = {}) {
  sendFrames();
  connection.send({ type, reply, ...more });
}

/** Stop the reply, and tell the server how much of it the caller has had. */
function stopReply() {
  if (speaker.isPlaying && !ended) signal("interrupt", { secs: speaker.playedSecs });
  speaker.stop();
  stream?.hush();
}

function onPlayed() {
  if (!ended) signal("played");
  takeTurn();
}

function takeTurn() {
  if (ended) return leave();
  stopReply();
  view.show(microphone.isOpen ? "listening" : "typing");
  showMute();
}

async function leave() {
  stop("ending");
  await note?.save();
  location.assign(page.call);
}

function onMessage(message) {
  // A hang-up may cross with a reply, or be lost with its connection.
  if (hangingUp && message.type === "history") connection.send({ type: "hang_up" });
  if (!hangingUp || ["ended", "elsewhere"].includes(message.type)) handlers[message.type]?.(message);
}

const handlers = {
  history: (history) => stream || view.showHistory(history),
  ready: () => (sending = true),
  turn(turn) {
    view.showTrouble(null);
    view.addTurn(turn);
  },
  thinking(turn) {
    view.addTurn(turn);
    view.show("thinking");
  },
  prompt: ({ text }) => view.addLine("system", text),
  speaking({ reply: number, slow, interruptible }) {
    reply = number;
    view.showSpeaking(interruptible);
    signal("listen");
    sending = microphone.isOpen;
    speaker.begin(slow, onPlayed);
  },
  read_out({ speech }) {
    if (!localVoice() && element("alert").hidden) view.showTrouble("voiceless");
    speaker.readOut(speech);
  },
  audio: ({ bytes }) => (stream ? stream.play(bytes) : speaker.add(bytes)),
  hush: () => stream.hush(),
  spoken: () => speaker.finish(),
  hearing() {
    stopReply();
    view.showTrouble(null);
    view.show("hearing");
  },
  listening: () => view.show("listening"),
  silent_microphone: () => view.showTrouble(microphone.isMuted ? "muted" : "silent"),
  refused: ({ reason }) => view.showRefusal(reason),
  elsewhere: () => stop("elsewhere"),
  ended() {
    ended = true;
    sending = false;
    connection.close();
    // The goodbye is heard to its end.
    if (speaker.isPlaying) speaker.finish();
    else leave();
  },
};

element("start").addEventListener("click", () => start(true));
element("start-typing")?.addEventListener("click", () => start(false));
element("interrupt").addEventListener("click", takeTurn);

element("typing")?.addEventListener("submit", (event) => {
  event.preventDefault();
  const text = element("text").value.trim();
  if (!text) return;
  if (speaker.isPlaying && !ended) takeTurn();
  if (connection.send({ type: "text", text })) element("text").value = "";
});

element("hang-up").addEventListener("submit", (event) => {
  event.target.action = `${page.call}hang-up/`;
  if (!connection) return;
  event.preventDefault();
  if (ended) return leave();
  sending = false;
  stopReply();
  view.show("ending");
  hangingUp = true;
  sendFrames();
  connection.send({ type: "hang_up" });
});

addEventListener("pagehide", () => connection?.close(CLOSE.pageClosed));
// Coming back through the browser's history must not show a call that is long over.
addEventListener("pageshow", (event) => event.persisted && location.reload());
element("transcript").scrollTop = element("transcript").scrollHeight;
for (const id of ["start", "start-typing"]) element(id)?.removeAttribute("disabled");
