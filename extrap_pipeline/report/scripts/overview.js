// The first screen: the answers, the top of the ranking, and one chart.

import { DOUBTFUL, showAnswers } from "./answers.js";
import { description, largestRun, parameters } from "./data.js";
import { byId, el, fill, pressSwitch } from "./dom.js";
import { prepareLinks } from "./findings.js";
import { counted, interval, labelled } from "./format.js";
import { showIcicle } from "./icicle.js";
import { placeAmong } from "./names.js";
import { badge, datum, flagChip, growthChip, growthTitle, riskChip, shareBar, subjectCell, swatch } from "./parts.js";
import { atPoint, pointText } from "./points.js";
import { openPlot, openTree, plotLink } from "./selection.js";
import { chartedRows, showShares } from "./shares.js";
import { showSpeedup } from "./speedup.js";
import { state } from "./state.js";

const [HEAD_HEIGHT, ROW_HEIGHT] = [22, 39]; // as in overview.css
const FEWEST_ROWS = 4;

function rankingRow(ranking, order, row, charted, nodes) {
  const { models } = ranking;
  const node = models.columns.node[row];
  const isOpen = parameters.length > 0 && ranking.rivals(row) > 0;
  const title = isOpen ? "The intervals cannot separate this place from another" : undefined;
  const band = charted.indexOf(row);
  const colour = charted.length > 0 && swatch(band >= 0 ? band : models.isGroup(row) ? "none" : "rest");
  const urgent = models.badges(row).filter((kind) => description.urgent.includes(kind));
  const marks = [urgent.map(badge), flagChip(models.flags(row) & DOUBTFUL)];
  return el(
    "tr",
    el("td.place", { title }, isOpen && "~", order.indexOf(row) + 1),
    subjectCell([colour, plotLink(models, row)], [placeAmong(models.tree, node, nodes), el("span.marks", marks)]),
    el("td.grows", parameters.length > 0 && [growthChip(models, row, state.axis), riskChip(models, row)]),
    el("td.number.now", datum(models.columns.measured[row])),
    predictionCell(ranking.prediction(row)),
    el("td.number.part", shareBar(ranking.share(row))),
  );
}

function predictionCell(prediction) {
  return el("td.number.predicted", el("b", datum(prediction.value)), el("div.second", interval(prediction)));
}

function totalRow({ models: { about }, total }) {
  const hint = about.estimated ? "what the report leaves out is estimated" : "its range adds up all ranges";
  const subject = el("td.subject", el("b", "Whole program"), el("div.line.second", parameters.length > 0 && hint));
  const now = el("td.number.now", datum(about.measuredTotal ?? NaN));
  return (
    about.addsUp && el("tfoot", el("tr", el("td"), subject, el("td.grows"), now, predictionCell(total), el("td.part")))
  );
}

function headRow(axis) {
  const now = el("th.number.now", { title: `Measured in the largest run: ${pointText(largestRun)}` }, "Now");
  const numbers = [now, el("th.number.predicted", "Predicted"), el("th.number.part", "Share")];
  return el("thead", el("tr", el("th.place", "#"), el("th", "Call path"), el("th.grows", growthTitle(axis)), numbers));
}

function showNote(models) {
  const sort = state.by === "risk" ? "risk" : "predicted";
  const onclick = () => openTree({ layout: "flat", sort, order: "usual", select: [] });
  const everything = models.count > 1 ? `All ${counted(models.count, "call path")} ›` : "Its plot ›";
  const legend = parameters.length > 0 && "Now is the largest run. Ranges are 95% intervals; ~ marks overlapping ones.";
  fill(byId("ranking-note"), el("span", legend), el("button.link", { onclick }, everything));
}

/** The charts that some models can have beside their ranking. The first is shown unless the reader picks another. */
function panelsOf({ about }) {
  const scaling = description.scaling?.metric === about.name && description.scaling.kind;
  const others = [parameters.length > 0 && "shares", about.addsUp && "icicle"];
  return [scaling === "strong" && "speedup", ...others, scaling === "weak" && "speedup"].filter(Boolean);
}

function showSwitches(panels, panel, hasWorstCase) {
  byId("panel").hidden = !panel;
  byId("panel-kind").hidden = panels.length < 2;
  for (const button of byId("panel-kind").children) {
    button.hidden = !panels.includes(button.dataset.panel);
    byId(button.dataset.panel).hidden = button.dataset.panel !== panel;
  }
  pressSwitch("panel", panel);
  byId("ranking-order").hidden = !hasWorstCase;
  pressSwitch("by", state.by);
}

/** Fill the table with as many rows as fit. Returns those that the chart of shares is to have, if it is shown. */
function showRanking(ranking, hasBands) {
  const { models, point } = ranking;
  const title = `Ranking by ${labelled(models.about)}${atPoint(point)}`;
  fill(byId("ranking-title"), el("span", { title }, title));
  const room = Math.floor((byId("ranking").parentElement.clientHeight - HEAD_HEIGHT) / ROW_HEIGHT);
  const count = Math.max(models.about.addsUp ? room - 1 : room, FEWEST_ROWS); // the total takes one row
  const order = state.by === "risk" && ranking.hasWorstCase ? ranking.orderByRisk() : ranking.order;
  const top = Array.from(order.subarray(0, count));
  const charted = hasBands ? chartedRows(ranking, top) : [];
  const rows = charted.every((row) => top.includes(row)) ? top : [...top.slice(0, -1), charted.at(-1)];
  const nodes = rows.map((row) => models.columns.node[row]);
  const body = rows.map((row) => rankingRow(ranking, order, row, charted, nodes));
  fill(byId("ranking"), headRow(state.axis), el("tbody", body), totalRow(ranking));
  return charted;
}

function showWhereItGrows(ranking) {
  const { tree } = ranking.models;
  const onPick = (node) => openPlot(tree, node, { layout: "icicle" });
  fill(byId("panel-title"), parameters.length ? "Call tree at the target, by growth" : "Call tree");
  showIcicle(byId("icicle"), ranking, {
    root: -1,
    selected: [],
    search: null,
    onPick,
    scope: { focus: "", search: "" },
  });
}

export async function showOverview(ranking) {
  const { models, point } = ranking;
  const panels = panelsOf(models);
  const panel = panels.includes(state.panel) ? state.panel : panels[0];
  byId("overview").classList.toggle("one-point", !point.length);
  byId("overview").classList.toggle("no-shares", !models.about.addsUp);
  showSwitches(panels, panel, ranking.hasWorstCase);
  showAnswers(ranking, state.axis);
  showNote(models);
  prepareLinks(byId("overview"), models.tree);
  const charted = showRanking(ranking, panel === "shares");
  if (panel === "shares") await showShares(ranking, charted, state.axis);
  if (panel === "speedup") await showSpeedup(point);
  if (panel === "icicle") showWhereItGrows(ranking);
}
