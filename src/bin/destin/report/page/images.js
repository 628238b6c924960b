// What a network over images saw and has learned.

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

/** @param {{row: number, warm: boolean, frame: Object, peak: Object, usual: Object}} heat */
function drawHeat({ row, warm, frame, peak, usual }) {
  section("Surprise over the frame", "Each cell shows the surprise of the leaf that covers it.").append(html("div", { class: "maps" },
    html("div", {}, html("h3", {}, `Row ${whole(row)}, ${warm ? "which has the highest score" : "the last: the clip ends during warm-up"}`), picture(frame)),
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
