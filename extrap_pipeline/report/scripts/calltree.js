// The call tree that all metrics share. Nodes are numbered so that each is followed at once by its callees.

export const SEPARATOR = "->";
const ESCAPED_SEPARATOR = "-\\>";
const [LONGEST_WHOLE_ADDRESS, LONGEST_WORD] = [80, 24];

const escaped = (name) => name.replaceAll(SEPARATOR, ESCAPED_SEPARATOR);
export const unescaped = (name) => name.replaceAll(ESCAPED_SEPARATOR, SEPARATOR);

/** The digest of a name below a caller's digest: two FNV-1a hashes with different multipliers, in base 36. */
function digestBelow(caller, name) {
  const text = `${caller} ${name}`;
  let [low, high] = [0x811c9dc5, 0x811c9dc5];
  for (let k = 0; k < text.length; k++) {
    low = Math.imul(low ^ text.charCodeAt(k), 0x01000193);
    high = Math.imul(high ^ text.charCodeAt(k), 0x5bd1e995);
  }
  return (low >>> 0).toString(36) + (high >>> 0).toString(36);
}

export class CallTree {
  #ends;
  #hashed = [];

  /** Each node has a `depth` and a `region`. The other columns are by region, with texts as numbers for `text`. */
  constructor({ depth, region, name, short, label, telling }, text) {
    this.size = depth.length;
    this.depth = depth;
    this.name = (node) => unescaped(text(name[region[node]]));
    this.short = (node) => text(short[region[node]]);
    /** A short name that is cut to fit into a chart. */
    this.label = (node) => text(label[region[node]]);
    /** A node's short name as `text`, with the `start` and `end` of the word that tells it from those most like it. */
    this.shortName = (node) => {
      const [start, end] = telling.subarray(2 * region[node]);
      return { text: this.short(node), start, end };
    };
    this.parent = new Int32Array(this.size);
    const open = [];
    for (let node = 0; node < this.size; node++) {
      this.parent[node] = depth[node] ? open[depth[node] - 1] : -1;
      open[depth[node]] = node;
    }
    this.#ends = new Int32Array(this.size);
    for (let node = this.size - 1; node >= 0; node--) {
      this.#ends[node] ||= node + 1;
      if (depth[node]) this.#ends[this.parent[node]] ||= this.#ends[node];
    }
  }

  /** The nodes above one, from the root down. */
  callers(node) {
    const chain = [];
    for (let above = this.parent[node]; above >= 0; above = this.parent[above]) chain.push(above);
    return chain.reverse();
  }

  /** The first node after a subtree. The whole tree is the subtree of -1. */
  end = (root) => (root < 0 ? this.size : this.#ends[root]);

  /** The call path as the store and the commands write it. */
  path(node) {
    return [...this.callers(node), node].map((one) => escaped(this.name(one))).join(SEPARATOR);
  }

  /** What a link calls a node: its call path, or if that is long, its telling word and a digest of the path. */
  address(node) {
    const whole = this.path(node);
    if (whole.length <= LONGEST_WHOLE_ADDRESS) return whole;
    const { text, start, end } = this.shortName(node);
    const word = (text.slice(start, end) || text).replace(/\W/g, "").slice(0, LONGEST_WORD);
    return `${word}~${this.#digests()[node]}`;
  }

  /** The node of an address or of a whole call path, or -1. */
  find(address) {
    const ofPath = address.split(SEPARATOR).map(unescaped).reduce(digestBelow, "");
    const node = this.#digests().indexOf(ofPath);
    return node >= 0 ? node : this.#digests().indexOf(address.split("~").at(-1));
  }

  /** A hash of each node's whole call path, so that its address holds in every report that has it. */
  #digests() {
    for (let node = this.#hashed.length; node < this.size; node++) {
      this.#hashed.push(digestBelow(this.#hashed[this.parent[node]] ?? "", this.name(node)));
    }
    return this.#hashed;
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
