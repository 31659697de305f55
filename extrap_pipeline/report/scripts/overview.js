// The first screen: the answers, the top of the ranking, and one chart.

import { showAnswers } from "./answers.js";
import { description, level, parameters } from "./data.js";
import { byId, el, fill, pressSwitch } from "./dom.js";
import { prepareLinks } from "./findings.js";
import { counted, exact, labelled } from "./format.js";
import { showIcicle } from "./icicle.js";
import { placeAmong } from "./names.js";
import { badge, datum, flagChip, growthChip, range, riskChip, shareCell, subjectCell, swatch } from "./parts.js";
import { atPoint } from "./points.js";
import { openPlot, openTree, plotLink } from "./selection.js";
import { chartedRows, showShares } from "./shares.js";
import { showSpeedup } from "./speedup.js";
import { state } from "./state.js";

const [HEAD_HEIGHT, ROW_HEIGHT] = [22, 39]; // as in overview.css
const FEWEST_ROWS = 4;

function rankingRow(ranking, order, row, charted, nodes) {
  const { models } = ranking;
  const isOpen = parameters.length > 0 && ranking.rivals(row, order) > 0;
  const band = charted.indexOf(row);
  const colour = charted.length > 0 && swatch(band >= 0 ? band : models.columns.isPart[row] ? "rest" : "none");
  const urgent = models.badges(row).filter((kind) => description.urgent.includes(kind));
  const flags = models.flags(row).filter(({ doubt }) => doubt || models.columns.isThrottled[row]);
  const marks = el("span.marks", urgent.map(badge), flagChip(flags));
  return el(
    "tr",
    el("td.place", isOpen && "~", order.indexOf(row) + 1),
    subjectCell([colour, plotLink(models, row)], [placeAmong(models.tree, models.columns.node[row], nodes), marks]),
    el("td.grows", growthChip(models, row, state.axis), riskChip(models, row)),
    valueCells(models.columns.measured[row], ranking.prediction(row)),
    el("td.number.part", models.about.addsUp && shareCell(ranking, row)),
  );
}

function valueCells(now, prediction) {
  const predicted = el("td.number.predicted", el("b", datum(prediction.value)), el("div.second", range(prediction)));
  return [el("td.number.now", datum(now)), predicted];
}

function totalRow({ models: { about }, total }) {
  const estimate = about.forecasts.isEstimated && "; what the report leaves out is estimated";
  const subject = subjectCell(el("b", "Whole program"), el("span.predicted", `with its ${level} interval`, estimate));
  return el("tr", el("td"), subject, el("td.grows"), valueCells(about.measuredTotal, total), el("td.part"));
}

function showNote({ count, about }) {
  const sort = state.by === "risk" ? "risk" : "predicted";
  byId("whole-ranking").onclick = () => openTree({ layout: "flat", sort, order: "usual", select: [] });
  const zeros = about.alwaysZero > 0 && `, with ${exact(about.alwaysZero)} always 0`;
  fill(byId("whole-ranking"), count > 1 ? [`All ${counted(count, "call path")}`, zeros, " ›"] : "Its plot ›");
}

/** The charts that some models can have beside their ranking. The first is shown unless the reader picks another. */
function panelsOf({ about }) {
  const scaling = about === description.metrics[0] && description.scaling?.kind;
  const others = [parameters.length > 0 && "shares", about.addsUp && "icicle"];
  return [scaling === "strong" && "speedup", ...others, scaling === "weak" && "speedup"].filter(Boolean);
}

function showSwitches(panels, panel) {
  byId("panel").hidden = !panel;
  byId("panel-kind").hidden = panels.length < 2;
  for (const button of byId("panel-kind").children) {
    button.hidden = !panels.includes(button.dataset.panel);
    byId(button.dataset.panel).hidden = button.dataset.panel !== panel;
  }
  pressSwitch("panel", panel);
}

/** Fill the table with as many rows as fit. Returns those that the chart of shares is to have, if it is shown. */
function showRanking(ranking, hasBands) {
  const { models, point } = ranking;
  fill(byId("ranking-title"), `Ranking by ${labelled(models.about)}${atPoint(point)}`);
  const room = Math.floor((byId("ranking").parentElement.clientHeight - HEAD_HEIGHT) / ROW_HEIGHT);
  const count = Math.max(models.about.addsUp ? room - 1 : room, FEWEST_ROWS); // the total takes one row
  const order = ranking.contenders(state.by === "risk" ? ranking.orderByRisk() : ranking.order);
  const top = Array.from(order.subarray(0, count));
  const charted = hasBands ? chartedRows(ranking, top) : [];
  const rows = charted.every((row) => top.includes(row)) ? top : [...top.slice(0, -1), charted.at(-1)];
  const nodes = rows.map((row) => models.columns.node[row]);
  const body = rows.map((row) => rankingRow(ranking, order, row, charted, nodes));
  fill(byId("ranking").tBodies[0], body);
  fill(byId("ranking").tFoot, models.about.addsUp && totalRow(ranking));
  return charted;
}

function showWhereItGrows(ranking) {
  const { tree } = ranking.models;
  const onPick = (node) => openPlot(tree, node, { layout: "icicle" });
  fill(byId("panel-title"), parameters.length ? "Call tree at the target, by growth" : "Call tree");
  const scope = { focus: "", search: "" };
  showIcicle(byId("icicle"), ranking, { root: -1, selected: [], onPick, scope });
}

export async function showOverview(ranking) {
  const { models, point } = ranking;
  const panels = panelsOf(models);
  const panel = panels.includes(state.panel) ? state.panel : panels[0];
  byId("overview").classList.toggle("no-shares", !models.about.addsUp);
  showSwitches(panels, panel);
  showAnswers(ranking, state.axis);
  showNote(models);
  prepareLinks(byId("overview"), models.tree);
  const charted = showRanking(ranking, panel === "shares");
  if (panel === "shares") await showShares(ranking, charted, state.axis);
  if (panel === "speedup") await showSpeedup(point);
  if (panel === "icicle") showWhereItGrows(ranking);
}
