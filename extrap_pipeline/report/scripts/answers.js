// The three answers at the top of the overview: what dominates, what grows fastest, and how far to trust it.

import { description, largestRun, level, parameters } from "./data.js";
import { byId, el, fill } from "./dom.js";
import { counted, interval, number, percent, probability, roughly, withUnit } from "./format.js";
import { datum, growthChip, NOTABLE_RISK } from "./parts.js";
import { assignment, atPoint, parameterName } from "./points.js";
import { plotLink } from "./selection.js";
import { update } from "./state.js";

const GRADES = ["Firm", "Rough", "Weak"]; // by the `doubt` of a flag
const [ROUGH, WEAK] = [1, 2];
const NO_DOUBT = { doubt: 0, words: "first place is clear" };
const NOTABLE_GAIN = 0.05;
const [ROUGH_SPAN, WEAK_SPAN, ROUGH_SHARE] = [2, 5, 0.25];
const MOST_SHARE = 1.05; // of a total that has a model of its own, past which the models contradict each other
const EMERGING_SHARE = 0.05; // of the total, that the upper end of an emerging call path's interval must reach

/** The bits of the flags that cast doubt on a prediction. */
const DOUBTFUL = description.flags.reduce((bits, { bit, doubt }) => (doubt ? bits | bit : bits), 0);

const amount = (models, value) => withUnit(number(value), models.about.unit);

/** An answer's card: its title, its one-line `lead`, and perhaps some sentences. */
const card = (title, lead, ...text) => [el("h2", title), el("p.lead", lead), text.length > 0 && el("p", text)];

/** The first of some rows with the largest key. */
const largestBy = (rows, key) => rows.reduce((best, row) => (key(row) > key(best) ? row : best), rows[0]);

function overtaking(ranking, row, axis) {
  const { models, leaderNow } = ranking;
  if (row === leaderNow) return "It leads already.";
  const scale = ranking.overtakesAt(row, axis);
  const leader = plotLink(models, leaderNow);
  if (Number.isNaN(scale)) return ["Today's leader is ", leader, "."];
  if (scale <= largestRun[axis]) return ["Today ", leader, " leads."];
  return ["It overtakes ", leader, ` at about ${assignment(parameters[axis].name, roughly(scale))}.`];
}

function dominates(ranking, axis) {
  const { models, point } = ranking;
  const { addsUp, isRate, measuredTotal } = models.about;
  const row = ranking.callPaths[0];
  const title = (isRate ? "Lowest" : addsUp ? "Dominates" : "Highest") + atPoint(point);
  if (!ranking.value.some(Boolean)) return card(title, "Nothing", "Every value of this metric is 0.");
  const share = models.share(row, point);
  const now = models.columns.measured[row];
  const value = amount(models, ranking.value[row]);
  const size = share ? [`${value}, or `, el("b", datum(share.value, percent)), " of the total"] : el("b", value);
  if (!point.length) return card(title, plotLink(models, row), size, ".");
  const today = Number.isFinite(now) && `, against ${share ? percent(now / measuredTotal) : number(now)} now`;
  const beside = models.columns.isConcurrent[row] > 0 && "It runs beside the main threads, so it is not in the total. ";
  return card(title, plotLink(models, row), size, today, ". ", beside, overtaking(ranking, row, axis));
}

/** The first row of the ranking by growth, if it grows. Negligible ones count only where even the leader is one. */
function fastestRow({ models, callPaths }, axis) {
  const areAllSmall = models.growth(callPaths[0], axis).negligible;
  const grows = ({ kind, negligible }) => kind !== "constant" && kind !== "falls" && (areAllSmall || !negligible);
  const growing = callPaths.filter((row) => grows(models.growth(row, axis)));
  return largestBy(growing, (row) => -models.growth(row, axis).place);
}

function change({ models, value }, row) {
  const now = models.columns.measured[row];
  const then = el("b", amount(models, value[row]));
  return [Number.isFinite(now) ? `from ${number(now)} now to ` : "to ", then, " at the target. "];
}

/** A forecast can rise on the trend of the largest runs though no formula grows. */
function risingForecast(ranking) {
  const { models, value } = ranking;
  const gain = (row) => value[row] - models.columns.measured[row] || 0;
  const row = largestBy(ranking.callPaths, gain);
  const matters = gain(row) > NOTABLE_GAIN * Math.abs(models.about.measuredTotal ?? value[row]);
  return matters && ["The forecast rises most for ", plotLink(models, row), ", ", change(ranking, row)];
}

/** The call path that the other answers miss: it may outgrow the program, and its worst case matters. */
function emerging(ranking, named) {
  const { models, upper, total, callPaths } = ranking;
  const least = EMERGING_SHARE * total.value;
  const candidates = callPaths.filter(
    (row) => models.risk(row) >= NOTABLE_RISK && upper[row] >= least && !named.includes(row),
  );
  const row = largestBy(candidates, (one) => upper[one]);
  if (row === undefined) return null;
  const chance = datum(models.risk(row), probability);
  const worst = ` likely to outgrow the program, up to ${amount(models, upper[row])}.`;
  return el("span.emerging", "Watch ", plotLink(models, row), ": ", chance, worst);
}

