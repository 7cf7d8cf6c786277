// What the call page shows: whose turn it is, what has been said, and any trouble.

import { gettext } from "./texts.js";
import { showTrouble, titled } from "./troubles.js";

export { showTrouble };
export const element = (id) => document.getElementById(id);

const IN_CALL = ["interrupt", "hang-up", "typing"];
const STATES = {
  ready: [gettext("Ready when you are"), gettext("Start the call to try again."), ["start", "start-typing"]],
  interrupted: [gettext("Your call is on hold"), gettext("Nothing is lost. Resume it within a minute."), ["start", "start-typing", "hang-up"]],
  permission: [gettext("Allow the microphone"), gettext("Look for your browser's question, near the address bar."), []],
  connecting: [gettext("Connecting…"), "", []],
  waiting: [gettext("All lines are busy"), "", []],
  speaking: [gettext("The system is speaking"), gettext("Wait, or press Interrupt."), IN_CALL],
  sounding: [gettext("The system is speaking"), gettext("You can speak at any time."), IN_CALL],
  thinking: [gettext("The system is thinking"), gettext("Its answer is on the way."), IN_CALL],
  listening: [gettext("Your turn"), gettext("Speak now. There is no button to hold."), IN_CALL],
  hearing: [gettext("Listening…"), gettext("Pause when you have finished."), IN_CALL],
  typing: [gettext("Your turn"), gettext("Type your message below."), IN_CALL],
  reconnecting: [gettext("The connection dropped"), gettext("Stay on this page while we reconnect. Nothing is lost."), []],
  lost: [gettext("We couldn't reconnect"), gettext("That was not your fault. When you are back online, reload the page. A call in which you were heard is still paid."), ["reload"]],
  elsewhere: [gettext("This call has moved to another tab"), gettext("Carry on there, or reload to bring it back here."), ["reload"]],
  ending: [gettext("The call is over"), gettext("One moment…"), []],
};
// Not every system of a study that streams can go on with a call, and the page must not say which.
if ("streams" in element("call").dataset) {
  STATES.interrupted[1] = gettext("Try to resume it within a minute. A call in which you were heard is still paid.");
  STATES.reconnecting[1] = gettext("Stay on this page while we reconnect.");
}
const CONTROLS = ["start", "start-typing", "reload", ...IN_CALL];

export function show(state) {
  const [title, detail, controls] = STATES[state];
  if (element("call").dataset.state === state) return;
  element("call").dataset.state = state;
  titled(element("status"), title, detail);
  for (const id of CONTROLS) element(id)?.toggleAttribute("hidden", !controls.includes(id));
  element("interrupt").disabled = state !== "speaking";
  element("start").textContent = state === "interrupted" ? gettext("Resume call") : gettext("Start call");
  if (controls.includes("start")) element("start").focus();
  // Someone who is writing their note keeps their place in it.
  if (state === "typing" && !document.activeElement?.closest("#note")) element("text").focus();
  showLevel(0);
}

export function showSpeaking(interruptible) {
  show("speaking");
  const [title, detail] = STATES.speaking;
  titled(element("status"), title, interruptible ? gettext("Wait, or speak to interrupt.") : detail);
}

export function showWait({ place, secs_left: secsLeft, paused }) {
  const minutes = Math.max(1, Math.ceil(secsLeft / 60));
  const limit =
    minutes > 1
      ? gettext("Waiting counts as work. If it takes over %(minutes)s more minutes, you get your code anyway.", { minutes })
      : gettext("Waiting counts as work. If it takes over 1 more minute, you get your code anyway.");
  const title = paused ? gettext("The study is paused for now") : gettext("All lines are busy. You are number %(place)s in the queue", { place });
  showWaiting(title, gettext("Keep this page in view: your call starts by itself.") + (secsLeft === null ? "" : ` ${limit}`));
}

export function showWaitUnknown() {
  showWaiting(gettext("We can't reach the server"), gettext("Check your internet connection. This page keeps trying."));
}

function showWaiting(title, detail) {
  show("waiting");
  // A screen reader would repeat an unchanged status.
  if (element("status").textContent !== `${title} ${detail}`) titled(element("status"), title, detail);
}

export function showRefusal(reason) {
  showTrouble(null);
  element("alert").hidden = false;
  titled(element("alert"), gettext("That could not be sent"), reason);
}

export function showLevel(peak) {
  element("orb").style.setProperty("--level", Math.min(1, 2 * Math.sqrt(peak)).toFixed(2));
}

export function addLine(who, text) {
  const transcript = element("transcript");
  transcript.hidden = false;
  const line = Object.assign(document.createElement("p"), { className: who, textContent: text || "…" });
  transcript.append(line);
  transcript.scrollTop = transcript.scrollHeight;
}

export function addTurn({ caller, system, joined }) {
  // It takes the place of its first part and of the answer to that.
  if (joined) for (const line of [...element("transcript").children].slice(-2)) line.remove();
  addLine("caller", caller);
  addLine("system", system);
}

export function showHistory({ greeting, turns }) {
  element("transcript").replaceChildren();
  addLine("system", greeting);
  turns.forEach(addTurn);
}
