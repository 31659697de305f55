// The view of the call tree: its search, its focus and its three layouts, beside the plot.

import { byId, el, fill, pressSwitch } from "./dom.js";
import { counted, exact } from "./format.js";
import { showIcicle } from "./icicle.js";
import { Listing } from "./listing.js";
import { nodeName } from "./names.js";
import { setUpPlot, showPlot } from "./plot.js";
import { choose, focusOn, resolveSelection } from "./selection.js";
import { state, update } from "./state.js";
import { revealRow, setUpTable, showTable } from "./table.js";

const NEAREST_CALLERS = 2;
let [listing, listingKey] = [null, ""];

export function setUpExplorer() {
  const search = byId("search");
  search.addEventListener("keydown", (event) => {
    if ((event.key !== "Enter" && event.key !== "ArrowDown") || !listing?.matches.length) return;
    event.preventDefault();
    byId("rows").focus();
    choose(listing.tree, [], listing.firstMatch(), false);
    revealRow(listing.firstMatch());
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input, select")) return;
    event.preventDefault();
    update({ view: "tree" });
    search.focus();
  });
  setUpTable();
  setUpPlot();
}

/** The way back from a focused subtree. */
function showFocus({ tree, root }) {
  byId("focus").hidden = root < 0;
  if (root < 0) return;
  const link = (node, content) => el("button.link", { onclick: () => focusOn(tree, node) }, content);
  const above = tree.callers(root);
  const steps = [
    above.length > NEAREST_CALLERS && el("span.note", "…"),
    ...above.slice(-NEAREST_CALLERS).map((node) => link(node, nodeName(tree, node))),
    el("b", nodeName(tree, root)),
  ];
  const trail = steps.map((step) => step && [el("span.note", "›"), step]);
  fill(byId("focus"), link(-1, "Whole tree"), trail);
}

function showHead() {
  const { matches, models, search, root } = listing;
  const leftOut = models.about.leftOut > 0 && `; ${exact(models.about.leftOut)} minor ones left out`;
  const part = (search || root >= 0) && `${exact(matches.length)} of `;
  fill(byId("row-count"), part, counted(models.count, "call path"), leftOut);
  pressSwitch("layout", state.layout);
  byId("columns").hidden = byId("rows").hidden = state.layout === "icicle";
  byId("tree-icicle").hidden = state.layout !== "icicle";
  showFocus(listing);
}

/** Show a ranking. `report` takes what is wrong with the address. */
export async function showExplorer(ranking, report) {
  const { models } = ranking;
  const root = state.focus ? models.tree.find(state.focus) : -1;
  const key = JSON.stringify([state.metric, state.search, state.layout, state.sort, state.order, state.axis, root]);
  if (key !== listingKey || listing.ranking !== ranking) listing = new Listing(ranking, state, root);
  listingKey = key;
  const { nodes, problems } = resolveSelection(models, listing.firstMatch() ?? models.columns.node[ranking.order[0]]);
  report(problems);
  showHead();
  if (state.layout === "icicle") {
    const onPick = (node, adding) => choose(models.tree, nodes, node, adding);
    showIcicle(byId("tree-icicle"), ranking, { root, selected: nodes, search: listing.search, onPick });
  } else showTable(listing, key, nodes);
  await showPlot(models, nodes);
}
