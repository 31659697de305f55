// Orders of growth, each as the exponents `poly` and `log` of `x^poly * log2(x)^log`.

export const CONSTANT = { poly: 0, log: 0 };
const LINEAR = { poly: 1, log: 0 };
const TOLERANCE = 1e-9;

/** The classes that colours stand for, from the slowest, each with its name. */
export const GROWTH_CLASSES = {
  falls: "falls",
  constant: "constant",
  logarithmic: "logarithmic",
  sublinear: "below linear",
  linear: "linear",
  superlinear: "above linear",
};

/** Whether one growth is faster than another. */
export function outgrows(one, other) {
  const gap = one.poly - other.poly;
  return gap > TOLERANCE || (gap > -TOLERANCE && one.log - other.log > TOLERANCE);
}

export function growthClass(growth) {
  if (outgrows(CONSTANT, growth)) return "falls";
  if (!outgrows(growth, CONSTANT)) return "constant";
  if (outgrows(growth, LINEAR)) return "superlinear";
  if (outgrows(LINEAR, growth)) return growth.poly > TOLERANCE ? "sublinear" : "logarithmic";
  return "linear";
}

/** A growth's value at `x`. */
export const growthValue = ({ poly, log }, x) => (poly ? x ** poly : 1) * (log ? Math.log2(x) ** log : 1);
