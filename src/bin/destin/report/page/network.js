// The hierarchy with its traffic, and what a network over images has learned.

/** @param {{nodes: number, frames: number, groups: Object[], bundles: Object[]}} hierarchy */
function drawHierarchy({ nodes, frames, groups, bundles }) {
  const [width, rise, margin] = [1160, 74, 60];
  const top = groups.at(-1).layer;
  const leaves = groups.filter((group) => group.layer === 0);
  const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
  // Children come first, so each parent can stand over its own.
  groups.forEach((group, index) => {
    const below = bundles.filter((bundle) => bundle.upper === index).map((bundle) => groups[bundle.lower].x);
    group.x = below.length ? mean(below) : margin + ((width - 1.5 * margin) * (leaves.indexOf(group) + 0.5)) / leaves.length;
    while (groups.slice(0, index).some((other) => other.layer === group.layer && Math.abs(other.x - group.x) < 20)) group.x += 20;
    group.y = 26 + (top - group.layer) * rise;
  });

  const busiest = Math.max(1, ...groups.map((group) => group.busy_ns));
  const heaviest = Math.max(1, ...bundles.flatMap((bundle) => [bundle.up, bundle.down]));
  const link = (bundle) => {
    const [lower, upper] = [groups[bundle.lower], groups[bundle.upper]];
    const curve = (messages, shift, stroke) => messages > 0 && svg("path", {
      d: `M${lower.x + shift},${lower.y} C${lower.x + shift},${upper.y + rise / 2 + shift} ${upper.x + shift},${upper.y + rise / 2 + shift} ${upper.x + shift},${upper.y}`,
      fill: "none", stroke, opacity: 0.6, "stroke-width": 0.6 + (1.8 * messages) / heaviest,
    });
    const trouble = bundle.lost + bundle.missed > 0;
    const facts = [
      `${lower.name} to ${upper.name}`,
      `${counted(bundle.up, "message")} up with ${counted(bundle.frames, "belief")}, ${whole(bundle.down)} down`,
      `p99 latency ${duration(bundle.p99_ns)}`,
      trouble && `${counted(bundle.lost, "message")} lost, ${counted(bundle.missed, "deadline")} missed`,
    ];
    return svg("g", {}, svg("title", {}, facts.filter(Boolean).join("\n")),
      curve(bundle.up, -2, colour(trouble ? "alarm" : "line")), curve(bundle.down, 2, colour("advice")));
  };
  const node = (group) => {
    const { x, y, layer, states, busy_ns } = group;
    const name = group.nodes > 1 ? `${group.name} and ${group.nodes - 1} more` : group.name;
    const label = group.name.length > 24 ? `${group.name.slice(0, 23)}…` : group.name;
    const room = Math.min(width, ...groups.filter((other) => other.layer === layer && other.x > x).map((other) => other.x)) - x;
    const place = layer === 0 ? { transform: `translate(${x + 3},${y + 20}) rotate(-40)`, "text-anchor": "end" } : { x: x + 15, y: y - 7 };
    return svg("g", {}, svg("title", {}, `${name}\n${states ? `${states} states, ` : ""}computed for ${duration(busy_ns)}`),
      svg("circle", { cx: x, cy: y, r: 4 + 7 * Math.sqrt(busy_ns / busiest), fill: colour("card"), stroke: colour("ink"), "stroke-width": 1.5 }),
      (layer === 0 || room > 25 + 7 * label.length) && svg("text", place, label));
  };
  const total = (field) => bundles.reduce((sum, bundle) => sum + bundle[field], 0);
  const merged = groups.some((group) => group.nodes > 1) ? " Neighbours in a crowded layer are drawn as one." : "";
  section("Network", `${counted(nodes, "node")}, with their traffic over ${counted(frames, "traced row")}. A wider line carried more messages, and a larger node computed for longer.${merged} Point at one for its figures.`).append(
    key(`beliefs up: ${counted(total("up"), "message")}`, colour("line")),
    key(`advice down: ${counted(total("down"), "message")}`, colour("advice")),
    total("lost") + total("missed") > 0 ? key(`${whole(total("lost"))} lost, ${counted(total("missed"), "deadline")} missed`, colour("alarm")) : "",
    svg("svg", { viewBox: `0 0 ${width} ${top * rise + 140}`, role: "img", "aria-label": "The hierarchy" }, bundles.map(link), groups.map(node)),
  );
}

/** @param {{width: number, height: number}} size @param {(pixel: number) => number[]} rgb */
function raster({ width, height }, rgb) {
  const [canvas, image] = [html("canvas", { width, height, class: "picture" }), new ImageData(width, height)];
  for (let pixel = 0; pixel < width * height; pixel++) image.data.set([...rgb(pixel), 255], 4 * pixel);
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

/** @param {{width: number, height: number, colours: number, hex: string}} image */
function picture(image) {
  const sample = (at) => parseInt(image.hex.slice(2 * at, 2 * at + 2), 16);
  return raster(image, (pixel) => [0, 1, 2].map((part) => sample(pixel * image.colours + (part % image.colours))));
}

/** @param {string} title @param {{width: number, height: number, values: (?number)[]}} map @param {number} [floor] */
function heatMap(title, map, floor) {
  const values = map.values.filter((value) => value != null);
  const [low, high] = [floor ?? Math.min(...values), Math.max(...values)];
  const ramp = [[16, 14, 46], [110, 30, 120], [225, 85, 60], [252, 235, 140]];
  const canvas = raster(map, (pixel) => {
    const at = 3 * Math.min(0.9999, Math.max(0, ((map.values[pixel] ?? low) - low) / (high - low || 1)));
    return ramp[Math.floor(at)].map((from, part) => from + (ramp[Math.floor(at) + 1][part] - from) * (at % 1));
  });
  const end = (value, index) => key(`${number(value, 3)} nats`, `rgb(${ramp[index]})`);
  return html("div", {}, html("h3", {}, title), canvas, end(low, 0), end(high, 3));
}

/** @param {{row: number, frame: Object, peak: Object, usual: Object}} heat */
function drawHeat({ row, frame, peak, usual }) {
  section("Surprise over the frame", "Each cell shows the surprise of the leaf that covers it.").append(html("div", { class: "maps" },
    html("div", {}, html("h3", {}, `Row ${whole(row)}, which has the highest score`), picture(frame)),
    heatMap("Its surprise above the mean", peak, 0),
    heatMap("The mean of all rows", usual)));
}

/** @param {{layer: number, node: string, states: number, pictures: Object[]}[]} layers */
function drawStates(layers) {
  section("What the states have learned", "The node in the middle of each layer, with the states in use projected down to pixels.").append(
    ...layers.flatMap(({ layer, node, states, pictures }) => [
      html("h3", {}, `Layer ${layer}: ${node}, ${pictures.length < states ? `${pictures.length} of ` : ""}${counted(states, "state")}`),
      html("div", { class: "states" }, pictures.map(picture)),
    ]));
}
