// The view of the call tree: its search, its focus and its three layouts, beside the plot.

import { byId, el, fill, obey } from "./dom.js";
import { counted, exact } from "./format.js";
import { groupName, showIcicle } from "./icicle.js";
import { Listing } from "./listing.js";
import { nodeName } from "./names.js";
import { showPlot } from "./plot.js";
import { choose, focusOn, resolveSelection } from "./selection.js";
import { state, update } from "./state.js";
import { revealRow, setUpTable, showTable } from "./table.js";

const NEAREST_CALLERS = 2;
let [listing, listingKey] = [null, ""];

export function setUpExplorer() {
  const search = byId("search");
  const startSearch = () => {
    update({ view: "tree" });
    search.focus();
  };
  search.addEventListener("keydown", (event) => obey(event, { Enter: goToHit, ArrowDown: goToHit }));
  addEventListener("keydown", (event) => {
    if (!event.target.matches("input, select")) obey(event, { "/": startSearch, Escape: widen });
  });
  setUpTable();
}

/** Plot the first hit of the search, and put the keyboard's focus on it. */
function goToHit() {
  if (!listing?.matches.length) return;
  choose(listing.tree, [], listing.firstMatch(), false);
  if (showsIcicle()) return byId("tree-icicle").querySelector('[tabindex="0"]')?.focus();
  byId("rows").focus();
  revealRow(listing.firstMatch());
}

/** Leave the list of an icicle's cell, or else the focused subtree. */
function widen() {
  if (state.view !== "tree") return;
  if (state.among) update({ among: "" }, true);
  else if (state.focus) update({ focus: "" }, true);
}

/** The way back from a focused subtree, and from the list of an icicle's cell. */
function showFocus({ tree, root, cell }) {
  byId("focus").hidden = root < 0 && !cell;
  const link = (node, content) => el("button.link", { onclick: () => focusOn(tree, node) }, content);
  const chain = root < 0 ? [] : [...tree.callers(root), root];
  const above = cell ? chain : chain.slice(0, -1);
  const steps = [
    above.length > NEAREST_CALLERS && el("span.note", "…"),
    ...above.slice(-NEAREST_CALLERS).map((node) => link(node, nodeName(tree, node))),
    el("b", cell ? groupName(cell) : root >= 0 && nodeName(tree, root)),
  ];
  const trail = steps.map((step) => step && [el("span.note", "›"), step]);
  fill(byId("focus"), link(-1, "Whole tree"), trail);
}

const showsIcicle = () => state.layout === "icicle" && !listing.cell;

function showHead() {
  const { matches, models } = listing;
  const leftOut = models.about.leftOut > 0 && `; ${exact(models.about.leftOut)} minor ones left out`;
  const part = (listing.search || matches.length < models.count) && `${exact(matches.length)} of `;
  fill(byId("row-count"), part, counted(models.count, "call path"), leftOut);
  byId("columns").hidden = byId("rows").hidden = showsIcicle();
  byId("tree-icicle").hidden = !showsIcicle();
  showFocus(listing);
}

/** Show a ranking. `report` takes what is wrong with the address. */
export async function showExplorer(ranking, report) {
  const { models } = ranking;
  const root = state.focus ? models.tree.find(state.focus) : -1;
  const { metric, search, layout, sort, order, axis, among } = state;
  const key = JSON.stringify([metric, search, layout, sort, order, axis, among, root]);
  if (key !== listingKey || listing.ranking !== ranking) listing = new Listing(ranking, state, root);
  listingKey = key;
  const { nodes, problems } = resolveSelection(models, listing.firstMatch() ?? models.columns.node[ranking.order[0]]);
  report(problems);
  showHead();
  if (showsIcicle()) {
    const onPick = (node, adding) => choose(models.tree, nodes, node, adding);
    showIcicle(byId("tree-icicle"), ranking, { root, selected: nodes, search: listing.search, onPick });
  } else showTable(listing, key, nodes);
  await showPlot(models, nodes);
}
