// Which nodes the table lists, and in what order: as a tree with open and closed nodes, or flat and sorted.

import { description } from "./data.js";
import { descending } from "./ranking.js";

export class Listing {
  /** `settings` has the `layout`, `sort`, `order`, `search` and `axis` of the state. */
  constructor(ranking, settings) {
    const { models } = ranking;
    Object.assign(this, { ranking, models, tree: models.tree, isFlat: settings.layout === "flat" });
    this.found = settings.search.trim() ? this.tree.search(settings.search.trim()) : null;
    this.matches = Array.from(this.isFlat ? this.#sorted(settings) : ranking.order, (row) => models.columns.node[row]);
    if (this.found) this.matches = this.matches.filter((node) => this.found[node]);
    if (!this.isFlat) this.#arrange();
  }

  #sorted({ sort, order, axis }) {
    const { models } = this;
    const rows = () => Array.from({ length: models.count }, (_, row) => row);
    const byName = new Intl.Collator("en", { numeric: true });
    const orders = {
      measured: () => descending(models.columns.measured),
      growth: () => descending(rows().map((row) => -models.growth(row, axis).place)),
      name: () => rows().sort((a, b) => byName.compare(models.name(a), models.name(b))),
    };
    const sorted = orders[sort]?.() ?? this.ranking.order;
    return order === "reversed" ? sorted.slice().reverse() : sorted;
  }

  /** Link the matches and their callers, with the heaviest branch of each node first. */
  #arrange() {
    const { tree, models, ranking } = this;
    const adds = models.about.addsUp && !description.inclusive;
    const listed = new Uint8Array(tree.size);
    this.branch = new Float64Array(tree.size); // the prediction with callees
    for (const node of this.matches) listed[node] = 1;
    for (let node = tree.size - 1; node >= 0; node--) {
      const [parent, own] = [tree.parent[node], ranking.value[models.rowOf[node]] || 0];
      this.branch[node] = adds ? this.branch[node] + own : Math.max(this.branch[node], own);
      if (parent < 0) continue;
      listed[parent] |= listed[node];
      this.branch[parent] = adds ? this.branch[parent] + this.branch[node] : Math.max(this.branch[parent], this.branch[node]);
    }
    this.children = new Map([[-1, []]]);
    listed.forEach((isListed, node) => {
      if (!isListed) return;
      if (!this.children.has(tree.parent[node])) this.children.set(tree.parent[node], []);
      this.children.get(tree.parent[node]).push(node);
    });
  }

  hasChildren = (node) => !this.isFlat && this.children.has(node);

  /** The listed nodes from top to bottom. */
  nodes(isOpen) {
    if (this.isFlat) return this.matches;
    const nodes = [];
    const pending = [-1];
    while (pending.length) {
      const node = pending.pop();
      if (node >= 0) nodes.push(node);
      if (!this.children.has(node) || (node >= 0 && !isOpen(node))) continue;
      const lightestFirst = this.children.get(node).sort((a, b) => this.branch[a] - this.branch[b] || b - a);
      for (const child of lightestFirst) pending.push(child);
    }
    return nodes;
  }
}
