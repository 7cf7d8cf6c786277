// A listener's keys, and the search of the table.

const form = document.getElementById("questions");
const search = document.getElementById("search");
const questions = [...document.querySelectorAll("#questions fieldset")];
const sounds = [...document.querySelectorAll("audio")];
let playing = sounds[0];

const firstOpen = () => questions.find((each) => !each.querySelector(":checked"));

// On a narrow screen the questions are below the call, which is to be read first.
function goTo(question) {
  const control = question?.querySelector(":checked") ?? question?.querySelector("input");
  (control ?? form?.querySelector("button"))?.focus({ preventScroll: true });
}

function answer(key) {
  const question = document.activeElement.closest("#questions fieldset") ?? firstOpen();
  if (!question) return;
  question.querySelector(`[data-key="${key}"]`).checked = true;
  question.scrollIntoView({ block: "nearest" });
  goTo(questions[questions.indexOf(question) + 1] ?? firstOpen());
}

const KEYS = {
  y: answer,
  n: answer,
  c: answer,
  p: () => (playing?.paused ? playing.play() : playing?.pause()),
  b: () => document.getElementById("back")?.click(),
  "/": () => search?.elements.words.focus(),
};

document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (key === "escape") return goTo(firstOpen());
  const isOther = event.ctrlKey || event.metaKey || event.altKey || event.target.type === "search";
  if (isOther || !Object.hasOwn(KEYS, key)) return;
  event.preventDefault();
  // A key that is held down would answer every question.
  if (!event.repeat) KEYS[key](key);
});

sounds.forEach((sound, place) => {
  sound.addEventListener("play", () => {
    if (playing !== sound) playing.pause();
    playing = sound;
  });
  sound.addEventListener("ended", () => {
    if (sounds[place + 1]) sounds[place + 1].play();
    else playing = sounds[0];
  });
});

search?.addEventListener("submit", async (event) => {
  event.preventDefault();
  const found = document.getElementById("found");
  const response = await fetch(`${search.action}?${new URLSearchParams(new FormData(search))}`).catch(() => null);
  if (response?.ok) found.innerHTML = await response.text();
  else found.textContent = found.dataset.failed;
  found.scrollIntoView({ block: "nearest" });
});

goTo(questions[0]);
