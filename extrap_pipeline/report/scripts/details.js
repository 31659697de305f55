// The caption below the plot: each plotted call path with its prediction, its formula, its whole name and its path.

import { level, parameters } from "./data.js";
import { byId, el, fill } from "./dom.js";
import { counted, exact, number, percent, probability, shortened, withUnit } from "./format.js";
import { nodeName, placeAmong } from "./names.js";
import { badge, datum, formula, range, shareRange, swatch } from "./parts.js";
import { atPoint, parameterName } from "./points.js";
import { tell } from "./state.js";

const NOTABLE_DEPARTURE = 0.05;
const LONGEST_NAME = 20_000;
let shown = "";

const note = (...text) => el("span.note", text);
const fact = (term, ...what) => [el("dt", term), el("dd", what)];

function prediction(models, row, point, unit) {
  const result = models.predict(row, point);
  const value = el("b", datum(result.value), withUnit("", unit));
  return el("span.prediction", { title: `With its ${level} interval` }, value, note(" (", range(result), ")"));
}

function formulaFact(models, row) {
  const segments = models.details.segments(row).map(({ axis, start, end, formula: text }) => {
    return el("div", formula(text), note(` for ${parameterName(axis)} = ${exact(start)} to ${exact(end)}`));
  });
  return fact("Formula", segments.length ? segments : formula(models.formula(row)));
}

/** The forecast where the plot ends, the earlier one there, and the one at the `target`. */
function forecastFacts(models, row, point, target) {
  const { old, about } = models;
  const oldRow = old?.rowOf[models.columns.node[row]];
  const own = models.details.formulaValue(row, point);
  const departs = Math.abs(own / models.valueAt(row, point) - 1) > NOTABLE_DEPARTURE;
  const place = note(atPoint(point), departs && `; the formula gives ${number(own)}`);
  const before = oldRow >= 0 && [prediction(old, oldRow, point, about.unit), " with ", formula(old.formula(oldRow))];
  const outside = point.join() !== target.join() && note(atPoint(target), ", outside this plot");
  const share = !about.isAlone && models.share(row, target);
  return [
    fact(parameters.length ? "Forecast" : "Value", prediction(models, row, point, about.unit), place),
    before && fact(el("bdi.title", shortened(old.about.title, 24)), before),
    outside && fact("Target", prediction(models, row, target, about.unit), outside),
    share && fact("Share", datum(share.value, percent), note(" (", shareRange(share), ") at the target")),
  ];
}

function fitFacts(models, row) {
  const { smape, adjustedR2, runnerUp } = models.details.quality(row);
  const isConstant = Number.isFinite(Number(models.formula(row)));
  const explained = !isConstant && Number.isFinite(adjustedR2) && `, adjusted R² ${number(adjustedR2, 4)}`;
  const flags = models.flags(row).map(({ words, meaning }) => el("span.flag", { title: meaning }, words));
  const risk = models.risk(row);
  return [
    runnerUp && fact("Runner-up", formula(runnerUp)),
    fact("Fit", `mean error ${number(smape, 2)}% (SMAPE)`, explained, " ", models.badges(row).map(badge), flags),
    Number.isFinite(risk) && fact("Risk", datum(risk, probability), " likely to grow faster than the program"),
  ];
}

function copyButton(what, text) {
  const onclick = async () => {
    try {
      await navigator.clipboard.writeText(text());
      tell(`The whole ${what} is on the clipboard.`);
    } catch {
      tell("The browser does not let this page use the clipboard. Select the text and copy it.");
    }
  };
  return el("button.copy", { onclick, "aria-label": `Copy the whole ${what}` }, "Copy");
}

/** The whole name, and the path in short names. Where those differ from the whole ones, a click spells them out. */
function identityFacts(tree, node) {
  const chain = [...tree.callers(node), node];
  const steps = chain.map((one, k) => [k > 0 && " › ", el("bdi", shortened(tree.short(one), LONGEST_NAME))]);
  const path = el("span.path", steps);
  const spellOut = (event) => {
    fill(path, el("bdi", shortened(tree.path(node), chain.length * LONGEST_NAME)));
    event.target.remove();
  };
  const isAbridged = chain.some((one) => tree.short(one) !== tree.name(one));
  const more = isAbridged && el("button.copy", { onclick: spellOut }, `Show ${counted(chain.length, "whole name")}`);
  const whole = el("bdi.whole", shortened(tree.name(node), LONGEST_NAME));
  return [
    tree.short(node) !== tree.name(node) &&
      fact(
        "Name",
        copyButton("name", () => tree.name(node)),
        whole,
      ),
    fact(
      "Path",
      copyButton("call path", () => tree.path(node)),
      more,
      path,
    ),
  ];
}

/** Describe the nodes at `point`, where their drawn lines end. That need not be the `target`. */
export function showDetails(models, nodes, point, target) {
  const { tree, rowOf, about } = models;
  const heading = (node, k) => el("div.line", swatch(k), el("b", nodeName(tree, node)), placeAmong(tree, node, nodes));
  const brief = (node, k) => el("div.brief", heading(node, k), prediction(models, rowOf[node], point, about.unit));
  const sections = nodes.map((node, k) => {
    const row = rowOf[node];
    const facts = [formulaFact(models, row), forecastFacts(models, row, point, target), fitFacts(models, row)];
    return el("section", heading(node, k), el("dl", facts, identityFacts(tree, node)));
  });
  const legend = nodes.length > 1 && [note(point.length > 0 && `Forecasts${atPoint(point)}`), nodes.map(brief)];
  fill(byId("details"), legend, sections);
  if (shown !== nodes.join()) byId("details").scrollTop = 0;
  shown = nodes.join();
}
