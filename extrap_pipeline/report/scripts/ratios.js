// Derived metrics of sums, which are computed from the sums' forecasts: the twin of program/ratios.py.

import { propagate } from "./sums.js";

const OPERATIONS = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => a / (b || NaN),
  "^": Math.pow,
};

function evaluate(node, values, point) {
  if (typeof node === "number") return node;
  if (!node.of) return "axis" in node ? point[node.axis] : values[node.operand];
  return (OPERATIONS[node.name] ?? Math[node.name])(...node.of.map((one) => evaluate(one, values, point)));
}

/** The function `derive` of `Sums`, from the `Sums` of the operands. Only some `rows` have a sum among theirs. */
export function deriver({ tree, rows, nested: [part, whole] }, operands) {
  const places = new Map(rows.map((row, place) => [row, place]));
  return (member, point, level) => {
    if (!places.has(member)) return undefined;
    const own = operands.map(({ columns }) => places.get(member) % columns.first.length); // one may stand for all
    const forecasts = operands.map((sums, k) => sums.predict(own[k], point, level));
    if (whole === undefined) return propagate((values) => evaluate(tree, values, point), forecasts);
    forecasts[whole] = operands[whole].restOf(own[whole], operands[part].moments(own[part], point), point, level);
    return propagate((values) => evaluate(tree, values.with(whole, values[whole] + values[part]), point), forecasts);
  };
}
