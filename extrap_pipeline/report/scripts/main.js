// Draws the page whenever the state changes. The body is `aria-busy` until it shows the latest state.

import { setUpControls, showControls } from "./controls.js";
import { loadMetric } from "./data.js";
import { byId, fill } from "./dom.js";
import { showOverview } from "./overview.js";
import { setUpPlot, showPlot } from "./plot.js";
import { rankingOf } from "./ranking.js";
import { state, watch } from "./state.js";
import { setUpTable, showTable } from "./table.js";

let [isDrawing, isStale] = [false, false];

async function drawView() {
  if (state.view !== "overview" && state.view !== "tree") return;
  const models = await loadMetric(state.metric);
  if (state.view === "tree") await models.loadDetails();
  if (isStale) return;
  const ranking = rankingOf(models, state.at);
  if (state.view === "overview") return showOverview(ranking);
  const chosen = state.select.map((path) => models.tree.find(path)).filter((node) => models.rowOf[node] >= 0);
  const nodes = chosen.length ? chosen : [models.columns.node[ranking.order[0]]];
  showTable(ranking, nodes);
  await showPlot(models, nodes);
}

/** Changes that come while a view is drawn are drawn together afterwards. */
async function redraw() {
  showControls();
  isStale = true;
  if (isDrawing) return;
  isDrawing = true;
  document.body.setAttribute("aria-busy", true);
  try {
    while (isStale) {
      isStale = false;
      await drawView();
    }
    byId("failure").hidden = true;
  } catch (error) {
    fill(byId("failure"), `This view cannot be shown (${error.message}). The report needs a browser from 2023 or later.`);
    byId("failure").hidden = false;
    console.error(error);
  }
  isDrawing = false;
  document.body.setAttribute("aria-busy", false);
}

setUpControls();
setUpTable();
setUpPlot();
watch(redraw);
addEventListener("resize", redraw);
