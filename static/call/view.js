// What the call page shows: whose turn it is, what has been said, and any trouble.

export const element = (id) => document.getElementById(id);

const IN_CALL = ["interrupt", "hang-up", "typing"];
const STATES = {
  ready: ["Ready when you are", "Start the call to try again.", ["start", "start-typing"]],
  interrupted: ["Your call is on hold", "Nothing is lost. Resume it within a minute.", ["start", "start-typing", "hang-up"]],
  permission: ["Allow the microphone", "Look for your browser's question, near the address bar.", []],
  connecting: ["Connecting…", "", []],
  speaking: ["The system is speaking", "Wait, or interrupt.", IN_CALL],
  listening: ["Your turn", "Speak now. There is no button to hold.", IN_CALL],
  hearing: ["Listening…", "Pause when you have finished.", IN_CALL],
  typing: ["Your turn", "Type your message below.", IN_CALL],
  reconnecting: ["The connection dropped", "Stay on this page while we reconnect. Nothing is lost.", []],
  lost: ["We couldn't reconnect", "That was not your fault. When you are back online, reload to try this task again.", ["reload"]],
  elsewhere: ["This call has moved to another tab", "Carry on there, or reload to bring it back here.", ["reload"]],
  ending: ["The call is over", "One moment…", []],
};
const CONTROLS = ["start", "start-typing", "reload", ...IN_CALL];

const TROUBLES = {
  NotAllowedError: ["Your microphone is blocked", "Click the icon at the left of the address bar, allow the microphone, and try again."],
  NotFoundError: ["No microphone was found", "Plug in a microphone or a headset, and try again."],
  NotReadableError: ["Your microphone is busy", "Close any other app or tab that is using it, and try again."],
  InsecureError: ["This page cannot use a microphone", "Open the link in a tab of its own, at an address that starts with https."],
  unplugged: ["Your microphone was disconnected", "Plug it back in, then resume the call."],
  silent: ["We can't hear anything from your microphone", "Check that it is not muted and that the right one is chosen, then speak again."],
  unreachable: ["We couldn't reach the server", "Check your internet connection, and try again."],
  cookies: ["This site needs cookies", "Allow them for this site, then reload the page."],
  server: ["Something went wrong on our side", "Wait a moment, and try again."],
  voiceless: ["Replies will be shown but not spoken", "This browser has no voice of its own on this device."],
  unknown: ["Your microphone could not be started", "Try again, or open this link in another browser."],
};

function titled(target, title, detail) {
  const strong = Object.assign(document.createElement("strong"), { textContent: title });
  const span = Object.assign(document.createElement("span"), { textContent: detail });
  target.replaceChildren(strong, " ", span);
}

export function show(state) {
  const [title, detail, controls] = STATES[state];
  if (element("call").dataset.state === state) return;
  element("call").dataset.state = state;
  titled(element("status"), title, detail);
  for (const id of CONTROLS) element(id)?.toggleAttribute("hidden", !controls.includes(id));
  element("interrupt").disabled = state !== "speaking";
  element("start").textContent = state === "interrupted" ? "Resume call" : "Start call";
  if (controls.includes("start")) element("start").focus();
  if (state === "typing") element("text").focus();
  showLevel(0);
}

export function showTrouble(name) {
  element("alert").hidden = !name;
  if (name) titled(element("alert"), ...(TROUBLES[name] ?? TROUBLES.unknown));
}

export function showRefusal(reason) {
  element("alert").hidden = false;
  titled(element("alert"), "That could not be sent", reason);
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

export function addTurn({ caller, system }) {
  addLine("caller", caller);
  addLine("system", system);
}

export function showHistory({ greeting, turns }) {
  element("transcript").replaceChildren();
  addLine("system", greeting);
  turns.forEach(addTurn);
}
