// The report's models. A metric is decoded when it is first shown, and its measurements when they are first plotted.

import { CallTree } from "./calltree.js";
import { evaluate } from "./forecast.js";
import { deriver } from "./ratios.js";
import { Sums } from "./sums.js";
import { offsets, stringTable, unpack } from "./unpack.js";

export const description = JSON.parse(document.getElementById("description").textContent);
export const parameters = description.parameters;
export const largestRun = parameters.map((parameter) => parameter.largest);

/** Such as `95%`. */
export const level = `${description.level}%`;

const FORECASTS_PER_CHART = 400_000;
export const NO_FORECAST = { value: NaN, lower: NaN, upper: NaN };
const decoded = new Map();

/** The call tree and the string table. */
export const shared = Promise.all([description.tree, description.strings].map(unpack)).then(([nodes, strings]) => {
  const text = stringTable(strings);
  return { tree: new CallTree(nodes, text), text };
});

async function decodeSums(about) {
  const derive = about.derived && deriver(about.derived, await Promise.all(about.derived.operands.map(decodeSums)));
  return new Sums(about, await unpack(about.block), derive);
}

async function decode(about) {
  const [sums, columns, { tree, text }] = await Promise.all([decodeSums(about.forecasts), unpack(about.rows), shared]);
  return new Models({ about, sums, columns, tree, text });
}

/** The models that an entry of the description stands for, or null for none. Each is decoded once. */
function load(about) {
  if (about && !decoded.has(about)) decoded.set(about, decode(about));
  return decoded.get(about) ?? null;
}

/**
 * The models of the metric at a position in the description. Their `old` are those of the night `against`, or else the
 * baseline's, if there are any.
 */
export async function loadMetric(position, against = "") {
  const about = description.metrics[position];
  const night = about.nights[description.trend?.nights.indexOf(against)];
  const [models, old] = await Promise.all([load(about), load(against ? night : about.old)]);
  models.old = old;
  return models;
}

/** A metric's followed models on each night of a study, with null where a night has none. */
export const loadNights = (models) => Promise.all(models.about.nights.map(load));

/** The listed models of one metric. Each is a `row`, and has a `node` in the tree. */
class Models {
  constructor(parts) {
    const { columns, tree } = parts;
    Object.assign(this, parts, { old: null, count: columns.node.length, details: null });
    this.rowOf = new Int32Array(tree.size).fill(-1);
    for (let row = 0; row < this.count; row++) this.rowOf[columns.node[row]] = row;
  }

  short = (row) => this.tree.short(this.columns.node[row]);
  formula = (row) => this.text(this.columns.formula[row]);
  constant = (row) => this.sums.columns.constant[this.sums.columns.formula[row]];
  flags = (row) => description.flags.filter(({ bit }) => this.columns.flags[row] & bit);
  badges = (row) => description.badges.filter((_, bit) => this.columns.badges[row] & (1 << bit));
  references = (row) => this.about.references[this.columns.node[row]] ?? [];

  /** The probability of growing faster than the program. NaN where there is no program, or nothing but this row. */
  risk = (row) => (this.about.addsUp && !this.about.isAlone ? this.columns.risk[row] : NaN);

  /** A point in the order of these models' own parameters. A baseline may have them in another than the page. */
  ownPoint = (point) => this.about.axes.map((axis) => point[axis]);

  /** The `value`, `lower` and `upper` of one row at a point. */
  predict(row, point) {
    return this.columns.isThrottled[row]
      ? NO_FORECAST
      : this.sums.predict(row, this.ownPoint(point), description.level);
  }

  /** The same of a row's share of the whole program, or null if it has none. */
  share(row, point) {
    return this.columns.hasShare[row] ? this.sums.share(row, point, description.level, this.about.isStated) : null;
  }

  valueAt = (row, point) => this.sums.valueAt(row, this.ownPoint(point));
  formulaAt = (row, point) => evaluate(this.sums.columns, this.sums.columns.formula[row], this.ownPoint(point));

  /** At how many points, up to `most`, a chart can afford to forecast a row. */
  affordable = (row, most) => Math.min(Math.max(Math.floor(FORECASTS_PER_CHART / this.sums.cost(row)), 8), most);

  /** The `kind` and `text` of a row's growth in one parameter, and its `place` in the ranking by that growth. */
  growth(row, axis) {
    const { chip, growthPlace, negligible } = this.columns;
    const at = row * Math.max(parameters.length, 1) + axis;
    return { ...this.about.chips[chip[at]], place: growthPlace[at], negligible: negligible[at] > 0 };
  }

  async loadDetails() {
    this.details ??= new Details(await unpack(this.about.details), this);
    await this.old?.loadDetails();
  }
}

/** Measurements, segments and the quality of the fits. */
class Details {
  constructor(columns, models) {
    Object.assign(this, { columns, models, starts: offsets(columns.counts) });
    const width = parameters.length;
    const length = columns.counts.length / models.count;
    this.points = Array.from({ length }, (_, k) => Array.from(columns.points.subarray(k * width, (k + 1) * width)));
  }

  /** Each point that has a row: its repetitions, their mean, and the half-width of its 95% t-interval or NaN. */
  measurements(row) {
    return this.points.flatMap((point, k) => {
      const cell = row * this.points.length + k;
      const values = Array.from(this.columns.values.subarray(this.starts[cell], this.starts[cell + 1]));
      const count = values.length;
      const mean = values.reduce((sum, value) => sum + value, 0) / count;
      const variance = values.reduce((sum, value) => sum + (value - mean) ** 2, 0) / (count - 1);
      return count ? [{ point, values, mean, margin: this.columns.student[count] * Math.sqrt(variance / count) }] : [];
    });
  }

  /** The segments of a row that has several, in order. */
  segments(row) {
    const { segmentRow, segmentAxis, segmentRange, segmentFormula } = this.columns;
    const found = [];
    for (let k = segmentRow.indexOf(row); k >= 0 && segmentRow[k] === row; k++) {
      const [start, end] = segmentRange.subarray(2 * k, 2 * k + 2);
      const at = (point) => evaluate(this.columns, k, this.models.ownPoint(point));
      found.push({ axis: segmentAxis[k], start, end, formula: this.models.text(segmentFormula[k]), at });
    }
    return found;
  }

  /** A row's formula at a point. A segment holds until the next one starts. */
  formulaValue(row, point) {
    const segment = this.segments(row).findLast((one, k) => k === 0 || one.start <= point[one.axis]);
    return segment ? segment.at(point) : this.models.formulaAt(row, point);
  }

  quality(row) {
    const [smape, adjustedR2] = this.columns.quality.subarray(2 * row, 2 * row + 2);
    return { smape, adjustedR2, runnerUp: this.models.text(this.columns.runnerUp[row]) };
  }
}
