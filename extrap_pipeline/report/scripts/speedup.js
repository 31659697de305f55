// The panel of speed-up and parallel efficiency. It draws the rows of `speedup`, and computes none of its own.

import { axisLayout, border, parameterAxis } from "./axes.js";
import { bandColour, colour, draw, plain, scale, trace } from "./charts.js";
import { description, parameters } from "./data.js";
import { byId, fill } from "./dom.js";
import { exact, number, percent, withUnit } from "./format.js";
import { assignment } from "./points.js";
import { update } from "./state.js";

const { kind, parameter, unit, at, least, rows } = description.scaling ?? {};
const axis = parameters.findIndex(({ name }) => name === parameter);

function told(row) {
  const range = row.measured ? "" : ` (${percent(row.efficiency_lower)} to ${percent(row.efficiency_upper)})`;
  const lines = [
    `${plain(parameter)} = ${exact(row.processes)}, ${row.measured ? "measured" : "modeled"}`,
    `time ${plain(withUnit(number(row.time), unit))}, speed-up ${number(row.speedup)}`,
    `efficiency ${percent(row.efficiency)}${range}`,
  ];
  if (row.core_hours !== null) lines.push(`${number(row.core_hours)} core hours`);
  return lines.join("<br>");
}

/** The ideal, the runs and the forecast. `ideal` gives what an efficiency of 1 is drawn as in a row. */
function traces(ideal) {
  const tint = colour("series-1");
  const last = rows.findLastIndex(({ measured }) => measured);
  const ahead = rows.slice(Math.max(last, 0));
  const place = (row, efficiency) => ({ x: row.processes, y: ideal(row) * efficiency });
  const points = (some) => some.map((row) => ({ ...place(row, row.efficiency), text: told(row) }));
  const edge = (end) => ahead.map((row) => place(row, row[end] ?? row.efficiency));
  const ideals = rows.map((row) => place(row, 1));
  const band = { line: { width: 0 }, fillcolor: bandColour(tint) };
  const measured = rows.filter((row) => row.measured);
  const limit = rows.filter((row) => row.largest_efficient);
  return [
    trace("ideal", ideals, { line: { color: colour("muted"), width: 1, dash: "dot" } }),
    trace("lower", edge("efficiency_lower"), band),
    trace("upper", edge("efficiency_upper"), { ...band, fill: "tonexty" }),
    trace("between", points(rows.slice(0, last + 1)), { line: { color: tint, width: 2 } }),
    trace("forecast", points(ahead), { line: { color: tint, width: 2, dash: "7px,4px" } }),
    trace("measured", points(measured), { marker: { color: tint, size: 7 } }),
    trace("limit", points(limit), { marker: { color: colour("series-0"), size: 9, symbol: "diamond" } }),
  ];
}

function drawChart(id, ideal, yaxis, lines = []) {
  const own = scale(rows[0].processes, rows.at(-1).processes, true);
  const { shapes } = border(own, rows.findLast(({ measured }) => measured)?.processes ?? own.low, "");
  const layout = { xaxis: parameterAxis(own, axis, { most: 4 }), yaxis, shapes: [...shapes, ...lines] };
  return draw(byId(id), traces(ideal), { ...layout, margin: { l: 44, r: 12, t: 4, b: 38 } });
}

/** Draw the panel. It is for the report's own target, and says so if `point` differs in what it holds fixed. */
export async function showSpeedup(point) {
  const place = Object.entries(at).map(([name, value]) => assignment(name, exact(value)));
  fill(
    byId("panel-title"),
    kind === "strong" ? "Strong" : "Weak",
    " scaling",
    place.length > 0 && ` at ${place.join(", ")}`,
  );
  byId("speedup-target").hidden = parameters.every(({ name }, k) => !(name in at) || at[name] === point[k]);
  byId("all-speedups").onclick = () => {
    update({ view: "findings" });
    byId("scaling").scrollIntoView();
  };
  const ideal = (row) => row.cores / rows[0].cores;
  const speedups = scale(Math.min(...rows.map(({ speedup }) => speedup)), ideal(rows.at(-1)), true);
  const efficiencies = scale(0, Math.max(...rows.map(({ efficiency }) => efficiency)), false);
  const [y0, line] = [least, { color: colour("series-0"), width: 1 }];
  const limit = { type: "line", xref: "paper", x0: 0, x1: 1, y0, y1: y0, line };
  await drawChart("speedup-chart", ideal, axisLayout(speedups, kind === "strong" ? "speed-up" : "scaled speed-up"));
  await drawChart("efficiency-chart", () => 1, axisLayout(efficiencies, "efficiency", { tickformat: ".0%" }), [limit]);
}
