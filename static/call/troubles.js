// What can go wrong with a device or a connection, and what to do about it.

import { gettext } from "./texts.js";

const TROUBLES = {
  NotAllowedError: [gettext("Your microphone is blocked"), gettext("Click the icon at the left of the address bar, allow the microphone, and try again.")],
  NotFoundError: [gettext("No microphone was found"), gettext("Plug in a microphone or a headset, and try again.")],
  NotReadableError: [gettext("Your microphone is busy"), gettext("Close any other app or tab that is using it, and try again.")],
  InsecureError: [gettext("This page cannot use a microphone"), gettext("Open the link in a tab of its own, at an address that starts with https.")],
  unplugged: [gettext("Your microphone was disconnected"), gettext("Plug it back in, then resume the call.")],
  silent: [gettext("We can't hear anything from your microphone"), gettext("Check that it is not muted and that the right one is chosen, then speak again.")],
  muted: [gettext("Your microphone is muted"), gettext("Unmute it on your headset, your keyboard or your device's settings, then speak again.")],
  suspended: [gettext("Your browser has paused the sound"), gettext("Tap anywhere on this page to carry on.")],
  stale: [gettext("Someone else has opened the study in this browser"), gettext("Open your own link to the study again.")],
  unreachable: [gettext("We couldn't reach the server"), gettext("Check your internet connection, and try again.")],
  cookies: [gettext("This site needs cookies"), gettext("Allow them for this site, then reload the page. If they are allowed, just reload it.")],
  server: [gettext("Something went wrong on our side"), gettext("Wait a moment, and try again.")],
  voiceless: [gettext("Replies will be shown but not spoken"), gettext("This browser has no voice of its own on this device.")],
  unknown: [gettext("Your microphone could not be started"), gettext("Try again, or open this link in another browser.")],
};

export function titled(target, title, detail) {
  const strong = Object.assign(document.createElement("strong"), { textContent: title });
  const span = Object.assign(document.createElement("span"), { textContent: detail });
  target.replaceChildren(strong, " ", span);
}

export function showTrouble(name) {
  const alert = document.getElementById("alert");
  alert.hidden = !name;
  alert.dataset.trouble = name ?? "";
  if (name) titled(alert, ...(TROUBLES[name] ?? TROUBLES.unknown));
}

export function clearTrouble(name) {
  if (document.getElementById("alert").dataset.trouble === name) showTrouble(null);
}

/** Why a request failed. It has no response if the server could not be reached. */
export function troubleOf(response) {
  return response ? ({ 403: "cookies", 409: "stale" }[response.status] ?? "server") : "unreachable";
}
