// What a finding holds a call path against, drawn into its plot: a budget, an order of growth, or other measurements.

import { colour, plain } from "./charts.js";
import { parameters } from "./data.js";
import { exact, number, withUnit } from "./format.js";
import { CONSTANT, growthValue, outgrows } from "./growth.js";
import { onLine } from "./points.js";

const STEPS = 60;

/**
 * A curve of some growth beside measurements. It starts at the first. One that rises also meets the last, as any
 * constant may be added to it, so that it parts from the forecast only by its shape.
 */
function anchored(growth, measured) {
  const usable = measured.filter(({ x }) => Number.isFinite(growthValue(growth, x)));
  if (!usable.length) return null;
  const [first, last] = [usable[0], usable.at(-1)];
  const [from, to] = [first, last].map(({ x }) => growthValue(growth, x));
  const slope = (last.mean - first.mean) / (to - from);
  if (outgrows(growth, CONSTANT) && slope > 0) return (x) => first.mean + slope * (growthValue(growth, x) - from);
  const start = usable.find(({ x }) => growthValue(growth, x) !== 0);
  return start ? (x) => (start.mean * growthValue(growth, x)) / growthValue(growth, start.x) : null;
}

function growthPoints({ terms, axes }, measured, axis, own) {
  const growths = terms.map((term) => ({ poly: term[axis][0], log: term[axis][1] }));
  const fastest = growths.reduce((top, one) => (outgrows(one, top) ? one : top));
  const at = anchored(fastest, measured);
  const steps = at && axes.includes(axis) ? own.steps(STEPS).filter((x) => x >= measured[0].x) : [];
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
