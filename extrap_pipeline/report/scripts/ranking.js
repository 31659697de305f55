// The ranking at a target, with the same numbers as analysis/ranking.py.

import { largestRun } from "./data.js";
import { forecast } from "./forecast.js";

const FARTHEST = 2 ** 64;
const totals = new WeakMap();
let latest = null;

/** A copy of a point with another value on one axis. */
export const moved = (point, axis, value) => point.map((own, k) => (k === axis ? value : own));

/** The numbers below `count`, ordered by falling key. NaN comes last, and ties keep their order. */
export function descending(keys, count = keys.length) {
  const clean = Float64Array.from({ length: count }, (_, row) => (Number.isNaN(keys[row]) ? -Infinity : keys[row]));
  return Int32Array.from(clean.keys()).sort((a, b) => clean[b] - clean[a] || a - b);
}

/** The whole program's prediction at a point; NaN for a metric that does not add up. */
export function totalAt(models, point) {
  if (!totals.has(models)) totals.set(models, new Map());
  const known = totals.get(models);
  const key = point.join();
  if (!known.has(key)) {
    const { weight } = models.columns;
    let sum = 0;
    for (let row = 0; row < weight.length; row++) {
      if (weight[row]) sum += weight[row] * forecast(models.columns, row, point) || 0;
    }
    known.set(key, models.about.addsUp ? sum : NaN);
  }
  return known.get(key);
}

/** The ranking of some models at a point. The latest one is remembered. */
export function rankingOf(models, point) {
  if (latest?.models !== models || latest.point.join() !== point.join()) latest = new Ranking(models, point);
  return latest;
}

class Ranking {
  constructor(models, point) {
    const { weight, measured } = models.columns;
    const [value, lower, upper] = [0, 1, 2].map(() => new Float64Array(weight.length));
    const interval = { lower: 0.5, upper: 0.5 };
    for (let row = 0; row < weight.length; row++) {
      value[row] = forecast(models.columns, row, point, interval);
      lower[row] = interval.lower;
      upper[row] = interval.upper;
    }
    const sum = (column) => (models.about.addsUp ? column.reduce((all, one, k) => all + (one * weight[k] || 0), 0) : NaN);
    Object.assign(this, { models, point, value, lower, upper, order: descending(value, models.count) });
    this.total = { value: sum(value), lower: sum(lower), upper: sum(upper) };
    this.leaderNow = 0;
    for (let row = 0; row < models.count; row++) {
      if (measured[row] > measured[this.leaderNow] || Number.isNaN(measured[this.leaderNow])) this.leaderNow = row;
    }
  }

  share = (row) => this.value[row] / (this.total.value || NaN);
  shareNow = (row) => this.models.columns.measured[row] / (this.models.about.measuredTotal || NaN);

  /** How many other rows have an interval that overlaps this row's. */
  rivals(row) {
    let count = -1;
    for (let other = 0; other < this.models.count; other++) {
      count += !(this.lower[other] > this.upper[row] || this.upper[other] < this.lower[row]);
    }
    return count;
  }

  /** The least value on an axis, from the largest run on, at which a row passes today's leader; NaN if there is none. */
  overtakesAt(row, axis) {
    const start = largestRun[axis];
    const leads = (scale) => {
      const point = moved(this.point, axis, scale);
      return forecast(this.models.columns, row, point) > forecast(this.models.columns, this.leaderNow, point) * (1 + 1e-9);
    };
    if (!(start > 0) || row === this.leaderNow) return NaN;
    let high = start;
    while (high <= FARTHEST && !leads(high)) high *= 4;
    if (high > FARTHEST) return NaN;
    let low = Math.max(high / 4, start);
    for (let step = 0; step < 14 && low < high; step++) {
      const middle = Math.sqrt(low * high);
      [low, high] = leads(middle) ? [low, middle] : [middle, high];
    }
    return high;
  }
}
