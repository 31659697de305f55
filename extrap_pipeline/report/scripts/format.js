// Numbers and names as text.

const CONTROL = /[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;
const MULTIPLES = { k: 1e3, K: 1e3, M: 1e6, G: 1e9, ki: 2 ** 10, Ki: 2 ** 10, Mi: 2 ** 20, Gi: 2 ** 30 };
const grouped = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 12 });

/** `0.00123`, `12.3`, `12,345` or `1.23e9`; a dash for no value. */
export function number(value, digits = 3) {
  if (!Number.isFinite(value)) return "–";
  const size = Math.abs(value);
  if (size >= 10 ** digits - 0.5 && size < 1e7) return grouped.format(Math.round(value));
  const rounded = Number(value.toPrecision(digits));
  return size >= 1e7 || (size > 0 && size < 1e-3) ? rounded.toExponential().replace("+", "") : String(rounded);
}

/** A parameter's value with all its digits. */
export function exact(value) {
  return Math.abs(value) < 1e12 && Math.abs(value) >= 1e-4 ? grouped.format(value) : number(value, 12);
}

export const roughly = (value) => number(Number(value.toPrecision(2)));
export const withUnit = (text, unit) => (unit ? `${text}\u00a0${shortened(unit, 16)}` : text);
export const labelled = ({ name, unit }) => shortened(name, 48) + (unit ? ` [${shortened(unit, 16)}]` : "");
export const interval = ({ lower, upper }) => `${number(lower)} to ${number(upper)}`;
export const counted = (count, noun) => `${exact(count)} ${noun}${count === 1 ? "" : "s"}`;

export function percent(share) {
  if (!Number.isFinite(share)) return "–";
  if (share > 0 && share < 0.0005) return "<0.1%";
  return `${Math.abs(share) < 10 ? (100 * share).toFixed(1) : number(100 * share)}%`;
}

/** `p = 4,096, n = 50`. */
export function pointText(parameters, point, leaveOut = -1) {
  const parts = parameters.map(({ name }, k) => `${shortened(name, 24)}\u00a0=\u00a0${exact(point[k])}`);
  return parts.filter((_, k) => k !== leaveOut).join(", ");
}

/** At most `room` characters of a name, with its control characters spelled out. */
export function shortened(text, room = 300) {
  const cut = text.length > room ? `${text.slice(0, room - 1).replace(/[\ud800-\udbff]$/, "")}…` : text;
  return cut.replace(CONTROL, (sign) => `\\u${sign.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** `2`, `-1`, `1/3` or `2.807`. */
export function exponent(value) {
  for (let below = 1; below <= 12; below++) {
    const above = Math.round(value * below);
    if (Math.abs(above / below - value) < 1e-8) return below === 1 ? String(above) : `${above}/${below}`;
  }
  return number(value, 4);
}

/** The value of `4096`, `4,096`, `1e6`, `2k`, `4Ki` or `2^12`; NaN for anything else. */
export function parseNumber(text) {
  const plain = /^\s*-?[1-9]\d{0,2}([, _]\d{3})+(\.\d*)?\s*$/.test(text) ? text.replace(/[, _]/g, "") : text.trim();
  const found = /^([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)(?:\^(\d{1,3})|([kKMG]i?))?$/.exec(plain);
  return found ? Number(found[1]) ** Number(found[2] ?? 1) * (MULTIPLES[found[3]] ?? 1) : NaN;
}
