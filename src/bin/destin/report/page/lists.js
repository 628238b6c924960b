// The tables of incidents, regimes and assets.

/** @type {(edge: {row: number, stamp: ?string}) => string} */
const when = ({ row, stamp }) => stamp ?? `row ${whole(row)}`;
/** @type {(incident: Object) => string} */
const incidentLength = ({ seconds, start, end }) => lasting(seconds, end.row - start.row + 1);
/** @type {(incident: Object) => string} */
const incidentKind = ({ kind, name }) => (name == null ? kind : `${name} (${kind})`);
/** A channel by its short name, with the whole for whoever points at it. @type {(channel: {name: string, label?: string}) => HTMLElement} */
const named = ({ name, label = name }) => html("span", { title: name }, label);
const badge = (text) => html("span", { class: "badge" }, text);

/** Gives the channels of a view, and those of its incidents, a `label` that is short and their own. @param {Object} view */
function labelChannels({ channels, listed }) {
  abbreviated(channels.map(({ name }) => name), 26).forEach((label, at) => (channels[at].label = label));
  const labels = new Map(channels.map(({ column, label }) => [column, label]));
  listed.flatMap(({ channels }) => channels).forEach((channel) => (channel.label = labels.get(channel.column)));
}

/** The chosen incident in a few words. @param {Object} incident @returns {Child[]} */
function describeIncident(incident) {
  const { id, start, end, open, channels, node } = incident;
  const course = open ? `since ${when(start)}` : start.row === end.row ? `at ${when(start)}` : `from ${when(start)} to ${when(end)}`;
  const readings = channels.filter(({ observed, expected }) => observed != null && expected != null).slice(0, 3)
    .map((it) => `${it.label ?? it.name} read ${exact(it.observed)} where ${expectation(it)} was expected`);
  return [html("b", {}, `Incident ${id}: ${incidentKind(incident)}`), ` ${course}.`, readings.length > 0 && ` ${start.row === end.row ? "There" : "At its worst"}, ${readings.join("; ")}.`, node && ` First noticed by ${node}.`];
}

class IncidentList {
  /** @param {(id: number) => void} choose @param {boolean} isLive */
  constructor(choose, isLive) {
    this.isLive = isLive;
    this.table = new Table({ id: ({ id }) => id, choose: ({ id }) => choose(id), order: ["start", isLive ? -1 : 1], kind: "stacked incidents" });
    this.card = section("Incidents");
    this.card.append(this.table.element);
  }

  /** @param {{incidents: number, listed: Object[]}} view @param {?number} chosen */
  update({ incidents, listed }, chosen) {
    const cut = incidents > listed.length ? `These are the ${whole(listed.length)} ${this.isLive ? "latest" : "strongest"} of ${whole(incidents)}. ` : "";
    refill(this.card.querySelector("p"), incidents ? `${cut}Choose one to see it on the timeline.` : this.isLive ? "There have been none." : "There were none.");
    this.table.element.hidden = !incidents;
    const [first, hasValues] = [({ channels }) => channels[0] ?? {}, listed.some(({ channels }) => channels[0]?.observed != null)];
    const sensors = ({ channels: [strongest, ...others], more }) => {
      const unnamed = more + others.slice(2).length;
      return strongest && [html("b", {}, named(strongest)), ...others.slice(0, 2).flatMap((other) => [", ", named(other)]), unnamed > 0 && ` and ${whole(unnamed)} more`];
    };
    this.table.update(listed, [
      ["id", ({ id }) => id, "id", ({ id }) => id],
      ["start", ({ start }) => when(start), "text", ({ start }) => start.row],
      ["length", (incident) => [incident.open && badge("open"), incidentLength(incident)], "", ({ seconds, start, end }) => seconds ?? end.row - start.row],
      ["sensors", sensors, "text label", (incident) => first(incident).name ?? ""],
      ["kind", incidentKind, "text kind", incidentKind],
      hasValues && ["observed", (incident) => first(incident).observed != null && exact(first(incident).observed), "named"],
      hasValues && ["expected", (incident) => first(incident).expected != null && expectation(first(incident)), "named"],
      ["peak score", ({ peak }) => number(peak, 3), "named", ({ peak }) => peak],
    ], chosen);
  }
}

class RegimeList {
  constructor() {
    this.table = new Table({ id: ({ state }) => state, order: ["share", -1] });
    this.card = section("Regimes", "The operating modes that the network tells apart, with what each channel typically reads.");
    this.card.append(this.table.element);
  }

  /** @param {{regimes: Object[], channels: Object[]}} view */
  update({ regimes, channels }) {
    const typical = regimes.map(({ typical }) => new Map(typical));
    const channel = ({ column, label }) => {
      const values = typical.map((it) => it.get(column)).filter((value) => value != null);
      const step = Math.min(Math.max(...values) - Math.min(...values) || Infinity, Math.max(...values.map(Math.abs))) / 100;
      // A small reading keeps two digits beside large ones.
      const shown = (value) => within(value, Math.min(step, Math.abs(value) / 10));
      return values.length > 0 && [label, (regime) => shown(typical[regimes.indexOf(regime)].get(column))];
    };
    this.table.update(regimes, [
      ["regime", ({ state }) => key(`${state}`, nthColour(state)), "text", ({ state }) => state],
      ["share", ({ share }) => percent(share), "", ({ share }) => share],
      ["visits", ({ visits }) => whole(visits), "", ({ visits }) => visits],
      ["lasts", ({ seconds, rows }) => lasting(seconds, rows), "", ({ rows }) => rows],
      ...channels.map(channel),
    ]);
  }
}

class AssetList {
  /** @param {(name: string) => void} choose @param {boolean} isLive */
  constructor(choose, isLive) {
    this.isLive = isLive;
    this.table = new Table({ id: ({ id }) => id, choose: ({ id }) => choose(id), order: [isLive ? "open" : "highest score", -1], kind: "stacked assets" });
    this.card = section("Assets");
    this.card.append(this.table.element);
  }

  /** @param {{count: number, listed: Object[]}} fleet @param {Object[]} views @param {?number} chosen */
  update({ count, listed }, views, chosen) {
    const cut = count > listed.length ? `These are the ${whole(listed.length)} most troubled of ${whole(count)}. ` : "";
    const isPartial = !this.isLive && views.length < listed.length;
    refill(this.card.querySelector("p"), `${cut}Choose one to see its incidents and channels.${isPartial ? ` This report holds those of the ${views.length} in bold.` : ""}`);
    const has = (asset) => this.isLive || views.some(({ asset: id }) => id === asset.id);
    const figure = (heading, field, show) => [heading, (asset) => show(asset[field]), "named", (asset) => asset[field]];
    // Assets that tie keep their places on a live page.
    this.table.update(listed.toSorted((one, other) => one.id - other.id), [
      ["asset", (asset) => (has(asset) ? html("b", {}, asset.name) : asset.name), "text label", ({ name }) => name],
      figure("open", "open", (open) => (open ? badge(whole(open)) : "0")),
      figure("incidents", "incidents", whole),
      figure(this.isLive ? "score" : "last score", "score", (score) => number(score, 3)),
      figure("highest score", "peak", (score) => number(score, 3)),
      figure("rows", "rows", whole),
      listed.some(({ stamp }) => stamp != null) && ["last row", ({ stamp }) => stamp, "named"],
    ], chosen);
  }
}
