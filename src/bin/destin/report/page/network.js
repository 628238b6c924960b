// The hierarchy with its traffic and, while it runs, with what each node is doing.

const GRAPH = { rise: 56, margin: 70, gap: 18, widestGap: 90 };
/** A node that is this many nats above its usual surprise is drawn in full colour. */
const SURPRISED = 10;

/**
 * Gives each group its `x`, `y` and `label`, and returns the width that they take: about `room`, or more if they are many.
 * Children come first, so each parent can stand over its own.
 */
function placeGroups(groups, bundles, room) {
  const [{ rise, margin, gap, widestGap }, top] = [GRAPH, groups.at(-1).layer];
  const layers = Array.from({ length: top + 1 }, (_, layer) => groups.filter((group) => group.layer === layer));
  const span = Math.max(gap * Math.max(...layers.map(({ length }) => length)), Math.min(room - margin - gap, widestGap * layers[0].length));
  const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
  layers.forEach((members, layer) => {
    const labels = abbreviated(members.map(({ name }) => name), 20);
    members.forEach((group, at) => {
      const below = bundles.filter(({ upper }) => groups[upper] === group).map(({ lower }) => groups[lower].x);
      const x = below.length ? mean(below) : margin + (span * (at + 0.5)) / members.length;
      Object.assign(group, { x, y: 26 + (top - layer) * rise, label: labels[at] });
    });
    // Neighbours are pushed apart, and then back from the edge.
    const ordered = members.toSorted((one, other) => one.x - other.x);
    ordered.reduce((left, group) => (group.x = Math.max(group.x, left + gap)), -Infinity);
    ordered.reduceRight((right, group) => (group.x = Math.min(group.x, right - gap)), margin + span + gap / 2);
  });
  return Math.floor(margin + span + gap);
}

/** @type {(latest: ?Object) => number} */
const excess = (latest) => (latest ? latest.surprise - latest.usual_surprise : 0);

/** What a node was last advised, by whom and how long before. @param {Object} latest @returns {string} */
function adviceOf({ parents, advice, advice_age }) {
  const each = parents.map((parent, at) => `${advice[at] ?? "unused"} from ${parent}`).join("; ");
  return advice_age == null ? each : `${each}, ${counted(advice_age, "row")} old`;
}

class NetworkView {
  constructor() {
    this.card = section("Network");
    Object.assign(this, { keys: html("div"), drawing: html("div", { class: "scroll graph" }) });
    this.table = new Table({ id: ({ index }) => index, order: ["layer", 1] });
    this.card.append(this.keys, this.drawing, this.table.element);
    addEventListener("resize", () => this.hierarchy && this.update(this.hierarchy));
  }

  /** @param {{nodes: number, frames: ?number, groups: Object[], bundles: Object[]}} hierarchy */
  update(hierarchy) {
    const { nodes, frames, groups, bundles } = (this.hierarchy = hierarchy);
    this.width = placeGroups(groups, bundles, this.drawing.clientWidth);
    const total = (field) => bundles.reduce((sum, bundle) => sum + bundle[field], 0);
    const [isLive, hasMessages] = [groups.some((group) => group.latest), total("up") > 0];
    const traffic = frames != null ? `, with their traffic over ${counted(frames, "traced row")}. A wider line carried more messages, and a larger node computed for longer`
      : isLive ? `. A redder node is more surprised than it usually is${hasMessages ? ", and a larger one has more rows waiting" : ""}` : "";
    const merged = groups.some((group) => group.nodes > 1) ? " Neighbours in a crowded layer are drawn as one." : "";
    refill(this.card.querySelector("p"), `${counted(nodes, "node")}${traffic}.${merged}`);
    refill(this.keys, hasMessages && [
      key(`beliefs up: ${counted(total("up"), "message")}`, colour("line")),
      total("down") > 0 && key(`advice down: ${counted(total("down"), "message")}`, colour("advice")),
      total("lost") + total("missed") > 0 && key(`${whole(total("lost"))} lost, ${counted(total("missed"), "deadline")} missed`, colour("alarm")),
    ]);
    const heaviest = Math.max(1, ...bundles.flatMap((bundle) => [bundle.up, bundle.down]));
    const size = isLive ? ({ queued }) => queued : ({ busy_ns }) => busy_ns;
    const largest = Math.max(isLive ? 256 : 1, ...groups.map(size));
    const left = this.drawing.scrollLeft;
    refill(this.drawing, svg("svg", { style: `width: ${this.width}px`, height: groups.at(-1).layer * GRAPH.rise + 165, role: "img", "aria-label": "The hierarchy" },
      bundles.map((bundle) => this.link(bundle, groups, heaviest, frames != null)), groups.map((group) => this.node(group, groups, size(group) / largest))));
    this.drawing.scrollLeft = left;
    this.table.element.hidden = !isLive;
    if (isLive) this.list(groups, bundles, hasMessages);
  }

