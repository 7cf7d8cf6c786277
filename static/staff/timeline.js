// A call's two channels: a timeline to choose from, and a player that can play either side alone.

const PIXELS_PER_SEC = 44;
const TICK_SECS = 5;
const card = document.getElementById("both-sides");
const audio = card.querySelector("audio");
const tracks = card.querySelector(".tracks");

const clock = (secs) => `${Math.floor(secs / 60)}:${String(Math.floor(secs % 60)).padStart(2, "0")}`;

function draw({ secs, gaps, stretches, events }) {
  const share = (time) => `${(100 * time) / secs}%`;
  const add = (tag, className, textContent, start, end) => {
    const element = Object.assign(document.createElement(tag), { className, textContent });
    element.style.left = share(start);
    if (end) element.style.width = share(end - start);
    return tracks.appendChild(element);
  };
  const now = card.querySelector(".now");
  const describe = ({ speaker, kind, text, start_secs }) =>
    `${clock(start_secs)} ${speaker === "caller" ? "Caller" : "System"}${kind === "speech" ? "" : ` (${kind})`}: ${text === null ? "(erased)" : text || "(no words heard)"}`;

  tracks.style.width = `${secs * PIXELS_PER_SEC}px`;
  for (let at = 0; at < secs - 1; at += TICK_SECS) add("span", "tick", clock(at), at).ariaHidden = "true";
  for (const [start, end] of gaps) add("span", "gap", "Not recorded", start, Math.max(end, start + 0.1));
  for (const each of stretches) {
    const button = add("button", `stretch ${each.speaker} ${each.kind}`, each.text, each.start_secs, each.end_secs);
    button.title = button.ariaLabel = describe(each);
    button.addEventListener("click", () => {
      now.textContent = describe(each);
      if (!audio) return;
      audio.currentTime = Math.max(0, each.start_secs - 0.1);
      audio.play();
    });
  }
  events.forEach((each, place) => add("span", `event ${each.is_fault ? "bad" : "quiet"} ${place % 2 ? "lower" : ""}`, each.text, each.at_secs));
  if (!audio) return;

  const playhead = add("span", "playhead", "", 0);
  const view = tracks.parentElement;
  const follow = () => {
    playhead.style.left = share(Math.min(audio.currentTime, secs));
    const left = playhead.offsetLeft;
    if (left < view.scrollLeft || left > view.scrollLeft + view.clientWidth) view.scrollLeft = left - view.clientWidth / 8;
  };
  const animate = () => {
    follow();
    if (!audio.paused) requestAnimationFrame(animate);
  };
  audio.addEventListener("play", animate);
  audio.addEventListener("seeked", follow);
}

function offerSides(choice) {
  let context, gains;
  choice.addEventListener("change", () => {
    if (!context) {
      context = new AudioContext();
      const channels = context.createMediaElementSource(audio).connect(new ChannelSplitterNode(context, { numberOfOutputs: 2 }));
      gains = [0, 1].map((channel) => channels.connect(new GainNode(context), channel));
      for (const gain of gains) gain.connect(context.destination);
      audio.addEventListener("play", () => context.resume());
    }
    gains[0].gain.value = Number(choice.value !== "system");
    gains[1].gain.value = Number(choice.value !== "caller");
  });
}

if (tracks) draw(JSON.parse(document.getElementById("timeline-data").textContent));
if (audio) offerSides(card.querySelector("[name=side]"));
