// The icicle chart. Only a call path's own part has the colour of its growth, so the widths of each colour add up to
// its share of the total.

import { Cells } from "./cells.js";
import { description, parameters } from "./data.js";
import { el, fill, obey } from "./dom.js";
import { counted, number, percent, withUnit } from "./format.js";
import { nodeName } from "./names.js";
import { growthChip } from "./parts.js";
import { focusOn } from "./selection.js";
import { state, update } from "./state.js";

const [NARROWEST_LABEL, NARROWEST_WHOLE_NAME] = [44, 130]; // in pixels, as the following
const [LOWEST_ROW, LOWEST_TWO_LINES, TALLEST_ROW] = [18, 38, 72];
const ZOOMED = { view: "tree", layout: "icicle" };

/** What a cell of several call paths is called. */
export const groupName = ({ kind, nodes }) => counted(nodes.length, kind === "callers" ? "caller" : "small one");

/** The line below the chart. It tells of the cell that is pointed at, and at first of the selection or the leader. */
function caption({ ranking, cells }, cell) {
  const { models, value } = ranking;
  const [node] = cell.nodes;
  const row = models.rowOf[node];
  const amount = (one) => `${withUnit(number(one), models.about.unit)}, ${percent(one / ranking.total.value)}`;
  const name = nodeName(models.tree, node);
  if (cell.nodes.length > 1) {
    return [el("span.note", `${groupName(cell)}: ${amount(cell.size)}, ${cell.isSmall ? "led by" : "from"}`), name];
  }
  const hasCallees = cell.size > cells.own[node] && row >= 0 && !description.inclusive;
  const growth = row >= 0 && growthChip(models, row, state.axis);
  return [name, growth, el("span.note", amount(cell.size), hasCallees && `; itself ${amount(value[row])}`)];
}

function cellElement(chart, cell, level) {
  const { ranking, cells, options, height, width, line } = chart;
  const { tree, rowOf } = ranking.models;
  const { nodes, size, left, kind, isSmall } = cell;
  const [node, isGroup] = [nodes[0], nodes.length > 1];
  const ownPart = isSmall || description.inclusive ? 1 : cells.own[node] / size;
  const place = (value) => `${(100 * value) / cells.total}%`;
  const pixels = (width * size) / cells.total;
  const describe = () => fill(line, caption(chart, cell));
  const attributes = {
    style: `left: ${place(left)}; width: ${place(size)}; top: ${level * height}px; height: ${height}px`,
    "data-growth": kind,
    "data-value": size,
    "data-key": `${kind} ${node}`,
    "aria-pressed": nodes.some((one) => options.selected.includes(one)),
    "aria-label": isGroup ? groupName(cell) : tree.short(node),
    tabindex: cell === chart.current ? 0 : -1,
    onpointerenter: describe,
    onfocus: describe,
    onclick: (event) => {
      if (isGroup) update({ ...ZOOMED, ...options.scope, among: cells.address(cell) }, true);
      else if (event.detail > 1 || rowOf[node] < 0) focusOn(tree, node, ZOOMED);
      else options.onPick(node, event.ctrlKey || event.metaKey || event.shiftKey);
    },
    onkeydown: (event) => onKey(event, chart, cell, level),
  };
  const classes = [
    "button.cell",
    ownPart > 0.98 ? "own" : ownPart > 0.02 && "mixed",
    isGroup && "group",
    pixels < NARROWEST_WHOLE_NAME && "tight",
    options.search && !nodes.some((one) => options.search.found[one]) && "context",
  ];
  const label = isGroup ? groupName(cell) : nodeName(tree, node, options.search);
  const share = height >= LOWEST_TWO_LINES && el("small", percent(size / ranking.total.value));
  const text = pixels >= NARROWEST_LABEL && el("span", label, share);
  const paint = el(`i.${kind}`, { style: `width: ${100 * ownPart}%` });
  cell.element = el(classes.filter(Boolean).join("."), attributes, paint, text);
  return cell.element;
}

