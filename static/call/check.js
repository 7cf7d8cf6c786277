// The check of speakers and microphone, through the same capture as a call.

import { Microphone } from "./microphone.js";
import { openSound } from "./sound.js";
import { gettext } from "./texts.js";
import { showTrouble, titled, troubleOf } from "./troubles.js";

const RECORD_MS = 4000;
const [form, button, status, alert] = ["check", "record", "status", "alert"].map((id) => document.getElementById(id));

async function record() {
  const [context, microphone, frames] = [openSound(), new Microphone(), []];
  try {
    await microphone.open(context, { onFrame: ({ pcm }) => frames.push(pcm), onLost() {}, onMute() {} });
    titled(status, gettext("Speak now."), gettext("Recording for four seconds…"));
    await new Promise((resolve) => setTimeout(resolve, RECORD_MS));
    if (microphone.isMuted) throw new DOMException("", "muted");
    return { recording: new Blob(frames), rate: context.sampleRate };
  } finally {
    microphone.close();
    context.close();
  }
}

async function check() {
  const body = new FormData(form);
  try {
    for (const [name, value] of Object.entries(await record())) body.set(name, value);
  } catch (error) {
    return showTrouble(error.name);
  }
  const response = await fetch(form.action, { method: "POST", body }).catch(() => null);
  if (response?.ok) return location.reload();
  if (![400, 429].includes(response?.status)) return showTrouble(troubleOf(response));
  showTrouble(null);
  alert.hidden = false;
  titled(alert, gettext("That did not work."), (await response.json()).error);
}

document.getElementById("play").addEventListener("click", () => document.getElementById("beeps").play());
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (button.ariaDisabled) return;
  showTrouble(null);
  button.ariaDisabled = "true";
  await check();
  button.ariaDisabled = null;
  status.replaceChildren();
});
// On a slow connection, a press before this line would be lost.
for (const each of form.querySelectorAll("button")) each.disabled = false;
