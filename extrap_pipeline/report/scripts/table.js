// The table of call paths. Only the rows in sight exist as elements.

import { all, byId, el, fill, obey } from "./dom.js";
import { counted, shortened } from "./format.js";
import { callers, hiddenMatch, nodeName } from "./names.js";
import { badge, datum, flagChip, formula, growthChip, riskChip, shareCell, swatch } from "./parts.js";
import { choose, focusOn } from "./selection.js";
import { state, update } from "./state.js";

const ROW_HEIGHT = 46;
const SPARE_ROWS = 4;
const [DEEPEST_INDENT, INDENT_SHIFT] = [9, 3]; // deeper rows in sight move all to the left, so many levels at a time
const ALL_OPEN_UP_TO = 60;
const OPEN_TO_TOP = 5;

const viewport = byId("rows");
const toggled = new Map(); // the nodes that were opened or closed, with whether they are open
let [listing, arrangement, sorting] = [null, "", ""];
let [rows, selected, cursor, scrolled] = [[], [], -1, 0];

const isOpen = (node) => toggled.get(node) ?? Boolean(listing.search || listing.matches.length <= ALL_OPEN_UP_TO);
const positionOf = (node) => rows.findIndex((row) => row.node === node);

function setOpen(node, open) {
  toggled.set(node, open);
  rows = listing.rows(isOpen);
  drawRows();
}

function pick(node, adding) {
  cursor = node;
  if (listing.models.rowOf[node] < 0) drawRows();
  else choose(listing.tree, selected, node, adding);
}

function nameCell(node, style, expanded) {
  const { tree, isFlat, search, root } = listing;
  const series = selected.indexOf(node);
  return el(
    "div.subject.line",
    { style },
    !isFlat && el("span.twisty", expanded !== undefined && (expanded ? "▾" : "▸")),
    el("span.box", { title: "Add to the plot, or take out" }, series >= 0 && swatch(series)),
    nodeName(tree, node, search),
    (isFlat || tree.parent[node] < 0) && callers(tree, node, 1),
    expanded !== undefined && node !== root && el("span.focus", { title: "Show this subtree alone (F)" }, "focus"),
  );
}

/** A row's two lines: its name and numbers, and below them its formula, growth and flags. */
function cellsOf(entry, shift, expanded) {
  const { models, tree, ranking, isFlat, search } = listing;
  const { node, level, skipped } = entry;
  const row = models.rowOf[node];
  const style = `margin-left: calc(${Math.max(level - shift, 0)} * var(--indent))`;
  const subject = nameCell(node, style, expanded);
  if (row < 0) return [subject, el("div.line.second", { style }, "a caller without a model in this report")];
  const withCallees = isFlat ? 0 : ranking.weights().whole[node] / ranking.total.value;
  const depth = shift > 0 && expanded !== undefined && `depth ${tree.depth[node]}`;
  const place = skipped > 0 ? `below ${counted(skipped, "more caller")}` : depth;
  const chips = [models.badges(row).map(badge), flagChip(models.flags(row)), riskChip(models, row)];
  const marks = el("span.marks", place && el("span.note", place), chips);
  const text = hiddenMatch(tree, node, search) ?? formula(models.formula(row));
  return [
    subject,
    el("div.number.now", datum(models.columns.measured[row])),
    el("div.number.predicted", el("b", datum(ranking.value[row]))),
    el("div.number.part", models.about.addsUp && shareCell(ranking, row, withCallees)),
    el("div.line.second", { style }, growthChip(models, row, state.axis), text, marks),
  ];
}

function rowElement(entry, position, shift) {
  const { node, level } = entry;
  const expanded = listing.hasChildren(node) ? isOpen(node) : undefined;
  const isContext = listing.models.rowOf[node] < 0 || listing.search?.found[node] === 0;
  const attributes = {
    id: `node-${node}`,
    role: "treeitem",
    "aria-level": level + 1,
    "aria-selected": selected.includes(node),
    "aria-expanded": expanded,
    style: `top: ${position * ROW_HEIGHT}px; height: ${ROW_HEIGHT}px`,
    onclick: (event) => {
      if (event.target.closest(".twisty") && expanded !== undefined) setOpen(node, !expanded);
      else if (event.target.closest(".focus")) focusOn(listing.tree, node);
      else pick(node, event.ctrlKey || event.metaKey || event.shiftKey || Boolean(event.target.closest(".box")));
    },
  };
  const kinds = (node === cursor ? ".cursor" : "") + (isContext ? ".context" : "");
  return el(`div.row${kinds}`, attributes, cellsOf(entry, shift, expanded));
}

