// One call path over two parameters: the forecast as colour, under the measured means in the same colours.

import { parameterAxis, parameterScale } from "./axes.js";
import { colour, extent, plain, scale, trace } from "./charts.js";
import { parameters } from "./data.js";
import { labelled, number } from "./format.js";
import { moved, pointText } from "./points.js";

const MOST_CELLS = 48;
const PAD = 0.05;
const AXIS_LOOK = { pad: PAD, showgrid: false, ticks: "outside" };

/** The edges and the centres of the cells along a scale, which reach a little past its ends where values may. */
function cells(own, count) {
  const at = (step) => own.valueAt((step / count) * (1 + 2 * PAD) - PAD);
  const allowed = (value) => (value <= 0 && own.low > 0 ? own.low : value);
  return {
    edges: Array.from({ length: count + 1 }, (_, k) => at(k)),
    centres: Array.from({ length: count }, (_, k) => allowed(at(k + 0.5))),
  };
}

export function heatMap([{ models, row }], choices, through, axes) {
  const scales = axes.map((axis, k) => parameterScale(axis, through[axis], k ? choices.y : choices.x));
  const [across, up] = scales.map((own) => cells(own, Math.ceil(Math.sqrt(models.affordable(row, MOST_CELLS ** 2)))));
  const at = (x, y) => moved(moved(through, axes[0], x), axes[1], y);
  const values = up.centres.map((y) => across.centres.map((x) => models.valueAt(row, at(x, y))));
  const inPlane = ({ point }) => point.every((value, k) => axes.includes(k) || value === through[k]);
  const measured = models.details.measurements(row).filter(inPlane);
  const [low, most] = extent([...values.flat(), ...measured.map(({ mean }) => mean)]);
  const high = most > low ? most : low + (Math.abs(low) || 1);
  const shade = scale(low, high, low > 0 && high / low > 10);
  const [xName, yName] = axes.map((axis) => plain(parameters[axis].name));
  const z = values.map((line) => line.map(shade.place));
  const hovertemplate = `${xName} = %{x:,.4~r}, ${yName} = %{y:,.4~r}<br>forecast: %{customdata:.3~g}<extra></extra>`;
  const map = { type: "heatmap", meta: "map", x: across.edges, y: up.edges, z, coloraxis: "coloraxis" };
  const placed = (point, text) => ({
    x: point[axes[0]],
    y: point[axes[1]],
    text: `${plain(pointText(point), 99)}<br>${text}`,
  });
  const means = measured.map(({ point, mean }) => placed(point, `measured: ${number(mean, 4)}`));
  const shades = measured.map(({ mean }) => shade.place(mean));
  const dot = { color: shades, coloraxis: "coloraxis", size: 11, line: { color: "#ffffff", width: 1.5 } };
  const star = { symbol: "star", size: 15, color: "#ffffff", line: { color: "#000000", width: 1 } };
  const target = placed(through, `target: ${number(models.valueAt(row, through))}`);
  const [[x0, x1], [y0, y1]] = axes.map((axis) => [parameters[axis].values[0], parameters[axis].values.at(-1)]);
  const ticks = shade.steps(4).map((tick) => Number(tick.toPrecision(2)));
  const title = { text: plain(labelled(models.about)), side: "right", font: { size: 12, color: colour("text") } };
  const marks = { tickvals: ticks.map(shade.place), ticktext: ticks.map((tick) => number(tick)) };
  const colorbar = { title, thickness: 12, outlinewidth: 0, ...marks };
  const layout = {
    xaxis: parameterAxis(scales[0], axes[0], AXIS_LOOK),
    yaxis: parameterAxis(scales[1], axes[1], AXIS_LOOK),
    coloraxis: { colorscale: "Viridis", cmin: shade.place(low), cmax: shade.place(high), colorbar },
    shapes: [{ type: "rect", x0, x1, y0, y1, line: { color: "#ffffff", width: 1, dash: "dot" } }],
  };
  const traces = [
    { ...map, customdata: values, hovertemplate },
    trace("target", [target], { marker: star }),
    trace("means", means, { marker: dot }),
  ];
  return { traces, layout, isMeasured: true };
}
