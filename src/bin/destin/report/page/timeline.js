// The score, the regimes and the channels on one axis of rows.

const CHANNELS_AT_FIRST = 10;
const FEWEST_ROWS = 4;

class Timeline {
  constructor() {
    this.card = section("Timeline");
    Object.assign(this, { caption: html("div", { class: "caption" }), keys: html("div"), position: html("span", { class: "position" }), chooser: html("span") });
    this.cursor = html("div", { class: "cursor", hidden: "" });
    this.plots = html("div", { class: "plots", tabindex: 0, "aria-label": "The plots. Arrow keys pan, and + and - zoom" }, this.cursor);
    const slide = () => this.pan((this.slider.value - this.range[0]) / (this.range[1] - this.range[0]));
    this.slider = html("input", { type: "range", step: "any", "aria-label": "Pan", input: slide });
    const button = (text, label, click) => html("button", { click, "aria-label": label, title: label }, text);
    this.present = button("Now", "Follow the latest rows", () => this.showPresent());
    const buttons = [button("−", "Zoom out", () => this.magnify(0.5)), button("+", "Zoom in", () => this.magnify(2)), button("All", "Show all rows", () => this.showAll())];
    this.card.append(this.caption, this.keys, html("div", { class: "bar" }, this.position, this.slider, buttons, this.present), this.plots, this.chooser);
    addGestures(this, this.plots);
    new ResizeObserver(() => this.range && this.draw()).observe(this.plots);
    /** By column, and by name for the score and the regimes. */
    this.tracks = new Map();
    this.clear();
  }

  /** Forgets what was chosen, for another history. */
  clear() {
    this.tracks.forEach((track) => track.remove());
    this.tracks.clear();
    Object.assign(this, { range: null, added: new Set(), pointed: null });
  }

  /** @param {Object} view @param {?Object} incident the one that is chosen */
  update(view, incident) {
    const [before, wasAll, { horizon }] = [this.all, this.range && this.showsAll(), view];
    Object.assign(this, { view, incident, horizon, layers: [view.series, incident?.close_up, view.recent].filter(Boolean) });
    this.buckets = joined(this.layers);
    this.starts = this.buckets.map(({ first }) => first);
    this.all = [this.starts[0], Math.max(view.series.last + horizon, this.starts[0] + 1)];
    this.axisHeight = view.stamp == null ? 20 : 34;
    this.arrange();
    this.describe();
    if (!this.range) view.recent ? this.showPresent() : this.showAll();
    else if (wasAll && !this.follows) this.showAll();
    else if (this.follows) this.showPresent();
    else this.zoom(...this.range.map((row) => row + (this.range[1] >= before[1] ? this.all[1] - before[1] : 0)));
  }

  /** The chosen incident's channels come under the score, and the others keep the order of the input. */
  arrange() {
    const { view: { channels, regimes }, incident, added } = this;
    // Once a channel is shown it stays, so that a live page holds still.
    if (added.size < CHANNELS_AT_FIRST) channels.toSorted((one, other) => other.blame - one.blame).slice(0, CHANNELS_AT_FIRST).forEach(({ column }) => added.add(column));
    const first = (incident?.channels ?? []).flatMap(({ column }) => channels.filter((channel) => channel.column === column));
    const [others, rest] = [true, false].map((isAdded) => channels.filter((channel) => !first.includes(channel) && added.has(channel.column) === isAdded));
    const channel = ({ column, name }) => [column, name, { column, pick: (series) => series.channels.find((it) => it.column === column) }];
    const wanted = [
      regimes.length > 0 && ["regime", "regime", { pick: (series) => series.score, height: 14, isRegimes: true }],
      ["score", "score", { pick: (series) => series.score, height: 110, stroke: "score", isScore: true }],
      ...[...first, ...others].map(channel),
    ].filter(Boolean);
    const tracks = new Map(wanted.map(([id, name, look]) => [id, this.tracks.get(id) ?? new Track(this, name, look)]));
    this.tracks.forEach((track, id) => tracks.has(id) || track.remove());
    this.tracks = tracks;
    [...tracks.values()].forEach((track, at) => {
      if (this.plots.children[at] !== track.element) this.plots.insertBefore(track.element, this.plots.children[at]);
      track.load();
    });
    const change = ({ target }) => (this.added.add(Number(target.value)), this.arrange(), this.draw());
    const options = rest.map(({ column, name }) => html("option", { value: column }, name));
    refill(this.chooser, rest.length > 0 && html("select", { change, "aria-label": "Add a channel" }, html("option", {}, `Add a channel (${whole(rest.length)} more)`), options));
  }

  describe() {
    const { view: { series, regimes, recent }, incident, horizon } = this;
    const gestures = matchMedia("(pointer: coarse)").matches ? "Drag or pinch to zoom, and drag again to pan." : "Drag to zoom, Shift-drag to pan, and double-click to see everything.";
    const extent = series.span > 1 ? ` A point spans up to ${whole(series.span)} rows, from their lowest value to their highest.` : "";
    const hasBand = series.channels.some(({ forecast }) => forecast?.[0].some((low) => low != null));
    refill(this.card.querySelector("p"), gestures + extent);
    refill(this.caption, incident && describeIncident(incident));
    refill(this.keys,
      key("incident", `color-mix(in srgb, ${colour("alarm")} 45%, transparent)`),
      incident?.channels.some(({ expected }) => expected != null) && key("expected", colour("expected")),
      horizon > 0 && key(`forecast ${counted(horizon, "row")} ahead${hasBand ? ", with its 90% band" : ""}`, colour("forecast")),
      key("warming up, stale or incomplete", `color-mix(in srgb, ${colour("soft")} 25%, transparent)`));
    refill(this.tracks.get("regime")?.element.querySelector("b") ?? html("b"), "regime", " ", regimes.map(({ state }) => state).sort((one, other) => one - other).map((state) => key(`${state}`, nthColour(state))));
    this.present.hidden = !recent;
  }

