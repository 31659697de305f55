// The three answers at the top of the overview: what dominates, what grows fastest, and how far to trust it.

import { description, largestRun, parameters } from "./data.js";
import { byId, el, fill } from "./dom.js";
import { counted, interval, number, percent, pointText, roughly, shortened, withUnit } from "./format.js";
import { datum, growthChip, nodeName } from "./parts.js";
import { update } from "./state.js";

const DISQUALIFYING = ["too few points", "parameters confounded"];
const DOUBTFUL = [...DISQUALIFYING, "poor fit", "noisy repetitions"];
const NOTABLE_GAIN = 0.05;
const [ROUGH_SPAN, WEAK_SPAN, ROUGH_SHARE] = [2, 5, 0.25];

/** A call path's name that opens its plot. */
export function plotLink(models, row) {
  const onclick = () => update({ view: "tree", search: "", select: [models.path(row)] });
  return el("button.link", { onclick }, nodeName(models.tree, models.columns.node[row], models.brief(row)));
}

/** The flags of a row that cast doubt on its prediction. */
export const doubts = (models, row) => models.flags(row).filter((flag) => DOUBTFUL.includes(flag));

const amount = (models, value) => withUnit(number(value), models.about.unit);

function overtaking(ranking, row, axis) {
  const { models, leaderNow } = ranking;
  if (row === leaderNow) return "It leads already.";
  const scale = ranking.overtakesAt(row, axis);
  const leader = el("bdi", shortened(models.brief(leaderNow), 28));
  if (Number.isNaN(scale)) return ["It never overtakes today's leader, ", leader, "."];
  if (scale <= largestRun[axis]) return ["Today ", leader, " leads."];
  return ["It overtakes ", leader, ` at about ${shortened(parameters[axis].name, 24)}\u00a0=\u00a0${roughly(scale)}.`];
}

function dominates(ranking, axis) {
  const { models, point } = ranking;
  const row = ranking.order[0];
  const title = el("h2", parameters.length ? `Dominates at ${pointText(parameters, point)}` : "Dominates");
  if (!ranking.value.some(Boolean)) return [title, el("p.lead", "Nothing"), el("p", "Every value of this metric is 0.")];
  const [share, now] = [ranking.share(row), ranking.shareNow(row)];
  const value = amount(models, ranking.value[row]);
  const size = Number.isFinite(share) ? [`${value}, or `, el("b", datum(share, percent)), " of the total"] : el("b", value);
  const today = Number.isFinite(now) ? percent(now) : amount(models, models.columns.measured[row]);
  const compared = parameters.length > 0 && Number.isFinite(models.columns.measured[row]);
  return [
    title,
    el("p.lead", plotLink(models, row)),
    el("p", size, compared ? `, against ${today} in the largest run. ` : ". ", parameters.length > 0 && overtaking(ranking, row, axis)),
  ];
}

/** The first two rows of the ranking by growth, as far as they grow and have any weight. */
function fastestRows(models, axis) {
  const best = [];
  for (let row = 0; row < models.count; row++) {
    const { poly, log, negligible, place } = models.growth(row, axis);
    if (negligible || poly < 0 || (poly === 0 && log <= 0) || place > best[1]?.place) continue;
    best.push({ row, place });
    best.sort((a, b) => a.place - b.place).splice(2);
  }
  return best.map(({ row }) => row);
}

function change({ models, value }, row) {
  const now = models.columns.measured[row];
  const then = el("b", amount(models, value[row]));
  return [Number.isFinite(now) ? `from ${amount(models, now)} now to ` : "to ", then, " at the target. "];
}

/** A forecast can rise on the trend of the largest runs though no formula grows. */
function risingForecast(ranking) {
  const { models, value } = ranking;
  const gain = (row) => value[row] - models.columns.measured[row] || 0;
  const row = ranking.order.reduce((best, other) => (gain(other) > gain(best) ? other : best));
  const matters = gain(row) > NOTABLE_GAIN * Math.abs(models.about.measuredTotal ?? value[row]);
  return matters && ["The forecast rises most for ", plotLink(models, row), ", ", change(ranking, row)];
}

