// The caller's note. It is saved as it is typed, and this tab keeps whatever has not arrived yet.

import { gettext } from "./texts.js";

const PAUSE_MS = 250;
const RETRY_MS = 2000;
const GIVE_UP_MS = 4000;

export class Note {
  #form;
  #callPath;
  #key;
  #timer;
  #saving = Promise.resolve();

  /** `callPath` gives the call's address, which is empty until there is a call. */
  constructor(form, callPath) {
    this.#form = form;
    this.#callPath = callPath;
    this.#key = `note ${form.elements.participant.value} ${form.dataset.task}`;
    for (const [name, text] of JSON.parse(sessionStorage.getItem(this.#key)) ?? []) form.elements[name].value = text;
    form.addEventListener("input", () => {
      sessionStorage.setItem(this.#key, this.#written());
      this.#say("");
      this.#saveIn(PAUSE_MS);
    });
    form.addEventListener("keydown", (event) => event.key === "Enter" && this.#toNextField(event));
    form.addEventListener("submit", () => clearTimeout(this.#timer));
    addEventListener("pagehide", () => this.#send());
    this.save();
  }

  /** One request at a time, so that an older text never lands last. */
  save() {
    return (this.#saving = this.#saving.then(() => this.#send()));
  }

  async #send() {
    const [written, path] = [sessionStorage.getItem(this.#key), this.#callPath()];
    if (!written || !path) return;
    const request = { method: "POST", body: new FormData(this.#form), keepalive: true, signal: AbortSignal.timeout(GIVE_UP_MS) };
    const response = await fetch(`${path}note/`, request).catch(() => null);
    if (!response || response.status >= 500) {
      this.#say(gettext("Not saved yet. We keep trying."));
      this.#saveIn(RETRY_MS);
    } else if (written === this.#written()) {
      sessionStorage.removeItem(this.#key);
      this.#say(response.status === 204 ? gettext("Saved") : gettext("Not saved: this note is closed. Reload the page."));
    }
  }

  #written() {
    return JSON.stringify([...new FormData(this.#form)].filter(([name]) => name.startsWith("note-")));
  }

  #saveIn(ms) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.save(), ms);
  }

  #say(words) {
    document.getElementById("note-saved").textContent = words;
  }

  /** Enter must not close a note that is half written. */
  #toNextField(event) {
    if (event.target.tagName !== "INPUT" || event.isComposing) return;
    event.preventDefault();
    const controls = [...this.#form.querySelectorAll("input:not([type=hidden]), button")];
    controls.slice(controls.indexOf(event.target)).find((each) => each.name !== event.target.name)?.focus();
  }
}