  plotWidth() {
    return this.plots.clientWidth - this.gutter - RIGHT;
  }

  showsAll() {
    return this.range[0] <= this.all[0] && this.range[1] >= this.all[1];
  }

  showAll() {
    this.zoom(...this.all);
  }

  /** Shows the latest rows, and goes on doing so. */
  showPresent() {
    this.zoom(this.view.recent.rows[0], this.all[1]);
    this.follows = true;
  }

  /** Frames the whole of the chosen incident. */
  showIncident() {
    const { start, end, close_up } = this.incident;
    const margin = Math.max(50, 0.25 * (end.row - start.row), 10 * Math.min(this.view.series.span, close_up?.span ?? Infinity));
    this.zoom(Math.max(start.row - margin, this.all[0]), Math.min(end.row + margin, this.all[1]));
    this.caption.scrollIntoView({ behavior: SCROLLING, block: this.caption.getBoundingClientRect().top > innerHeight / 2 ? "start" : "nearest" });
  }

  /** @param {number} share of the view's width */
  pan(share) {
    const [from, to] = this.range;
    this.zoom(from + share * (to - from), to + share * (to - from));
  }

  /** @param {number} factor @param {number} [centre] the row that stays in its place */
  magnify(factor, centre = (this.range[0] + this.range[1]) / 2) {
    this.zoom(...this.range.map((row) => centre + (row - centre) / factor));
  }

  /** @param {number} from @param {number} to */
  zoom(from, to) {
    const width = Math.min(Math.max(to - from, FEWEST_ROWS), this.all[1] - this.all[0]);
    const start = clamp((from + to - width) / 2, this.all[0], this.all[1] - width);
    [this.range, this.follows] = [[start, start + width], false];
    this.card.dataset.range = this.range.map(Math.round).join("-");
    Object.assign(this.slider, { min: this.all[0], max: this.all[1] - width, value: start, disabled: this.showsAll() });
    this.draw();
  }

  /** All plots get the widest of their vertical axes, so that they line up. */
  draw() {
    if (!this.plots.clientWidth) return;
    const tracks = [...this.tracks.values()];
    this.gutter = Math.ceil(Math.max(20, ...tracks.map((track) => track.fit()))) + 8;
    this.label();
    tracks.forEach((track) => track.draw());
    this.point(this.pointed);
  }

  /** @param {number} row @returns {Bucket | undefined} */
  bucket(row) {
    return row <= this.view.series.last ? this.buckets[after(this.starts, row) - 1] : undefined;
  }

  /** Puts ticks on rows whose time is known, and leaves out the labels that would not fit. */
  label() {
    const [[from, to], width, { stamp: last }] = [this.range, this.plotWidth(), this.view];
    // A date goes under its time of day, and any other time over its row.
    const lines = (stamp, row) => (stamp == null ? [whole(row)] : stamp.match(/^(.*?\d)[T ](\d\d?:\d\d.*)$/)?.slice(1).reverse() ?? [stamp, `row ${whole(row)}`]);
    const room = Math.max(...lines(last, to).map(textWidth)) + 20;
    const count = Math.max(1, Math.floor(width / Math.max(room, 70)));
    // Times are too wide to be left to fall where they may, so they are spread evenly, each on a round row.
    const [round, step] = ticks(from, to, last == null ? count : 12 * count, 1);
    const spread = (_, at) => Math.round((from + ((at + 0.5) * (to - from)) / count) / step) * step;
    const rows = last == null ? round : Array.from({ length: count }, spread).map((row) => this.bucket(row)?.first ?? row);
    let taken = -this.gutter;
    this.ticks = [...new Set(rows)].filter((row) => row >= from);
    this.labels = this.ticks.map((row) => {
      const ahead = row - this.view.series.last;
      const text = last != null && ahead > 0 ? [`+${counted(ahead, "row")}`] : lines(this.bucket(row)?.stamp, row);
      const [centre, half] = [(width * (row - from)) / (to - from), Math.max(...text.map(textWidth)) / 2];
      if (centre - half < taken || centre + half > width + RIGHT) return "";
      taken = centre + half + 8;
      return text.join("\n");
    });
  }

  /** What is in view, by its times if it has any. */
  period() {
    const [[from, to], { series, stamp }] = [this.range.map(Math.round), this.view];
    const [first, last] = [from, to].map((row) => (row >= series.last ? stamp : this.bucket(row)?.stamp));
    const ahead = to > series.last ? `, and ${counted(to - series.last, "row")} ahead` : "";
    return first == null || last == null ? `rows ${whole(from)} to ${whole(to)}` : `${first} to ${last}${ahead}`;
  }

  /** Reads every track at a row. @param {?number} place */
  point(place) {
    const [from, to] = this.range;
    const row = (this.pointed = place != null && place >= from - 0.5 && place <= to + 0.5 ? Math.round(place) : null);
    const bucket = row == null ? undefined : this.bucket(row);
    const rows = bucket && bucket.last > bucket.first ? `rows ${whole(bucket.first)} to ${whole(bucket.last)}` : `row ${whole(row)}`;
    this.position.textContent = row == null ? this.period() : [bucket?.stamp, rows].filter(Boolean).join(" · ");
    this.cursor.hidden = row == null;
    this.cursor.style.left = `${this.gutter + (this.plotWidth() * (row - from)) / (to - from)}px`;
    this.tracks.forEach((track) => track.read(row));
  }
}