function growsFastest(ranking, axis) {
  const { models } = ranking;
  if (!parameters.length) {
    return [el("h2", "Grows fastest"), el("p.lead", "Unknown"), el("p", "Growth needs runs at several scales.")];
  }
  const name = shortened(parameters[axis].name, 24);
  const title = el("h2", `Grows fastest with ${name}`);
  const [row, next] = fastestRows(models, axis);
  if (row === undefined) {
    const rising = risingForecast(ranking);
    return [title, el("p.lead", "No formula grows"), el("p", rising || `Apart from negligible ones, all stay level or fall with ${name}.`)];
  }
  const following = next !== undefined && ["Next is ", plotLink(models, next), " ", growthChip(models, next, axis)];
  return [
    title,
    el("p.lead", plotLink(models, row), growthChip(models, row, axis)),
    el("p", "It goes ", change(ranking, row), row === ranking.order[0] ? following : overtaking(ranking, row, axis)),
  ];
}

/** The part of the listed predictions that comes from models with a doubtful flag. */
function doubtfulShare({ models, value }) {
  const verdicts = new Map();
  let [doubtful, all] = [0, 0];
  for (let row = 0; row < models.count; row++) {
    const key = models.columns.flags[row];
    if (!verdicts.has(key)) verdicts.set(key, doubts(models, row).length > 0);
    const size = Math.abs(value[row]) || 0;
    all += size;
    if (verdicts.get(key)) doubtful += size;
  }
  return doubtful / all || 0;
}

function trust(ranking) {
  const { models } = ranking;
  const row = ranking.order[0];
  const title = el("h2", "How far to trust it");
  if (!parameters.length) return [title, el("p.lead", "No forecast"), el("p", "These are the measured values.")];
  if (!ranking.value.some(Boolean)) return [title, el("p.lead", "Nothing to forecast")];
  const [lower, upper] = [ranking.lower[row], ranking.upper[row]];
  const span = lower * upper > 0 ? Math.max(upper / lower, lower / upper) : lower === upper ? 1 : Infinity;
  const [rivals, doubtful] = [ranking.rivals(row), doubtfulShare(ranking)];
  const fatal = models.flags(row).filter((flag) => DISQUALIFYING.includes(flag));
  const isRough = span > ROUGH_SPAN || rivals > 0 || doubtful > ROUGH_SHARE;
  const level = fatal.length || span > WEAK_SPAN ? "Weak" : isRough ? "Rough" : "Firm";
  const place = rivals ? `${counted(rivals, "other")} could lead` : "first place is clear";
  return [
    title,
    el("p.lead", el("span.level", { "data-level": level }, level), el("span.aside", fatal[0] ?? place)),
    el(
      "p",
      `The leader's 95% interval is ${withUnit(interval({ lower, upper }), models.about.unit)}. `,
      doubtful >= 0.0005 ? `Doubtful fits carry ${percent(doubtful)} of the prediction.` : "No large call path has a doubtful fit.",
    ),
  ];
}

/** Where a strong-scaling program stops getting faster. */
export function fastestScale({ about: { fastest, unit } }) {
  if (!fastest) return null;
  if (fastest.processes === null) return "The time per process falls, and the models show no point where that stops.";
  const others = pointText(parameters, largestRun, description.axis);
  const doubt = fastest.is_far ? " That is far past the runs, so it is only a guess." : "";
  const time = withUnit(number(fastest.time), unit);
  return `${others ? `At ${others} the program` : "The program"} stops getting faster at about ${roughly(fastest.processes)} processes, with ${time} each.${doubt}`;
}

export function showAnswers(ranking, axis) {
  fill(byId("dominates"), dominates(ranking, axis));
  fill(byId("grows"), growsFastest(ranking, axis));
  fill(byId("trust"), trust(ranking));
}
