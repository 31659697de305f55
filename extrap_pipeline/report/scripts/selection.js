// Which call paths are plotted and which subtree is in focus, and the links that lead there.

import { el } from "./dom.js";
import { labelled, shortened } from "./format.js";
import { nodeName } from "./names.js";
import { MOST_SELECTED, state, tell, update } from "./state.js";

/** What a link to a plot resets, so that no earlier choice hides what it is to show. */
const WHOLE_TREE = { view: "tree", search: "", focus: "", among: "" };
const FRESH_PLOT = { plot: "curves", along: null, against: "", x: "auto", y: "auto" };

const quoted = (address) => `“${shortened(address.length > 120 ? `…${address.slice(-119)}` : address)}”`;

/** The selected `nodes` that have a model, or else the `usual` one, and `problems` with what the address asks for. */
export function resolveSelection({ tree, rowOf, about }, usual, isKnown = (node) => rowOf[node] >= 0) {
  const [nodes, problems, what] = [[], [], state.view === "trends" ? "trend" : "model"];
  for (const address of state.select) {
    const node = tree.find(address);
    if (node < 0) problems.push(`This report has no call path ${quoted(address)}.`);
    else if (!isKnown(node)) problems.push(`${quoted(tree.short(node))} has no ${what} of ${labelled(about)} here.`);
    else if (!nodes.includes(node)) nodes.push(node);
  }
  if (!nodes.length) {
    if (problems.length) problems.push("The plot shows another in its place.");
    nodes.push(usual);
  }
  if (state.focus && tree.find(state.focus) < 0) problems.push(`This report has no call path ${quoted(state.focus)}.`);
  return { nodes, problems };
}

/** Plot a node alone, or with `adding` put it beside those `plotted` or take it out. */
export function choose(tree, plotted, node, adding) {
  const others = adding ? plotted.filter((other) => other !== node) : [];
  if (others.length >= MOST_SELECTED) {
    return tell(`The plot holds ${MOST_SELECTED} call paths. Take one out before you add another.`);
  }
  const chosen = others.length && others.length < plotted.length ? others : [...others, node];
  update({ select: chosen.map((one) => tree.address(one)) });
}

/** Show the subtree of a node alone, or with -1 the whole tree. `more` are further settings. Back undoes it. */
export function focusOn(tree, node, more) {
  update({ focus: node < 0 ? "" : tree.address(node), among: "", ...more }, true);
}

/** Go to the whole call tree, with no search. `more` are further settings. */
export const openTree = (more) => update({ ...WHOLE_TREE, ...more });

/** Go to the plot of one node. `more` are further settings. */
export function openPlot(tree, node, more) {
  openTree({ ...FRESH_PLOT, slice: state.slice.map(() => null), select: [tree.address(node)], ...more });
}

/** A call path's name that opens its plot. */
export function plotLink({ tree, columns }, row) {
  return el("button.link", { onclick: () => openPlot(tree, columns.node[row]) }, nodeName(tree, columns.node[row]));
}
