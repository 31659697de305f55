// The caption below the plot: each plotted call path with its prediction, its formula, its whole name and its path.

import { parameters } from "./data.js";
import { byId, el, fill } from "./dom.js";
import { counted, exact, interval, number, probability, shortened, withUnit } from "./format.js";
import { nodeName, placeAmong } from "./names.js";
import { badge, datum, flagsOf, formula, swatch } from "./parts.js";
import { parameterName, pointText } from "./points.js";
import { tell } from "./state.js";

const NOTABLE_DEPARTURE = 0.05;
const LONGEST_NAME = 20_000;
let shown = "";

function prediction(models, row, point, unit) {
  const result = models.predict(row, point);
  const range = el("span.note", " (", datum(result.lower), " to ", datum(result.upper), ")");
  const value = el("b", datum(result.value), withUnit("", unit));
  return el("span.prediction", { title: `95% interval: ${interval(result)}` }, value, range);
}

function formulas(models, row) {
  const segments = models.details.segments(row).map(({ axis, start, end, formula: text }) => {
    const range = `${parameterName(axis)} = ${exact(start)} to ${exact(end)}`;
    return el("div", formula(text), el("span.note", ` for ${range}`));
  });
  return segments.length ? segments : formula(models.formula(row));
}

function forecastFacts(models, row, point) {
  const { unit } = models.about;
  const oldRow = models.old?.rowOf[models.columns.node[row]] ?? -1;
  const own = models.details.formulaValue(row, point);
  const departs = Math.abs(own / models.predict(row, point).value - 1) > NOTABLE_DEPARTURE;
  const place = el("span.note", ` at ${pointText(point)}`, departs && `; the formula gives ${number(own)}`);
  const old = oldRow >= 0 && [prediction(models.old, oldRow, point, unit), el("span.note", " with the formula ")];
  return [
    [parameters.length ? "Forecast" : "Value", [prediction(models, row, point, unit), parameters.length > 0 && place]],
    old && [el("bdi.title", shortened(models.old.about.title, 24)), [old, formula(models.old.formula(oldRow))]],
  ];
}

function fitFacts(models, row) {
  const { smape, adjustedR2, runnerUp } = models.details.quality(row);
  const isConstant = Number.isFinite(Number(models.formula(row)));
  const explained = !isConstant && Number.isFinite(adjustedR2) && `, adjusted R² ${number(adjustedR2, 4)}`;
  const flags = flagsOf(models.flags(row)).map(({ words, meaning }) => el("span.flag", { title: meaning }, words));
  const risk = models.risk(row);
  return [
    runnerUp && ["Runner-up", formula(runnerUp)],
    ["Fit", [`mean error ${number(smape, 2)}% (SMAPE)`, explained, " ", models.badges(row).map(badge), flags]],
    Number.isFinite(risk) && ["Risk", [datum(risk, probability), " likely to grow faster than the program"]],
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
  const path = el(
    "span.path",
    chain.map((one, k) => [k > 0 && " › ", el("bdi", shortened(tree.short(one), LONGEST_NAME))]),
  );
  const spellOut = (event) => {
    fill(path, el("bdi", shortened(tree.path(node), chain.length * LONGEST_NAME)));
    event.target.remove();
  };
  const isAbridged = chain.some((one) => tree.short(one) !== tree.name(one));
  const more = isAbridged && el("button.copy", { onclick: spellOut }, `Show ${counted(chain.length, "whole name")}`);
  const whole = el("bdi.whole", shortened(tree.name(node), LONGEST_NAME));
  return [
    tree.short(node) !== tree.name(node) && ["Name", [copyButton("name", () => tree.name(node)), whole]],
    ["Path", [copyButton("call path", () => tree.path(node)), more, path]],
  ];
}

const factList = (facts) =>
  el(
    "dl",
    facts.filter(Boolean).map(([term, what]) => [el("dt", term), el("dd", what)]),
  );

function heading(tree, nodes, position) {
  const node = nodes[position];
  return el("div.line", swatch(position), el("b", nodeName(tree, node)), placeAmong(tree, node, nodes));
}

function legendLine(models, nodes, position, point) {
  const node = nodes[position];
  const oldRow = models.old?.rowOf[node] ?? -1;
  const before =
    oldRow >= 0 &&
    el(
      "span.note",
      `${shortened(models.old.about.title, 24)} ${number(models.old.predict(oldRow, point).value)}, now `,
    );
  const value = el("span", before, prediction(models, models.rowOf[node], point, models.about.unit));
  return el("section.brief", heading(models.tree, nodes, position), value);
}

/** Describe the nodes at `point`, where their drawn lines end. That need not be the `target`. */
export function showDetails(models, nodes, point, target) {
  const { tree, rowOf, about } = models;
  const isElsewhere = point.join() !== target.join();
  const row = rowOf[nodes[0]];
  if (nodes.length === 1) {
    const place = el("span.note", ` at ${pointText(target)}, outside this plot`);
    const atTarget = isElsewhere && ["Target", [prediction(models, row, target, about.unit), place]];
    const facts = [["Formula", formulas(models, row)], ...forecastFacts(models, row, point), atTarget];
    const list = factList([...facts, ...fitFacts(models, row), ...identityFacts(tree, nodes[0])]);
    fill(byId("details"), el("section", heading(tree, nodes, 0), list));
  } else {
    const place = parameters.length > 0 && `Forecasts at ${pointText(point)}`;
    const each = nodes.map((node, position) => {
      const facts = factList([["Formula", formulas(models, rowOf[node])], ...identityFacts(tree, node)]);
      return el("section.identity", el("div.line", swatch(position), nodeName(tree, node)), facts);
    });
    const caption =
      place && el("p.note.place", place, isElsewhere && ", where these lines end; the target is elsewhere");
    fill(
      byId("details"),
      caption,
      nodes.map((_, position) => legendLine(models, nodes, position, point)),
      each,
    );
  }
  if (shown !== nodes.join()) byId("details").scrollTop = 0;
  shown = nodes.join();
}
