// The plot of some call paths along one parameter: measurements, formula and forecast.

import { axisLayout, border, caption, parameterAxis, parameterScale, placesAxis, verticalLine } from "./axes.js";
import { bandColour, colour, extent, plain, scale, trace } from "./charts.js";
import { parameters } from "./data.js";
import { counted, exact, interval, labelled, number } from "./format.js";
import { nodeLabel } from "./names.js";
import { moved, onLine } from "./points.js";

const SYMBOLS = ["circle", "square", "diamond", "triangle-up", "triangle-down", "cross"];
const REFERENCE_LOOKS = {
  budget: { tint: "bad", line: { width: 1.75 } },
  expected: { tint: "good", line: { width: 1.75, dash: "9px,3px,2px,3px" } },
  compared: { tint: "text", line: { width: 1 }, marker: { symbol: "x", size: 7 } },
};
const STEPS = 60;
const LOG_FROM_RATIO = 30;
const LOG_LOG_FROM_RATIO = 4; // beside a logarithmic x axis, on which a power would look exponential
const BAND_ROOM = { log: 30, linear: 2 }; // how far past the curves a band may stretch the axis

/** One of some series with its `name` for hovers and its `tint`. A lone call path's baseline is grey. */
function styled(one, series) {
  const { models, node, isOld } = one;
  const isGrey = isOld && series.every(({ position }) => position === 0);
  const nodes = series.map((other) => other.node);
  const name = nodeLabel(models.tree, node, nodes) + (isOld ? `, ${models.about.title}` : "");
  return { ...one, tint: colour(isGrey ? "muted" : `series-${one.position}`), name: plain(name, 180) };
}

/** What the findings about a curve hold it against on its line, each with its `kind`, `label` and `points`. */
function referenceLines({ models, row }, through, axis, own) {
  const references = models
    .references(row)
    .filter(({ along, slice }) => along === axis && onLine(slice, through, axis));
  return references.map(({ kind, label, points }) => {
    const told = ([x, y]) => ({ x, y, text: `${plain(label, 80)}: ${number(y)}` });
    const { tint, line, ...more } = REFERENCE_LOOKS[kind];
    return {
      kind,
      label,
      points: points.filter(([x]) => x <= own.high).map(told),
      look: { ...more, line: { ...line, color: colour(tint) } },
    };
  });
}

/** What is drawn of one model: its measurements on the line through a point, its formula, and its forecast. */
function curveOf(one, through, axis, own) {
  const { models, row } = one;
  const { details } = models;
  const onThisLine = details.measurements(row).filter(({ point }) => onLine(point, through, axis));
  const measured = onThisLine.map((runs) => ({ ...runs, x: runs.point[axis] }));
  const between = (low, high) =>
    high > low ? scale(low, high, own.logarithmic).steps(models.affordable(row, STEPS)) : [];
  const sampled = (steps, at) => steps.map((x) => ({ x, y: at(moved(through, axis, x)) }));
  const predicted = (x) => ({ x, ...models.predict(row, moved(through, axis, x)) });
  const formula = (point) => details.formulaValue(row, point);
  const segments = details.segments(row).filter((segment) => segment.axis === axis);
  const pieces = segments.length ? segments : [{ start: measured[0]?.x, end: measured.at(-1)?.x, at: formula }];
  const ahead = between(measured.at(-1)?.x ?? own.low, own.high);
  return {
    ...one,
    measured,
    fitted: measured.length ? pieces.map(({ start, end, at }) => sampled(between(start, end), at)) : [],
    continued: sampled(ahead, formula),
    forecast: ahead.map(predicted),
    target: [predicted(through[axis])],
    changes: segments.slice(1).map((segment, k) => scale(segments[k].end, segment.start, own.logarithmic).valueAt(0.5)),
  };
}

/** The scale of the values. It holds all measurements and forecasts, and as much of the bands as leaves them legible. */
function valueScale(curves, choice, logFromRatio = LOG_FROM_RATIO, references = []) {
  const [core, wide] = [[], []];
  for (const { measured, fitted, forecast, target } of curves) {
    core.push(...measured.flatMap(({ values }) => [values[0], values.at(-1)]));
    core.push(...[...forecast, ...target].map(({ value }) => value));
    wide.push(...measured.flatMap(({ mean, margin }) => [mean - margin, mean + margin]));
    wide.push(...forecast.flatMap(({ lower, upper }) => [lower, upper]));
    wide.push(...fitted.flat().map(({ y }) => y));
  }
  for (const { kind, points } of references) (kind === "expected" ? wide : core).push(...points.map(({ y }) => y));
  const [least, most] = extent(core);
  const logarithmic = choice === "auto" ? least > 0 && most / least > logFromRatio : choice === "log" && most > 0;
  const usable = (value) => value > 0 || !logarithmic;
  const [low, high] = extent(core.filter(usable));
  const [lowest, highest] = extent([...core, ...wide].filter(usable));
  if (logarithmic) {
    const [from, to] = [Math.max(lowest, low / 3), Math.min(highest, high * BAND_ROOM.log)];
    return to / from > 1.5 ? scale(from, to, true) : scale(from / 1.25, to * 1.25, true);
  }
  const reach = BAND_ROOM.linear * Math.max(Math.abs(low), Math.abs(high));
  const [from, to] = [low >= 0 ? 0 : Math.max(lowest, -reach), Math.max(Math.min(highest, reach), 0)];
  return scale(from, to > from ? to + 0.04 * (to - from) : from + 1, false);
}

