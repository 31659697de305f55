// The call tree that all metrics share. Nodes are numbered so that each is followed at once by its callees.

export const SEPARATOR = "->";
const ESCAPED_SEPARATOR = "-\\>";
const LONGEST_WHOLE_ADDRESS = 500;

const escaped = (name) => name.replaceAll(SEPARATOR, ESCAPED_SEPARATOR);
export const unescaped = (name) => name.replaceAll(ESCAPED_SEPARATOR, SEPARATOR);

export class CallTree {
  /** `name` and `short` are numbers in the string table `text`. `telling` has a start and an end for each node. */
  constructor({ depth, name, short, telling }, text) {
    this.size = depth.length;
    this.depth = depth;
    this.name = (node) => unescaped(text(name[node]));
    this.short = (node) => text(short[node]);
    /** A node's short name as `text`, with the `start` and `end` of the word that tells it from those most like it. */
    this.shortName = (node) => ({ text: this.short(node), start: telling[2 * node], end: telling[2 * node + 1] });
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

  /** The first node after a subtree. The whole tree is the subtree of -1. */
  end(root) {
    if (root < 0) return this.size;
    let node = root + 1;
    while (node < this.size && this.depth[node] > this.depth[root]) node++;
    return node;
  }

  /** The call path as the store and the commands write it. */
  path(node, name = this.name) {
    return [...this.callers(node), node].map((one) => escaped(name(one))).join(SEPARATOR);
  }

  /** What a link calls a node: its call path, in short names if that is long. */
  address(node) {
    const whole = this.path(node);
    return whole.length > LONGEST_WHOLE_ADDRESS ? this.path(node, this.short) : whole;
  }

  /** The node of a call path in whole or in short names, or -1. */
  find(address) {
    const names = address.split(SEPARATOR).map(unescaped);
    const follow = (nameOf) => {
      let node = -1;
      for (const name of names) {
        const parent = node;
        do node++;
        while (node < this.size && !(this.parent[node] === parent && nameOf(node) === name));
        if (node === this.size) return -1;
      }
      return node;
    };
    const whole = follow(this.name);
    return whole >= 0 ? whole : follow(this.short);
  }

  /** The nearest callers that tell a node from others of its name among `nodes`. */
  tellingCallers(node, nodes) {
    let twins = nodes.filter((other) => other !== node && this.short(other) === this.short(node));
    const told = [];
    for (let caller = this.parent[node]; caller >= 0 && twins.length; caller = this.parent[caller]) {
      const above = twins.map((other) => this.parent[other]);
      const alike = above.filter((other) => other >= 0 && this.short(other) === this.short(caller));
      if (alike.length < twins.length) told.push(caller);
      twins = alike;
    }
    return told;
  }
}
