// Searching the call tree. In a query, `*` stands for any text, and `->` leads from a caller to a callee at any depth.

import { SEPARATOR, unescaped } from "./calltree.js";

/** The search for a query, or null if it is blank. A name that holds the arrow, such as `operator->`, is tried first. */
export function searchFor(tree, query) {
  if (!query.trim()) return null;
  const literal = new Search(tree, [query]);
  return query.includes(SEPARATOR) && !literal.found.includes(1) ? new Search(tree, query.split(SEPARATOR)) : literal;
}

/** Whether a name has some pieces of text in their order. */
function holds(name, pieces) {
  const lower = name.toLowerCase();
  let from = 0;
  for (const piece of pieces) {
    const start = lower.indexOf(piece, from);
    if (start < 0) return false;
    from = start + piece.length;
  }
  return true;
}

class Search {
  #lastWords;

  /** `found` marks the nodes that fit the last of the `steps`, below callers that fit the others in their order. */
  constructor(tree, steps) {
    const patterns = steps.map((step) => unescaped(step.trim().toLowerCase()).split("*").filter(Boolean));
    const fits = (node, pieces) => holds(tree.name(node), pieces) || holds(tree.short(node), pieces);
    const stepsTaken = new Int32Array(tree.size); // by a node and its callers
    this.#lastWords = patterns.at(-1).at(-1);
    this.found = new Uint8Array(tree.size);
    for (let node = 0; node < tree.size; node++) {
      const step = stepsTaken[tree.parent[node]] ?? 0;
      stepsTaken[node] = step;
      if (!fits(node, patterns[step])) continue;
      if (step === patterns.length - 1) this.found[node] = 1;
      else stepsTaken[node]++;
    }
  }

  /** Where the query's last words stand in a name, as `start` and `end`, or null. */
  matchIn(name) {
    const start = this.#lastWords ? name.toLowerCase().indexOf(this.#lastWords) : -1;
    return start < 0 ? null : { start, end: start + this.#lastWords.length };
  }
}
