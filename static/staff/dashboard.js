// Keeps the dashboard current: the socket says when, and the page fetches itself again.

import { figure } from "./charts.js";
import { fetchPage } from "./controls.js";
import { patch } from "./patching.js";

const LEAST_GAP_MS = 2000;
const MAP_GAP_MS = 15000;
// The server speaks at least every 15 s, unless it or its database has stopped answering.
const SILENCE_MS = 25000;
const page = document.getElementById("dashboard").dataset;
const live = document.getElementById("live");
let map = { key: "map", rows: [] };
let mapFetchedAt = 0;
let stale = false;
let refreshing = false;
let socket;
let silence;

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

function say(text) {
  if (live.textContent !== text) live.textContent = text;
}

function sayLive() {
  say("Live");
  clearTimeout(silence);
  silence = setTimeout(() => say("Not up to date: waiting for the server…"), SILENCE_MS);
}

async function refresh() {
  if (refreshing) return;
  refreshing = true;
  while (stale && !document.hidden) {
    stale = false;
    const start = Date.now();
    try {
      const fresh = await fetchPage();
      // A large study's figures are being made afresh, and that page says so.
      if (fresh.getElementById("working")) return location.reload();
      stale ||= Boolean(fresh.querySelector("[data-pending]"));
      for (const part of document.querySelectorAll("[data-live]")) patch(part, fresh.getElementById(part.id));
      await draw();
      if (socket.readyState === WebSocket.OPEN) sayLive();
    } catch {
      say("Not up to date. Reload the page.");
    }
    // A large study must not keep the server busy while callers wait.
    await new Promise((resolve) => setTimeout(resolve, Math.max(LEAST_GAP_MS, 5 * (Date.now() - start))));
  }
  refreshing = false;
}

function connect() {
  socket = new WebSocket(location.origin.replace(/^http/, "ws") + page.socket);
  socket.onmessage = () => {
    stale = true;
    refresh();
  };
  socket.onclose = () => {
    say("Not up to date: the server cannot be reached. Trying again…");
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
document.addEventListener("visibilitychange", () => socket && refresh());
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
draw().finally(connect);