  link(bundle, groups, heaviest, isTraced) {
    const [lower, upper] = [groups[bundle.lower], groups[bundle.upper]];
    const bend = (shift) => upper.y + GRAPH.rise / 2 + shift;
    const curve = (messages, shift, stroke) => svg("path", {
      d: `M${lower.x + shift},${lower.y} C${lower.x + shift},${bend(shift)} ${upper.x + shift},${bend(shift)} ${upper.x + shift},${upper.y}`,
      fill: "none", stroke, opacity: 0.6, "stroke-width": (0.9 + (1.3 * messages) / heaviest).toFixed(1),
    });
    const trouble = bundle.lost + bundle.missed > 0;
    const facts = [
      `${lower.name} to ${upper.name}`,
      isTraced && `${counted(bundle.up, "message")} up with ${counted(bundle.frames, "belief")}, ${whole(bundle.down)} down`,
      isTraced && `p99 latency ${duration(bundle.p99_ns)}`,
      trouble && `${counted(bundle.lost, "message")} lost, ${counted(bundle.missed, "deadline")} missed`,
    ];
    return svg("g", {}, svg("title", {}, facts.filter(Boolean).join("\n")),
      curve(bundle.up, -2, colour(trouble ? "alarm" : "line")), bundle.down > 0 && curve(bundle.down, 2, colour("advice")));
  }

  node(group, groups, share) {
    const { x, y, layer, label, states, busy_ns, latest } = group;
    const facts = [group.nodes > 1 ? `${group.name} and ${group.nodes - 1} more` : group.name, states && counted(states, "state"), busy_ns && `computed for ${duration(busy_ns)}`];
    const isAlone = groups.filter((other) => other.layer === layer).length < 4;
    const room = Math.min(this.width, ...groups.filter((other) => other.layer === layer && other.x > x).map((other) => other.x)) - x;
    const place = layer === 0 ? { transform: `translate(${x + 3},${y + 20}) rotate(-55)`, "text-anchor": "end" } : { x: x + 13, y: y - 7 };
    const fill = `color-mix(in srgb, ${colour("alarm")} ${Math.round(100 * clamp(excess(latest) / SURPRISED, 0, 1))}%, ${colour("card")})`;
    return svg("g", {}, svg("title", {}, facts.filter(Boolean).join("\n")),
      svg("circle", { cx: x, cy: y, r: (4 + 5 * Math.sqrt(share)).toFixed(1), style: `fill: ${fill}`, stroke: colour("ink"), "stroke-width": 1.5 }),
      (layer === 0 || isAlone && room > 20 + textWidth(label)) && svg("text", place, label));
  }

  list(groups, bundles, hasMessages) {
    const sum = (index, end, field) => bundles.reduce((sum, bundle) => sum + (bundle[end] === index ? bundle[field] : 0), 0);
    const rows = groups.map((group, index) => ({ ...group, index, up: sum(index, "lower", "up"), down: sum(index, "upper", "down") })).filter(({ latest }) => latest);
    const isAdvised = rows.some(({ latest }) => latest.advice.length > 0);
    const figure = (heading, value, show) => [heading, (row) => show(value(row)), "", value];
    const nats = (value) => (Math.abs(value) < 1e4 ? value?.toFixed(2).replace("-0.00", "0.00") : number(value));
    const effect = ({ latest }) => (latest.advice.some((state) => state != null) ? latest.advice_effect : null);
    this.table.update(rows, [
      ["node", ({ latest, nodes }) => latest.node + (nodes > 1 ? ` (of ${nodes})` : ""), "text label", ({ latest }) => latest.node],
      figure("layer", ({ layer }) => layer, whole),
      figure("state", ({ latest }) => latest.state, whole),
      figure("surprise", ({ latest }) => latest.surprise, nats),
      figure("above usual", ({ latest }) => excess(latest), nats),
      isAdvised && ["advice", ({ latest }) => adviceOf(latest), "text"],
      isAdvised && figure("by advice", effect, nats),
      ...(hasMessages ? [figure("queue", ({ queued }) => queued, whole), figure("sent up", ({ up }) => up, whole), figure("sent down", ({ down }) => down, whole)] : []),
    ]);
  }
}
