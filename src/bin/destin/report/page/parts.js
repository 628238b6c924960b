// Elements, colours and plots. Text from the run only ever becomes text nodes and attribute values.

/** @typedef {Node | string | number | null | false | undefined} Child */

/** @param {Element} node @param {...(Child | Child[])} children */
function fill(node, ...children) {
  node.replaceChildren(...children.flat().filter((child) => child != null && child !== false));
  return node;
}

/** @param {Element} node @param {Object<string, any>} attributes @param {(Child | Child[])[]} children */
function built(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  return fill(node, ...children);
}

/** @type {(tag: string, attributes?: Object<string, any>, ...children: (Child | Child[])[]) => HTMLElement} */
const html = (tag, attributes = {}, ...children) => built(document.createElement(tag), attributes, children);
/** @type {(tag: string, attributes?: Object<string, any>, ...children: (Child | Child[])[]) => SVGElement} */
const svg = (tag, attributes = {}, ...children) =>
  built(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Like `fill`, but leaves alone what would look the same, so that a selection or a click in it survives. */
function refill(node, ...children) {
  const next = fill(node.cloneNode(), ...children);
  if (!next.isEqualNode(node)) node.replaceChildren(...next.childNodes);
}

/** One of the page's colours, which follows the colour scheme. @type {(name: string) => string} */
const colour = (name) => `var(--${name})`;
/** The same for a canvas, which has to be drawn again. @type {(name: string) => string} */
const paint = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const SCROLLING = matchMedia("(prefers-reduced-motion)").matches ? "instant" : "smooth";
const DARK = matchMedia("(prefers-color-scheme: dark)");
const PALETTE = ["#4c8bd9", "#f2a541", "#56b389", "#c96bb0", "#8f7ee6", "#4fb8c9", "#b5a642", "#a8795a"];
/** @type {(index: number) => string} */
const nthColour = (index) => PALETTE[index] ?? `hsl(${(index * 137) % 360} 45% 62%)`;

/** @type {(title: string, lead?: Child | Child[]) => HTMLElement} */
const section = (title, lead) =>
  document.querySelector("main").appendChild(html("section", {}, html("h2", {}, title), html("p", {}, lead)));
/** @type {(pairs: ([string, string, string?] | false)[]) => HTMLElement} a label, a value and a class */
const tiles = (pairs) =>
  html("div", { class: "tiles" }, pairs.filter(Boolean).map(([label, value, kind = ""]) =>
    html("div", { class: `tile ${value.length > 12 ? "wide" : ""} ${kind}` }, html("b", {}, value), label)));
/** @type {(label: string, fill: string) => HTMLElement} */
const key = (label, fill) => html("span", { class: "key" }, html("i", { style: `background: ${fill}` }), label);

const AXIS_FONT = "11px system-ui, sans-serif";

/** @param {Object} options @returns {Object} a uPlot axis in the page's colours */
function axis(options = {}) {
  return { stroke: () => paint("soft"), font: AXIS_FONT, grid: { stroke: () => paint("rule"), width: 1 }, ticks: { show: false }, ...options };
}

/** A plot that follows the width of `parent` and the colour scheme. @param {HTMLElement} parent @param {Object} options @param {Array} data */
function plot(parent, options, data) {
  const chart = new uPlot({ width: parent.clientWidth, legend: { show: false }, scales: { x: { time: false } }, ...options }, data, parent);
  const observer = new ResizeObserver(() => parent.clientWidth && chart.setSize({ width: parent.clientWidth, height: options.height }));
  const redraw = () => chart.redraw(false, true);
  observer.observe(parent);
  DARK.addEventListener("change", redraw);
  chart.hooks.destroy = [() => (observer.disconnect(), DARK.removeEventListener("change", redraw))];
  return chart;
}
