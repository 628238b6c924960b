// The score, the regimes and the channels on one time axis, and the alarms that lead into it.

const CHANNELS_AT_FIRST = 10;
const AXIS_WIDTH = 66;

class Timeline {
  /** @param {Object} series */
  constructor(series) {
    this.series = series;
    this.rows = series.states.map((_, bucket) => series.first + bucket * series.span);
    this.all = [series.first, series.first + Math.max(1, series.rows - 1)];
    this.range = this.all;
    this.charts = [];
    const extent = series.span > 1 ? ` Each point spans ${whole(series.span)} rows, from their lowest value to their highest.` : "";
    this.card = section("Timeline", `Drag to zoom, and double-click to see everything.${extent}`);
    this.position = html("span");
    const bar = html("div", { class: "bar" },
      html("div", {}, key("alarm", colour("alarm")), key("warming up, stale or incomplete", `${colour("soft")}40`), this.position));
    this.card.append(bar);

    const states = [...new Set(series.states)];
    this.track({ name: "regime", origin: 0, high: series.states }, { height: 26, paint: (bucket) => nthColour(states.indexOf(series.states[bucket])) });
    this.track(series.score, { height: 160, stroke: colour("score"), labelled: true });
    const first = [...series.channels].sort((one, other) => other.blame - one.blame).slice(0, CHANNELS_AT_FIRST);
    series.channels.filter((channel) => first.includes(channel)).forEach((channel) => this.track(channel));
    const rest = series.channels.filter((channel) => !first.includes(channel));
    if (rest.length) bar.append(this.chooser(rest));
    bar.append(html("button", { click: () => this.zoom(...this.all) }, "Show all rows"));
  }

  /** @param {Object[]} channels */
  chooser(channels) {
    const change = ({ target }) => {
      this.track(channels[target.value]);
      target.selectedOptions[0].remove();
    };
    const options = channels.map((channel, index) => html("option", { value: index }, channel.name));
    return html("select", { change, "aria-label": "Add a channel" }, html("option", {}, "Add a channel…"), options);
  }

  /** @param {number} min @param {number} max */
  zoom(min, max) {
    this.range = [Math.max(min, this.all[0]), Math.min(max, this.all[1])];
    this.card.dataset.range = this.range.map(Math.round).join("-");
    for (const chart of this.charts) chart.setScale("x", { min: this.range[0], max: this.range[1] });
  }

  /** @param {number} row */
  show(row) {
    const reach = Math.max(150, 40 * this.series.span);
    this.zoom(row - reach, row + reach);
    this.card.scrollIntoView({ behavior: "smooth" });
  }

