// The report's models. A metric is decoded when it is first shown, and its measurements when they are first plotted.

import { CallTree } from "./calltree.js";
import { evaluate, forecast } from "./forecast.js";
import { offsets, stringTable, unpack } from "./unpack.js";

export const description = JSON.parse(document.getElementById("description").textContent);
export const parameters = description.parameters;
export const largestRun = parameters.map((parameter) => parameter.largest);

const block = (number) => unpack(document.getElementById(`block-${number}`).textContent, description.layouts[number]);
const decoded = new Map();

/** The call tree and the string table. */
export const shared = Promise.all([block(description.tree), block(description.strings)]).then(([nodes, strings]) => {
  const text = stringTable(strings);
  return { tree: new CallTree(nodes, text), text };
});

/** The models that an entry of the description stands for, or null for none. Each is decoded once. */
function load(about) {
  const decode = async () => {
    const [columns, { tree, text }] = await Promise.all([block(about.models), shared]);
    return new Models(about, columns, tree, text);
  };
  if (about && !decoded.has(about)) decoded.set(about, decode());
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

/** The first `count` rows have a node in the tree. Later ones only stand in for what the report does not list. */
class Models {
  constructor(about, columns, tree, text) {
    Object.assign(this, { about, columns, tree, text, old: null, count: columns.node.length, details: null });
    this.rowOf = new Int32Array(tree.size).fill(-1);
    for (let row = 0; row < this.count; row++) this.rowOf[columns.node[row]] = row;
  }

  short = (row) => this.tree.short(this.columns.node[row]);
  formula = (row) => this.text(this.columns.formula[row]);
  flags = (row) => this.columns.flags[row];
  isGroup = (row) => this.columns.isGroup[row] > 0;

  /** The probability of growing faster than the program. NaN where there is no program, or nothing but this row. */
  risk = (row) => (this.about.addsUp && this.columns.weight.length > 1 ? this.columns.risk[row] : NaN);

  references = (row) => this.about.references[this.columns.node[row]] ?? [];
  badges = (row) => this.text(this.columns.badges[row]).split(",").filter(Boolean);

  /** A point in the order of these models' own parameters. A baseline may have them in another than the page. */
  ownPoint = (point) => this.about.axes.map((axis) => point[axis]);

  /** The `value`, `lower` and `upper` of one row at a point. */
  predict(row, point) {
    const result = {};
    result.value = forecast(this.columns, row, this.ownPoint(point), result);
    return result;
  }

  /** The exponents of a row's growth in one parameter, and its place in the ranking by that growth. */
  growth(row, axis) {
    const { growthPoly, growthLog, growthPlace, negligible } = this.columns;
    const at = row * Math.max(parameters.length, 1) + axis;
    return { poly: growthPoly[at], log: growthLog[at], place: growthPlace[at], negligible: negligible[at] > 0 };
  }

  async loadDetails() {
    this.details ??= new Details(await block(this.about.details), this);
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
    return segment ? segment.at(point) : evaluate(this.models.columns, row, this.models.ownPoint(point));
  }

  quality(row) {
    const [smape, adjustedR2] = this.columns.quality.subarray(2 * row, 2 * row + 2);
    return { smape, adjustedR2, runnerUp: this.models.text(this.columns.runnerUp[row]) };
  }
}
