// The nights of a study: each call path's measured value and its forecast over time, with the changes marked.

import { axisLayout, placesAxis, verticalLine } from "./axes.js";
import { colour, draw, extent, plain, scale, trace } from "./charts.js";
import { description, largestRun, level, loadNights, NO_FORECAST, parameters } from "./data.js";
import { byId, el, fill, obey } from "./dom.js";
import { change, counted, interval, labelled, number, shortened } from "./format.js";
import { callers, nodeName, placeAmong } from "./names.js";
import { badge, datum, subjectCell } from "./parts.js";
import { atPoint, pointText } from "./points.js";
import { searchFor } from "./search.js";
import { openPlot, resolveSelection } from "./selection.js";
import { state, update } from "./state.js";

const [SPARK_WIDTH, SPARK_HEIGHT] = [84, 22];
const LEAST_SPREAD = 0.25; // of the largest value, that an axis spans, so that noise does not look like a change
const MOST_TICKS = 7;
const TINTS = { worse: "bad", better: "good", fixed: "good", accepted: "warn", undecided: "warn" };
const { label, nights, leftOut } = description.trend ?? {};

const named = (night) => `${shortened(label, 20)} ${shortened(night, 30)}`;
const nightName = (k) => named(nights[k]);

/** One call path on each night: its `measured` value, its `forecast` and the `change` that holds, if any. */
function course(models, nightly, node) {
  const changes = models.about.changes[node] ?? [];
  return nightly.map((night, k) => {
    const row = night?.rowOf[node] ?? -1;
    return {
      measured: row >= 0 && night.about.hasLargestRun ? night.columns.measured[row] : NaN,
      forecast: row >= 0 ? night.predict(row, state.at) : NO_FORECAST,
      change: changes.find(({ night: name }) => name === nights[k]),
    };
  });
}

function valueScale(values) {
  const [low, high] = values.some(Number.isFinite) ? extent(values) : [0, 1];
  const lacking = Math.max(LEAST_SPREAD * Math.max(Math.abs(low), Math.abs(high)) - (high - low), 0) / 2;
  return scale(low - lacking, high + lacking > low ? high + lacking : low + 1, false);
}

function sparkline(days) {
  const height = valueScale(days.map(({ measured }) => measured));
  const points = days
    .map((day, k) => ({ ...day, x: (k / (days.length - 1)) * SPARK_WIDTH }))
    .filter(({ measured }) => Number.isFinite(measured))
    .map((day) => ({ ...day, y: SPARK_HEIGHT * (1 - height.fraction(day.measured)) }));
  const marked = points.filter((point, k) => point.change || k === points.length - 1);
  const line = el("polyline", { points: points.map(({ x, y }) => `${x},${y}`).join(" ") });
  const dots = marked.map(({ x, y, change: mark }) =>
    el("circle", { cx: x, cy: y, r: 2.25, "data-kind": mark?.change }),
  );
  return el("svg.sparkline", { width: SPARK_WIDTH, height: SPARK_HEIGHT, "aria-hidden": true }, line, dots);
}

const latestChange = (days) => days.findLast((day) => day.change)?.change;

/** When a change holds. One that is fixed or accepted has a row on that night, and began before. */
function when({ change: kind, night, first_night: first }) {
  if (kind === "fixed" || kind === "accepted") return `on ${named(night)}`;
  const isOver = (kind === "worse" || kind === "undecided") && night !== nights.at(-1);
  return isOver ? `from ${named(first)} to ${shortened(night, 30)}` : `since ${named(first)}`;
}

function trendRow(tree, node, days, { nodes, current, search }) {
  const { measured, forecast, change: mark } = days.at(-1);
  const latest = latestChange(days);
  const name = el("button.link", { tabindex: node === current ? 0 : -1 }, nodeName(tree, node, search));
  const go = (step) => () => update({ select: [tree.address(nodes[nodes.indexOf(node) + step] ?? node)] });
  const onkeydown = (event) => obey(event, { ArrowUp: go(-1), ArrowDown: go(1) });
  return el(
    "tr",
    { "aria-current": node === current, onclick: go(0), onkeydown },
    subjectCell([name, placeAmong(tree, node, nodes)], latest && [badge(latest.change), el("span.note", when(latest))]),
    el("td.course", sparkline(days)),
    el("td.number.now", datum(measured), mark?.ratio > 0 && el("div.second", change(mark.ratio))),
    parameters.length > 0 && el("td.number.predicted", el("b", datum(forecast.value))),
  );
}

