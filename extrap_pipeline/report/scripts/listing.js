// Which nodes the table lists, and in what order: as a tree with open and closed nodes, or flat and sorted.

import { Cells } from "./cells.js";
import { descending } from "./ranking.js";
import { searchFor } from "./search.js";

export class Listing {
  #children = new Map();
  #isMatch;
  #firstMatch;

  /** `settings` has the `layout`, `sort`, `order`, `search`, `axis` and `among` of the state. `root` is the focus, or -1. */
  constructor(ranking, settings, root) {
    const { models } = ranking;
    const { tree } = models;
    const cell = settings.among && new Cells(ranking, root, settings.axis).find(settings.among);
    Object.assign(this, { ranking, models, tree, root, cell, isFlat: settings.layout === "flat" || Boolean(cell) });
    this.search = searchFor(tree, settings.search);
    const end = tree.end(root);
    const nodes = Array.from(this.isFlat ? this.#sorted(settings) : ranking.order, (row) => models.columns.node[row]);
    const members = new Set(cell ? cell.nodes : []);
    const isShown = (node) => (cell ? members.has(node) : node >= root && node < end);
    this.matches = nodes.filter((node) => isShown(node) && (!this.search || this.search.found[node]));
    if (!this.isFlat) this.#link(end);
  }

  #sorted({ sort, order, axis }) {
    const { models, ranking } = this;
    const rows = () => [...models.columns.node.keys()];
    const byName = new Intl.Collator("en", { numeric: true });
    const orders = {
      measured: () => descending(models.columns.measured),
      growth: () => descending(rows().map((row) => -models.growth(row, axis).place)),
      risk: () => ranking.orderByRisk(),
      name: () => rows().sort((a, b) => byName.compare(models.short(a), models.short(b))),
    };
    const sorted = orders[sort]?.() ?? ranking.order;
    return order === "reversed" ? sorted.slice().reverse() : sorted;
  }

  /** Link the matches and their callers. */
  #link(end) {
    const { tree, root } = this;
    this.#isMatch = new Uint8Array(tree.size);
    for (const node of this.matches) this.#isMatch[node] = 1;
    for (let node = end - 1; node >= Math.max(root, 0); node--) {
      if (!this.#isMatch[node] && !this.#children.has(node)) continue;
      const parent = node === root ? -1 : tree.parent[node];
      if (!this.#children.has(parent)) this.#children.set(parent, []);
      this.#children.get(parent).push(node);
    }
  }

  /** The match that stands highest in the table, if there is any. Without a search, the largest stands for it. */
  firstMatch() {
    if (this.isFlat || !this.search) return this.matches[0];
    this.#firstMatch ??= this.rows(() => true).find(({ node }) => this.#isMatch[node])?.node;
    return this.#firstMatch;
  }

  hasChildren = (node) => this.#children.has(node);

  /** Whether a search passes over a node: it is no match, and only leads on to another that is none. */
  #isPassedOver(node) {
    const children = this.#children.get(node);
    return Boolean(this.search) && !this.#isMatch[node] && children.length === 1 && !this.#isMatch[children[0]];
  }

  /**
   * The rows from top to bottom, each with its `node`, its `level` of indentation and the callers `skipped` before it.
   * Among siblings, the matches of a search come first, and then the heaviest branches.
   */
  rows(isOpen) {
    if (this.isFlat) return this.matches.map((node) => ({ node, level: 0, skipped: 0 }));
    const branch = this.ranking.weights().whole;
    const precedence = (a, b) => (this.search ? this.#isMatch[a] - this.#isMatch[b] : 0);
    const rows = [];
    const pending = [{ node: -1, level: -1, skipped: 0 }];
    while (pending.length) {
      const { node, level, skipped } = pending.pop();
      const children = this.#children.get(node) ?? [];
      if (node >= 0 && this.#isPassedOver(node)) {
        pending.push({ node: children[0], level, skipped: skipped + 1 });
        continue;
      }
      if (node >= 0) rows.push({ node, level, skipped });
      if (node >= 0 && !isOpen(node)) continue;
      children.sort((a, b) => precedence(a, b) || branch[a] - branch[b] || b - a);
      for (const child of children) pending.push({ node: child, level: level + 1, skipped: 0 });
    }
    return rows;
  }
}
