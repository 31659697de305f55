// The table of call paths. Only the rows in sight exist as elements.

import { parameters } from "./data.js";
import { byId, el, fill, press } from "./dom.js";
import { counted, exact, percent, shortened } from "./format.js";
import { Listing } from "./listing.js";
import { badges, callers, datum, flagChips, formula, growthChip, growthTitle, nodeName, shareBar, swatch } from "./parts.js";
import { MOST_SELECTED, state, update } from "./state.js";

const ROW_HEIGHT = 46;
const INDENT = 12;
const SPARE_ROWS = 4;
const DEEPEST_INDENT = 12;
const ALL_OPEN_UP_TO = 60;
const OPEN_TO_TOP = 5;

const viewport = byId("rows");
const toggled = new Map(); // the nodes that were opened or closed, with whether they are open
let [listing, listingKey, revealed] = [null, "", ""];
let [nodes, selected, cursor] = [[], [], -1];

const isOpen = (node) => toggled.get(node) ?? Boolean(listing.found || listing.matches.length <= ALL_OPEN_UP_TO);

function setOpen(node, open) {
  toggled.set(node, open);
  nodes = listing.nodes(isOpen);
  drawRows();
}

/** Plot a node alone, or with `adding` put it beside the others or take it out. */
function choose(node, adding) {
  cursor = node;
  if (listing.models.rowOf[node] < 0) return drawRows();
  const others = adding ? selected.filter((other) => other !== node) : [];
  const chosen = adding && others.length && others.length < selected.length ? others : [...others, node];
  const select = chosen.slice(-MOST_SELECTED).map((one) => listing.tree.path(one));
  revealed = select.join();
  update({ select });
}

/** A row's two lines: its name and numbers, and below them its formula and flags. */
function cellsOf(node, depth, expanded, series) {
  const { models, tree, ranking, isFlat } = listing;
  const row = models.rowOf[node];
  const style = `margin-left: ${Math.min(depth, DEEPEST_INDENT) * INDENT}px`;
  const subject = el(
    "div.subject.line",
    { style },
    !isFlat && el("span.twisty", expanded !== undefined && (expanded ? "▾" : "▸")),
    el("span.box", { title: "Add to the plot, or take out" }, series >= 0 && swatch(series)),
    depth > DEEPEST_INDENT && el("span.note", { title: "Depth" }, depth),
    nodeName(tree, node),
    isFlat && callers(tree, node, 1),
  );
  if (row < 0) return [subject, el("div.line.second", { style }, "a caller without a model in this report")];
  const branchShare = isFlat ? undefined : listing.branch[node] / ranking.total.value;
  const title = expanded !== undefined && branchShare ? `${percent(branchShare)} with its callees` : undefined;
  const marks = el("span.marks", badges(models, row), flagChips(models.flags(row)));
  return [
    subject,
    el("div", parameters.length > 0 && growthChip(models, row, state.axis)),
    el("div.number.now", datum(models.columns.measured[row])),
    el("div.number.predicted", el("b", datum(ranking.value[row]))),
    el("div.number.part", { title }, shareBar(ranking.share(row), branchShare)),
    el("div.line.second", { style }, formula(models.formula(row)), marks),
  ];
}

function rowElement(node, position) {
  const [row, series] = [listing.models.rowOf[node], selected.indexOf(node)];
  const depth = listing.isFlat ? 0 : listing.tree.depth[node];
  const expanded = listing.hasChildren(node) ? isOpen(node) : undefined;
  const kinds = [node === cursor && ".cursor", (row < 0 || listing.found?.[node] === 0) && ".context"].filter(Boolean);
  const attributes = {
    id: `node-${node}`,
    role: "treeitem",
    "aria-level": depth + 1,
    "aria-selected": series >= 0,
    "aria-expanded": expanded,
    style: `top: ${position * ROW_HEIGHT}px; height: ${ROW_HEIGHT}px`,
    onclick: (event) => {
      if (event.target.closest(".twisty") && expanded !== undefined) setOpen(node, !expanded);
      else choose(node, event.ctrlKey || event.metaKey || event.shiftKey || Boolean(event.target.closest(".box")));
    },
  };
  return el(`div.row${kinds.join("")}`, attributes, cellsOf(node, depth, expanded, series));
}

function drawRows() {
  viewport.firstChild.style.height = `${nodes.length * ROW_HEIGHT}px`;
  const first = Math.max(Math.floor(viewport.scrollTop / ROW_HEIGHT) - SPARE_ROWS, 0);
  const inSight = nodes.slice(first, first + Math.ceil(viewport.clientHeight / ROW_HEIGHT) + 2 * SPARE_ROWS);
  const nothing = !nodes.length && el("p.empty", `No call path matches “${shortened(state.search, 60)}”.`);
  fill(viewport.firstChild, inSight.map((node, k) => rowElement(node, first + k)), nothing);
  viewport.setAttribute("aria-activedescendant", inSight.includes(cursor) ? `node-${cursor}` : "");
}

