// The chart of each top call path's share of the total as the scale grows.

import { axisLayout, border, colour, draw, parameterAxis, parameterScale, plain, scale } from "./charts.js";
import { description, parameters } from "./data.js";
import { byId, fill } from "./dom.js";
import { number, percent, pointText, shortened } from "./format.js";
import { moved, totalAt } from "./ranking.js";

const MOST_BANDS = 6;
const FORECASTS_PER_CHART = 400_000;
const LINE_STYLES = ["solid", "dash", "dot", "dashdot", "longdash", "longdashdot"];

/** The rows in the chart: the top of the ranking, and today's leader. */
export function chartedRows(ranking) {
  const rows = Array.from(ranking.order.subarray(0, MOST_BANDS));
  if (!rows.includes(ranking.leaderNow)) rows[MOST_BANDS - 1] = ranking.leaderNow;
  return parameters.length ? rows : [];
}

/** Values along the axis. Where totals are costly they are few, and stay the same as the target moves. */
function samples(own, models) {
  const count = Math.min(Math.max(FORECASTS_PER_CHART / models.columns.weight.length, 8), 80);
  if (!own.logarithmic) return own.steps(Math.ceil(count));
  const step = 2 ** Math.round(Math.log2(Math.log2(own.high / own.low) / count));
  const values = [];
  for (let k = 0; own.low * 2 ** (k * step) < own.high; k++) values.push(own.low * 2 ** (k * step));
  return [...values, own.high];
}

/** A name inside its band, at the end where the band is thicker, if there is room. */
function bandLabel(band, position, bands, own, element) {
  const inset = Math.floor(band.y.length / 5);
  const ends = [0, band.y.length - 1].map((at, side) => {
    const span = side ? [at - inset, at] : [at, at + inset];
    const floors = span.map((k) => bands.slice(0, position).reduce((sum, { y }) => sum + y[k], 0));
    const [floor, ceiling] = [Math.max(...floors), Math.min(...span.map((k, end) => floors[end] + band.y[k]))];
    return { side, room: ceiling - floor, middle: (floor + ceiling) / 2 };
  });
  const { side, room, middle } = ends[ends[1].room >= 0.8 * ends[0].room ? 1 : 0];
  if (!(room * (element.clientHeight - 62) >= 15)) return [];
  const place = { x: own.place(side ? own.high : own.low), xanchor: side ? "right" : "left", xshift: side ? -4 : 4 };
  const look = { font: { size: 11, color: colour("text") }, bgcolor: colour("label"), borderpad: 1, showarrow: false };
  return [{ ...place, ...look, y: middle, text: plain(band.label, 26) }];
}

function trace(band, position, x, stacked, format) {
  const own = colour(band.isRest ? "rest" : `series-${position}`);
  const look = stacked
    ? { stackgroup: "all", fillcolor: own, line: { color: colour("card"), width: 1 }, hoveron: "points" }
    : { line: { color: own, width: 2.25, dash: LINE_STYLES[position] } };
  const hovertext = band.y.map((y, k) => `${plain(band.label)}<br>${format(y)} at ${number(x[k])}`);
  return { type: "scatter", mode: "lines", x, y: band.y, hovertext, hoverinfo: "text", ...look };
}

export async function showShares(ranking, axis) {
  const { models, point } = ranking;
  const element = byId("shares");
  const own = parameterScale(axis, point[axis]);
  const x = samples(own, models);
  const points = x.map((value) => moved(point, axis, value));
  const totals = points.map((one) => totalAt(models, one));
  const relative = totals.some((total) => total > 0) && !totals.some((total) => total < 0);
  const bands = chartedRows(ranking).map((row) => ({
    label: `${ranking.order.indexOf(row) + 1}  ${models.name(row)}`,
    y: points.map((one, k) => models.predict(row, one).value / (relative ? totals[k] || Infinity : 1)),
  }));
  const values = bands.flatMap(({ y }) => y).filter(Number.isFinite);
  const stacked = relative && !description.inclusive && values.every((value) => value >= 0 && value <= 1 + 1e-9);
  const rest = x.map((_, k) => (totals[k] ? 1 - bands.reduce((sum, { y }) => sum + y[k], 0) : 0));
  if (stacked && rest.some((share) => share > 1e-9)) bands.push({ label: "all others", y: rest, isRest: true });

  const others = pointText(parameters, point, axis);
  const subject = relative ? "Share of the total" : "The top call paths";
  fill(byId("shares-title"), `${subject} as ${shortened(parameters[axis].name, 24)} grows`, others && `, at ${others}`);
  const height = scale(Math.min(0, ...values), stacked ? 1 : Math.max(...values) * 1.04 || 1, false);
  const { shapes, annotations } = border(own, parameters[axis].values.at(-1));
  await draw(element, bands.map((band, k) => trace(band, k, x, stacked, relative ? percent : number)), {
    xaxis: { ...parameterAxis(own, axis, { pad: 0 }), fixedrange: true, ticks: "outside", tickcolor: colour("border") },
    yaxis: {
      ...axisLayout(height, relative ? "" : plain(models.about.unit), { pad: 0, most: 6 }),
      ...(relative && { tickformat: ".3~%" }),
      fixedrange: true,
    },
    margin: { l: 44, r: 28, t: 20, b: 42 },
    shapes,
    annotations: [...annotations, ...(stacked ? bands.flatMap((band, k) => bandLabel(band, k, bands, own, element)) : [])],
  });
}
