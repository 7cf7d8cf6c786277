// Keeps the dashboard current: the socket says when, and the page fetches itself again.

import { figure } from "./charts.js";
import { fetchPage } from "./controls.js";

const LEAST_GAP_MS = 2000;
const MAP_GAP_MS = 15000;
const page = document.getElementById("dashboard").dataset;
const live = document.getElementById("live");
let map = { key: "map", rows: [] };
let mapFetchedAt = 0;
let stale = false;
let refreshing = false;

function figureOf(key, forPrint) {
  const { tables, colours } = JSON.parse(document.getElementById("chart-data").textContent);
  return figure(key === "map" ? map : tables[key], colours, forPrint);
}

async function draw() {
  for (const chart of document.querySelectorAll("[data-chart]")) {
    const isNew = !chart.data;
    await Plotly.react(chart, figureOf(chart.dataset.chart));
    if (isNew && chart.dataset.chart === "map") chart.on("plotly_click", ({ points }) => location.assign(`${page.calls}${points[0].customdata}/`));
  }
  if (Date.now() - mapFetchedAt < MAP_GAP_MS || !document.getElementById("chart-map")) return;
  mapFetchedAt = Date.now();
  map = await (await fetch(page.map)).json();
  await Plotly.react("chart-map", figureOf("map"));
}

function swapIn(fresh) {
  for (const part of document.querySelectorAll("[data-live]")) {
    // Replacing what has the keyboard's focus would lose the reader's place.
    if (part.querySelector(":focus-visible")) continue;
    const replacement = fresh.getElementById(part.id);
    for (const chart of replacement.querySelectorAll("[data-chart]")) chart.replaceWith(document.getElementById(chart.id) ?? chart);
    part.replaceWith(replacement);
  }
}

async function refresh() {
  if (refreshing) return;
  refreshing = true;
  while (stale && !document.hidden) {
    stale = false;
    const start = Date.now();
    try {
      swapIn(await fetchPage());
      await draw();
      live.textContent = "Live";
    } catch {
      live.textContent = "Not up to date. Reload the page.";
    }
    // A large study must not keep the server busy while callers wait.
    await new Promise((resolve) => setTimeout(resolve, Math.max(LEAST_GAP_MS, 5 * (Date.now() - start))));
  }
  refreshing = false;
}

function connect() {
  const socket = new WebSocket(location.origin.replace(/^http/, "ws") + page.socket);
  socket.onmessage = () => {
    stale = true;
    refresh();
  };
  socket.onclose = () => {
    live.textContent = "Not up to date: the server cannot be reached. Trying again…";
    setTimeout(connect, LEAST_GAP_MS);
  };
}

document.addEventListener("click", async ({ target }) => {
  const key = target.dataset.svg;
  if (!key) return;
  const svg = await Plotly.toImage(figureOf(key, true), { format: "svg", width: 720, height: 420, imageDataOnly: true });
  const href = URL.createObjectURL(new Blob([svg], { type: "image/svg+xml" }));
  Object.assign(document.createElement("a"), { href, download: `${page.study}-${key}.svg` }).click();
});
document.addEventListener("visibilitychange", refresh);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
draw().finally(connect);
