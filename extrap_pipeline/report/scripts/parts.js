// Small pieces that several views show.

import { parameters } from "./data.js";
import { byId, el } from "./dom.js";
import { exponent, number, percent, shortened } from "./format.js";

const POWER = /\^(?:\((-?\d+\/\d+)\)|(-?[\d.]+))/;
const LONGEST_TITLE = 2000;
const flagTerms = new Map(Array.from(byId("flag-meanings").querySelectorAll("dt"), (term) => [term.dataset.flag, term]));

/** A rounded number that carries its exact value. */
export const datum = (value, format = number) => el("data", { value }, format(value));

/** A formula as the store writes it, set with raised exponents. */
export function formula(text) {
  const pieces = shortened(text, 600).replaceAll(" * ", "\u202f·\u202f").replaceAll("log2(", "log₂(").split(POWER);
  const set = pieces.map((piece, k) => piece && (k % 3 ? el("sup", piece) : piece.replaceAll(" - ", " − ")));
  return el("span.formula", { title: shortened(text, LONGEST_TITLE) }, set);
}

function growthClass({ poly, log }) {
  if (poly < 0 || (poly === 0 && log < 0)) return "falls";
  if (poly === 0) return log ? "logarithmic" : "constant";
  if (poly < 1) return "sublinear";
  return poly === 1 && log <= 0 ? "linear" : "superlinear";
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
  return el(`span.growth.${kind}`, { title: `Growth in ${shortened(whole)}: ${kind}` }, factors);
}

export function growthTitle(axis) {
  return parameters.length > 1 ? `Growth in ${shortened(parameters[axis].name, 8)}` : "Growth".repeat(parameters.length);
}

export const badges = (models, row) => models.badges(row).map((kind) => el("span.badge", { "data-kind": kind }, kind));

/** Some flags, in full or in their short forms. */
export function flagChips(flags, inFull = false) {
  return flags.map((flag) => {
    const term = flagTerms.get(flag);
    return el("span.flag", { title: term?.nextSibling.textContent }, inFull || !term ? flag : term.textContent);
  });
}

/** A node's name, in full or brief, which shows the whole call path when pointed at. */
export function nodeName(tree, node, text = tree.name(node)) {
  return el("bdi.name", { title: shortened(tree.path(node), LONGEST_TITLE) }, shortened(text));
}

/** The nearest callers of a node, which tell it from others of its name. */
export function callers(tree, node, most = 2) {
  const chain = tree.callers(node).reverse();
  const names = chain.slice(0, most).map((above) => shortened(tree.brief(above), 60));
  return chain.length > 0 && el("bdi.callers", `in ${names.join(" ‹ ")}${chain.length > most ? " ‹ …" : ""}`);
}

/** A share as a number above a bar. `more` is drawn pale behind it. */
export function shareBar(share, more = share) {
  const part = (name, size) => el(`i.${name}`, { style: `width: ${100 * Math.min(Math.max(size || 0, 0), 1)}%` });
  return el("span.share", datum(share, percent), el("span.bar", part("more", more), part("own", share)));
}

/** The colour and the shape that stand for the n-th curve. */
export const swatch = (position) => el(`i.swatch.series-${position}`);
