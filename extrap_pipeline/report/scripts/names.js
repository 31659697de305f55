// Names of call paths on the page. Their short forms come from short_names.py.

import { description } from "./data.js";
import { el } from "./dom.js";
import { shortened } from "./format.js";

const groups = new Map(Object.entries(description.groups));
const LONGEST_TITLE = 2000;
const [EXCERPT_BEFORE, LONGEST_MIDDLE] = [24, 32];

/** A short name in three parts, of which the middle one is cut last. It has the telling word and a search's match. */
function parts({ text, start, end }, match) {
  const piece = (from, to) => shortened(text.slice(from, to));
  if (match) {
    const both = [Math.min(start, match.start), Math.max(end, match.end)];
    [start, end] = start < end && both[1] - both[0] <= LONGEST_MIDDLE ? both : [match.start, match.end];
  }
  const middle = match
    ? [piece(start, match.start), el("mark", piece(match.start, match.end)), piece(match.end, end)]
    : piece(start, end);
  return [el("span.before", piece(0, start)), el("span.telling", middle), el("span.after", piece(end))];
}

/** What a node says when it is pointed at: its whole name, and its callers. */
function nodeTitle(tree, node) {
  const callers = tree.callers(node).reverse().map(tree.short).join(" ‹ ");
  return shortened(tree.name(node), LONGEST_TITLE) + (callers && `\nin ${shortened(callers, 400)}`);
}

/** A node's short name, with the match of a search marked. */
export function nodeName(tree, node, search) {
  const name = tree.shortName(node);
  const match = search?.found[node] && search.matchIn(name.text);
  return el("bdi.name", { title: nodeTitle(tree, node) }, parts(name, match));
}

/** The stretch of a whole name around a match that its short name lacks, or null. */
export function hiddenMatch(tree, node, search) {
  if (!search?.found[node] || search.matchIn(tree.short(node))) return null;
  const whole = tree.name(node);
  const match = search.matchIn(whole);
  if (!match) return null;
  const from = Math.max(match.start - EXCERPT_BEFORE, 0);
  const lead = from ? "…" : "";
  const shift = lead.length - from;
  const excerpt = { text: lead + whole.slice(from), start: match.start + shift, end: match.end + shift };
  return el("bdi.name.excerpt", parts(excerpt, excerpt));
}

/** The nearest callers of a node, of which the farther ones give way first. A group has its patterns in their place. */
export function callers(tree, node, most = 2) {
  const globs = tree.parent[node] < 0 && groups.get(tree.name(node));
  if (globs) return el("bdi.callers", el("span", `group of ${shortened(globs.join(", "))}`));
  const [nearest, ...others] = tree.callers(node).reverse();
  const names = others.slice(0, most - 1).map((above) => shortened(tree.label(above)));
  const farther = [...names, ...(others.length >= most ? ["…"] : [])].map((name) => ` ‹ ${name}`).join("");
  const own = nearest >= 0 && parts(tree.shortName(nearest));
  return own && el("bdi.callers", el("span.telling", "in "), own, el("span.farther", farther));
}

/** A node's nearest callers, or those that tell it from the others of `nodes` where the nearest does not. */
export function placeAmong(tree, node, nodes) {
  const told = tree.tellingCallers(node, nodes);
  if (told.every((caller) => caller === tree.parent[node])) return callers(tree, node);
  const names = told.map((caller) => shortened(tree.label(caller)));
  return el("bdi.callers", el("span", `under ${names.join(" ‹ ")}`));
}

/** Plain text that tells a node from the others of `nodes`, such as `MPI_Wait in halo`: the twin of `path_labels`. */
export function nodeLabel(tree, node, nodes) {
  return [node, ...tree.tellingCallers(node, nodes)].map(tree.label).join(" in ");
}
