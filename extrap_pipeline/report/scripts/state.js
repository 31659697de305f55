// What the reader has chosen. It lives in the URL's fragment, so that a link opens the same view.

import { description, parameters } from "./data.js";
import { shortened } from "./format.js";
import { parameterName } from "./points.js";

export const MOST_SELECTED = 6;
/** The views that follow the metric and the target. */
export const VIEWS_OF_MODELS = ["overview", "tree", "trends"];
const LARGEST_TARGET = 1e30;

/** The settings that take one of a few words. The first is the default. */
const CHOICES = {
  view: ["overview", "tree", ...(description.trend ? ["trends"] : []), "findings", "data", "help"],
  layout: ["tree", "flat", "icicle"],
  sort: ["predicted", "share", "measured", "growth", "risk", "name"],
  order: ["usual", "reversed"],
  plot: ["curves", "map"],
  panel: ["auto", "shares", "icicle", "speedup"],
  by: ["forecast", "risk"],
  x: ["auto", "log", "linear"],
  y: ["auto", "log", "linear"],
  theme: ["auto", "light", "dark"],
};
const TEXTS = ["search", "filter", "focus", "among", "against"];

/**
 * Besides CHOICES, the state has:
 * - `metric`, the target `at`, and the `axis` in which growth is told. Only their controls change the last two.
 * - `along` and `slice`: the plot's own axis and its own value of each parameter. Null follows `axis` and `at`.
 * - `search` in the call tree and `filter` in the trends.
 * - `select` and `focus` as addresses of call paths, and `among` for the icicle's cell whose call paths are listed.
 * - `against`, the night that is plotted beside the report's own.
 * - `messages` for the reader, which last until the next change.
 */
export const state = {};
let listener = () => {};

/** Why a parameter cannot take a value, or nothing if it can. */
export function objection(axis, value) {
  if (Number.isNaN(value)) return "Write a number, such as 4096, 1e6 or 2^12.";
  if (Math.abs(value) > LARGEST_TARGET) return "The limit is 1e30.";
  return value <= 0 && parameters[axis].values[0] > 0 ? "The models hold for positive values only." : "";
}

function read() {
  const query = new URLSearchParams(location.hash.slice(1));
  const messages = [];
  const position = (list, key, usual) => {
    const found = list.findIndex(({ name }) => name === query.get(key));
    if (found < 0 && query.has(key)) messages.push(`This report has no ${key} “${shortened(query.get(key), 60)}”.`);
    return found < 0 ? usual : found;
  };
  const values = (prefix) =>
    parameters.map(({ name }, axis) => {
      const value = Number(query.get(prefix + name) || NaN);
      const problem = objection(axis, value);
      if (problem && query.has(prefix + name))
        messages.push(`The link's value of ${parameterName(axis)} is left out. ${problem}`);
      return problem ? null : value;
    });
  for (const [key, words] of Object.entries(CHOICES)) state[key] = words.find((w) => w === query.get(key)) ?? words[0];
  state.metric = position(description.metrics, "metric", 0);
  state.axis = position(parameters, "axis", description.axis);
  state.along = position(parameters, "along", null);
  state.at = values("at.").map((value, axis) => value ?? description.target[axis]);
  state.slice = values("slice.");
  for (const key of TEXTS) state[key] = query.get(key) ?? "";
  if (state.against && !description.trend?.nights.includes(state.against)) {
    messages.push(`This report has no night “${shortened(state.against, 60)}” to compare with.`);
    state.against = "";
  }
  const selected = [...new Set(query.getAll("select"))];
  if (selected.length > MOST_SELECTED)
    messages.push(`The plot holds the first ${MOST_SELECTED} call paths of the link.`);
  state.select = selected.slice(0, MOST_SELECTED);
  state.messages = messages;
}

function fragment() {
  const query = new URLSearchParams();
  for (const [key, words] of Object.entries(CHOICES)) if (state[key] !== words[0]) query.set(key, state[key]);
  if (state.metric) query.set("metric", description.metrics[state.metric].name);
  if (state.axis !== description.axis) query.set("axis", parameters[state.axis].name);
  if (state.along !== null) query.set("along", parameters[state.along].name);
  parameters.forEach(({ name }, axis) => {
    query.set(`at.${name}`, state.at[axis]);
    if (state.slice[axis] !== null) query.set(`slice.${name}`, state.slice[axis]);
  });
  for (const key of TEXTS) if (state[key]) query.set(key, state[key]);
  for (const path of state.select) query.append("select", path);
  return `#${query}`;
}

/** Change some settings. A change of view is a step that the browser's Back button undoes. */
export function update(changes, isStep = Boolean(changes.view) && changes.view !== state.view) {
  Object.assign(state, { messages: [] }, changes);
  try {
    history[isStep ? "pushState" : "replaceState"](null, "", fragment());
  } catch {
    // Some browsers limit how often the address may change, and a sandboxed frame forbids it. The view still works.
  }
  listener();
}

/** Say something to the reader. */
export const tell = (message) => update({ messages: [message] });

/** Call a function now and after each change, also one of the address. */
export function watch(onChange) {
  listener = onChange;
  const follow = () => {
    read();
    onChange();
  };
  addEventListener("hashchange", follow);
  follow();
}
