// Forecasts of sums, and their shares: the twin of program/intervals.py and program/shares.py, which explain the
// method. A test holds the two equal.

import { forecast, LEVEL, relativeReach } from "./forecast.js";

/** The row that stands for the whole program. */
export const TOTAL = -1;
const [CORRELATION, USUAL_REACH, TREND_WEIGHT, LEAST_SKEW] = [0.4, 0.7, 1.5, 1.5];
const LARGEST = 1e150;
const MOST_REMEMBERED = 4e6; // values of members
const NO_MOMENTS = { value: 0, size: 0, up: 0, reach: 0, down: 0, downSquares: 0, near: 0, back: 0 };

const bounded = (value) => Math.min(Math.max(value || 0, -LARGEST), LARGEST);

/** The nearest point of the measured `ranges`, one behind it, and the number of such steps to a point. */
function trendPoints(point, ranges) {
  const near = point.map((value, k) => Math.min(Math.max(value, ranges[k][0]), ranges[k][1]));
  const ahead = ranges.map(([, last], k) => (point[k] > last && last > 0 ? Math.log(point[k] / last) : 0));
  const own = ranges.map(([first, last], k) => ahead[k] && ahead[k] / Math.log(last / Math.max(first, last / 2)));
  const steps = Math.max(0, ...own);
  return { near, back: near.map((value, k) => value * Math.exp(-(ahead[k] / steps || 0))), steps };
}

function intervalOf({ value, near, back, highest, steps, ...sum }, steady, level) {
  const size = Math.max(sum.size, 1 / LARGEST);
  const down = steady * Math.sqrt(CORRELATION * sum.down ** 2 + (1 - CORRELATION) * sum.downSquares);
  const hasTrend = steps > 0 && Math.min(near, back) > 0 && value > down;
  const pull = hasTrend ? Math.min((near * (near / back) ** steps) / value, 1) : 1;
  const shared = Math.sqrt((sum.reach / size) * USUAL_REACH * (steps + 0.5));
  const upward = shared + TREND_WEIGHT * Math.log(pull);
  const up = Math.min(Math.max(size * Math.expm1(upward), highest - value, LEAST_SKEW * down), sum.up);
  const [low, high] = [Math.max((value - down) * pull, value - sum.down), value + up * steady];
  const reach = relativeReach(level);
  const moved = (end) => (Math.min(value, end) > 0 ? value * (end / value) ** reach : value + (end - value) * reach);
  return { value, lower: low < 0 ? moved(low) : Math.max(moved(low), 0), upper: moved(high) };
}

/** Rows that each add up a range of members, as forecasts.py wrote them. Most rows have one member. */
export class Sums {
  #values = new Map();
  #latest = {};

  /** For a derived metric, `derive(member, point, level)` gives the predictions that follow from other sums. */
  constructor(about, columns, derive) {
    Object.assign(this, { about, columns, derive, size: columns.weight.length });
    const { inTotal } = columns;
    this.soleInTotal = inTotal.indexOf(1) === inTotal.lastIndexOf(1) ? inTotal.indexOf(1) : -1;
  }

  /** How many forecasts one value of a row takes, roughly. */
  cost = (row) => (this.#sole(row) >= 0 && !this.derive ? 1 : this.size);

  valueAt(row, point) {
    if (this.#sole(row) >= 0) return this.#memberValue(this.#sole(row), point);
    const values = this.#valuesAt(point);
    let sum = 0;
    this.#forMembers(row, (member, weight) => {
      sum += weight * values[member];
    });
    return sum;
  }