/** The last night before a change began, or else the night before the newest. */
function lastGoodNight(days) {
  const mark = latestChange(days);
  const known = (k) => k >= 0 && k < days.length - 1 && Number.isFinite(days[k].forecast.value);
  const wanted = mark ? [nights.indexOf(mark.last_good_night), nights.indexOf(mark.first_night) - 1] : [];
  return [...wanted, ...[...days.keys()].reverse()].find(known);
}

function changeSentence(days, metric) {
  const mark = latestChange(days);
  if (!mark) return `The gate marks no night in the ${shortened(metric, 40)} of this call path.`;
  if (mark.change === "fixed") return [badge(mark.change), ` ${when(mark)}.`];
  const size = mark.ratio > 0 ? `, by ${change(mark.ratio)} in the largest runs` : "";
  return [badge(mark.change), mark.kind && ` in ${mark.kind}`, ` ${when(mark)}${size}.`];
}

/** Draw one value of each night. `pick` gives its `value`, and perhaps the `lower` and `upper` end of its interval. */
async function drawCourse(element, days, pick, unit, onNight) {
  const values = days.map(pick);
  const height = valueScale(
    values.flatMap(({ value, lower, upper }) => [value, lower, Math.min(upper, 3 * Math.abs(value))]),
  );
  const hasIntervals = "lower" in values[0];
  const kinds = days.map((day) => day.change?.change);
  const points = values.map((one, k) => {
    const told = `${plain(nightName(k), 60)}: ${number(one.value)}${hasIntervals ? ` (${interval(one)})` : ""}`;
    return { x: k, y: one.value, text: kinds[k] ? `${told}<br>${kinds[k]}` : told };
  });
  const tints = kinds.map((kind) => colour(TINTS[kind] ?? "accent"));
  const array = values.map((one) => one.upper - one.value);
  const arrayminus = values.map((one) => one.value - one.lower);
  const look = {
    line: { color: colour("muted"), width: 1.25 },
    marker: { color: tints, size: 9, symbol: kinds.map((kind) => (kind ? "diamond" : "circle")) },
    error_y: { array, arrayminus, visible: hasIntervals, color: colour("muted"), thickness: 1, width: 3 },
  };
  const stride = Math.ceil((days.length * Math.max(...nights.map(({ length }) => length), 8)) / (MOST_TICKS * 8));
  const tickvals = [...days.keys()].filter((k) => (days.length - 1 - k) % stride === 0);
  const ticktext = tickvals.map((k) => plain(nights[k], 20));
  const onsets = new Set(days.map(({ change: mark }) => nights.indexOf(mark?.first_night)).filter((k) => k > 0));
  await draw(element, [trace("nights", points, look)], {
    xaxis: placesAxis(days.length, { pad: 0, tickvals, ticktext, showgrid: false }),
    yaxis: axisLayout(height, plain(unit), { pad: 0.1, most: 6 }),
    margin: { l: 64, r: 36, t: 6, b: 30 },
    shapes: [...onsets].map((k) => verticalLine(k - 0.5, { color: colour("text"), width: 1, dash: "dot" })),
  });
  element.removeAllListeners("plotly_click");
  element.on("plotly_click", (event) => onNight(event.points[0].x));
}

async function showCourse(models, node, days) {
  const { tree, about } = models;
  const isPlottable = models.rowOf[node] >= 0;
  const compare = (k) => isPlottable && openPlot(tree, node, { against: k < days.length - 1 ? nights[k] : "" });
  const before = isPlottable ? lastGoodNight(days) : -1;
  fill(byId("trend-name"), el("b", nodeName(tree, node)), callers(tree, node));
  fill(byId("trend-link"), before >= 0 && `Plot beside ${nightName(before)} ›`);
  byId("trend-link").hidden = !(before >= 0);
  byId("trend-link").onclick = () => compare(before);
  fill(byId("trend-change"), changeSentence(days, about.name));
  fill(byId("trend-measured-title"), `Measured${atPoint(largestRun)}`);
  fill(byId("trend-forecast-title"), `Forecast at ${pointText(state.at)}, with its ${level} interval`);
  byId("trend-forecast-title").hidden = byId("trend-forecast").hidden = !parameters.length;
  await drawCourse(byId("trend-measured"), days, ({ measured }) => ({ value: measured }), about.unit, compare);
  if (parameters.length)
    await drawCourse(byId("trend-forecast"), days, ({ forecast }) => forecast, about.unit, compare);
}

