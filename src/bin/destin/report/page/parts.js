// Elements, numbers and plots. Text from the run only ever becomes text nodes and attribute values.

/** @typedef {Node | string | number | null | false | undefined} Child */

/** @param {Element} node @param {Object<string, any>} attributes @param {(Child | Child[])[]} children */
function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat().filter((child) => child != null && child !== false));
  return node;
}

/** @type {(tag: string, attributes?: Object<string, any>, ...children: (Child | Child[])[]) => HTMLElement} */
const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
/** @type {(tag: string, attributes?: Object<string, any>, ...children: (Child | Child[])[]) => SVGElement} */
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @type {(name: string) => string} */
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const PALETTE = ["#4c8bd9", "#f2a541", "#56b389", "#c96bb0", "#8f7ee6", "#4fb8c9", "#b5a642", "#a8795a"];
/** @type {(index: number) => string} */
const nthColour = (index) => PALETTE[index] ?? `hsl(${(index * 137) % 360} 45% 62%)`;

/** @type {(value: number) => string} */
const whole = (value) => Math.round(value).toLocaleString("en");
/** @type {(value: number, noun: string) => string} */
const counted = (value, noun) => `${whole(value)} ${noun}${value === 1 ? "" : "s"}`;
/** @type {(share: number) => string} */
const percent = (share) => `${(100 * share).toFixed(1)}%`;

/** @param {?number} value @param {number} digits @returns {string} */
function number(value, digits = 4) {
  if (value == null) return "–";
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size < 1e-4)) return value.toExponential(2);
  return size >= 10 ** digits ? whole(value) : String(Number(value.toPrecision(digits)));
}

/** @param {number} value @param {string[]} units each a thousand times the last @returns {string} */
function scaled(value, units) {
  const power = Math.min(units.length - 1, Math.max(0, Math.floor(Math.log10(value || 1) / 3)));
  return `${number(value / 1000 ** power, 3)} ${units[power]}`;
}
/** @type {(nanoseconds: number) => string} */
const duration = (nanoseconds) => scaled(nanoseconds, ["ns", "µs", "ms", "s"]);
/** @type {(count: number) => string} */
const bytes = (count) => scaled(count, ["B", "kB", "MB", "GB"]);

/** A date, or the time since the start for one too early to be a date. @param {?number} milliseconds @returns {string} */
function moment(milliseconds) {
  if (milliseconds == null) return "";
  if (Math.abs(milliseconds) < 1e11) return `${number(milliseconds / 1000, 7)} s`;
  return new Date(milliseconds).toISOString().slice(0, 19).replace("T", " ");
}

/** @type {(title: string, lead: Child | Child[]) => HTMLElement} */
const section = (title, lead) =>
  document.querySelector("main").appendChild(html("section", {}, html("h2", {}, title), html("p", {}, lead)));
/** @type {(pairs: ([string, string] | false)[]) => HTMLElement} */
const tiles = (pairs) =>
  html("div", { class: "tiles" }, pairs.filter(Boolean).map(([label, value]) => html("div", { class: value.length > 12 ? "tile wide" : "tile", title: value }, html("b", {}, value), label)));
/** @type {(label: string, fill: string) => HTMLElement} */
const key = (label, fill) => html("span", { class: "key" }, html("i", { style: `background: ${fill}` }), label);

/**
 * @template Row
 * @param {Row[]} rows
 * @param {([string, (row: Row) => Child, string?] | false)[]} columns a heading, a cell, and "text" to align it left
 * @param {(row: Row) => void} [choose]
 */
function table(rows, columns, choose) {
  const shown = columns.filter(Boolean);
  const line = (row) => {
    const events = choose ? { tabindex: 0, click: () => choose(row), keydown: (event) => event.key === "Enter" && choose(row) } : {};
    return html("tr", events, shown.map(([, cell, kind = ""]) => html("td", { class: kind }, cell(row))));
  };
  const head = html("tr", {}, shown.map(([heading, , kind = ""]) => html("th", { class: kind }, heading)));
  return html("div", { class: "scroll" }, html("table", {}, html("thead", {}, head), html("tbody", {}, rows.map(line))));
}

/** @param {Object} options @returns {Object} a uPlot axis in the page's colours */
function axis(options = {}) {
  const rule = { stroke: colour("rule"), width: 1 };
  return { stroke: colour("soft"), font: "11px system-ui, sans-serif", grid: rule, ticks: { show: false }, ...options };
}

/** A plot that follows the width of `parent`. @param {HTMLElement} parent @param {Object} options @param {Array} data */
function plot(parent, options, data) {
  const chart = new uPlot({ width: parent.clientWidth, legend: { show: false }, scales: { x: { time: false } }, ...options }, data, parent);
  new ResizeObserver(() => chart.setSize({ width: parent.clientWidth, height: options.height })).observe(parent);
  return chart;
}
