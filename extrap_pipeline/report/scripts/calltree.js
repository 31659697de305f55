// The call tree that all metrics share. Nodes are numbered so that each is followed at once by its callees.

export const SEPARATOR = "->";

export class CallTree {
  constructor({ depth, name, brief }, text) {
    this.size = depth.length;
    this.depth = depth;
    this.name = (node) => text(name[node]);
    this.brief = (node) => text(brief[node]);
    this.parent = new Int32Array(this.size);
    const open = [];
    for (let node = 0; node < this.size; node++) {
      this.parent[node] = depth[node] ? open[depth[node] - 1] : -1;
      open[depth[node]] = node;
    }
  }

  /** The nodes above one, from the root down. */
  callers(node) {
    const chain = [];
    for (let above = this.parent[node]; above >= 0; above = this.parent[above]) chain.push(above);
    return chain.reverse();
  }

  path(node) {
    return [...this.callers(node), node].map(this.name).join(SEPARATOR);
  }

  /** The node of a call path, or -1. */
  find(path) {
    let node = -1;
    for (const name of path.split(SEPARATOR)) {
      const parent = node;
      do node++;
      while (node < this.size && !(this.parent[node] === parent && this.name(node) === name));
      if (node === this.size) return -1;
    }
    return node;
  }

  /** For each node, whether its name has the query's pieces in order. A query with `->` is tried on whole paths. */
  search(query) {
    const pieces = query.toLowerCase().replace(/\s*->\s*/g, SEPARATOR).split("*");
    const wholePaths = query.includes(SEPARATOR);
    const found = new Uint8Array(this.size);
    const open = [];
    for (let node = 0; node < this.size; node++) {
      const depth = this.depth[node];
      const name = this.name(node).toLowerCase();
      const text = (open[depth] = wholePaths && depth ? open[depth - 1] + SEPARATOR + name : name);
      let from = 0;
      found[node] = pieces.every((piece) => {
        const at = text.indexOf(piece, from);
        from = at + piece.length;
        return at >= 0;
      });
    }
    return found;
  }
}
