// The first screen: the answers, the top of the ranking, and the chart of shares.

import { doubts, fastestScale, plotLink, showAnswers } from "./answers.js";
import { largestRun, parameters } from "./data.js";
import { byId, el, fill } from "./dom.js";
import { counted, interval, labelled, pointText } from "./format.js";
import { badges, callers, datum, flagChips, growthChip, growthTitle, shareBar, swatch } from "./parts.js";
import { chartedRows, showShares } from "./shares.js";
import { state, update } from "./state.js";

const [HEAD_HEIGHT, ROW_HEIGHT] = [22, 39]; // as in overview.css
const FEWEST_ROWS = 4;

function rankingRow(ranking, row, charted) {
  const { models } = ranking;
  const node = models.columns.node[row];
  const isOpen = parameters.length > 0 && ranking.rivals(row) > 0;
  const title = isOpen ? "The intervals cannot separate this place from another" : undefined;
  const band = charted.indexOf(row);
  return el(
    "tr",
    el("td.place", { title }, isOpen && "~", ranking.order.indexOf(row) + 1),
    el(
      "td.subject",
      el("div.line", swatch(band < 0 ? "rest" : band), plotLink(models, row)),
      el("div.line.second", callers(models.tree, node), badges(models, row), flagChips(doubts(models, row))),
    ),
    el("td", parameters.length > 0 && growthChip(models, row, state.axis)),
    el("td.number.now", datum(models.columns.measured[row])),
    predictionCell({ value: ranking.value[row], lower: ranking.lower[row], upper: ranking.upper[row] }),
    el("td.number", shareBar(ranking.share(row))),
  );
}

function predictionCell(prediction) {
  return el("td.number.predicted", el("b", datum(prediction.value)), el("div.second", interval(prediction)));
}

function totalRow({ models: { about }, total }) {
  const hint = about.estimated ? "what the report leaves out is estimated" : "";
  const subject = el("td.subject", el("b", "Whole program"), el("div.line.second", hint));
  const now = el("td.number.now", datum(about.measuredTotal ?? NaN));
  return about.addsUp && el("tfoot", el("tr", el("td"), subject, el("td"), now, predictionCell(total), el("td")));
}

function headRow(axis) {
  const now = el("th.number", { title: `Measured in the largest run: ${pointText(parameters, largestRun)}` }, "Now");
  const numbers = [now, el("th.number.predicted", "Predicted"), el("th.number", "Share")];
  return el("thead", el("tr", el("th.place", "#"), el("th", "Call path"), el("th", growthTitle(axis)), numbers));
}

function showNote(models) {
  const onclick = () => update({ view: "tree", layout: "flat", sort: "predicted", order: "usual", search: "" });
  const everything = el("button.link", { onclick }, `All ${counted(models.count, "call path")} ›`);
  const legend = parameters.length > 0 && "Now is the largest run. Ranges are 95% intervals; ~ marks overlapping ones.";
  fill(byId("ranking-note"), el("span", el("div.fastest", fastestScale(models)), legend), everything);
}

export async function showOverview(ranking) {
  const { models, point } = ranking;
  byId("overview").classList.toggle("one-point", !point.length);
  showAnswers(ranking, state.axis);
  showNote(models);
  fill(byId("ranking-title"), `Ranking by ${labelled(models.about)}`, point.length > 0 && ` at ${pointText(parameters, point)}`);

  const room = Math.floor((byId("ranking").parentElement.clientHeight - HEAD_HEIGHT) / ROW_HEIGHT) - models.about.addsUp;
  const count = Math.max(room, FEWEST_ROWS);
  const charted = chartedRows(ranking, count);
  const top = Array.from(ranking.order.subarray(0, count));
  const rows = charted.every((row) => top.includes(row)) ? top : [...top.slice(0, -1), charted.at(-1)];
  const body = el("tbody", rows.map((row) => rankingRow(ranking, row, charted)));
  fill(byId("ranking"), headRow(state.axis), body, totalRow(ranking));
  if (point.length) await showShares(ranking, charted, state.axis);
}
