// The hierarchy with its traffic and, while it runs, with what each node is doing.

const GRAPH = { width: 1160, rise: 64, margin: 90 };
/** A node that is this many nats above its usual surprise is drawn in full colour. */
const SURPRISED = 10;

/** Gives each group its `x`, `y` and `label`. Children come first, so each parent can stand over its own. */
function placeGroups(groups, bundles) {
  const [{ width, rise, margin }, top, leaves] = [GRAPH, groups.at(-1).layer, groups.filter((group) => group.layer === 0)];
  const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
  groups.forEach((group, index) => {
    const below = bundles.filter((bundle) => bundle.upper === index).map((bundle) => groups[bundle.lower].x);
    group.x = below.length ? mean(below) : margin + ((width - 1.5 * margin) * (leaves.indexOf(group) + 0.5)) / leaves.length;
    while (groups.slice(0, index).some((other) => other.layer === group.layer && Math.abs(other.x - group.x) < 20)) group.x += 20;
    group.y = 26 + (top - group.layer) * rise;
  });
  for (let layer = 0; layer <= top; layer++) {
    const members = groups.filter((group) => group.layer === layer);
    abbreviated(members.map(({ name }) => name), 24).forEach((label, at) => (members[at].label = label));
  }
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
    this.table = new Table({ id: ({ index }) => index, order: ["layer", -1] });
    this.card.append(this.keys, this.drawing, this.table.element);
  }

  /** @param {{nodes: number, frames: ?number, groups: Object[], bundles: Object[]}} hierarchy */
  update({ nodes, frames, groups, bundles }) {
    placeGroups(groups, bundles);
    const total = (field) => bundles.reduce((sum, bundle) => sum + bundle[field], 0);
    const [isLive, hasMessages] = [groups.some((group) => group.latest), total("up") > 0];
    const traffic = frames != null ? `, with their traffic over ${counted(frames, "traced row")}. A wider line carried more messages, and a larger node computed for longer`
      : isLive ? ". A redder node is more surprised than it usually is, and a larger one has more rows waiting" : "";
    const merged = groups.some((group) => group.nodes > 1) ? " Neighbours in a crowded layer are drawn as one." : "";
    refill(this.card.querySelector("p"), `${counted(nodes, "node")}${traffic}.${merged}`);
    refill(this.keys, hasMessages && [
      key(`beliefs up: ${counted(total("up"), "message")}`, colour("line")),
      key(`advice down: ${counted(total("down"), "message")}`, colour("advice")),
      total("lost") + total("missed") > 0 && key(`${whole(total("lost"))} lost, ${counted(total("missed"), "deadline")} missed`, colour("alarm")),
    ]);
    const heaviest = Math.max(1, ...bundles.flatMap((bundle) => [bundle.up, bundle.down]));
    const size = isLive ? ({ queued }) => queued : ({ busy_ns }) => busy_ns;
    const largest = Math.max(isLive ? 256 : 1, ...groups.map(size));
    const left = this.drawing.scrollLeft;
    refill(this.drawing, svg("svg", { viewBox: `0 0 ${GRAPH.width} ${groups.at(-1).layer * GRAPH.rise + 150}`, role: "img", "aria-label": "The hierarchy" },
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
      fill: "none", stroke, opacity: 0.6, "stroke-width": (0.6 + (1.4 * messages) / heaviest).toFixed(1),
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
    const room = Math.min(GRAPH.width, ...groups.filter((other) => other.layer === layer && other.x > x).map((other) => other.x)) - x;
    const place = layer === 0 ? { transform: `translate(${x + 3},${y + 20}) rotate(-45)`, "text-anchor": "end" } : { x: x + 13, y: y - 7 };
    const fill = `color-mix(in srgb, ${colour("alarm")} ${Math.round(100 * clamp(excess(latest) / SURPRISED, 0, 1))}%, ${colour("card")})`;
    return svg("g", {}, svg("title", {}, facts.filter(Boolean).join("\n")),
      svg("circle", { cx: x, cy: y, r: (5 + 6 * Math.sqrt(share)).toFixed(1), style: `fill: ${fill}`, stroke: colour("ink"), "stroke-width": 1.5 }),
      (layer === 0 || room > 20 + textWidth(label)) && svg("text", place, label));
  }

  list(groups, bundles, hasMessages) {
    const sum = (index, end, field) => bundles.reduce((sum, bundle) => sum + (bundle[end] === index ? bundle[field] : 0), 0);
    const rows = groups.map((group, index) => ({ ...group, index, up: sum(index, "lower", "up"), down: sum(index, "upper", "down") })).filter(({ latest }) => latest);
    const figure = (heading, value, show) => [heading, (row) => show(value(row)), "", value];
    const nats = (value) => value?.toFixed(2);
    const effect = ({ latest }) => (latest.advice.some((state) => state != null) ? latest.advice_effect : null);
    this.table.update(rows, [
      ["node", ({ latest, nodes }) => latest.node + (nodes > 1 ? ` (of ${nodes})` : ""), "text label", ({ latest }) => latest.node],
      figure("layer", ({ layer }) => layer, whole),
      figure("state", ({ latest }) => latest.state, whole),
      figure("surprise", ({ latest }) => latest.surprise, nats),
      figure("above usual", ({ latest }) => excess(latest), nats),
      ["advice", ({ latest }) => adviceOf(latest), "text label"],
      figure("by advice", effect, nats),
      ...(hasMessages ? [figure("queue", ({ queued }) => queued, whole), figure("sent up", ({ up }) => up, whole), figure("sent down", ({ down }) => down, whole)] : []),
    ]);
  }
}
