// The controls that set the state: metric, target scale and theme in the head, and the views' switches and searches.

import { description, parameters } from "./data.js";
import { all, byId, el, fill, pressSwitch } from "./dom.js";
import { exact, number, parseNumber } from "./format.js";
import { moved, parameterName } from "./points.js";
import { objection, state, update, VIEWS_OF_MODELS } from "./state.js";

const DOUBLINGS = Array.from({ length: 16 }, (_, k) => 2 ** (k + 1));
const GENTLE_STEPS = [1.25, 1.5, 2, 3, 4, 6, 8, 12, 16, 32, 64];
const MOST_MEASURED_STOPS = 8;
/** The settings that a button such as `data-view="tree"` chooses, each with those that this resets. */
const SWITCHES = { view: {}, layout: { among: "" }, panel: {}, by: {}, plot: { y: "auto" } };
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const targets = parameters.map(targetControl);

const theme = () => (state.theme !== "auto" ? state.theme : prefersDark.matches ? "dark" : "light");

/** The values at which a slider rests: measured ones, then multiples of the last. */
function sliderStops(axis) {
  const { values } = parameters[axis];
  const last = values.at(-1);
  const stride = Math.ceil(values.length / MOST_MEASURED_STOPS);
  const beyond = (axis === description.axis ? DOUBLINGS : GENTLE_STEPS)
    .map((factor) => (last > 0 ? last * factor : last + (last - values[0]) * (factor - 1)))
    .map((value) => (values.every(Number.isInteger) ? Math.round(value) : Number(value.toPrecision(6))));
  const stops = [...values.filter((_, k) => k % stride === 0), last, ...beyond, description.target[axis]];
  return [...new Set(stops)].filter((value) => !objection(axis, value)).sort((a, b) => a - b);
}

function targetControl({ name, values }, axis) {
  const stops = sliderStops(axis);
  const set = (value) => {
    const problem = objection(axis, value);
    fill(byId("target-error"), problem);
    field.setAttribute("aria-invalid", Boolean(problem));
    if (!problem) update({ at: moved(state.at, axis, value), slice: moved(state.slice, axis, null) });
  };
  const field = el("input", { "aria-label": `Target ${name}`, onchange: () => set(parseNumber(field.value)) });
  const slider = el("input", {
    type: "range",
    max: stops.length - 1,
    "aria-label": `Slide ${name}`,
    oninput: () => set(stops[slider.value]),
  });
  const reach = el("span.note.reach");
  const show = (value) => {
    field.value = exact(value);
    field.style.width = `calc(${Math.max(field.value.length, 6)}ch + 20px)`;
    field.removeAttribute("aria-invalid");
    slider.value = stops.findLastIndex((stop) => stop <= value); // which takes -1 for 0
    slider.setAttribute("aria-valuetext", exact(value));
    const last = values.at(-1);
    const beyond = last > 0 ? `${number(value / last)}× the largest run` : "past the largest";
    fill(reach, value > last ? beyond : value < values[0] ? "below the smallest" : "in measured range");
  };
  return { element: el("span.parameter", el("bdi", `${parameterName(axis)} =`), field, slider, reach), show };
}

export function setUpControls() {
  fill(
    byId("target"),
    targets.length > 0 && "Target",
    targets.map(({ element }) => element),
  );
  for (const select of all("#controls select")) {
    select.onchange = () => update({ [select.id]: select.selectedIndex, among: "" });
  }
  byId("theme").addEventListener("click", () => update({ theme: theme() === "dark" ? "light" : "dark" }));
  prefersDark.addEventListener("change", () => update({}));
  for (const [key, resets] of Object.entries(SWITCHES)) {
    for (const button of all(`[data-${key}]`)) button.onclick = () => update({ [key]: button.dataset[key], ...resets });
  }
  for (const field of all("[type=search]")) field.oninput = () => update({ [field.name]: field.value });
}

export function showControls() {
  document.documentElement.dataset.theme = theme();
  fill(byId("theme"), theme() === "dark" ? "Light theme" : "Dark theme");
  for (const tab of all("nav button")) tab.setAttribute("aria-current", tab.dataset.view === state.view);
  for (const key of ["layout", "by", "plot"]) pressSwitch(key, state[key]);
  for (const view of all(".view")) view.hidden = view.id !== state.view;
  byId("controls").hidden = !VIEWS_OF_MODELS.includes(state.view);
  for (const name of all(".axis-name")) fill(name, parameterName(state.axis));
  for (const select of all("#controls select")) select.selectedIndex = state[select.id];
  for (const field of all("[type=search]")) if (field.value !== state[field.name]) field.value = state[field.name];
  fill(byId("target-error"));
  for (const [axis, { show }] of targets.entries()) show(state.at[axis]);
}
