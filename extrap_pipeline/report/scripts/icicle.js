// The icicle chart: each call path below its caller, as wide as its value at the target with that of its callees.
// Only a call path's own part has the colour of its growth, so each colour's widths add up to its share of the total.

import { description, parameters } from "./data.js";
import { el, fill } from "./dom.js";
import { counted, number, percent, withUnit } from "./format.js";
import { GROWTH_CLASSES, growthClass, growthText } from "./growth.js";
import { nodeName, nodeTitle } from "./names.js";
import { focusOn } from "./selection.js";
import { state } from "./state.js";

const [NARROWEST_CELL, NARROWEST_LABEL] = [4, 44]; // in pixels
const [TALLEST_ROW, LOWEST_LABEL, LOWEST_ROW, TRUNK_ROW] = [72, 17, 7, 2];
const TRUNK_SHARE = 0.9; // a level whose one wide cell hands on so much only leads further down
const [KEY_HEIGHT, LOWEST_TWO_LINES] = [28, 38];
const ZOOMED = { view: "tree", layout: "icicle" };

/** What each node weighs: `own` without its callees, and `whole` with them. Negative values have no width. */
function weights({ models, value }) {
  const { tree, rowOf, columns } = models;
  const [own, whole] = [new Float64Array(tree.size), new Float64Array(tree.size)];
  for (let node = tree.size - 1; node >= 0; node--) {
    const row = rowOf[node];
    const size = row >= 0 && columns.isPart[row] ? Math.max(value[row], 0) || 0 : 0;
    own[node] = description.inclusive ? Math.max(size - whole[node], 0) : size;
    whole[node] += own[node];
    if (tree.parent[node] >= 0) whole[tree.parent[node]] += whole[node];
  }
  return { own, whole };
}

/**
 * The cells of a subtree by level, each with its `left` and `size` in values. A cell has a `node`, or else stands for
 * `count` call paths of one `kind` of growth that are too narrow to draw, and has the largest as `largest`.
 */
function layOut({ models }, { own, whole }, root, least, search) {
  const { tree, rowOf } = models;
  const kindOf = (node) => (rowOf[node] >= 0 ? growthClass(models.growth(rowOf[node], state.axis)) : "constant");
  const isFound = (node) => Boolean(search?.found[node]);
  const bySize = (a, b) => b.size - a.size;
  const levels = [];
  const pending = [{ first: Math.max(root, 0), end: tree.end(root), level: 0, left: 0 }];
  while (pending.length) {
    let { first, end, level, left } = pending.pop();
    const [wide, narrow] = [[], new Map()];
    for (let node = first; node < end; node++) {
      if (whole[node] >= least) {
        wide.push(node);
        node = tree.end(node) - 1;
      } else if (own[node] > 0) {
        const kind = kindOf(node);
        if (!narrow.has(kind)) narrow.set(kind, { kind, count: 0, size: 0, largest: node, isFound: false });
        const cell = narrow.get(kind);
        cell.count++;
        cell.size += own[node];
        cell.isFound ||= isFound(node);
        if (own[node] > own[cell.largest]) cell.largest = node;
      }
    }
    const cells = wide.map((node) => ({ node, kind: kindOf(node), size: whole[node], isFound: isFound(node) }));
    for (const cell of [...cells.sort(bySize), ...[...narrow.values()].sort(bySize)]) {
      levels[level] ??= [];
      levels[level].push({ ...cell, left });
      if (cell.node >= 0) pending.push({ first: cell.node + 1, end: tree.end(cell.node), level: level + 1, left });
      left += cell.size;
    }
  }
  return levels;
}

/** The height of each level. Where room is short, the levels that only lead further down give theirs to the others. */
function heights(levels, { own }, total, room) {
  if (levels.length * LOWEST_LABEL <= room) return levels.map(() => Math.min(room / levels.length, TALLEST_ROW));
  const isTrunk = levels.map((cells, k) => {
    const sole = cells.find(({ node, size }) => node >= 0 && size - own[node] >= TRUNK_SHARE * total);
    return k > 0 && Boolean(sole) && Boolean(levels[k + 1]?.some(({ size }) => size >= TRUNK_SHARE * total));
  });
  const trunk = isTrunk.filter(Boolean).length;
  const height = Math.min(Math.max((room - trunk * TRUNK_ROW) / (levels.length - trunk), LOWEST_ROW), TALLEST_ROW);
  return isTrunk.map((thin) => (thin ? TRUNK_ROW : height));
}

