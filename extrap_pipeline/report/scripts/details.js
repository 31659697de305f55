// The caption below the plot: each plotted call path with its formula, prediction and quality.

import { parameters } from "./data.js";
import { byId, el, fill } from "./dom.js";
import { exact, interval, number, pointText, shortened, withUnit } from "./format.js";
import { badges, callers, datum, flagChips, formula, nodeName, swatch } from "./parts.js";

function prediction(models, row, point, unit) {
  const result = models.predict(row, point);
  const range = el("span.note", " (", datum(result.lower), " to ", datum(result.upper), ")");
  return el("span.prediction", { title: `95% interval: ${interval(result)}` }, el("b", datum(result.value), withUnit("", unit)), range);
}

function formulas(models, row) {
  const segments = models.details.segments(row).map(({ axis, start, end, formula: text }) => {
    const range = `${shortened(parameters[axis].name, 24)} = ${exact(start)} to ${exact(end)}`;
    return el("div", formula(text), el("span.note", ` for ${range}`));
  });
  return segments.length ? segments : formula(models.formula(row));
}

function facts(models, row, point) {
  const { smape, adjustedR2, runnerUp } = models.details.quality(row);
  const { unit } = models.about;
  const oldRow = models.old?.rowOf[models.columns.node[row]] ?? -1;
  const own = models.details.formulaValue(row, point);
  const departs = Math.abs(own / models.predict(row, point).value - 1) > 0.05;
  const quality = `mean error ${number(smape, 2)}% (SMAPE)${Number.isFinite(adjustedR2) ? `, adjusted R² ${number(adjustedR2, 4)}` : ""}`;
  return [
    ["Formula", formulas(models, row)],
    [
      parameters.length ? "Forecast" : "Value",
      [
        prediction(models, row, point, unit),
        parameters.length > 0 && el("span.note", ` at ${pointText(parameters, point)}`, departs && `; the formula gives ${number(own)}`),
      ],
    ],
    oldRow >= 0 && ["Baseline", [prediction(models.old, oldRow, point, unit), el("span.note", " from "), formula(models.old.formula(oldRow))]],
    runnerUp && ["Runner-up", formula(runnerUp)],
    ["Fit", [quality, " ", badges(models, row), flagChips(models.flags(row), true)]],
  ].filter(Boolean);
}

export function showDetails(models, nodes, point) {
  const entry = (node, position) => {
    const row = models.rowOf[node];
    const head = el("div.line", swatch(position), el("b", nodeName(models.tree, node)), callers(models.tree, node, 4));
    const oldRow = models.old?.rowOf[node] ?? -1;
    const before = oldRow >= 0 && el("span.note", `baseline ${number(models.old.predict(oldRow, point).value)}, now `);
    if (nodes.length > 1) return el("section.brief", head, el("span", before, prediction(models, row, point, models.about.unit)));
    return el("section", head, el("dl", facts(models, row, point).map(([term, what]) => [el("dt", term), el("dd", what)])));
  };
  fill(byId("details"), nodes.map(entry));
}
