// A script's words in the study's language. The page carries them, unless that is English.

const TEXTS = JSON.parse(document.getElementById("texts")?.textContent ?? "{}");

export function gettext(text, values = {}) {
  return (TEXTS[text] ?? text).replace(/%\((\w+)\)s/g, (_, name) => values[name]);
}