  /** A row's `value`, and the `lower` and `upper` end of its interval at a level in percent. */
  predict(row, point, level) {
    if (this.#sole(row) >= 0) return this.#member(this.#sole(row), point, level);
    const steady = row === TOTAL ? this.about.steadiness : this.columns.steadiness[row];
    return intervalOf(this.moments(row, point), steady, level);
  }

  /** What a row holds besides a part of it with some `moments`, like `predict`. */
  restOf(row, part, point, level) {
    const whole = this.moments(row, point);
    const rest = Object.fromEntries(Object.keys(whole).map((name) => [name, Math.max(whole[name] - part[name], 0)]));
    return intervalOf({ ...rest, highest: rest.value, steps: whole.steps }, 1, level);
  }

  /** A row's share of the total, like `predict`. `isStated` says that a table has measured the total on its own. */
  share(row, point, level, isStated) {
    const [part, whole] = [this.predict(row, point, level), this.predict(TOTAL, point, level)];
    const value = part.value / whole.value;
    const { lower, upper } = isStated
      ? propagate(([a, b]) => a / b, [part, whole])
      : propagate(([a, b]) => a / (a + b), [part, this.restOf(TOTAL, this.moments(row, point), point, level)]);
    if (Math.abs(value - 1) <= 1e-9) return { value, lower: value, upper: value };
    return { value, lower: Math.min(lower, value), upper: Math.max(Math.min(upper, 1), value) };
  }

  /** What the interval of a row needs to know of its members. */
  moments(row, point) {
    const { value, up, down, near, back, steps, sums } = this.#membersAt(point);
    if (sums.has(row)) return sums.get(row);
    const sum = { ...NO_MOMENTS, highest: -Infinity, steps };
    this.#forMembers(row, (member, weight) => {
      const size = Math.max(Math.abs(value[member]), down[member]) + 1 / LARGEST;
      const reach = size * Math.log1p(up[member] / size);
      sum.value += weight * value[member];
      sum.size += weight * size;
      sum.reach += weight * reach;
      sum.up += weight * up[member];
      sum.down += weight * down[member];
      sum.downSquares += weight * down[member] ** 2;
      sum.near += weight * near[member];
      sum.back += weight * back[member];
      sum.highest = Math.max(sum.highest, value[member] + up[member]);
    });
    return sums.set(row, sum).get(row);
  }

  #memberValue = (member, point) => this.derive?.(member, point, LEVEL)?.value ?? forecast(this.columns, member, point);

  #member(member, point, level) {
    const own = { value: 0.5, lower: 0.5, upper: 0.5 };
    own.value = forecast(this.columns, member, point, own, level);
    return this.derive?.(member, point, level) ?? own;
  }

  /** The only member of a row, or -1 if it has several. */
  #sole(row) {
    if (row === TOTAL) return this.soleInTotal;
    return this.columns.count[row] === 1 ? this.columns.first[row] : -1;
  }

  #forMembers(row, visit) {
    const { first, count, weight, inTotal } = this.columns;
    const [from, to] = row === TOTAL ? [0, this.size] : [first[row], first[row] + count[row]];
    for (let member = from; member < to; member++) if (row !== TOTAL || inTotal[member]) visit(member, weight[member]);
  }

  #valuesAt(point) {
    const [known, key] = [this.#values, point.join()];
    if (known.size * this.size > MOST_REMEMBERED) known.clear();
    const ofMember = (_, member) => bounded(this.#memberValue(member, point));
    if (!known.has(key)) known.set(key, new Float64Array(this.size).map(ofMember));
    return known.get(key);
  }

  #membersAt(point) {
    if (this.#latest.key === point.join()) return this.#latest;
    const [value, up, down] = [0, 1, 2].map(() => new Float64Array(this.size));
    for (let member = 0; member < this.size; member++) {
      const ends = this.#member(member, point, LEVEL);
      value[member] = bounded(ends.value);
      up[member] = bounded(ends.upper) - value[member];
      down[member] = value[member] - bounded(ends.lower);
    }
    const { near, back, steps } = trendPoints(point, this.about.ranges);
    const trend = { near: this.#valuesAt(near), back: this.#valuesAt(back), steps };
    this.#latest = { key: point.join(), value, up, down, ...trend, sums: new Map() };
    return this.#latest;
  }
}

/** A function of the values of some predictions whose errors are independent, with its interval. */
export function propagate(compute, operands) {
  const values = operands.map(({ value }) => value);
  const value = compute(values);
  const end = (side) => {
    const effects = operands.map(({ lower, upper }, k) => {
      const [low, high] = [lower, upper].map((one) => side * (compute(values.with(k, one)) - value));
      return { size: Math.max(low, high, 0), corner: high > low ? upper : lower };
    });
    const squares = Math.hypot(...effects.map(({ size }) => size));
    const corner = Math.abs(compute(effects.map((effect) => effect.corner)) - value);
    return value + side * (Number.isNaN(squares) || corner < squares ? corner : squares);
  };
  return { value, lower: end(-1), upper: end(1) };
}
