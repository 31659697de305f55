// The ranking at a target, with the same numbers as analysis/ranking.py.

import { firstCrossing, STEP, scan } from "./crossing.js";
import { description, largestRun, NO_FORECAST } from "./data.js";
import { moved } from "./points.js";
import { TOTAL } from "./sums.js";

const FARTHEST = 2 ** 64;
const CROSSING_REACH = 1024;
let latest = null;

/** The positions of some keys, from the largest down. NaN comes last, and ties keep their order. */
export function descending(keys) {
  const clean = Float64Array.from(keys, (key) => (Number.isNaN(key) ? -Infinity : key));
  return Int32Array.from(clean.keys()).sort((a, b) => clean[b] - clean[a] || a - b);
}

/** The ranking of some models at a point. The latest one is remembered. */
export function rankingOf(models, point) {
  if (latest?.models !== models || latest.point.join() !== point.join()) latest = new Ranking(models, point);
  return latest;
}

/** The worst come first: the largest values, or the lowest of a rate. */
class Ranking {
  #weights;

  constructor(models, point) {
    const { measured, isRanked } = models.columns;
    const [value, lower, upper] = [0, 1, 2].map(() => new Float64Array(models.count));
    for (let row = 0; row < models.count; row++) {
      ({ value: value[row], lower: lower[row], upper: upper[row] } = models.predict(row, point));
    }
    const sign = models.about.isRate ? -1 : 1;
    Object.assign(this, { models, point, value, lower, upper, order: descending(value.map((one) => sign * one)) });
    this.orderByRisk = () => descending(sign > 0 ? upper : lower.map((end) => -end));
    this.total = models.about.addsUp ? models.predict(TOTAL, point) : NO_FORECAST;
    this.contenders = (rows) => rows.filter((row) => isRanked[row]); // not a table's total, nor what is always 0
    this.callPaths = this.withoutGroups(this.contenders(this.order));
    const now = (row) => (Number.isNaN(measured[row]) ? -Infinity : sign * measured[row]);
    this.leaderNow = this.callPaths.reduce((best, row) => ((now(row) - now(best) || best - row) > 0 ? row : best));
  }

  /** Some rows without the groups, which repeat what others hold, unless there are no others. */
  withoutGroups(rows) {
    const others = rows.filter((row) => !this.models.columns.isGroup[row]);
    return others.length ? others : rows;
  }

  prediction = (row) => ({ value: this.value[row], lower: this.lower[row], upper: this.upper[row] });

  /** What each node weighs: `own` without its callees, and `whole` with them. Negative values weigh nothing. */
  weights() {
    if (this.#weights) return this.#weights;
    const { tree, rowOf, columns } = this.models;
    const [own, whole] = [new Float64Array(tree.size), new Float64Array(tree.size)];
    for (let node = tree.size - 1; node >= 0; node--) {
      const size = columns.isPart[rowOf[node]] ? Math.max(this.value[rowOf[node]], 0) || 0 : 0;
      own[node] = description.inclusive ? Math.max(size - whole[node], 0) : size;
      whole[node] += own[node];
      if (tree.parent[node] >= 0) whole[tree.parent[node]] += whole[node];
    }
    this.#weights = { own, whole };
    return this.#weights;
  }

  /** How many others of some rows have an interval that overlaps this row's. */
  rivals(row, rows) {
    const { lower, upper } = this;
    return rows.filter((other) => other !== row && lower[other] <= upper[row] && upper[other] >= lower[row]).length;
  }

  /** The least value on an axis, from the largest run on, at which a row passes today's leader; NaN if there is none. */
  overtakesAt(row, axis) {
    const { models, leaderNow } = this;
    const start = largestRun[axis];
    const leads = (scale, compute = models.valueAt) => {
      const point = moved(this.point, axis, scale);
      return compute(row, point) > compute(leaderNow, point) * (1 + 1e-9);
    };
    if (!(start > 0) || row === leaderNow || models.about.isRate) return NaN;
    const stop = Math.max(start * CROSSING_REACH, this.point[axis] * STEP);
    const doFormulasAgree = scan(start, FARTHEST).some((scale) => leads(scale, models.formulaAt));
    return doFormulasAgree ? firstCrossing(leads, start, stop) : NaN;
  }
}
