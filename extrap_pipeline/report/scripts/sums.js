// The twin of program/intervals.py and program/shares.py, which explain the method. A test holds the two equal.

import { forecast, relativeReach } from "./forecast.js";

const CORRELATION = 0.8;
const [STEADY, LEAST_WIDTH] = [0.2, 0.3];
const LARGEST = 1e150;
const ADDING = ["value", "up", "down", "upSquares", "downSquares", "near", "back"];

const bounded = (value, least = -LARGEST) => Math.min(Math.max(value || 0, least), LARGEST);
const bend = (values, k) => Math.log(values[k - 1]) - 2 * Math.log(values[k]) + Math.log(values[k + 1]);

/** The points at which a sum needs its members, besides the target. `ranges` has each parameter's first and last. */
function neededPoints(point, ranges) {
  const near = point.map((value, k) => Math.min(Math.max(value, ranges[k][0]), ranges[k][1]));
  const ahead = ranges.map(([, last], k) => (point[k] > last && last > 0 ? Math.log(point[k] / last) : 0));
  const own = ranges.map(([first, last], k) => ahead[k] && ahead[k] / Math.log(last / Math.max(first, last / 2)));
  const steps = Math.max(0, ...own);
  const back = near.map((value, k) => value * Math.exp(-(ahead[k] / steps || 0)));
  const along = [0, 0.25, 0.5, 0.75, 1].map((place) =>
    ranges.map(([first, last]) => (first > 0 ? first * (last / first) ** place : first + (last - first) * place)),
  );
  return { near, back, steps, along };
}

function intervalOf({ value, near, back, highest, ...sum }, steps, steady, level) {
  let up = Math.sqrt(CORRELATION * sum.up ** 2 + (1 - CORRELATION) * sum.upSquares);
  let down = Math.sqrt(CORRELATION * sum.down ** 2 + (1 - CORRELATION) * sum.downSquares);
  const hasTrend = steps > 0 && Math.min(near, back) > 0 && value > down;
  const pull = hasTrend ? Math.min((near * (near / back) ** steps) / value, 1) : 1;
  up = Math.min(Math.max(up * pull, highest - value), sum.up);
  down = Math.min(value - (value - down) * pull, sum.down);
  const reach = relativeReach(level);
  const [low, high] = [value - down * steady, value + up * steady];
  const moved = (end) => (Math.min(value, end) > 0 ? value * (end / value) ** reach : value + (end - value) * reach);
  return { value, lower: low < 0 ? moved(low) : Math.max(moved(low), 0), upper: moved(high) };
}

/** A sum of models at one point. `ranges` has the first and the last measured value of each parameter. */
export class Sum {
  constructor(point, ranges, level = 95) {
    Object.assign(this, { point, level, needed: neededPoints(point, ranges), count: 0 });
    this.moments = { ...Object.fromEntries(ADDING.map((name) => [name, 0])), highest: -Infinity };
    [this.totals, this.bends, this.values] = [0, 1, 2].map(() => new Float64Array(5));
    this.interval = { lower: 0.5, upper: 0.5 };
  }

  /** Add one row of the columns that `forecast` takes. It may stand for `weight` rows like it. */
  add(columns, row, weight = 1) {
    const { moments, needed, interval, values } = this;
    const value = bounded(forecast(columns, row, this.point, interval));
    const [up, down] = [bounded(interval.upper) - value, value - bounded(interval.lower)];
    moments.value += weight * value;
    moments.up += weight * up;
    moments.down += weight * down;
    moments.upSquares += weight * up * up;
    moments.downSquares += weight * down * down;
    moments.near += weight * bounded(forecast(columns, row, needed.near));
    moments.back += weight * bounded(forecast(columns, row, needed.back));
    moments.highest = Math.max(moments.highest, value + up);
    let isPositive = true;
    for (let k = 0; k < values.length; k++) {
      values[k] = bounded(forecast(columns, row, needed.along[k]), 1 / LARGEST);
      isPositive &&= values[k] > 1 / LARGEST;
      this.totals[k] += weight * values[k];
    }
    for (let k = 1; isPositive && k < values.length - 1; k++) {
      this.bends[k] += weight * (bend(values, k) * values[k]) ** 2;
    }
    this.first ??= { columns, row };
    this.count += weight;
    return this;
  }

  /** The `value` of the sum, and the `lower` and `upper` end of its interval. A single row keeps its own. */
  result() {
    if (this.count === 1) {
      const own = {};
      own.value = forecast(this.first.columns, this.first.row, this.point, own, this.level);
      return own;
    }
    let [own, expected] = [0, 0];
    for (let k = 1; k < this.totals.length - 1; k++) {
      own += bend(this.totals, k) ** 2;
      expected += this.bends[k] / this.totals[k] ** 2;
    }
    const steady = Math.min(Math.max(Math.sqrt((own + 1e-6) / (STEADY ** 2 * expected + 1e-6)), LEAST_WIDTH), 1);
    return intervalOf(this.moments, this.needed.steps, steady, this.level);
  }

  /** What this sum holds besides a part of it, like `result`. */
  restWithout(part) {
    const rest = Object.fromEntries(ADDING.map((name) => [name, Math.max(this.moments[name] - part.moments[name], 0)]));
    return intervalOf({ ...rest, highest: rest.value }, this.needed.steps, 1, this.level);
  }
}

/** A function of two results whose errors are independent. It must rise with the first and fall with the second. */
function propagate(compute, a, b) {
  const value = compute(a.value, b.value);
  const reach = (one, other) => {
    const squares = Math.hypot(compute(one, b.value) - value, compute(a.value, other) - value);
    const corner = Math.abs(compute(one, other) - value);
    return Number.isNaN(squares) || corner < squares ? corner : squares;
  };
  return { lower: value - reach(a.lower, b.upper), upper: value + reach(a.upper, b.lower) };
}

/** The share of one `Sum` in another, like `result`. `isStated` says that a table has measured the whole on its own. */
export function share(part, whole, isStated = false) {
  const [own, all] = [part.result(), whole.result()];
  const value = own.value / all.value;
  const { lower, upper } = isStated
    ? propagate((a, b) => a / b, own, all)
    : propagate((a, b) => a / (a + b), own, whole.restWithout(part));
  if (Math.abs(value - 1) <= 1e-9) return { value, lower: value, upper: value };
  return { value, lower: Math.min(lower, value), upper: Math.max(Math.min(upper, 1), value) };
}
