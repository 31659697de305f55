// The first screen: the answers, the top of the ranking, and the chart of shares.

import { fastestScale, plotLink, showAnswers } from "./answers.js";
import { largestRun, parameters } from "./data.js";
import { byId, el, fill } from "./dom.js";
import { counted, interval, labelled, pointText } from "./format.js";
import { callers, datum, growthChip, marks, shareBar, swatch } from "./parts.js";
import { chartedRows, showShares } from "./shares.js";
import { state, update } from "./state.js";

const MOST_ROWS = 15;

function rankingRow(ranking, row, charted) {
  const { models } = ranking;
  const node = models.columns.node[row];
  const isOpen = ranking.rivals(row) > 0;
  const title = isOpen ? "The intervals cannot separate this place from another" : undefined;
  const band = charted.indexOf(row);
  return el(
    "tr",
    el("td.place", { title }, isOpen && "~", ranking.order.indexOf(row) + 1),
    el(
      "td.subject",
      el("div.line", charted.length > 0 && swatch(band < 0 ? "rest" : band), plotLink(models, row)),
      el("div.line.second", marks(models, row), callers(models.tree, node)),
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

export async function showOverview(ranking) {
  const { models, point } = ranking;
  const charted = chartedRows(ranking);
  const rows = new Set([...ranking.order.subarray(0, MOST_ROWS), ...charted]);
  showAnswers(ranking, state.axis);
  fill(byId("ranking-title"), `Ranking by ${labelled(models.about)}`, point.length > 0 && ` at ${pointText(parameters, point)}`);
  const now = el("th.number", { title: `Measured in the largest run: ${pointText(parameters, largestRun)}` }, "Now");
  const growth = el("th", parameters.length > 0 && "Growth");
  fill(
    byId("ranking"),
    el("thead", el("tr", el("th.place", "#"), el("th", "Call path"), growth, now, el("th.number", "Predicted"), el("th.number", "Share"))),
    el("tbody", [...rows].map((row) => rankingRow(ranking, row, charted))),
    totalRow(ranking),
  );
  const onclick = () => update({ view: "tree", layout: "flat", sort: "predicted", order: "usual", search: "" });
  const everything = el("button.link", { onclick }, `All ${counted(models.count, "call path")} ›`);
  const legend = parameters.length > 0 && `Now is the largest run. Ranges are 95% intervals; ~ marks places where they overlap.`;
  fill(byId("ranking-note"), el("span", fastestScale(models) ?? legend), everything);
  byId("shares-card").hidden = !parameters.length;
  if (parameters.length) await showShares(ranking, state.axis);
}
