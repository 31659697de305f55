// The nights of a study: each call path's measured value and its forecast over time, with the changes marked.

import { axisLayout, placesAxis, verticalLine } from "./axes.js";
import { colour, draw, extent, plain, scale, trace } from "./charts.js";
import { description, level, loadNights, NO_FORECAST } from "./data.js";
import { announce, byId, el, fill, obey } from "./dom.js";
import { counted, interval, labelled, number, shortened } from "./format.js";
import { callers, nodeName, placeAmong } from "./names.js";
import { badge, datum, subjectCell } from "./parts.js";
import { atPoint } from "./points.js";
import { searchFor } from "./search.js";
import { openPlot, resolveSelection } from "./selection.js";
import { state, update } from "./state.js";

const [SPARK_WIDTH, SPARK_HEIGHT] = [84, 22];
const LEAST_SPREAD = 0.25; // of the largest value, that an axis spans, so that noise does not look like a change
const LETTER_WIDTH = 9; // in pixels, with the gap between ticks
const NARROWEST_SIDE_BY_SIDE = 900; // as in frame.css
const TINTS = {
  worse: "bad",
  better: "good",
  fixed: "good",
  accepted: "warn",
  undecided: "warn",
  "not judged": "muted",
};
const { label, nights, unjudged } = description.trend ?? {};

const named = (night) => `${shortened(label, 20)} ${shortened(night, 30)}`;

/**
 * One call path over the nights. Each of its `days` has a `measured` value, a `forecast` and the `change` that holds,
 * if any. The `latest` change is one of its cost if there is any, and `former` has the nodes of its earlier names.
 */
function course(models, nightly, node) {
  const changes = models.about.changes[node] ?? [];
  const days = nightly.map((night, k) => {
    const row = night?.rowOf[node] ?? -1;
    return {
      measured: row >= 0 ? night.columns.measured[row] : NaN,
      forecast: row >= 0 ? night.predict(row, state.at) : NO_FORECAST,
      change: changes.find(({ night: name }) => name === nights[k]),
    };
  });
  const latest = changes.find((one) => one.badge !== "renamed") ?? changes[0];
  const former = [...new Set(changes.map(({ was }) => was))].filter((was) => was !== null);
  return { node, days, latest, former, isWorse: days.at(-1).change?.badge === "worse" };
}

function valueScale(values) {
  const [low, high] = values.some(Number.isFinite) ? extent(values) : [0, 1];
  const lacking = Math.max(LEAST_SPREAD * Math.max(Math.abs(low), Math.abs(high)) - (high - low), 0) / 2;
  return scale(low - lacking, high + lacking > low ? high + lacking : low + 1, false);
}

function sparkline(days) {
  const height = valueScale(days.map(({ measured }) => measured));
  const place = ({ measured }, k) => [
    (SPARK_WIDTH * (k + 1)) / days.length,
    SPARK_HEIGHT * (1 - height.fraction(measured)),
  ];
  const points = days.map(place).filter(([, y]) => Number.isFinite(y));
  const line = el("polyline", { points: points.join(" "), "data-kind": days.at(-1).change?.badge });
  return el("svg.sparkline", { width: SPARK_WIDTH, height: SPARK_HEIGHT, "aria-hidden": true }, line);
}

/** When a change holds. One that is fixed or accepted has a row on that night, and began before. */
function when({ badge: kind, night, first_night: first }) {
  if (["fixed", "accepted", "renamed"].includes(kind)) return `on ${named(night)}`;
  const isOver = (kind === "worse" || kind === "undecided") && night !== nights.at(-1);
  return isOver ? `from ${named(first)} to ${shortened(night, 30)}` : `since ${named(first)}`;
}

function trendRow(tree, { node, days, latest, former }, nodes, current, search) {
  const { measured, forecast, change: mark } = days.at(-1);
  const name = el("button.link", { tabindex: node === current ? 0 : -1 }, nodeName(tree, node, search));
  const go = (step) => () => update({ select: [tree.address(nodes[nodes.indexOf(node) + step] ?? node)] });
  const onkeydown = (event) => obey(event, { ArrowUp: go(-1), ArrowDown: go(1) });
  const isAlsoRenamed = former.length > 0 && latest.badge !== "renamed";
  const marks = latest && [badge(latest.badge), el("span.note", when(latest)), isAlsoRenamed && badge("renamed")];
  return el(
    "tr",
    { "aria-current": node === current, onclick: go(0), onkeydown },
    subjectCell([name, placeAmong(tree, node, nodes)], marks),
    el("td.course", sparkline(days)),
    el("td.number.now", datum(measured), el("div.second", mark?.ratio)),
    el("td.number.predicted", el("b", datum(forecast.value))),
  );
}

/** The last night before a change began, or else the night before the newest. */
function lastGoodNight({ days, latest }) {
  const known = (k) => k >= 0 && k < days.length - 1 && Number.isFinite(days[k].forecast.value);
  const wanted = latest ? [nights.indexOf(latest.last_good_night), nights.indexOf(latest.first_night) - 1] : [];
  return [...wanted, ...[...days.keys()].reverse()].find(known);
}

function changeSentence(mark, metric) {
  if (!mark) return `The gate marks no night in the ${shortened(metric, 40)} of this call path.`;
  const isOfCost = !["fixed", "renamed"].includes(mark.badge);
  const size = isOfCost && mark.ratio && `, by ${mark.ratio} in the largest runs`;
  return [badge(mark.badge), isOfCost && mark.kind && ` in ${mark.kind}`, ` ${when(mark)}`, size, "."];
}