/** A name below the current cell, for a leader or a selection that is too narrow to hold it. */
function callout({ cells, current }, name) {
  const middle = (100 * (current.left + current.size / 2)) / cells.total;
  const side =
    middle < 50 ? `left: calc(${middle}% - 8px)` : `right: calc(${100 - middle}% - 8px); flex-direction: row-reverse`;
  const { top, height } = current.element.style;
  return el("span.callout.line", { style: `top: calc(${top} + ${height}); ${side}` }, "▲", name);
}

function onKey(event, { ranking, cells, options }, cell, level) {
  const { tree, rowOf } = ranking.models;
  const [node] = cell.nodes;
  const row = cells.levels[level].toSorted((a, b) => a.left - b.left);
  const holds = (outer, inner) => Math.abs(outer.left + outer.size / 2 - inner.left - inner.size / 2) < outer.size / 2;
  obey(event, {
    ArrowLeft: () => row[row.indexOf(cell) - 1]?.element.focus(),
    ArrowRight: () => row[row.indexOf(cell) + 1]?.element.focus(),
    ArrowUp: () => cells.levels[level - 1]?.find((above) => holds(above, cell))?.element.focus(),
    ArrowDown: () => cells.levels[level + 1]?.find((below) => holds(cell, below))?.element.focus(),
    " ": () => (cell.nodes.length === 1 && rowOf[node] >= 0 ? options.onPick(node, true) : cell.element.click()),
    f: () => focusOn(tree, cell.isSmall ? tree.parent[node] : node, ZOOMED),
  });
}

function key(levels, { columns }) {
  const drawn = new Set(levels.flat().map(({ kind }) => kind));
  const kinds = description.growthClasses.filter(([kind]) => parameters.length > 0 && drawn.has(kind));
  const entries = kinds.map(([kind, words]) => el("span", el(`i.paint.${kind}`), words));
  const callees = !description.inclusive && levels.length > 1 && el("span", el("i.paint"), "callees");
  const concurrent = columns.isConcurrent.includes(1) && el("span", "The table also has what runs concurrently.");
  return el("p.key", entries, callees, concurrent);
}

/**
 * Draw a ranking into an element. `options` has the `root` of the focus or -1, the `selected` nodes, a `search` or
 * null, the function `onPick(node, adding)` for a click, and the settings of its `scope` that a list of a cell needs.
 */
export function showIcicle(element, ranking, options) {
  const { about, columns } = ranking.models;
  const [area, footer] = element.children;
  const cells = new Cells(ranking, options.root, state.axis);
  if (!about.addsUp || !(cells.total > 0) || !Number.isFinite(cells.total)) {
    const reason = about.addsUp ? "Nothing here has a positive value." : "Values of this metric do not add up.";
    fill(footer);
    return fill(area, el("p.empty", `${reason} An icicle chart needs parts of a whole.`));
  }
  const node = options.selected[0] ?? columns.node[ranking.callPaths[0]];
  const holder = cells.levels.flat().findLast(({ nodes }) => nodes.includes(node));
  const chart = { ranking, cells, options, line: el("p.line"), current: holder ?? cells.levels[0][0] };
  const named = holder?.nodes.length > 1 ? { nodes: [node], size: cells.own[node] } : chart.current;
  fill(chart.line, holder && el("span.note", options.selected.length ? "Plotted:" : "Leader:"), caption(chart, named));
  fill(footer, chart.line, key(cells.levels, ranking.models));
  chart.width = area.clientWidth;
  chart.height = Math.min(Math.max(Math.floor(area.clientHeight / cells.levels.length), LOWEST_ROW), TALLEST_ROW);
  const elements = cells.levels.map((row, level) => row.map((cell) => cellElement(chart, cell, level)));
  const isUnnamed = holder && (holder.nodes.length > 1 || holder.element.matches(".tight"));
  fill(area, elements, isUnnamed && callout(chart, nodeName(ranking.models.tree, node)));
  const below = chart.current.element.offsetTop + 2 * chart.height - area.clientHeight;
  if (!area.contains(document.activeElement)) area.scrollTop = Math.max(below, 0);
}
