// The chart of each top call path's share of the total as the scale grows.

import { axisLayout, border, parameterAxis, parameterScale } from "./axes.js";
import { colour, draw, extent, plain, scale, trace } from "./charts.js";
import { description, parameters } from "./data.js";
import { byId, fill } from "./dom.js";
import { number, percent } from "./format.js";
import { nodeLabel } from "./names.js";
import { moved, onLine, parameterName, pointText } from "./points.js";
import { TOTAL } from "./sums.js";

const MOST_BANDS = 6;
const FEW_NAMED = 0.3; // where the named bands stay below this share, the chart ends just above them
const [LETTER_WIDTH, LABEL_HEIGHT] = [0.014, 0.05]; // as parts of the chart
const LOG_FROM_RATIO = 30;
const LINE_STYLES = ["solid", "dash", "dot", "dashdot", "longdash", "longdashdot"];

/** The rows in the chart: the first call paths of those listed, and today's leader. */
export function chartedRows(ranking, listed) {
  const { about, columns } = ranking.models;
  const isDrawn = (row) => !about.addsUp || columns.hasShare[row];
  const rows = ranking.withoutGroups(listed).filter(isDrawn).slice(0, MOST_BANDS);
  return rows.includes(ranking.leaderNow) || !isDrawn(ranking.leaderNow)
    ? rows
    : [...rows.slice(0, -1), ranking.leaderNow];
}

/** A name inside its band, at the end of the chart where the band is thicker, if it has room there. */
function bandLabel(bands, position, x, own, top) {
  const { label, y } = bands[position];
  const floors = x.map((_, k) => bands.slice(0, position).reduce((sum, band) => sum + band.y[k], 0));
  const room = (xanchor, end) => {
    const under = [...x.keys()].filter((k) => Math.abs(own.fraction(x[k]) - end) <= LETTER_WIDTH * (label.length + 4));
    const floor = Math.max(...under.map((k) => floors[k]));
    const ceiling = Math.min(top, ...under.map((k) => floors[k] + y[k]));
    return {
      size: ceiling - floor,
      place: { xanchor, xref: "paper", x: Math.abs(end - 0.01), y: (floor + ceiling) / 2 },
    };
  };
  const [{ size, place }] = [room("right", 1), room("left", 0)].sort((a, b) => b.size - a.size);
  const look = { font: { size: 11, color: colour("text") }, bgcolor: colour("label"), borderpad: 1, showarrow: false };
  return size > LABEL_HEIGHT * top ? [{ ...look, ...place, text: plain(label, 99) }] : [];
}

/** The rest is cut at the `top` of the chart, since Plotly draws areas wrongly that reach far beyond it. */
function bandTrace(band, position, x, stacked, format, top) {
  const own = colour(band.isRest ? "rest" : `series-${position}`);
  const look = stacked
    ? { stackgroup: "all", fillcolor: own, line: { color: colour("card"), width: 1 }, hoveron: "points" }
    : { line: { color: own, width: 2.25, dash: LINE_STYLES[position] } };
  const points = band.y.map((y, k) => ({
    x: x[k],
    y: band.isRest ? Math.min(y, top) : y,
    text: `${plain(band.label, 99)}<br>modeled as ${format(y)} at ${number(x[k])}`,
  }));
  return trace("share", points, look);
}

export async function showShares(ranking, rows, axis) {
  const { models, point } = ranking;
  const own = parameterScale(axis, point[axis]);
  const x = own.steps(models.affordable(TOTAL, 80));
  const points = x.map((value) => moved(point, axis, value));
  const totals = points.map((one) => (models.about.addsUp ? models.valueAt(TOTAL, one) : NaN));
  const relative = !models.about.isAlone && totals.some((total) => total > 0) && !totals.some((total) => total < 0);
  const nodes = rows.map((row) => models.columns.node[row]);
  const bands = rows.map((row) => ({
    label: nodeLabel(models.tree, models.columns.node[row], nodes),
    y: points.map((one, k) => models.valueAt(row, one) / (relative ? totals[k] || Infinity : 1)),
  }));
  const [least, most] = extent(bands.flatMap(({ y }) => y));
  const areParts = !description.inclusive && rows.every((row) => models.columns.isPart[row]);
  const stacked = relative && areParts && least >= 0 && most <= 1 + 1e-9;
  const rest = x.map((_, k) => (totals[k] ? 1 - bands.reduce((sum, { y }) => sum + y[k], 0) : 0));
  if (stacked && rest.some((share) => share > 1e-9)) bands.push({ label: "all others", y: rest, isRest: true });

  const others = pointText(point, axis);
  const subject = relative ? "Modeled shares" : "Modeled values";
  fill(byId("panel-title"), `${subject} as ${parameterName(axis)} grows`, others && `, at ${others}`);
  const named = 1 - Math.min(...rest);
  const top = stacked ? (named < FEW_NAMED ? 1.5 * named : 1) : most * 1.04;
  const isWide = !relative && least > 0 && top / least > LOG_FROM_RATIO;
  const height = isWide ? scale(least / 1.2, top * 1.2, true) : scale(Math.min(0, least), top || 1, false);
  const run = description.points.filter((one) => onLine(one, point, axis)).map((one) => one[axis]);
  const isAmongRuns = point.every(
    (value, k) => k === axis || (value >= parameters[k].values[0] && value <= parameters[k].values.at(-1)),
  );
  const last = run.length ? Math.max(...run) : isAmongRuns ? parameters[axis].values.at(-1) : own.valueAt(-0.01);
  const { shapes, annotations } = border(own, last, run.length ? "fitted to runs" : "between runs");
  if (stacked) annotations.push(...bands.flatMap((_, k) => bandLabel(bands, k, x, own, height.high)));
  const xaxis = parameterAxis(own, axis, { pad: 0, ticks: "outside", tickcolor: colour("border") });
  const yaxis = axisLayout(height, relative ? "" : plain(models.about.unit), { pad: 0, most: 6 });
  if (relative) yaxis.tickformat = ".3~%";
  const traces = bands.map((band, k) => bandTrace(band, k, x, stacked, relative ? percent : number, top));
  await draw(byId("shares"), traces, { xaxis, yaxis, margin: { l: 44, r: 28, t: 20, b: 42 }, shapes, annotations });
}