function note(followed, models) {
  if (!followed) return "The report has no trends of this metric. Write it again with --metric to see them.";
  return [
    followed < models.count &&
      `Trends follow the ${counted(followed, "call path")} that changed or are largest. --callpath chooses others. `,
    leftOut > 0 &&
      `${counted(leftOut, "part")} of the study ${leftOut > 1 ? "are" : "is"} left out, as older or of other parameters.`,
  ];
}

const isWorse = ([, days]) => days.at(-1).change?.change === "worse";

const followsRegression = ({ changes }) =>
  Object.values(changes).some((rows) => rows.some((row) => row.change === "worse" && row.night === nights.at(-1)));

/** Links to the regressions that the table lacks: those in other metrics, and those that a search or a limit hides. */
function hiddenRegressions({ about }, followed, listed) {
  const link = (changes, text) => el("button.link", { onclick: () => update(changes) }, `${text} ›`);
  const [found, shown] = [followed, listed].map((courses) => courses.filter(isWorse).length);
  const elsewhere = description.regressions.map(([name, count]) => {
    const metric = description.metrics.findIndex((one) => one.name === name && followsRegression(one));
    const lacking = name === about.name ? count - found : count;
    const text = `${counted(lacking, "regression")} in ${shortened(name, 30)}`;
    if (metric >= 0 && name !== about.name) return link({ metric, filter: "", select: [] }, text);
    return lacking > 0 && link({ view: "findings" }, `${text}, listed in Findings`);
  });
  const searched =
    found > shown && link({ filter: "" }, `${counted(found - shown, "regression")} that the search hides`);
  return [searched, ...elsewhere].filter(Boolean);
}

function showTable({ about, tree }, listed, current, search) {
  const head = [el("th", "Call path"), el("th.course", "Measured")];
  const numbers = [el("th.number", "Now"), parameters.length > 0 && el("th.number.predicted", "Predicted")];
  const table = { nodes: listed.map(([node]) => node), current, search };
  const rows = listed.map(([node, days]) => trendRow(tree, node, days, table));
  const nothing = search && el("caption.empty", `No trend matches “${shortened(state.filter, 60)}”.`);
  fill(byId("trend-title"), `${labelled(about)} from ${nightName(0)} to ${shortened(nights.at(-1), 30)}`);
  fill(byId("trend-rows"), rows.length ? [el("thead", el("tr", head, numbers)), el("tbody", rows)] : nothing);
  const [row, list] = [rows[table.nodes.indexOf(current)], byId("trend-rows").parentElement];
  const isInSight =
    row?.offsetTop > list.scrollTop && row.offsetTop + row.offsetHeight <= list.scrollTop + list.clientHeight;
  if (row && !isInSight) list.scrollTop = row.offsetTop - list.clientHeight / 2;
}

/** Show the trends of some models. `report` takes what is wrong with the address. */
export async function showTrends(models, report) {
  const nightly = await loadNights(models);
  const followed = [...(nightly.at(-1)?.columns.node ?? []), ...Object.keys(models.about.changes).map(Number)];
  const courses = new Map(followed.map((node) => [node, course(models, nightly, node)]));
  const urgency = (entry) => (isWorse(entry) ? 2 : Number(entry[1].some((day) => day.change)));
  const size = ([, days]) => days.at(-1).forecast.value || 0;
  const ordered = [...courses].sort((a, b) => urgency(b) - urgency(a) || size(b) - size(a));
  const search = searchFor(models.tree, state.filter);
  const listed = ordered.filter(([node]) => !search || search.found[node]);
  const usual = (listed[0] ?? ordered[0])?.[0];
  const { nodes, problems } = resolveSelection(models, usual, (node) => courses.has(node) || models.rowOf[node] >= 0);
  const current = nodes.find((node) => courses.has(node)) ?? usual;
  if (!nodes.includes(current))
    problems.push(`Trends do not follow “${shortened(models.tree.short(nodes[0]))}”, so another is shown.`);
  const hidden = hiddenRegressions(models, ordered, listed);
  fill(byId("trend-hidden"), hidden.length > 0 && ["Not in this list:", hidden]);
  fill(byId("trend-note"), note(courses.size, models));
  showTable(models, listed, current, search);
  byId("trend-charts").hidden = !courses.size;
  if (!courses.size) return;
  report(problems);
  await showCourse(models, current, courses.get(current));
}
