// The one place that talks to plotly.js: loading it, the theme, traces and scales.

import { el } from "./dom.js";
import { shortened } from "./format.js";
import { inflate } from "./unpack.js";

const CONFIG = { displayModeBar: false, showTips: false, doubleClick: "reset", typesetMath: false };
let library;

/** Run the library that the page carries. The Content-Security-Policy knows its digest. */
function loadLibrary() {
  library ??= inflate("chart-library").then((bytes) => {
    document.head.append(el("script", new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes)));
  });
  return library;
}

export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/** The see-through colour of an interval around a line of some colour. */
export const bandColour = (hex) => `${hex}29`;

/** A user's text for plotly.js, which would otherwise read tags and `%{…}` in it. */
export function plain(text, room = 48) {
  return shortened(text, room).replace(/[&<>%$]/g, (sign) => `&#${sign.charCodeAt(0)};`);
}

/**
 * A trace through `points`, each with an `x`, a `y`, and perhaps a `text` for the pointer. `meta` says what it shows.
 * `look` has attributes for plotly.js, among them a `line`, a `marker` or both.
 */
export function trace(meta, points, look) {
  const [x, y, hovertext] = ["x", "y", "text"].map((key) => points.map((point) => point[key]));
  const mode = [look.line && "lines", look.marker && "markers"].filter(Boolean).join("+");
  return { type: "scatter", meta, mode, x, y, hovertext, hoverinfo: hovertext[0] ? "text" : "skip", ...look };
}

export async function draw(element, traces, layout, { canZoom = false } = {}) {
  await loadLibrary();
  for (const axis of [layout.xaxis, layout.yaxis]) axis.fixedrange = !canZoom;
  const common = {
    width: element.clientWidth,
    height: element.clientHeight,
    margin: { l: 56, r: 16, t: 22, b: 40 },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    font: { family: getComputedStyle(element).fontFamily, size: 12, color: colour("muted") },
    hoverlabel: { bgcolor: colour("card"), bordercolor: colour("border"), font: { color: colour("text") } },
    hovermode: "closest",
    showlegend: false,
  };
  await Plotly.react(element, traces, { ...common, ...layout }, CONFIG);
}

/** The least and the largest of those values that are finite. */
export function extent(values) {
  const widen = ([low, high], value) => [Math.min(low, value), Math.max(high, value)];
  return values.filter(Number.isFinite).reduce(widen, [Infinity, -Infinity]);
}

/** A scale from `low` to `high`. `place` gives a value's coordinate for ranges and annotations. */
export function scale(low, high, logarithmic) {
  const place = logarithmic ? Math.log10 : (value) => value;
  const valueAt = (fraction) => {
    const at = place(low) + fraction * (place(high) - place(low));
    return fraction === 0 ? low : fraction === 1 ? high : logarithmic ? 10 ** at : at;
  };
  const fraction = (value) => (place(value) - place(low)) / (place(high) - place(low));
  const steps = (count) => Array.from({ length: count + 1 }, (_, k) => valueAt(k / count));
  return { low, high, logarithmic, place, valueAt, fraction, steps };
}
