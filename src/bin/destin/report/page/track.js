// One plot of the timeline: the score, a channel or the regimes.

const RULER = document.createElement("canvas").getContext("2d");
RULER.font = AXIS_FONT;
/** @type {(text: string) => number} */
const textWidth = (text) => RULER.measureText(text).width;
/** The room to the right of every plot. */
const RIGHT = 6;

class Track {
  /**
   * @param {Timeline} timeline @param {string} name
   * @param {{pick: (series: Object) => ?Object, column?: number, height?: number, stroke?: string, isScore?: boolean, isRegimes?: boolean}} look
   */
  constructor(timeline, name, look) {
    Object.assign(this, { timeline, height: 64, stroke: "line", ...look, value: html("span"), area: html("div"), ticks: [], labels: [] });
    this.element = html("div", { class: "track" }, html("div", {}, html("b", {}, name), this.value), this.area);
  }

  /** Takes the timeline's present series. */
  load() {
    this.points = points(this.timeline.layers, this.pick);
    const { xs, high, low } = this.points;
    this.data = this.isRegimes ? [xs, xs.map(() => null), xs.map(() => null)] : [xs, high, low];
    this.chart?.setData(this.data, false);
  }

  /** The positions of the buckets that reach into the rows from `from` to `to`, and a neighbour on each side. */
  visible(from, to) {
    const { xs } = this.points;
    return [Math.max(0, after(xs, from) - 1), Math.min(xs.length, after(xs, to) + 1)];
  }

  /** What was expected during the chosen incident, as pairs of row and value. @returns {number[][]} */
  expected() {
    const { incident } = this.timeline;
    const deviation = incident?.channels.find(({ column }) => column != null && column === this.column);
    if (!deviation) return [];
    // Nodes may expect different values of one row, and the incident names the furthest.
    if (incident.start.row === incident.end.row && deviation.expected != null) return [[incident.start.row, deviation.expected]];
    const { buckets, xs, expected } = this.points;
    const known = buckets.flatMap(({ first, last }, at) => (expected[at] != null && last >= incident.start.row && first <= incident.end.row ? [[xs[at], expected[at]]] : []));
    return known.length || deviation.expected == null ? known : [[incident.peak_row, deviation.expected]];
  }

  /** Fits the vertical scale to what is in view, and returns the width that its labels need. */
  fit() {
    const { range: [from, to], horizon } = this.timeline;
    const [{ low, high, forecast }, seen, ahead] = [this.points, this.visible(from, to), this.visible(from - horizon, to - horizon)];
    const expected = this.expected().filter(([row]) => row >= from && row <= to).map(([, value]) => value);
    const extent = (values) => values.reduce(([min, max], value) => (value == null ? [min, max] : [Math.min(min, value), Math.max(max, value)]), [Infinity, -Infinity]);
    let [min, max] = extent([...low.slice(...seen), ...high.slice(...seen), ...expected, ...(this.isScore ? [0, 2] : [])]);
    if (forecast) {
      // A young forecast's band can be far wider than the values, which would then be a flat line.
      const reach = min < max ? [min - (max - min) / 2, max + (max - min) / 2] : [-Infinity, Infinity];
      [min, max] = extent([min <= max ? [min, max] : [], extent(forecast.flatMap((part) => part.slice(...ahead))).filter(Number.isFinite).map((end) => clamp(end, ...reach))].flat());
    }
    const isEmpty = this.isRegimes || !(min <= max);
    const margin = Math.max(0.06 * (max - min), 1e-14 * Math.abs(max));
    const room = min < max ? margin : Math.abs(max) / 100 || 1;
    this.scale = isEmpty ? [0, 1] : [this.isScore ? 0 : min - room, max + room];
    // One label alone gives no scale.
    const round = (count) => ((found) => (found[0].length > 1 ? found : ticks(...this.scale, 2 * count)))(ticks(...this.scale, count));
    const [values, step] = isEmpty ? [[], 0] : min < max ? round(this.height / 19) : [[min], 0];
    const label = (value) => (Math.abs(value) >= 1e15 ? Number(within(value, step).replaceAll(",", "")).toExponential() : within(value, step));
    [this.ticks, this.labels] = [values, values.map(label)];
    return Math.max(0, ...this.labels.map(textWidth));
  }

  draw() {
    const [min, max] = this.timeline.range;
    this.chart ??= this.create();
    this.chart.batch(() => {
      this.chart.setScale("x", { min, max });
      this.chart.setScale("y", { min: this.scale[0], max: this.scale[1] });
      this.chart.redraw(true, true);
    });
  }

  create() {
    const { timeline, height } = this;
    // A value between two gaps has no line to lie on.
    const lonely = (chart, index) => chart.data[index].flatMap((y, at, ys) => (y != null && ys[at - 1] == null && ys[at + 1] == null ? [at] : []));
    const stroke = () => paint(this.stroke);
    const line = () => ({ stroke, width: 1.2, points: { show: false, size: 3, stroke, fill: stroke, filter: lonely } });
    const rows = { splits: () => timeline.ticks, values: () => timeline.labels.map((label) => (this.isScore ? label : "")) };
    return plot(this.area, {
      height: height + (this.isScore ? timeline.axisHeight : 0),
      padding: [this.isRegimes ? 0 : 6, RIGHT, this.isRegimes || this.isScore ? 0 : 6, 0],
      cursor: { show: false },
      scales: { x: { time: false, range: () => timeline.range }, y: { range: () => this.scale } },
      axes: [
        axis({ size: this.isScore ? timeline.axisHeight : 0, gap: 4, lineGap: 1.2, ...rows }),
        axis({ size: () => timeline.gutter, gap: 5, grid: { show: false }, splits: () => this.ticks, values: () => this.labels }),
      ],
      series: [{}, line(), line()],
      bands: [{ series: [1, 2], fill: () => `${stroke()}a0` }],
      hooks: { drawAxes: [(chart) => this.clipped(chart, this.underlay)], draw: [(chart) => this.clipped(chart, this.overlay)] },
    }, this.data);
  }