  /** @param {Object} track @param {{height?: number, stroke?: string, labelled?: boolean, paint?: (bucket: number) => string}} look */
  track({ name, origin, low, high }, { height = 68, stroke = colour("line"), labelled = false, paint } = {}) {
    const [value, area] = [html("span"), html("div")];
    this.card.append(html("div", { class: "track" }, html("div", {}, html("b", { title: name }, name), !paint && value), area));
    const sides = [high, low].filter(Boolean).map((side) => side.map((offset) => (offset == null ? null : origin + offset)));
    const point = (chart) => {
      const bucket = chart.cursor.idx;
      value.textContent = bucket == null ? "" : sides.map((side) => number(side[bucket])).reverse().join(" to ");
      const { times, states } = this.series;
      const place = () => [`row ${whole(this.rows[bucket])}`, moment(times[bucket]), `regime ${states[bucket]}`].filter(Boolean);
      this.position.textContent = bucket == null ? "" : place().join(" · ");
    };
    const select = (chart) => {
      const { left, width } = chart.select;
      if (width > 3) this.zoom(chart.posToVal(left, "x"), chart.posToVal(left + width, "x"));
      chart.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
    };
    // A value between two gaps has no line to lie on.
    const lonely = (chart, index) => chart.data[index].flatMap((y, at, ys) => (y != null && ys[at - 1] == null && ys[at + 1] == null ? [at] : []));
    const line = { stroke, width: 1, show: !paint, points: { show: false, size: 3, fill: stroke, filter: lonely } };
    const chart = plot(area, {
      height,
      padding: [paint ? 3 : 7, 10, labelled ? 0 : paint ? 3 : 7, 0],
      cursor: { y: false, sync: { key: "rows" }, points: { show: false }, drag: { setScale: false }, bind: { dblclick: () => () => this.zoom(...this.all) } },
      scales: { x: { time: false, min: this.range[0], max: this.range[1] }, y: paint ? { range: [0, 1] } : {} },
      axes: [
        axis({ size: labelled ? (this.series.times[0] == null ? 24 : 38) : 0, gap: 3, space: 150, values: (_, rows) => rows.map((row) => (labelled ? this.label(row) : "")) }),
        axis({ size: AXIS_WIDTH, space: 22, grid: { show: false }, values: (_, ticks) => ticks.map((tick) => (paint ? "" : number(tick, 6))) }),
      ],
      series: [{}, ...sides.map(() => ({ ...line }))],
      bands: low ? [{ series: [1, 2], fill: `${stroke}b0` }] : [],
      hooks: { drawAxes: [(chart) => this.underlay(chart, paint)], setCursor: [point], setSelect: [select] },
    }, [this.rows, ...sides]);
    this.charts.push(chart);
  }

  /** @param {number} row @returns {string} */
  label(row) {
    const time = this.series.times[Math.floor((row - this.series.first) / this.series.span)];
    return Number.isInteger(row) ? `${whole(row)}\n${moment(time)}` : "";
  }

  /** Paints each run of buckets of one colour, and then the alarms. @param {Object} chart @param {(bucket: number) => string} [paint] */
  underlay(chart, paint) {
    const { ctx, bbox: { left, top, width, height } } = chart;
    const { doubtful, alarms, span, first } = this.series;
    const x = (bucket) => Math.round(chart.valToPos(first + bucket * span, "x", true));
    const doubt = `${colour("soft")}22`;
    const fill = paint ?? ((bucket) => (doubtful[bucket] ? doubt : "transparent"));
    ctx.save();
    ctx.beginPath();
    ctx.rect(left, top, width, height);
    ctx.clip();
    for (let start = 0, end = 1; start < alarms.length; start = end++) {
      while (end < alarms.length && fill(end) === fill(start)) end++;
      ctx.fillStyle = fill(start);
      ctx.fillRect(x(start), top, x(end) - x(start), height);
    }
    ctx.fillStyle = `${colour("alarm")}a0`;
    if (!paint) alarms.forEach((count, bucket) => count && ctx.fillRect(x(bucket) - 1, top, 1.5 * devicePixelRatio, height));
    ctx.restore();
  }
}

/** @param {{count: number, listed: Object[]}} alarms @param {Timeline} timeline */
function drawAlarms({ count, listed }, timeline) {
  if (!count) return section("Alarms", "There were none.");
  const cut = count > listed.length ? `These are the ${whole(listed.length)} strongest of ${whole(count)}. ` : "";
  const hasValues = listed.some((alarm) => alarm.causes[0]?.observed != null);
  section("Alarms", `${cut}Choose one to see it on the timeline.`).append(table(listed, [
    ["row", (alarm) => whole(alarm.row)],
    listed[0].time != null && ["time", (alarm) => moment(alarm.time)],
    ["score", (alarm) => number(alarm.score, 3)],
    ["cause", (alarm) => html("b", {}, alarm.causes[0]?.channel), "text"],
    hasValues && ["observed", (alarm) => number(alarm.causes[0]?.observed)],
    hasValues && ["expected", (alarm) => number(alarm.causes[0]?.expected)],
    ["also", (alarm) => alarm.causes.slice(1).map((cause) => cause.channel).join(", "), "text"],
    ["regime", (alarm) => alarm.state],
  ], (alarm) => timeline.show(alarm.row)));
}