/** For a rate, the bad news is a fall. */
function fallsMost(ranking) {
  const { models, value, callPaths } = ranking;
  const kept = (row) => (models.columns.measured[row] > 0 ? value[row] / models.columns.measured[row] : Infinity);
  const row = largestBy(callPaths, (one) => -kept(one));
  const falls = kept(row) < 1 - NOTABLE_GAIN;
  const text = [falls && ["It goes ", change(ranking, row)], "This metric is a rate, so higher is better."];
  return card("Falls most up to the target", falls ? plotLink(models, row) : "None falls", text);
}

/** What is still to be said where no formula grows in one parameter. */
function nothingGrows(ranking, axis) {
  const other = parameters.findIndex((_, k) => fastestRow(ranking, k) >= 0);
  const turn = () => update({ axis: other });
  const scope = `Of ${counted(ranking.callPaths.length, "call path")}, none above ${percent(description.negligible)}`;
  const calm = `${scope} of the total grows with ${parameterName(axis)}. `;
  const elsewhere = other >= 0 && el("button.link", { onclick: turn }, `Some grow with ${parameterName(other)} ›`);
  return [emerging(ranking, []) || risingForecast(ranking) || calm, elsewhere];
}

function growsFastest(ranking, axis) {
  const { models } = ranking;
  if (!parameters.length) return card("Grows fastest", "Unknown", "Growth needs runs at several scales.");
  if (models.about.isRate) return fallsMost(ranking);
  const title = `Grows fastest with ${parameterName(axis)}`;
  const [row, leader] = [fastestRow(ranking, axis), ranking.callPaths[0]];
  if (row === undefined) return card(title, "No large call path grows", nothingGrows(ranking, axis));
  const more = emerging(ranking, [row, leader]) || (row !== leader && overtaking(ranking, row, axis));
  return card(title, [plotLink(models, row), growthChip(models, row, axis)], "It goes ", change(ranking, row), more);
}

/** The part of the listed predictions that comes from models with a doubtful flag. */
function doubtfulShare({ models, value, callPaths }) {
  let [doubtful, all] = [0, 0];
  for (const row of callPaths) {
    const size = Math.abs(value[row]) || 0;
    all += size;
    if (models.columns.flags[row] & DOUBTFUL) doubtful += size;
  }
  return doubtful / all || 0;
}

/** The reasons to doubt that a row leads, each as a `doubt` and a few `words`. Among equals the first is named. */
function doubts(ranking, row, doubtful) {
  const { models, point } = ranking;
  const { value, lower, upper } = ranking.prediction(row);
  const span = lower * upper > 0 ? Math.max(upper / lower, lower / upper) : lower === upper ? 1 : Infinity;
  const rivals = ranking.rivals(row, ranking.callPaths);
  const isFar = largestRun.some((largest, k) => largest > 0 && point[k] > description.farthest * largest);
  return [
    models.about.isStated && value > MOST_SHARE * ranking.total.value && { doubt: WEAK, words: "it exceeds the total" },
    rivals > 0 && { doubt: ROUGH, words: `${counted(rivals, "other")} could lead` },
    ...models.flags(row),
    span > ROUGH_SPAN && { doubt: span > WEAK_SPAN ? WEAK : ROUGH, words: "a wide interval" },
    isFar && { doubt: ROUGH, words: "far past the runs" },
    doubtful > ROUGH_SHARE && { doubt: ROUGH, words: "many doubtful fits" },
  ].filter((reason) => reason.doubt);
}

function trust(ranking) {
  const { models } = ranking;
  const row = ranking.callPaths[0];
  const title = "How far to trust it";
  if (!parameters.length) return card(title, "No forecast", "These are the measured values.");
  if (!ranking.value.some(Boolean)) return card(title, "Nothing to forecast");
  const doubtful = models.about.addsUp ? doubtfulShare(ranking) : 0;
  const gravest = largestBy(doubts(ranking, row, doubtful), ({ doubt }) => doubt) ?? NO_DOUBT;
  const grade = GRADES[gravest.doubt];
  const flags = models.flags(row).filter(({ doubt }) => doubt);
  const own = flags.length > 0 && `Its model is flagged: ${flags.map(({ words }) => words).join(", ")}.`;
  const others =
    models.about.addsUp && `Doubtful fits carry ${doubtful ? percent(doubtful) : "none"} of the prediction.`;
  const range = withUnit(interval(ranking.prediction(row)), models.about.unit);
  const lead = [el("span.level", { "data-level": grade }, grade), el("span.aside", gravest.words)];
  return card(title, lead, `The leader's ${level} interval is ${range}. `, own || others);
}

export function showAnswers(ranking, axis) {
  fill(byId("dominates"), dominates(ranking, axis));
  fill(byId("grows"), growsFastest(ranking, axis));
  fill(byId("trust"), trust(ranking));
}
