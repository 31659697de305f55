// The cells of the icicle chart: each call path below its caller, as wide as its value with that of its callees.
// The layout does not depend on the window, so a link names the same cell on every screen.

const NARROWEST = 1 / 150; // of the chart's width
const HANDED_ON = 0.9; // a caller that hands so much of its width to one callee only leads further down
const FEWEST_FOLDED = 4;

/**
 * The chart of the subtree of `root`. Each cell of its `levels` has a `left` and a `size` in values, a `kind`, and the
 * `nodes` that it stands for. Those are one call path, or the small ones of one class of growth with the largest
 * first, or for the kind `callers` a chain that only leads further down.
 */
export class Cells {
  levels = [];

  constructor(ranking, root, axis) {
    const { tree, rowOf } = ranking.models;
    Object.assign(this, ranking.weights(), { tree });
    this.kindOf = (node) => (rowOf[node] >= 0 ? ranking.models.growth(rowOf[node], axis).kind : "constant");
    const tops = root < 0 ? this.#callees(-1) : [root];
    this.total = tops.reduce((sum, node) => sum + this.whole[node], 0);
    this.least = NARROWEST * this.total;
    const pending = this.total > 0 ? [{ above: null, level: 0, left: 0 }] : [];
    while (pending.length) {
      let { above, level, left } = pending.pop();
      for (const cell of above ? this.#below(above) : this.#row(tops, [], false)) {
        this.levels[level] ??= [];
        this.levels[level].push(Object.assign(cell, { left }));
        if (!cell.isSmall) pending.push({ above: cell, level: level + 1, left });
        left += cell.size;
      }
    }
  }

  /** What the state's `among` calls a cell of several call paths. */
  address = ({ kind, nodes }) => `${kind}:${this.tree.address(nodes[0])}`;

  /** The cell with such an address, if there is one. It is found by any of its call paths. */
  find(address) {
    const kind = address.split(":")[0];
    const node = this.tree.find(address.slice(kind.length + 1));
    return this.levels.flat().find((cell) => cell.kind === kind && cell.nodes.includes(node));
  }

  #callees(caller) {
    const found = [];
    for (let node = caller + 1; node < this.tree.end(caller); node = this.tree.end(node)) found.push(node);
    return found;
  }

  /** Below a chain of callers stand all their other callees, and their own small parts. */
  #below({ kind, nodes }) {
    const callees = nodes.flatMap((node, k) => this.#callees(node).filter((callee) => callee !== nodes[k + 1]));
    return this.#row(callees, kind === "callers" ? nodes : [], true);
  }

  #row(nodes, ownParts, mayFold) {
    const { own, whole, tree } = this;
    const [wide, small] = [[], [...ownParts]];
    for (const node of nodes) {
      if (whole[node] >= this.least) wide.push(this.#wideCell(node, mayFold));
      else for (let below = node; below < tree.end(node); below++) small.push(below);
    }
    const groups = new Map();
    for (const node of small.filter((one) => own[one] > 0).sort((a, b) => own[b] - own[a])) {
      const kind = this.kindOf(node);
      if (!groups.has(kind)) groups.set(kind, { kind, nodes: [], size: 0, isSmall: true });
      groups.get(kind).nodes.push(node);
      groups.get(kind).size += own[node];
    }
    const bySize = (a, b) => b.size - a.size;
    return [...wide.sort(bySize), ...[...groups.values()].sort(bySize)];
  }

  #wideCell(first, mayFold) {
    const { own, whole } = this;
    const chain = [];
    for (let node = first; mayFold && own[node] < this.least; ) {
      const heir = this.#callees(node).find((callee) => whole[callee] >= HANDED_ON * whole[node]);
      if (heir === undefined) break;
      chain.push(node);
      node = heir;
    }
    const size = whole[first];
    if (chain.length >= FEWEST_FOLDED) return { kind: "callers", nodes: chain, size };
    return { kind: this.kindOf(first), nodes: [first], size };
  }
}
