// Numbers, lengths and names as text.

/** @type {(value: number) => string} */
const whole = (value) => Math.round(value).toLocaleString("en");
/** @type {(value: number, noun: string) => string} */
const plural = (value, noun) => (Math.round(value) === 1 ? noun : `${noun}s`);
/** @type {(value: number, noun: string) => string} */
const counted = (value, noun) => `${whole(value)} ${plural(value, noun)}`;
/** @type {(share: number) => string} */
const percent = (share) => `${(100 * share).toFixed(1)}%`;
/** @type {(value: number, low: number, high: number) => number} */
const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

/** A computed figure, at a few digits. @param {?number} value @param {number} digits @returns {string} */
function number(value, digits = 4) {
  if (value == null) return "–";
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size < 1e-4)) return value.toExponential(2);
  return size >= 10 ** digits ? whole(value) : String(Number(value.toPrecision(digits)));
}

/** A reading, with every digit that the input gave it. @param {?number} value @returns {string} */
function exact(value) {
  if (value == null) return "–";
  const [, sign, integer, rest] = String(value).match(/^(-?)(\d+)(.*)$/);
  return sign + (integer.length > 4 ? BigInt(integer).toLocaleString("en") : integer) + rest;
}

/** A value with the digits that tell a difference of `step`. @param {?number} value @param {number} step @returns {string} */
function within(value, step) {
  if (value == null || value === 0 || !(step > 0)) return exact(value);
  const digits = Math.floor(Math.log10(Math.abs(value))) - Math.floor(Math.log10(step) + 1e-9) + 1;
  return exact(digits < 1 ? 0 : Number(value.toPrecision(Math.min(digits, 17))));
}

/** What was `expected`, with the digits that tell it from what was `observed`. @param {{observed: ?number, expected: ?number}} deviation */
const expectation = ({ observed, expected }) => within(expected, Math.abs((observed ?? 0) - expected) / 100);

/** @param {number} value @param {string[]} units each a thousand times the last @returns {string} */
function scaled(value, units) {
  const power = clamp(Math.floor(Math.log10(value || 1) / 3), 0, units.length - 1);
  return `${number(value / 1000 ** power, 3)} ${units[power]}`;
}
/** @type {(nanoseconds: number) => string} */
const duration = (nanoseconds) => scaled(nanoseconds, ["ns", "µs", "ms", "s"]);
/** @type {(count: number) => string} */
const bytes = (count) => scaled(count, ["B", "kB", "MB", "GB"]);

/** How long something lasted, in two units at most, or in rows if no time passed. @param {?number} seconds @param {number} rows */
function lasting(seconds, rows) {
  if (!(seconds > 0)) return counted(rows, "row");
  if (seconds < 59.5) return duration(1e9 * seconds);
  const units = [["d", 86400], ["h", 3600], ["min", 60], ["s", 1]];
  const [[large, size], [small, step]] = units.slice(units.findIndex(([, size]) => Math.round(seconds) >= size));
  const rounded = Math.round(seconds / step) * step;
  return `${whole(Math.floor(rounded / size))} ${large}${rounded % size ? ` ${(rounded % size) / step} ${small}` : ""}`;
}

/** Shortens each name to about `most` characters, and keeps the part that tells it from the others. @param {string[]} names @param {number} most */
function abbreviated(names, most) {
  // The name that shares most with another is its neighbour in this order.
  const sorted = names.toSorted();
  const shared = (name, other = "") => ((letters) => name.findIndex((letter, at) => letter !== letters[at]))([...other]);
  const short = names.map((text) => {
    const [name, rank] = [[...text], after(sorted, text) - 1];
    if (name.length <= most) return text;
    const [head, differs] = [Math.floor(most / 5), Math.max(shared(name, sorted[rank - 1]), shared(name, sorted[rank + 1]))];
    const from = clamp(differs - Math.floor((most - head) / 3), head, name.length - most + head);
    const to = from + most - head;
    return name.slice(0, head).join("") + (from > head ? "…" : "") + name.slice(from, to).join("") + (to < name.length ? "…" : "");
  });
  return short.map((name, at) => (short.indexOf(name) === short.lastIndexOf(name) ? name : `${name} (${at + 1})`));
}
