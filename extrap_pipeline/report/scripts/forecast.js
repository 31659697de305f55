// The twin of pmnf/formulas.py and modeling/forecast.py, which explains the state. A test holds the two equal.

const [SHARED, PER_PARAMETER] = [3, 19];
const [SIGNED, LOG_OFFSET, MARGIN] = [0, 1, 2];
const [FIRST, LAST, START, STOP, END, INNER, OUTER, UPWARD, DOWNWARD] = [0, 1, 2, 3, 4, 5, 10, 13, 16];
const HORIZONS = [1, 2, 8, 64].map(Math.log);
const INNER_KNOTS = [0, 0.25, 0.5, 0.75, 1];
export const LEVEL = 95;
const LARGEST_LOG = 50;
const LARGEST_VALUE = 1e308;

const clip = (value, low, high) => Math.min(Math.max(value, low), high);
const logarithm = (value) => Math.log(Math.max(value, 1e-30));

/** One of a batch of formulas at a point. */
export function evaluate({ constant, coefficients, poly, log }, row, point) {
  const terms = coefficients.length / constant.length;
  let sum = 0;
  for (let term = row * terms; term < (row + 1) * terms; term++) {
    if (coefficients[term] === 0) continue;
    let product = 1;
    for (let k = 0, at = term * point.length; k < point.length; k++, at++) {
      if (poly[at] !== 0) product *= point[k] ** poly[at];
      if (log[at] !== 0) product *= Math.log2(point[k]) ** log[at];
    }
    sum += coefficients[term] * product;
  }
  return constant[row] + sum;
}

/** The line through 0 at the first knot and `state[from + i] - level` at the others, continued straight. */
function polyline(x, knots, state, from, level) {
  let sum = 0;
  for (let k = 0, before = level; k < knots.length - 1 && x > knots[k]; before = state[from + k++]) {
    const length = knots[k + 1] - knots[k];
    const covered = k === knots.length - 2 ? x - knots[k] : Math.min(x - knots[k], length);
    sum += (covered * (state[from + k] - before)) / length;
  }
  return sum;
}

const clamped = [];

function formulaWithin(models, row, point, axes) {
  const { state } = models;
  if (clamped.length !== point.length) clamped.length = point.length;
  for (let k = 0, at = axes; k < point.length; k++, at += PER_PARAMETER) {
    clamped[k] = clip(point[k], state[at + START], state[at + STOP]);
  }
  const value = evaluate(models, row, clamped);
  if (Number.isFinite(value)) return value;
  for (let k = 0, at = axes; k < point.length; k++, at += PER_PARAMETER) {
    clamped[k] = clip(clamped[k], state[at + FIRST], state[at + LAST]);
  }
  return evaluate(models, row, clamped);
}

/** How far an interval of this level, in percent, reaches on the ln scale, as a multiple of the 95% interval. */
export const relativeReach = (level) => Math.log1p(-level / 100) / Math.log1p(-LEVEL / 100);

/** One model's prediction at a point. If `interval` is given, it gets the `lower` and `upper` ends at the `level`. */
export function forecast(models, row, point, interval, level = LEVEL) {
  const { state } = models;
  const shared = row * (SHARED + PER_PARAMETER * point.length);
  let correction = 0;
  let upward = state[shared + MARGIN] ** 2;
  let downward = upward;
  for (let k = 0, at = shared + SHARED; k < point.length; k++, at += PER_PARAMETER) {
    const first = state[at + FIRST];
    const last = state[at + LAST];
    const zero = first > 0 ? 0 : first - (last > first ? (last - first) / 4 : 1);
    const here = logarithm(point[k] - zero);
    const low = logarithm(first - zero);
    const high = logarithm(last - zero);
    const inside = clip((here - low) / Math.max(logarithm(state[at + END] - zero) - low, 1e-30), 0, 1);
    correction += state[at + INNER] + polyline(inside, INNER_KNOTS, state, at + INNER + 1, state[at + INNER]);
    correction += polyline(here - high, HORIZONS, state, at + OUTER, 0);
    if (interval) {
      const outside = Math.max(here - high, low - here);
      upward += polyline(outside, HORIZONS, state, at + UPWARD, 0) ** 2;
      downward += polyline(outside, HORIZONS, state, at + DOWNWARD, 0) ** 2;
    }
  }
  const signed = state[shared + SIGNED] > 0;
  const floor = signed ? -LARGEST_VALUE : 0;
  const base = formulaWithin(models, row, point, shared + SHARED);
  const value = clip(base * Math.exp(Math.min(correction, LARGEST_LOG)), floor, LARGEST_VALUE);
  if (interval) {
    const up = Math.min(Math.sqrt(upward) * relativeReach(level), LARGEST_LOG);
    const down = Math.min(Math.sqrt(downward) * relativeReach(level), LARGEST_LOG);
    const size = Math.min(Math.abs(value) + Math.exp(state[shared + LOG_OFFSET]), LARGEST_VALUE);
    const lower = signed ? value - size * Math.expm1(down) : value - size + size * Math.exp(-down);
    interval.lower = clip(lower, floor, value);
    interval.upper = Math.min(value + size * Math.expm1(up), LARGEST_VALUE);
  }
  return value;
}
