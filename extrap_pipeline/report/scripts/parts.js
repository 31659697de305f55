// Small pieces that several views show.

import { parameters } from "./data.js";
import { el } from "./dom.js";
import { number, percent, probability, shortened } from "./format.js";

const POWER = /\^(?:\((-?\d+\/\d+)\)|(-?[\d.]+))/;
const LONGEST_TITLE = 2000;
export const NOTABLE_RISK = 0.5;

/** A rounded number that carries its exact value. */
export const datum = (value, format = number) => el("data", { value }, format(value));

/** A formula as the store writes it, set with raised exponents. A line may break only between its terms. */
export function formula(text) {
  const raised = (term) => term.split(POWER).map((piece, k) => piece && (k % 3 ? el("sup", piece) : piece));
  const signs = shortened(text, 600)
    .replaceAll(" * ", "\u202f·\u202f")
    .replaceAll("log2(", "log₂(")
    .replaceAll(" - ", " − ");
  const terms = signs.split(/ (?=[+−] )/).map((term, k) => [k > 0 && " ", el("span.term", raised(term))]);
  return el("span.formula", { title: shortened(text, LONGEST_TITLE) }, terms);
}

/** A row's growth in one parameter, in words and in colour. */
export function growthChip(models, row, axis) {
  const { kind, text } = models.growth(row, axis);
  const level = kind === "falls" && models.constant(row) > 0 && ` to ${number(models.constant(row), 2)}`;
  return parameters.length > 0 && el(`span.growth.${kind}`, formula(text), level);
}

export const badge = (kind) => el("span.badge", { "data-kind": kind }, kind);

/** One chip for some flags. It names the gravest, and counts the others. */
export function flagChip(flags) {
  const title = flags.map(({ words, meaning }) => `${words}: ${meaning}`).join("\n");
  return flags.length > 0 && el("span.flag", { title }, flags[0].short, flags.length > 1 && ` +${flags.length - 1}`);
}

/** The probability that a row grows faster than the program, where it is more likely than not. */
export function riskChip(models, row) {
  const risk = models.risk(row);
  const title = `${probability(risk)} likely to grow faster than the whole program`;
  return risk >= NOTABLE_RISK && el("span.risk", { title }, "outgrows ", datum(risk, probability));
}

/** A table's cell with a call path on one line, and more about it on a second. */
export const subjectCell = (first, second) => el("td.subject", el("div.line", first), el("div.line.second", second));

/** A prediction's interval, whose ends carry their exact values. */
export const range = ({ lower, upper }) => [datum(lower), " to ", datum(upper)];

/** The same of a share, widened to whole percent, or to tenths where it is narrow. */
export function shareRange({ lower, upper }) {
  const parts = upper - lower < 0.02 ? 10 : 1;
  const whole = (round) => (end) => number(round(Number((100 * parts * end).toFixed(6))) / parts);
  return [datum(lower, whole(Math.floor)), " to ", datum(upper, whole(Math.ceil)), "%"];
}

/** A row's share of the total, above its interval or, with `more`, above a bar with that share drawn pale behind it. */
export function shareCell({ models, point }, row, more) {
  const share = models.share(row, point);
  if (!share) return models.columns.isConcurrent[row] ? el("span.note", "concurrent") : "–";
  const part = (name, size) => el(`i.${name}`, { style: `width: ${100 * Math.min(Math.max(size || 0, 0), 1)}%` });
  const bar = more !== undefined && el("span.bar", part("more", more), part("own", share.value));
  const below = bar || (point.length > 0 && el("div.second", shareRange(share)));
  return [el("span.share", datum(share.value, percent)), below];
}

/** The colour and the shape that stand for the n-th curve. */
export const swatch = (position) => el(`i.swatch.series-${position}`);
