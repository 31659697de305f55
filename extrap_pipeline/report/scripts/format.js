// Numbers and names as text.

const CONTROL = /[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu;
const EXACT_DIGITS = 40;
const MULTIPLES = { k: 1e3, K: 1e3, M: 1e6, G: 1e9, ki: 2 ** 10, Ki: 2 ** 10, Mi: 2 ** 20, Gi: 2 ** 30 };
const grouped = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 12 });

/** A value in so many significant digits as Python rounds it: an exact tie goes to the even digit. */
function rounded(value, digits) {
  const [mantissa, power] = Math.abs(value).toExponential(EXACT_DIGITS).split("e");
  if (digits < 1) return digits === 0 && Number(mantissa) > 5 ? Math.sign(value) * 10 ** (Number(power) + 1) : 0;
  const isTieAfterEven = /^[02468]50*$/.test(mantissa.replace(".", "").slice(digits - 1));
  return Number((isTieAfterEven ? value * (1 - 1e-15) : value).toPrecision(digits));
}

/** The same in so many decimals. */
const fixed = (value, decimals) => rounded(value, Number(value.toExponential().split("e")[1]) + 1 + decimals);

/** `0.00123`, `12.3`, `12,345` or `1.23e+09`, and a dash for no value: the twin of `number` in text.py. */
export function number(value, digits = 3) {
  if (!Number.isFinite(value)) return "–";
  const size = Math.abs(value);
  if (size >= 10 ** digits - 0.5 && size < 1e7) return grouped.format(fixed(value, 0));
  const short = rounded(value, digits);
  const [mantissa, power] = short.toExponential().split("e");
  if (power >= -4 && power < digits) return String(short);
  return `${mantissa}e${power[0]}${power.slice(1).padStart(2, "0")}`;
}

/** A parameter's value with all its digits. */
export function exact(value) {
  return Math.abs(value) < 1e12 && Math.abs(value) >= 1e-4 ? grouped.format(value) : number(value, 12);
}

export const roughly = (value) => number(rounded(value, 2));
export const withUnit = (text, unit) => (unit ? `${text}\u00a0${shortened(unit, 28)}` : text);
export const labelled = ({ label }) => shortened(label, 80);
export const interval = ({ lower, upper }) => `${number(lower)} to ${number(upper)}`;
export const counted = (count, noun) => `${exact(count)} ${noun}${count === 1 ? "" : "s"}`;

export function percent(share) {
  if (!Number.isFinite(share)) return "–";
  if (share > 0 && share < 0.0005) return "<0.1%";
  return `${Math.abs(share) < 10 ? (share < 0 ? "-" : "") + fixed(Math.abs(100 * share), 1).toFixed(1) : number(100 * share)}%`;
}

/** A probability in whole percent, which never claims certainty. */
export function probability(chance) {
  if (!Number.isFinite(chance)) return "–";
  return chance >= 0.995 ? ">99%" : chance < 0.005 ? "<1%" : `${fixed(100 * chance, 0)}%`;
}

/** At most `room` characters of a name, with its control characters spelled out. */
export function shortened(text, room = 300) {
  const cut = text.length > room ? `${text.slice(0, room - 1).replace(/[\ud800-\udbff]$/, "")}…` : text;
  return cut.replace(CONTROL, (sign) => `\\u${sign.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** The value of `4096`, `4,096`, `1e6`, `2k`, `4Ki` or `2^12`; NaN for anything else. */
export function parseNumber(text) {
  const plain = /^\s*-?[1-9]\d{0,2}([, _]\d{3})+(\.\d*)?\s*$/.test(text) ? text.replace(/[, _]/g, "") : text.trim();
  const found = /^([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)(?:\^(\d{1,3})|([kKMG]i?))?$/.exec(plain);
  return found ? Number(found[1]) ** Number(found[2] ?? 1) * (MULTIPLES[found[3]] ?? 1) : NaN;
}
