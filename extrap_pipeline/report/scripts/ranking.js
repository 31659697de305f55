// The ranking at a target, with the same numbers as analysis/ranking.py.

import { firstCrossing, STEP, scan } from "./crossing.js";
import { description, largestRun } from "./data.js";
import { evaluate, forecast } from "./forecast.js";
import { moved } from "./points.js";

const FARTHEST = 2 ** 64;
const CROSSING_REACH = 1024;
const totals = new WeakMap();
let latest = null;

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
  #branches;

  constructor(models, point) {
    const { weight, measured } = models.columns;
    const [value, lower, upper] = [0, 1, 2].map(() => new Float64Array(weight.length));
    const interval = { lower: 0.5, upper: 0.5 };
    for (let row = 0; row < weight.length; row++) {
      value[row] = forecast(models.columns, row, point, interval);
      lower[row] = interval.lower;
      upper[row] = interval.upper;
    }
    const sum = (column) =>
      models.about.addsUp ? column.reduce((all, one, k) => all + (one * weight[k] || 0), 0) : NaN;
    Object.assign(this, { models, point, value, lower, upper, order: descending(value, models.count) });
    this.total = { value: sum(value), lower: sum(lower), upper: sum(upper) };
    this.hasWorstCase = point.length > 0 && !models.about.isRate;
    this.callPaths = this.withoutGroups(this.order);
    const now = (row) => (Number.isNaN(measured[row]) ? -Infinity : measured[row]);
    this.leaderNow = this.callPaths.reduce((best, row) => ((now(row) - now(best) || best - row) > 0 ? row : best));
  }

  /** Some rows without the groups, which repeat what others hold, unless there are no others. */
  withoutGroups(rows) {
    const others = rows.filter((row) => !this.models.isGroup(row));
    return others.length ? others : rows;
  }

  prediction = (row) => ({ value: this.value[row], lower: this.lower[row], upper: this.upper[row] });
  share = (row) => this.value[row] / (this.total.value || NaN);
  shareNow = (row) => this.models.columns.measured[row] / (this.models.about.measuredTotal || NaN);

  /** The rows by the upper ends of their intervals. */
  orderByRisk = () => descending(this.upper, this.models.count);

  /** For each node, the prediction with its callees. Where values do not add up, that is the largest among them. */
  branches() {
    if (this.#branches) return this.#branches;
    const { tree, rowOf, about } = this.models;
    const join = about.addsUp && !description.inclusive ? (a, b) => a + b : Math.max;
    const branches = new Float64Array(tree.size);
    for (let node = tree.size - 1; node >= 0; node--) {
      const parent = tree.parent[node];
      branches[node] = join(branches[node], this.value[rowOf[node]] || 0);
      if (parent >= 0) branches[parent] = join(branches[parent], branches[node]);
    }
    this.#branches = branches;
    return branches;
  }

  /** How many others of some rows have an interval that overlaps this row's. */
  rivals(row, rows = this.order) {
    let count = -1;
    for (const other of rows) {
      count += !(this.lower[other] > this.upper[row] || this.upper[other] < this.lower[row]);
    }
    return count;
  }

  /** The least value on an axis, from the largest run on, at which a row passes today's leader; NaN if there is none. */
  overtakesAt(row, axis) {
    const start = largestRun[axis];
    const leads = (scale, compute = forecast) => {
      const point = moved(this.point, axis, scale);
      return (
        compute(this.models.columns, row, point) > compute(this.models.columns, this.leaderNow, point) * (1 + 1e-9)
      );
    };
    if (!(start > 0) || row === this.leaderNow) return NaN;
    const stop = Math.max(start * CROSSING_REACH, this.point[axis] * STEP);
    const doFormulasAgree = scan(start, FARTHEST).some((scale) => leads(scale, evaluate));
    return doFormulasAgree ? firstCrossing(leads, start, stop) : NaN;
  }
}