/** Points kept near a scale, since plotly.js draws lines to far ones wrongly. */
function inSight(points, height) {
  return points.map((point) => ({ ...point, y: Math.min(Math.max(point.y, height.valueAt(-1)), height.valueAt(2)) }));
}

/** Forecasts as the points of a trace. `format` writes their x. */
function forecastPoints(forecasts, name, format) {
  const told = (one) => `${name}<br>forecast at ${format(one.x)}: ${number(one.value)} (${interval(one)})`;
  return forecasts.map((one) => ({ x: one.x, y: one.value, text: told(one) }));
}

function lineTraces({ fitted, continued, forecast, name, tint, isOld }, height) {
  const line = (width, dash) => ({ line: { color: tint, width, dash } });
  const edge = (end) => forecast.map((one) => ({ x: one.x, y: one[end] }));
  const outline = [...edge("upper"), ...edge("lower").reverse()];
  const width = isOld ? 1.5 : 2.25;
  return [
    trace("band", inSight(outline, height), { ...line(0), fill: "toself", fillcolor: bandColour(tint) }),
    ...fitted.map((piece) => trace("formula", inSight(piece, height), line(width))),
    trace("continued", inSight(continued, height), line(1, "2px,3px")),
    trace("forecast", forecastPoints(forecast, name, number), line(width, "7px,4px")),
  ];
}

function markerTraces({ measured, target, name, tint, position, isOld }) {
  const edge = isOld ? { width: 1.5 } : { color: colour("card"), width: 1 };
  const marker = (symbol, size) => ({ color: tint, symbol: isOld ? `${symbol}-open` : symbol, size, line: edge });
  const means = measured.map(({ x, mean, margin, values }) => {
    const runs = counted(values.length, "run") + (parameters.length ? ` at ${exact(x)}` : "");
    const spread = values.length > 1 ? ` ± ${number(margin, 2)}` : "";
    return { x, y: mean, text: `${name}<br>mean of ${runs}: ${number(mean, 4)}${spread}` };
  });
  const repetitions = measured.flatMap(({ x, values }) => (values.length > 1 ? values.map((y) => ({ x, y })) : []));
  const margins = measured.map(({ margin }) => margin || 0);
  const bars = { array: margins, color: tint, thickness: 1.25, width: repetitions.length ? 4 : 0 };
  return [
    trace("means", means, { marker: marker(SYMBOLS[position], 9), error_y: bars }),
    trace("repetitions", repetitions, { marker: { color: colour("text"), size: 3.5, opacity: 0.55 } }),
    trace("target", forecastPoints(target, name, exact), { marker: marker("star", 13) }),
  ];
}

/** The traces and layout for `series`, each with its `models`, `node`, `row`, `position` and `isOld`. */
export function curvesChart(series, choices, through, [axis]) {
  const own = parameterScale(axis, through[axis], choices.x);
  const curves = series.map((one) => curveOf(styled(one, series), through, axis, own));
  const isAlone = series.every(({ position }) => position === 0);
  const references = isAlone ? referenceLines(curves[0], through, axis, own) : [];
  const height = valueScale(curves, choices.y, own.logarithmic ? LOG_LOG_FROM_RATIO : LOG_FROM_RATIO, references);
  const ends = curves.filter((curve) => !curve.isOld).flatMap(({ measured }) => measured.slice(-1).map(({ x }) => x));
  const last = ends.length ? Math.max(...ends) : own.valueAt(-0.04);
  const { shapes, annotations } = border(own, last, "measured");
  if (last < own.high) {
    const area = { type: "rect", x0: last, x1: own.valueAt(1.04), yref: "paper", y0: 0, y1: 1 };
    shapes.push({ ...area, fillcolor: colour("beyond"), line: { width: 0 }, layer: "below" });
  }
  for (const x of new Set(curves.flatMap(({ changes }) => changes))) {
    shapes.push(verticalLine(x, { color: colour("muted"), width: 1, dash: "dashdot" }));
    annotations.push(caption(own, x, "change point", { yanchor: "top", xanchor: "right", textangle: -90 }));
  }
  const traces = [
    ...curves.flatMap((curve) => lineTraces(curve, height)),
    ...references.map(({ kind, points, look }) => trace(kind, inSight(points, height), look)),
    ...curves.toReversed().flatMap(markerTraces),
  ];
  const yaxis = axisLayout(height, plain(labelled(series[0].models.about), 70), { pad: 0.03 });
  const layout = { xaxis: parameterAxis(own, axis), yaxis, shapes, annotations };
  return { traces, layout, references, isMeasured: ends.length > 0 };
}

/** Without a parameter there is no curve: the runs of each call path stand side by side. */
export function stripChart(series, choices) {
  const curves = series.map((one) => {
    const x = one.isOld ? one.position - 0.2 : one.position;
    const measured = one.models.details.measurements(one.row).map((runs) => ({ ...runs, x }));
    return { ...styled(one, series), measured, fitted: [], forecast: [], target: [] };
  });
  const height = valueScale(curves, choices.y);
  const named = curves.filter(({ isOld }) => !isOld);
  const tickvals = named.map(({ position }) => position);
  const ticktext = named.map(({ name }) => name);
  const layout = {
    xaxis: placesAxis(named.length, { tickvals, ticktext, tickangle: "auto" }),
    yaxis: axisLayout(height, plain(labelled(series[0].models.about), 70)),
  };
  return { traces: curves.flatMap(markerTraces), layout, isMeasured: true };
}
