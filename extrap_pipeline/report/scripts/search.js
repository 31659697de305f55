// Searching the call tree. In a query, `*` stands for any text, and `->` leads from a caller to its callee.

import { SEPARATOR, unescaped } from "./calltree.js";

/** The search for a query, or null if it is blank. */
export const searchFor = (tree, query) => (query.trim() ? new Search(tree, query) : null);

class Search {
  #pieces;

  constructor(tree, query) {
    const text = unescaped(query.trim().toLowerCase()).replace(/\s*->\s*/g, SEPARATOR);
    const pieces = text.split("*").filter(Boolean);
    this.#pieces = pieces.length ? pieces : [""];
    this.found = new Uint8Array(tree.size);
    for (const nameOf of [tree.name, tree.short]) this.#mark(tree, nameOf, text.includes(SEPARATOR));
  }

  /** Where the query's last words stand in a name, as `start` and `end`, or null. */
  matchIn(name) {
    const [last, lower] = [this.#pieces.at(-1), name.toLowerCase()];
    for (const words of [last, last.split(SEPARATOR).at(-1)]) {
      const start = words ? lower.indexOf(words) : -1;
      if (start >= 0) return { start, end: start + words.length };
    }
    return null;
  }

  /**
   * Mark the nodes in whose own name a match ends. If the query is a path, each inherits how far its callers got, so no
   * path is spelled out.
   */
  #mark(tree, nameOf, isPath) {
    const pieces = this.#pieces;
    const last = pieces.length - 1;
    const open = [];
    for (let node = 0; node < tree.size; node++) {
      const depth = isPath ? tree.depth[node] : 0;
      let { matched, tail } = depth ? open[depth - 1] : { matched: 0, tail: "" };
      const text = tail + (depth ? SEPARATOR : "") + nameOf(node).toLowerCase();
      let from = 0;
      for (; matched < last && text.includes(pieces[matched], from); matched++) {
        from = text.indexOf(pieces[matched], from) + pieces[matched].length;
      }
      const earliest = Math.max(from, tail.length - pieces[last].length + 1);
      if (matched === last && text.includes(pieces[last], earliest)) this.found[node] = 1;
      open[depth] = { matched, tail: text.slice(Math.max(from, text.length - pieces[matched].length)) };
    }
  }
}
