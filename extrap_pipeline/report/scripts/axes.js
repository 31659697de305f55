// The axes of charts, and the marks along them.

import { colour, plain, scale } from "./charts.js";
import { parameters } from "./data.js";

/** The scale of a parameter that holds its measured values and the target. */
export function parameterScale(axis, target, choice = "auto") {
  const { values } = parameters[axis];
  const [low, high] = [Math.min(values[0], target), Math.max(values.at(-1), target)];
  return scale(low, high, low > 0 && (choice === "auto" ? high / low >= 8 : choice === "log"));
}

/** An axis for plotly.js with at `most` so many ticks. `title` must be `plain`. Any `more` are its attributes. */
export function axisLayout(own, title, { pad = 0.04, most = 7, ...more } = {}) {
  const [from, to] = [own.place(own.low), own.place(own.high)];
  const size = Math.max(Math.abs(own.low), Math.abs(own.high));
  return {
    type: own.logarithmic ? "log" : "linear",
    range: [from - pad * (to - from), to + pad * (to - from)],
    title: { text: title, standoff: 8, font: { size: 12, color: colour("text") } },
    nticks: most,
    tickformat: size >= 1e7 || size < 1e-3 ? ".3~e" : ",.7~r",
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

/** Where the largest run is a power of 2, so are the ticks of a logarithmic axis. */
export function parameterAxis(own, axis, { most = 6, ...more } = {}) {
  const { name, largest } = parameters[axis];
  const stride = 2 ** Math.max(Math.ceil(Math.log2(own.high / own.low) / most), 1);
  const ticks = Number.isInteger(Math.log2(largest)) && { tick0: Math.log10(largest), dtick: Math.log10(stride) };
  return axisLayout(own, plain(name), { most, ...(own.logarithmic && ticks), ...more });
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
