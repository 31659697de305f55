// The panel beside the table: the choice of axis and slice, the plot, and its key.

import { draw } from "./charts.js";
import { curvesChart, stripChart } from "./curves.js";
import { level, parameters } from "./data.js";
import { showDetails } from "./details.js";
import { byId, el, fill } from "./dom.js";
import { exact, shortened } from "./format.js";
import { heatMap } from "./heatmap.js";
import { formula } from "./parts.js";
import { moved, onLine, parameterName } from "./points.js";
import { state, update } from "./state.js";

const FEWEST_FOR_A_CURVE = 3;

const plotAxis = () => state.along ?? state.axis;

/** The point whose line is plotted: the target if runs lie on its line, or else the line with the most runs. */
function lineThrough(points, axis) {
  const { at, slice } = state;
  const wanted = at.map((value, k) => slice[k] ?? value);
  const isFree = (point) => point.every((value, k) => k === axis || slice[k] === null || value === slice[k]);
  if (points.filter((point) => onLine(point, wanted, axis)).length >= FEWEST_FOR_A_CURVE) return wanted;
  const lines = points.filter(isFree).map((point) => moved(point, axis, wanted[axis]));
  const runs = new Map();
  for (const line of lines) runs.set(line.join(), (runs.get(line.join()) ?? 0) + 1);
  const most = Math.max(...runs.values());
  return lines.findLast((line) => runs.get(line.join()) === most) ?? wanted;
}

function choice(label, options, current, onChoice) {
  const onchange = (event) => onChoice(options[event.target.selectedIndex][0]);
  const entries = options.map(([value, text]) => el("option", { selected: value === current || undefined }, text));
  return el("select", { "aria-label": label, "data-key": label, onchange }, entries);
}

function showSlice(through, shownAxes) {
  const names = parameters.map((_, axis) => [axis, parameterName(axis)]);
  const fixed = parameters.map(({ name, values }, axis) => {
    const options = [...new Set([...values, state.at[axis], through[axis]])].sort((a, b) => a - b);
    const texts = options.map((value) => [value, exact(value) + (values.includes(value) ? "" : " (no runs)")]);
    const fix = (value) => update({ slice: moved(state.slice, axis, value) });
    const select = choice(`Slice ${name}`, texts, through[axis], fix);
    return !shownAxes.includes(axis) && el("label", el("bdi", `${parameterName(axis)} =`), select);
  });
  const turn = (along) => update({ along, slice: moved(moved(state.slice, plotAxis(), null), along, null) });
  fill(byId("slice"), parameters.length > 1 && [el("label", "along", choice("Axis", names, plotAxis(), turn)), fixed]);
}

function key({ traces, references = [], isMeasured }, isMap, series) {
  const old = shortened(series.find(({ isOld }) => isOld)?.models.about.title ?? "", 50);
  const entry = (kind, text) => el("span", el(`i.${kind}`), text);
  const link = (changes, text) => el("button.link.close", { onclick: () => update(changes) }, text);
  const drawn = (meta) => traces.some((trace) => trace.meta === meta && trace.x.length > 0);
  const target = drawn("target") && entry("target", "target");
  if (isMap) return [el("span", "Colour: forecast"), entry("old", "measured mean"), entry("range", "runs"), target];
  const endsElsewhere = (state.slice[plotAxis()] ?? state.at[plotAxis()]) !== state.at[plotAxis()];
  return [
    !isMeasured && el("span.alarm", "No run lies on this line."),
    drawn("repetitions") && entry("repetition", "run"),
    drawn("means") && entry("mean", drawn("repetitions") ? "mean, 95%" : "run"),
    (drawn("formula") || drawn("continued")) && entry("fitted", "formula"),
    drawn("forecast") && entry("forecast", `forecast, ${level}`),
    target,
    old && [entry("old", old), state.against && link({ against: "" }, "stop comparing")],
    references.map(({ kind, label }) => entry(kind, formula(label))),
    endsElsewhere && link({ slice: state.slice.map(() => null) }, "go on to the target"),
  ];
}

/** Plot some nodes. The models' details must be loaded. */
export async function showPlot(models, nodes) {
  const series = [models, models.old]
    .flatMap((own) =>
      nodes.map((node, position) => ({ models: own, node, row: own?.rowOf[node], position, isOld: own !== models })),
    )
    .filter(({ row }) => row >= 0);
  const isMap = state.plot === "map" && parameters.length > 1;
  const axis = plotAxis();
  const axes = isMap ? [axis, axis ? 0 : 1] : [axis];
  const line = lineThrough(models.details.points, axis);
  const through = isMap ? moved(line, axes[1], state.at[axes[1]]) : line;
  const chart = (isMap ? heatMap : parameters.length ? curvesChart : stripChart)(series, state, through, axes);
  if (through.join() !== state.at.join()) chart.traces = chart.traces.filter(({ meta }) => meta !== "target");
  showSlice(through, axes);
  showDetails(models, isMap ? nodes.slice(0, 1) : nodes, through, state.at);
  fill(byId("plot-key"), key(chart, isMap, series));
  for (const name of ["x", "y"]) {
    const isLog = chart.layout[`${name}axis`].type === "log";
    byId(`log-${name}`).setAttribute("aria-pressed", isLog);
    byId(`log-${name}`).onclick = () => update({ [name]: isLog ? "linear" : "log" });
  }
  await draw(byId("plot"), chart.traces, chart.layout, { canZoom: true });
}