  /** Calls `paint` with the context, clipped to the plot, and with the positions of rows and of values. */
  clipped(chart, draw) {
    const { ctx, bbox } = chart;
    ctx.save();
    ctx.beginPath();
    ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
    ctx.clip();
    draw.call(this, ctx, (row) => chart.valToPos(row, "x", true), (value) => chart.valToPos(value, "y", true), bbox);
    ctx.restore();
  }

  underlay(ctx, x, y, { top, height }) {
    const { range, incident, view } = this.timeline;
    const band = (first, last, least = 0) => {
      const [left, right] = [Math.round(x(first - 0.5)), Math.round(x(last + 0.5))];
      const width = Math.max(right - left, least * devicePixelRatio);
      return [Math.round((left + right - width) / 2), top, width, height];
    };
    const [buckets, doubt, alarm] = [this.points.buckets.slice(...this.visible(...range)), `${paint("soft")}24`, paint("alarm")];
    const fill = (bucket) => (this.isRegimes ? nthColour(bucket.state) : bucket.doubtful ? doubt : "transparent");
    for (let start = 0, end = 1; start < buckets.length; start = end++) {
      while (end < buckets.length && fill(buckets[end]) === fill(buckets[start])) end++;
      ctx.fillStyle = fill(buckets[start]);
      ctx.fillRect(...band(buckets[start].first, (buckets[end]?.first ?? buckets[end - 1].last + 1) - 1));
    }
    for (const listed of this.isRegimes ? [] : view.listed) {
      const [isOwn, isChosen] = [this.isScore || listed.channels.some(({ column }) => column === this.column), listed.id === incident?.id];
      if (!isOwn && !isChosen) continue;
      const [left, , width] = band(listed.start.row, listed.end.row, 2);
      ctx.fillStyle = alarm + (!isOwn ? "12" : incident && !isChosen && width > 6 * devicePixelRatio ? "10" : width < 6 * devicePixelRatio ? "90" : "30");
      ctx.fillRect(left, top, width, height);
      ctx.fillStyle = alarm;
      if (isChosen && isOwn) [left, left + width].forEach((edge) => ctx.fillRect(edge - devicePixelRatio / 2, top, devicePixelRatio, height));
    }
    if (this.points.forecast) this.forecast(ctx, x, y);
  }

  /** Each forecast is drawn at the row that it is for. */
  forecast(ctx, x, y) {
    const [{ xs, forecast: [low, middle, high] }, { range, horizon }] = [this.points, this.timeline];
    const [from, to] = this.visible(range[0] - horizon, range[1] - horizon);
    const known = xs.map((_, at) => at).slice(from, to).filter((at) => middle[at] != null);
    const trace = (positions, values) => positions.forEach((at) => ctx.lineTo(x(xs[at] + horizon), y(values[at] ?? middle[at])));
    [ctx.fillStyle, ctx.strokeStyle, ctx.lineWidth] = [`${paint("forecast")}38`, paint("forecast"), devicePixelRatio];
    ctx.beginPath();
    trace(known, high);
    trace(known.toReversed(), low);
    ctx.fill();
    ctx.beginPath();
    trace(known, middle);
    ctx.stroke();
  }

  overlay(ctx, x, y) {
    const expected = this.expected();
    [ctx.strokeStyle, ctx.fillStyle, ctx.lineWidth] = [paint("expected"), paint("expected"), 2 * devicePixelRatio];
    ctx.setLineDash([5 * devicePixelRatio, 3 * devicePixelRatio]);
    ctx.beginPath();
    expected.forEach(([row, value]) => ctx.lineTo(x(row), y(value)));
    ctx.stroke();
    for (const [row, value] of expected.length > 8 ? [] : expected) {
      ctx.beginPath();
      ctx.arc(x(row), y(value), 3 * devicePixelRatio, 0, 2 * Math.PI);
      ctx.fill();
    }
  }

  /** Writes what the track reads at a row. @param {?number} row */
  read(row) {
    const { starts, buckets, low, high, expected, forecast } = this.points;
    const find = (row) => ((at) => (row != null && row <= buckets[at]?.last ? at : -1))(after(starts, row) - 1);
    const [at, made, step] = [find(row), find(row == null ? null : row - this.timeline.horizon), (this.scale[1] - this.scale[0]) / 1000];
    const [least, middle, most] = forecast?.map((part) => part[made]) ?? [];
    const parts = this.isRegimes ? [at >= 0 && `${buckets[at].state}`] : [
      at >= 0 && [...new Set([low[at], high[at]])].map(exact).join(" to "),
      expected[at] != null && `expected ${expectation({ observed: high[at], expected: expected[at] })}`,
      middle != null && `forecast ${within(middle, step)}${least == null ? "" : ` (${within(least, step)} to ${within(most, step)})`}`,
    ];
    this.value.textContent = parts.filter(Boolean).join(" · ");
  }

  remove() {
    this.chart?.destroy();
    this.element.remove();
  }
}
