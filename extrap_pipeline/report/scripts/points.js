// Points of the parameter space: arrays with one value for each of the page's parameters.

import { parameters } from "./data.js";
import { exact, shortened } from "./format.js";

/** A copy of a point with another value on one axis. */
export const moved = (point, axis, value) => point.map((own, k) => (k === axis ? value : own));

/** Whether a point lies on the line that runs along an axis through another. */
export const onLine = (point, through, axis) => point.every((value, k) => k === axis || value === through[k]);

export const parameterName = (axis) => shortened(parameters[axis].name, 24);

/** `p = 4,096`, which no line break splits. */
export const assignment = (name, value) => `${shortened(name, 24)}\u00a0=\u00a0${value}`;

/** `p = 4,096, n = 50`. */
export function pointText(point, leaveOut = -1) {
  const parts = parameters.map(({ name }, k) => assignment(name, exact(point[k])));
  return parts.filter((_, k) => k !== leaveOut).join(", ");
}

/** ` at p = 4,096`, or nothing where the runs have no parameter. */
export const atPoint = (point) => (point.length ? ` at ${pointText(point)}` : "");