function title({ models, value }, { node, size, kind, count, largest }, total) {
  const { tree, rowOf, about } = models;
  const amount = (one) => `${withUnit(number(one), about.unit)}, ${percent(one / total)} of this chart`;
  if (count) {
    const subject = count > 1 ? `${counted(count, "small call path")}, of which the largest is ` : "";
    return `${subject}${tree.short(largest)}\n${amount(size)}\nGrowth: ${GROWTH_CLASSES[kind]}`;
  }
  const row = rowOf[node];
  const growth =
    row >= 0 && parameters.length > 0 && growthText(models.growth(row, state.axis), parameters[state.axis].name);
  const own = row >= 0 && !description.inclusive && size > value[row] && `Itself: ${amount(value[row])}`;
  return [nodeTitle(tree, node), amount(size), own, growth && `Growth: ${growth}`].filter(Boolean).join("\n");
}

function cellElement(ranking, weight, cell, box, options) {
  const { tree, rowOf } = ranking.models;
  const { node, size, left, kind, count } = cell;
  const target = node ?? cell.largest;
  const ownPart = count || description.inclusive ? 1 : weight.own[node] / size;
  const hasRoom = size * box.scale >= NARROWEST_LABEL && box.height >= LOWEST_LABEL - 3;
  const label = count > 1 ? `${number(count)} small ones` : nodeName(tree, target, options.search);
  const attributes = {
    style: `left: ${left * box.scale}px; width: ${size * box.scale}px; top: ${box.top}px; height: ${box.height}px`,
    "data-growth": kind,
    "data-value": size,
    "aria-pressed": options.selected.includes(node),
    "aria-label": count > 1 ? counted(count, "small call path") : tree.short(target),
    tabindex: hasRoom ? 0 : -1,
    onpointerenter: (event) => event.currentTarget.setAttribute("title", title(ranking, cell, box.total)),
    onclick: (event) => {
      if (event.detail > 1 || rowOf[target] < 0) focusOn(tree, count ? tree.parent[target] : target, ZOOMED);
      else options.onPick(target, event.ctrlKey || event.metaKey || event.shiftKey);
    },
  };
  const ground = ownPart > 0.98 ? ".own" : ownPart > 0.02 ? ".mixed" : "";
  const kinds = ground + (count ? ".small" : "") + (options.search && !cell.isFound ? ".context" : "");
  const paint = el(`i.${kind}`, { style: `width: ${100 * ownPart}%` });
  const share = box.height >= LOWEST_TWO_LINES && el("small", percent(size / box.total));
  return el(`button.cell${kinds}`, attributes, paint, hasRoom && el("span", label, share));
}

function key(levels) {
  const drawn = new Set(levels.flat().map(({ kind }) => kind));
  const kinds = Object.entries(GROWTH_CLASSES).filter(([kind]) => parameters.length > 0 && drawn.has(kind));
  const entries = kinds.map(([kind, words]) => el("span", el(`i.paint.${kind}`), words));
  return el("p.key", entries, !description.inclusive && levels.length > 1 && el("span", el("i.paint"), "callees"));
}

/**
 * Draw a ranking into an element. `options` has the `root` of the focus or -1, the `selected` nodes, a `search` or
 * null, and the function `onPick(node, adding)` for a click. A double click shows a subtree alone.
 */
export function showIcicle(element, ranking, options) {
  const { tree, about } = ranking.models;
  const weight = weights(ranking);
  const roots = options.root < 0 ? [...tree.parent.keys()].filter((node) => tree.parent[node] < 0) : [options.root];
  const total = roots.reduce((sum, node) => sum + weight.whole[node], 0);
  if (!about.addsUp || !(total > 0) || !Number.isFinite(total)) {
    const reason = about.addsUp ? "Nothing here has a positive value." : "Values of this metric do not add up.";
    return fill(element, el("p.empty", `${reason} An icicle chart needs parts of a whole.`));
  }
  const area = el("div.cells");
  fill(element, area);
  const scale = area.clientWidth / total;
  const levels = layOut(ranking, weight, options.root, NARROWEST_CELL / scale, options.search);
  let top = 0;
  const rows = heights(levels, weight, total, element.clientHeight - KEY_HEIGHT - 1).map((height, level) => {
    const box = { scale, total, top, height };
    top += height;
    return levels[level].map((cell) => cellElement(ranking, weight, cell, box, options));
  });
  fill(area, rows);
  element.append(key(levels));
}
