// One call path over two parameters: the forecast as colour, under the measured means in the same colours.

import { colour, extent, logTicks, parameterAxis, parameterScale, plain, scale, trace } from "./charts.js";
import { parameters } from "./data.js";
import { exact, labelled, number } from "./format.js";
import { moved } from "./points.js";

const CELLS = 48;
const PAD = 0.05;
const AXIS_LOOK = { pad: PAD, showgrid: false, ticks: "outside" };

/** The edges and the centres of the cells along a scale, which reach a little past its ends where values may. */
function cells(own) {
  const at = (step) => own.valueAt((step / CELLS) * (1 + 2 * PAD) - PAD);
  const allowed = (value) => (value <= 0 && own.low > 0 ? own.low : value);
  return {
    edges: Array.from({ length: CELLS + 1 }, (_, k) => at(k)),
    centres: Array.from({ length: CELLS }, (_, k) => allowed(at(k + 0.5))),
  };
}

export function heatMap({ models, row }, through, axes, choices) {
  const scales = axes.map((axis, k) => parameterScale(axis, through[axis], k ? choices.y : choices.x));
  const [across, up] = scales.map(cells);
  const at = (x, y) => moved(moved(through, axes[0], x), axes[1], y);
  const values = up.centres.map((y) => across.centres.map((x) => models.predict(row, at(x, y)).value));
  const inPlane = ({ point }) => point.every((value, k) => axes.includes(k) || value === through[k]);
  const measured = models.details.measurements(row).filter(inPlane);
  const [low, most] = extent([...values.flat(), ...measured.map(({ mean }) => mean)]);
  const high = most > low ? most : low + (Math.abs(low) || 1);
  const shade = scale(low, high, low > 0 && high / low > 10);
  const told = (x, y, what) =>
    `${plain(parameters[axes[0]].name)} = ${x}, ${plain(parameters[axes[1]].name)} = ${y}<br>${what}`;
  const map = {
    type: "heatmap",
    meta: "map",
    x: across.edges,
    y: up.edges,
    z: values.map((line) => line.map(shade.place)),
    coloraxis: "coloraxis",
    hovertext: values.map((line, j) =>
      line.map((v, i) => told(number(across.centres[i]), number(up.centres[j]), `forecast: ${number(v)}`)),
    ),
    hoverinfo: "text",
  };
  const placed = (point, text) => ({ x: point[axes[0]], y: point[axes[1]], text });
  const means = measured.map(({ point, mean }) =>
    placed(point, told(exact(point[axes[0]]), exact(point[axes[1]]), `measured: ${number(mean, 4)}`)),
  );
  const shades = measured.map(({ mean }) => shade.place(mean));
  const dot = { color: shades, coloraxis: "coloraxis", size: 11, line: { color: "#ffffff", width: 1.5 } };
  const star = { symbol: "star", size: 15, color: "#ffffff", line: { color: "#000000", width: 1 } };
  const target = placed(through, `target: ${number(models.predict(row, through).value)}`);
  const [[x0, x1], [y0, y1]] = axes.map((axis) => [parameters[axis].values[0], parameters[axis].values.at(-1)]);
  const ticks =
    (shade.logarithmic && logTicks(shade, false, 9)) || shade.steps(4).map((tick) => Number(tick.toPrecision(3)));
  const title = { text: plain(labelled(models.about)), side: "right", font: { size: 12, color: colour("text") } };
  const colorbar = {
    title,
    thickness: 12,
    outlinewidth: 0,
    tickvals: ticks.map(shade.place),
    ticktext: ticks.map((tick) => number(tick)),
  };
  const layout = {
    xaxis: parameterAxis(scales[0], axes[0], AXIS_LOOK),
    yaxis: parameterAxis(scales[1], axes[1], AXIS_LOOK),
    coloraxis: { colorscale: "Viridis", cmin: shade.place(low), cmax: shade.place(high), colorbar },
    shapes: [{ type: "rect", x0, x1, y0, y1, line: { color: "#ffffff", width: 1, dash: "dot" } }],
  };
  const traces = [map, trace("target", [target], { marker: star }), trace("means", means, { marker: dot })];
  return { traces, layout, isMeasured: true };
}
