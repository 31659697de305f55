// The axes of charts, and the marks along them.

import { colour, plain, scale } from "./charts.js";
import { parameters } from "./data.js";
import { exact, number } from "./format.js";

/** The scale of a parameter that holds its measured values and the target. */
export function parameterScale(axis, target, choice = "auto") {
  const { values } = parameters[axis];
  const [low, high] = [Math.min(values[0], target), Math.max(values.at(-1), target)];
  return scale(low, high, low > 0 && (choice === "auto" ? high / low >= 8 : choice === "log"));
}

/** Round values for a logarithmic axis, or null where it is so short that even steps read better. */
export function logTicks({ low, high }, binary, most) {
  const base = binary ? 2 : 10;
  const [from, to] = [low, high].map((value) => Math.log(value) / Math.log(base));
  const stride = Math.max(Math.ceil((to - from) / most), 1);
  const multiples = binary || to - from > most / 2 ? [1] : to - from > most / 3 ? [1, 3] : [1, 2, 5];
  const ticks = [];
  for (let power = Math.floor(to + 1e-9); power >= Math.floor(from); power -= stride) {
    ticks.push(...multiples.map((multiple) => Number((multiple * base ** power).toPrecision(15))));
  }
  const within = ticks.filter((tick) => tick >= low * 0.999 && tick <= high * 1.001);
  return within.length >= 3 ? within : null;
}

/** An axis for plotly.js. `title` must be `plain`. Any `more` options are attributes of the axis. */
export function axisLayout(own, title, { pad = 0.04, binary = false, most = 7, ...more } = {}) {
  const [from, to] = [own.place(own.low), own.place(own.high)];
  const ticks = own.logarithmic && logTicks(own, binary, most);
  const size = Math.max(Math.abs(own.low), Math.abs(own.high));
  const power = (tick) =>
    Math.abs(Math.log10(tick)) < 4 ? number(tick) : Number(tick.toPrecision(3)).toExponential().replace("+", "");
  const label = size >= 1e7 || own.low < 1e-4 ? power : binary ? exact : (tick) => number(tick);
  return {
    type: own.logarithmic ? "log" : "linear",
    range: [from - pad * (to - from), to + pad * (to - from)],
    title: { text: title, standoff: 8, font: { size: 12, color: colour("text") } },
    ...(ticks ? { tickvals: ticks, ticktext: ticks.map(label) } : { nticks: most }),
    tickformat: size >= 1e7 || size < 1e-3 ? ".4~e" : ",.6~r",
    tickangle: 0,
    ticklabelstandoff: 3,
    gridcolor: colour("grid"),
    linecolor: colour("border"),
    showline: true,
    zeroline: false,
    automargin: true,
    ...more,
  };
}

export function parameterAxis(own, axis, options) {
  const { name, values } = parameters[axis];
  const binary = values.every((value) => value >= 1 && Number.isInteger(Math.log2(value)));
  return axisLayout(own, plain(name), { binary, most: 6, ...options });
}

/** An axis of `count` places side by side, counted from 0. */
export const placesAxis = (count, options) => axisLayout(scale(-0.5, count - 0.5, false), "", options);

export function verticalLine(x, line) {
  return { type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1, line };
}

/** A small label at a value of x, by default just above the chart. */
export function caption(own, x, text, more = {}) {
  const font = { size: 11, color: colour("muted") };
  return { x: own.place(x), yref: "paper", y: 1, yanchor: "bottom", text, showarrow: false, font, ...more };
}

/** The border at `last` past which values are extrapolated. `before` names what is drawn up to there. */
export function border(own, last, before) {
  const part = own.fraction(last);
  return {
    shapes: part > 0 && part < 1 ? [verticalLine(last, { color: colour("text"), width: 1.25 })] : [],
    annotations: [
      part > 0.12 && caption(own, last, `◂ ${before}`, { xanchor: "right", xshift: -2 }),
      part < 1 &&
        caption(own, Math.max(last, own.low), part < 0.85 ? "extrapolated ▸" : "▸", { xanchor: "left", xshift: 2 }),
    ].filter(Boolean),
  };
}