function scrollTo(node, centred = false) {
  const top = nodes.indexOf(node) * ROW_HEIGHT;
  const lowest = top + ROW_HEIGHT - viewport.clientHeight;
  viewport.firstChild.style.height = `${nodes.length * ROW_HEIGHT}px`;
  if (top < 0 || (viewport.scrollTop >= lowest && viewport.scrollTop <= top)) return;
  viewport.scrollTop = centred ? (top + lowest) / 2 : Math.min(Math.max(viewport.scrollTop, lowest), top);
}

function onKey(event) {
  const at = nodes.indexOf(cursor);
  const page = Math.floor(viewport.clientHeight / ROW_HEIGHT);
  const canOpen = at >= 0 && listing.hasChildren(cursor);
  const go = (position) => {
    const node = nodes[Math.min(Math.max(position, 0), nodes.length - 1)];
    cursor = node;
    scrollTo(node);
    if (event.ctrlKey || event.metaKey || (event.shiftKey && selected.includes(node))) drawRows();
    else choose(node, event.shiftKey);
  };
  const parent = nodes.indexOf(listing.tree.parent[cursor]);
  const actions = {
    ArrowDown: () => go(at + 1),
    ArrowUp: () => go(at - 1),
    PageDown: () => go(at + page),
    PageUp: () => go(at - page),
    Home: () => go(0),
    End: () => go(nodes.length),
    ArrowRight: () => canOpen && (isOpen(cursor) ? go(at + 1) : setOpen(cursor, true)),
    ArrowLeft: () => (canOpen && isOpen(cursor) ? setOpen(cursor, false) : !listing.isFlat && parent >= 0 && go(parent)),
    Enter: () => at >= 0 && choose(cursor, false),
    " ": () => at >= 0 && choose(cursor, true),
  };
  if (!actions[event.key] || event.altKey || !nodes.length) return;
  event.preventDefault();
  actions[event.key]();
}

export function setUpTable() {
  const search = byId("search");
  viewport.addEventListener("scroll", () => listing && drawRows());
  viewport.addEventListener("keydown", onKey);
  search.addEventListener("input", () => update({ search: search.value }));
  search.addEventListener("keydown", (event) => {
    if ((event.key !== "Enter" && event.key !== "ArrowDown") || !listing.matches.length) return;
    event.preventDefault();
    viewport.focus();
    scrollTo(listing.matches[0], true);
    choose(listing.matches[0], false);
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input, select")) return;
    event.preventDefault();
    update({ view: "tree" });
    search.focus();
  });
  byId("as-tree").addEventListener("click", () => update({ layout: "tree" }));
  byId("as-list").addEventListener("click", () => update({ layout: "flat" }));
  for (const button of byId("columns").children) {
    const again = () => state.layout === "flat" && state.sort === button.dataset.sort && state.order === "usual";
    button.addEventListener("click", () => update({ order: again() ? "reversed" : "usual", layout: "flat", sort: button.dataset.sort }));
  }
}

function showHead() {
  const { matches, models, isFlat, found } = listing;
  if (byId("search").value !== state.search) byId("search").value = state.search;
  const leftOut = models.about.leftOut > 0 && `; ${exact(models.about.leftOut)} minor ones left out`;
  fill(byId("row-count"), found && `${exact(matches.length)} of `, counted(models.count, "call path"), leftOut);
  viewport.classList.toggle("flat", isFlat);
  press("as-tree", !isFlat);
  press("as-list", isFlat);
  for (const button of byId("columns").children) {
    const { sort } = button.dataset;
    const falls = (state.order === "usual") !== (sort === "name");
    button.dataset.sorted = isFlat && sort === state.sort ? (falls ? "descending" : "ascending") : "";
    if (sort === "growth") fill(button, growthTitle(state.axis));
  }
}

/** Show a ranking, with the nodes in the plot marked. A selection made elsewhere is brought into sight. */
export function showTable(ranking, plotted) {
  const key = JSON.stringify([state.metric, state.search, state.layout, state.sort, state.order, state.axis]);
  const rearranged = key !== listingKey;
  if (rearranged || listing.ranking !== ranking) listing = new Listing(ranking, state);
  const isNew = plotted.map((node) => listing.tree.path(node)).join() !== revealed;
  if (rearranged) toggled.clear();
  if (rearranged || isNew) {
    const shown = [...plotted, ...listing.matches.slice(0, rearranged ? OPEN_TO_TOP : 0)];
    for (const node of shown) for (const above of listing.tree.callers(node)) toggled.set(above, true);
    [cursor, revealed] = [plotted[0], plotted.map((node) => listing.tree.path(node)).join()];
  }
  [listingKey, selected, nodes] = [key, plotted, listing.nodes(isOpen)];
  if (rearranged) viewport.scrollTop = 0;
  if (isNew || (rearranged && !listing.isFlat && !listing.found)) scrollTo(cursor, true);
  showHead();
  drawRows();
}