/** Draw one value of each night. `pick` gives its `value`, and perhaps the `lower` and `upper` end of its interval. */
async function drawCourse(element, days, pick, unit, onNight) {
  const values = days.map(pick);
  const height = valueScale(
    values.flatMap(({ value, lower, upper }) => [value, lower, Math.min(upper, 3 * Math.abs(value))]),
  );
  const hasIntervals = "lower" in values[0];
  const kinds = days.map((day, k) => day.change?.badge ?? (unjudged.includes(nights[k]) && "not judged"));
  const points = values.map((one, k) => {
    const told = `${plain(named(nights[k]), 60)}: ${number(one.value)}${hasIntervals ? ` (${interval(one)})` : ""}`;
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
  const tickWidth = LETTER_WIDTH * Math.min(Math.max(...nights.map(({ length }) => length), 4), 20);
  const stride = Math.ceil((days.length * tickWidth) / Math.max(element.clientWidth - 100, tickWidth));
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

async function showCourse({ tree, about, rowOf }, shown) {
  const { node, days, latest, former } = shown;
  const compare = (k) => rowOf[node] >= 0 && openPlot(tree, node, { against: k < days.length - 1 ? nights[k] : "" });
  const before = rowOf[node] >= 0 ? lastGoodNight(shown) : -1;
  fill(byId("trend-name"), el("b", nodeName(tree, node)), callers(tree, node));
  const formerly = (was) => el("div.line", el("span.note", "formerly"), nodeName(tree, was), callers(tree, was));
  fill(byId("trend-former"), former.map(formerly));
  announce("trend-link", before >= 0 && `Plot beside ${named(nights[before])} ›`);
  byId("trend-link").onclick = () => compare(before);
  fill(byId("trend-change"), changeSentence(latest, about.name));
  fill(byId("trend-forecast-title"), `Forecast${atPoint(state.at)}, with its ${level} interval`);
  await drawCourse(byId("trend-measured"), days, ({ measured }) => ({ value: measured }), about.unit, compare);
  await drawCourse(byId("trend-forecast"), days, ({ forecast }) => forecast, about.unit, compare);
}

const followsRegression = ({ changes }) =>
  Object.values(changes).some(([latest]) => latest.badge === "worse" && latest.night === nights.at(-1));

/** Links to the regressions that the table lacks: those in other metrics, and those that a search or a limit hides. */
function hiddenRegressions({ about }, followed, listed) {
  const link = (changes, text) => el("button.link", { onclick: () => update(changes) }, `${text} ›`);
  const [found, shown] = [followed, listed].map((courses) => courses.filter(({ isWorse }) => isWorse).length);
  const elsewhere = description.regressions.map(([name, count]) => {
    const metric = description.metrics.findIndex((one) => one.name === name && followsRegression(one));
    const lacking = name === about.name ? count - found : count;
    const text = `${counted(lacking, "regression")} in ${shortened(name, 30)}`;
    if (metric >= 0 && name !== about.name) return link({ metric, filter: "", select: [] }, text);
    return lacking > 0 && link({ view: "findings" }, `${text}, listed in Findings`);
  });
  const searched = `${counted(found - shown, "regression")} that the search hides`;
  return [found > shown && link({ filter: "" }, searched), ...elsewhere].filter(Boolean);
}

function showTable({ about, tree, count }, followed, listed, current, search) {
  const nodes = listed.map(({ node }) => node);
  const rows = listed.map((one) => trendRow(tree, one, nodes, current, search));
  fill(byId("trend-title"), `${labelled(about)} from ${named(nights[0])} to ${shortened(nights.at(-1), 30)}`);
  fill(byId("trend-rows").tBodies[0], rows);
  const notes = [
    !followed && "The report has no trends of this metric. Write it again with --metric to see them. ",
    search && !rows.length && `No trend matches “${shortened(state.filter, 60)}”. `,
    followed > 0 &&
      followed < count &&
      `Trends follow the ${counted(followed, "call path")} that changed or are largest.`,
  ];
  fill(byId("trend-note"), notes);
  if (innerWidth > NARROWEST_SIDE_BY_SIDE) rows[nodes.indexOf(current)]?.scrollIntoView({ block: "nearest" });
}

/** Show the trends of some models. `report` takes what is wrong with the address. */
export async function showTrends(models, report) {
  const nightly = await loadNights(models);
  const followed = new Set([...(nightly.at(-1)?.columns.node ?? []), ...Object.keys(models.about.changes).map(Number)]);
  const urgency = ({ isWorse, latest }) => (isWorse ? 2 : latest ? 1 : 0);
  const size = ({ days }) => days.at(-1).forecast.value || 0;
  const courses = Array.from(followed, (node) => course(models, nightly, node));
  courses.sort((a, b) => urgency(b) - urgency(a) || size(b) - size(a));
  const search = searchFor(models.tree, state.filter);
  const listed = courses.filter(({ node, former }) => !search || [node, ...former].some((one) => search.found[one]));
  const { nodes, problems } = resolveSelection(models, (listed[0] ?? courses[0])?.node, (node) => followed.has(node));
  const hidden = hiddenRegressions(models, courses, listed);
  announce("trend-hidden", hidden.length > 0 && ["Not in this list:", hidden]);
  showTable(models, courses.length, listed, nodes[0], search);
  byId("trend-charts").hidden = !courses.length;
  if (!courses.length) return;
  report(problems);
  await showCourse(
    models,
    courses.find(({ node }) => node === nodes[0]),
  );
}
