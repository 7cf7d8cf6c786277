// From a table's rows to a Plotly figure. An arm keeps its colour, and has a dash of its own too.

const DASHES = ["solid", "dash", "dot", "dashdot", "longdash"];
const MOST_LABELS = 8;
const PRINT = { text: "#000", line: "#ddd", page: "#fff" };

function byArm(rows, colours, traces) {
  return Object.keys(colours).flatMap((arm, index) => {
    const own = rows.filter((row) => row.arm === arm);
    const line = { color: colours[arm], dash: DASHES[index % DASHES.length], width: 2 };
    return own.length ? traces(own, { name: arm, legendgroup: arm, line }) : [];
  });
}

// Where an agent began to call itself by another version. Plotly would read tags in its name.
function versionMarks(own, shared) {
  const changes = own.filter((row, index) => row.agent_version && row.agent_version !== own[index - 1]?.agent_version);
  const text = changes.map((row) => row.agent_version.replaceAll("&", "&amp;").replaceAll("<", "&lt;"));
  const marks = { x: changes.map((row) => row.call), y: changes.map((row) => row.mean), text, marker: { color: shared.line.color, symbol: "diamond", size: 8 } };
  const look = { mode: changes.length > MOST_LABELS ? "markers" : "markers+text", textposition: "top right", cliponaxis: false, showlegend: false, hovertemplate: "version %{text}" };
  return changes.length ? [{ ...shared, ...marks, ...look }] : [];
}

function curves({ rows, title }, colours) {
  const data = byArm(rows, colours, (own, shared) => {
    const x = own.map((row) => row.call);
    const edge = (sign) => own.map((row) => row.mean + sign * (row.standard_error ?? 0));
    const band = { x: [...x, ...x.toReversed()], y: [...edge(1), ...edge(-1).toReversed()], fill: "toself", fillcolor: `${shared.line.color}26` };
    return [
      { ...shared, ...band, mode: "none", hoverinfo: "skip", showlegend: false },
      { ...shared, x, y: edge(0), mode: own.length > 1 ? "lines" : "markers", customdata: own.map((row) => row.sample_size), hovertemplate: "%{y:.1f} (n = %{customdata})" },
      ...versionMarks(own, shared),
    ];
  });
  // The bands go first, so that none covers another arm's line.
  return { data: data.toSorted((a, b) => !a.fill - !b.fill), x: "Calls to each learner", y: title, layout: { hovermode: "x" } };
}

function calibration({ rows }, colours, theme) {
  const diagonal = { x: [0, 1], y: [0, 1], mode: "lines", line: { color: theme.text, width: 0.5 }, showlegend: false, hoverinfo: "skip" };
  const data = byArm(rows, colours, (own, shared) => ({
    ...shared,
    x: own.map((row) => row.probability),
    y: own.map((row) => row.rated_yes),
    mode: "lines+markers",
    marker: { size: own.map((row) => 4 + 2 * Math.log(row.sample_size)), opacity: 1, line: { width: 0 } },
    customdata: own.map((row) => row.sample_size),
    hovertemplate: "%{y:.2f} (n = %{customdata})",
  }));
  return { data: [diagonal, ...data], x: "The verdict's probability of success", y: "Share rated yes" };
}

function map({ rows }) {
  const kinds = [[true, "Verdict of success", "#0072b2", "circle"], [false, "Verdict of failure", "#d55e00", "x"], [null, "No prediction", "#888888", "circle-open"]];
  const data = kinds.map(([verdict, name, color, symbol]) => {
    const own = rows.filter((row) => row.verdict === verdict);
    const column = (key) => own.map((row) => row[key]);
    const text = own.map((row) => `${row.arm}, ${row.turns} turns`);
    return { name, x: column("x"), y: column("y"), customdata: column("call"), text, hoverinfo: "text", mode: "markers", marker: { color, symbol, size: 7, opacity: 0.75 } };
  });
  return { data: data.filter((trace) => trace.x.length), x: "First principal component", y: "Second" };
}

function screenTheme() {
  const colour = (name) => getComputedStyle(document.body).getPropertyValue(name);
  return { text: colour("--text"), line: colour("--line"), page: colour("--card") };
}

/** For print, it is black on white whatever the page's theme. */
export function figure(table, colours, forPrint = false) {
  const theme = forPrint ? PRINT : screenTheme();
  const { data, x, y, layout } = ({ calibration, map }[table.key] ?? curves)(table, colours, theme);
  const axis = (text) => ({ title: { text }, gridcolor: theme.line, zeroline: false, automargin: true });
  const font = { color: theme.text, family: "system-ui, Helvetica, Arial, sans-serif" };
  return {
    data,
    layout: {
      ...layout,
      font,
      xaxis: axis(x),
      yaxis: axis(y),
      showlegend: true,
      legend: { orientation: "h", yanchor: "bottom", y: 1 },
      margin: { l: 10, r: 10, t: 10, b: 10 },
      paper_bgcolor: theme.page,
      plot_bgcolor: theme.page,
      // A reader's zoom outlasts live updates.
      uirevision: "kept",
    },
    config: { displayModeBar: false, responsive: true },
  };
}
