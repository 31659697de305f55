// What a finding holds a call path against, drawn into its plot: a budget, an order of growth, or other measurements.

import { colour, plain, scale } from "./charts.js";
import { parameters } from "./data.js";
import { exact, number, withUnit } from "./format.js";
import { CONSTANT, growthValue, outgrows } from "./growth.js";
import { onLine } from "./points.js";

const STEPS = 60;
const CLEAR_GAP = 1.2; // the last run over the curve

/**
 * A curve that starts at the first run and rises in proportion to some growth. Where most of the first run is a
 * constant, that curve can pass above runs that outgrow it. It then takes the slope of the first half of the runs.
 */
function anchored(growth, measured, isOutgrown) {
  const shape = (x) => growthValue(growth, x);
  const usable = measured.filter(({ x, mean }) => Number.isFinite(shape(x)) && shape(x) !== 0 && mean !== 0);
  if (!usable.length) return null;
  const [first, middle, last] = [usable[0], usable[Math.floor(usable.length / 2)], usable.at(-1)];
  const curve = (slope) => (x) => first.mean + slope * (shape(x) - shape(first.x));
  const proportion = first.mean / shape(first.x);
  const hidesGap = isOutgrown && outgrows(growth, CONSTANT) && CLEAR_GAP * curve(proportion)(last.x) > last.mean;
  if (!hidesGap) return curve(proportion);
  const early = (middle.mean - first.mean) / (shape(middle.x) - shape(first.x)) || 0;
  return curve(Math.min(Math.max(early, 0), proportion));
}

function growthPoints({ terms, axes, isOutgrown }, measured, axis, own) {
  const growths = terms.map((term) => ({ poly: term[axis][0], log: term[axis][1] }));
  const fastest = growths.reduce((top, one) => (outgrows(one, top) ? one : top));
  const at = axes.includes(axis) && anchored(fastest, measured, isOutgrown);
  const steps = at ? scale(measured[0].x, own.high, own.logarithmic).steps(STEPS) : [];
  return steps.map((x) => ({ x, y: at(x) }));
}

function budgetLabel({ budget, at }, unit) {
  const place = at.map((value, k) => `${parameters[k].name} = ${exact(value)}`).join(", ");
  return `budget of ${withUnit(number(budget, 6), unit)}${place && ` at ${place}`}`;
}

/** The lines for the findings about one curve, each with its `kind`, its `label` and the `points` of a trace. */
export function referenceLines({ models, row, measured }, through, axis, own) {
  const isOnLine = (point) => onLine(point, through, axis);
  const pointsOf = {
    expected: (reference) => growthPoints(reference, measured, axis, own),
    budget: ({ budget, at }) => (isOnLine(at) ? [own.low, own.high].map((x) => ({ x, y: budget })) : []),
    compared: ({ means }) => means.filter(({ at }) => isOnLine(at)).map(({ at, mean }) => ({ x: at[axis], y: mean })),
  };
  const lines = models.references(row).map((reference) => {
    const { kind, label = budgetLabel(reference, models.about.unit) } = reference;
    const told = (point) => ({ ...point, text: `${plain(label, 80)}: ${number(point.y)}` });
    return { kind, label, points: pointsOf[kind](reference).map(told) };
  });
  return lines.filter(({ points }) => points.length > 0);
}

/** How the trace of a kind of reference looks. */
export function referenceLook(kind) {
  const looks = {
    budget: { line: { color: colour("bad"), width: 1.75 } },
    expected: { line: { color: colour("good"), width: 1.75, dash: "9px,3px,2px,3px" } },
    compared: { line: { color: colour("text"), width: 1 }, marker: { symbol: "x", size: 7 } },
  };
  return looks[kind];
}
