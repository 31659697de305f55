// Small pieces that several views show.

import { description, parameters } from "./data.js";
import { el } from "./dom.js";
import { exponent, number, percent, probability, shortened } from "./format.js";
import { GROWTH_CLASSES, growthClass } from "./growth.js";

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
  const growth = models.growth(row, axis);
  const { poly, log } = growth;
  const kind = growthClass(growth);
  if (kind === "constant") return el("span.growth.constant", "constant");
  const whole = parameters[axis].name;
  const name = whole.length > 5 ? Array.from(whole)[0] : whole;
  const raised = (power) => power !== 1 && el("sup", exponent(power));
  const factors = [poly !== 0 && [name, raised(poly)], log !== 0 && [poly ? " log" : "log", raised(log), ` ${name}`]];
  return el(`span.growth.${kind}`, { title: `Growth in ${shortened(whole)}: ${GROWTH_CLASSES[kind]}` }, factors);
}

export function growthTitle(axis) {
  if (parameters.length > 1) return `Growth in ${shortened(parameters[axis].name, 8)}`;
  return parameters.length ? "Growth" : "";
}

export const badge = (kind) => el("span.badge", { "data-kind": kind }, kind);

/** The flags among some bits, the gravest first. */
export const flagsOf = (bits) => description.flags.filter(({ bit }) => bits & bit);

/** One chip for the flags among some bits. It names the gravest, and counts the others. */
export function flagChip(bits) {
  const flags = flagsOf(bits);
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

/** A share as a number above a bar. `more` is drawn pale behind it. */
export function shareBar(share, more = share) {
  const part = (name, size) => el(`i.${name}`, { style: `width: ${100 * Math.min(Math.max(size || 0, 0), 1)}%` });
  return el("span.share", datum(share, percent), el("span.bar", part("more", more), part("own", share)));
}

/** The colour and the shape that stand for the n-th curve. */
export const swatch = (position) => el(`i.swatch.series-${position}`);