function drawRows() {
  viewport.firstChild.style.height = `${rows.length * ROW_HEIGHT}px`;
  const first = Math.max(Math.floor(viewport.scrollTop / ROW_HEIGHT) - SPARE_ROWS, 0);
  const inSight = rows.slice(first, first + Math.ceil(viewport.clientHeight / ROW_HEIGHT) + 2 * SPARE_ROWS);
  const excess = Math.max(0, ...inSight.map(({ level }) => level - DEEPEST_INDENT));
  const shift = Math.ceil(excess / INDENT_SHIFT) * INDENT_SHIFT;
  const place = listing.root < 0 ? "" : " in this subtree";
  const nothing = !rows.length && el("p.empty", `No call path${place} matches “${shortened(state.search, 60)}”.`);
  const elements = inSight.map((entry, k) => rowElement(entry, first + k, shift));
  fill(viewport.firstChild, elements, nothing);
  viewport.setAttribute("aria-activedescendant", inSight.some(({ node }) => node === cursor) ? `node-${cursor}` : "");
}

function scrollTo(node, centred = false) {
  const top = positionOf(node) * ROW_HEIGHT;
  const lowest = top + ROW_HEIGHT - viewport.clientHeight;
  if (top < 0 || (viewport.scrollTop >= lowest && viewport.scrollTop <= top)) return;
  viewport.scrollTop = centred ? (top + lowest) / 2 : Math.min(Math.max(viewport.scrollTop, lowest), top);
  scrolled = viewport.scrollTop;
}

/** Put the cursor on a node that is listed, and bring it into sight. */
export function revealRow(node) {
  cursor = node;
  scrollTo(node, true);
  drawRows();
}

function onKey(event) {
  const at = positionOf(cursor);
  const page = Math.floor(viewport.clientHeight / ROW_HEIGHT);
  const canOpen = at >= 0 && listing.hasChildren(cursor);
  const go = (position) => {
    cursor = rows[Math.min(Math.max(position, 0), rows.length - 1)].node;
    scrollTo(cursor);
    if (event.ctrlKey || event.metaKey || (event.shiftKey && selected.includes(cursor))) drawRows();
    else pick(cursor, event.shiftKey);
  };
  const parent = rows.findLastIndex(({ level }, position) => position < at && level < rows[at].level);
  obey(event, {
    ArrowDown: () => go(at + 1),
    ArrowUp: () => go(at - 1),
    PageDown: () => go(at + page),
    PageUp: () => go(at - page),
    Home: () => go(0),
    End: () => go(rows.length),
    ArrowRight: () => canOpen && (isOpen(cursor) ? go(at + 1) : setOpen(cursor, true)),
    ArrowLeft: () => (canOpen && isOpen(cursor) ? setOpen(cursor, false) : parent >= 0 && go(parent)),
    Enter: () => at >= 0 && pick(cursor, false),
    " ": () => at >= 0 && pick(cursor, true),
    f: () => at >= 0 && focusOn(listing.tree, cursor),
  });
}

export function setUpTable() {
  viewport.addEventListener("scroll", () => {
    if (!listing || !viewport.clientHeight) return;
    scrolled = viewport.scrollTop;
    drawRows();
  });
  viewport.addEventListener("keydown", (event) => rows.length > 0 && onKey(event));
  for (const button of all("[data-sort]")) {
    const { sort } = button.dataset;
    const again = () => listing.isFlat && state.sort === sort && state.order === "usual";
    button.addEventListener("click", () => update({ order: again() ? "reversed" : "usual", layout: "flat", sort }));
  }
}

function showColumns() {
  viewport.classList.toggle("flat", listing.isFlat);
  viewport.parentElement.classList.toggle("no-shares", !listing.models.about.addsUp);
  for (const button of all("[data-sort]")) {
    const { sort } = button.dataset;
    const falls = (state.order === "usual") !== (sort === "name");
    button.dataset.sorted = listing.isFlat && sort === state.sort ? (falls ? "descending" : "ascending") : "";
  }
}

/**
 * Show a listing, with the nodes in the plot marked. The row that was picked last is brought into sight, or else the
 * first hit of a search. Another order starts from its top. With the same `key`, the place and the open nodes stay.
 */
export function showTable(shown, key, plotted) {
  const rearranged = key !== arrangement;
  const isNew = plotted.some((node) => !selected.includes(node) && node !== cursor);
  const isResorted = listing !== null && sorting !== `${state.sort} ${state.order}`;
  [listing, arrangement, sorting] = [shown, key, `${state.sort} ${state.order}`];
  if (rearranged) toggled.clear();
  if (rearranged || isNew) {
    const revealed = [...plotted, ...listing.matches.slice(0, rearranged ? OPEN_TO_TOP : 0)];
    for (const node of revealed) for (const above of listing.tree.callers(node)) toggled.set(above, true);
    cursor = plotted.findLast((node) => listing.matches.includes(node)) ?? listing.firstMatch();
  }
  [selected, rows] = [plotted, listing.rows(isOpen)];
  viewport.firstChild.style.height = `${rows.length * ROW_HEIGHT}px`;
  viewport.scrollTop = rearranged ? 0 : scrolled;
  if (isNew || (rearranged && !isResorted)) scrollTo(cursor, true);
  scrolled = viewport.scrollTop;
  showColumns();
  drawRows();
}
