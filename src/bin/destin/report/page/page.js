// The page, from top to bottom. A report has its data inside, and a live page asks for it every second.

const REFRESH = 1000;
const PATIENCE = 10000;

class Page {
  /** @param {Object} data @param {boolean} isLive */
  constructor(data, isLive) {
    Object.assign(this, { isLive, asset: null, incident: null, head: html("header"), status: html("span", { role: "status" }), figures: html("div") });
    document.title = `${data.title} · destin`;
    fill(document.querySelector("main"), fill(this.head, html("h1", {}, data.title), this.status), html("p", { class: "period" }), this.figures);
    if (data.simulation) drawSimulation(data.simulation, data.views[0]?.series.rows[0] ?? 0);
    this.assets = new AssetList((id) => this.chooseAsset(id), isLive);
    this.subject = document.querySelector("main").appendChild(html("div", { class: "subject" }));
    this.incidents = new IncidentList((id) => this.chooseIncident(id), isLive);
    this.timeline = new Timeline();
    this.regimes = new RegimeList();
    if (data.heat) drawHeat(data.heat);
    if (data.states) drawStates(data.states);
    this.network = new NetworkView();
  }

  update(data = this.data) {
    const { version, fleet, views, hierarchy } = (this.data = data);
    const view = views.find(({ asset }) => asset === this.asset) ?? views[0];
    if (view?.asset !== this.view?.asset) this.timeline.clear();
    [this.view, this.asset] = [view, this.isLive ? this.asset ?? view?.asset ?? null : view?.asset];
    if (view) labelChannels(view);
    const period = view?.stamp == null || fleet ? "" : ` · ${view.series.stamps[0]} to ${view.stamp}`;
    refill(document.querySelector(".period"), `destin ${version}${period}${view ? "" : this.isLive ? " · waiting for the first row" : " · no rows"}`);
    refill(this.figures, fleet ? this.fleetTiles(fleet) : view && this.viewTiles(view));
    const parts = [[this.assets, fleet], [this.incidents, view], [this.timeline, view], [this.regimes, view?.regimes.length], [this.network, hierarchy]];
    parts.forEach(([part, content]) => (part.card.hidden = !content));
    if (fleet) this.assets.update(fleet, views, view?.asset);
    refill(this.subject, fleet && view && html("h2", {}, view.name));
    if (hierarchy) this.network.update(hierarchy);
    if (!view) return;
    this.incidents.update(view, this.incident);
    this.timeline.update(view, view.listed.find(({ id }) => id === this.incident));
    this.regimes.update(view);
  }

  viewTiles({ rows, width, channels, incidents, open, score, peak }) {
    const suspect = channels.reduce((most, channel) => (channel.blame > (most?.blame ?? 1) ? channel : most), null);
    return tiles([
      [plural(incidents, "incident"), whole(incidents)],
      (this.isLive || open > 0) && ["still open", whole(open), open ? "warning" : ""],
      this.isLive && ["score now", score == null ? "–" : number(score, 3)],
      peak != null && ["highest score", number(peak, 3)],
      suspect && width > 1 && ["leads most incidents", suspect.label],
      [plural(rows, "row"), whole(rows)],
      width > 0 && [plural(width, "channel") + (channels.length < width ? `, ${whole(channels.length)} drawn` : ""), whole(width)],
    ]);
  }

  fleetTiles({ count, rows, incidents, open }) {
    return tiles([
      [plural(incidents, "incident"), whole(incidents)],
      ["still open", whole(open), open ? "warning" : ""],
      [plural(count, "asset"), whole(count)],
      [plural(rows, "row"), whole(rows)],
    ]);
  }

  /** @param {number} id */
  async chooseAsset(id) {
    if (!this.isLive && !this.data.views.some(({ asset }) => asset === id)) return;
    [this.asset, this.incident] = [id, null];
    await this.refresh();
    this.subject.scrollIntoView({ behavior: SCROLLING, block: "nearest" });
  }

  /** Choosing the chosen one again lets it go. @param {number} id */
  async chooseIncident(id) {
    this.incident = this.incident === id ? null : id;
    await this.refresh();
    if (this.timeline.incident) this.timeline.showIncident();
  }

  async refresh() {
    if (!this.isLive) return this.update();
    const query = () => new URLSearchParams(Object.entries({ asset: this.asset, incident: this.incident }).filter(([, id]) => id != null)).toString();
    const [asked, data] = [query(), await ask(query())];
    fill(this.status, html("span", { class: data ? "live" : "badge" }, data ? "live" : "no answer: this is the last that was known"));
    // An answer to an earlier choice would undo a later one.
    if (asked === query()) this.update(data ?? this.data);
  }
}

/** @param {string} query @returns {Promise<?Object>} */
const ask = (query) => fetch(`data?${query}`, { signal: AbortSignal.timeout(PATIENCE) }).then((answer) => answer.json()).catch(() => null);
const rest = () => new Promise((resume) => setTimeout(resume, REFRESH));

(async () => {
  const embedded = JSON.parse(document.getElementById("data").textContent);
  let data = embedded;
  while (!(data ??= await ask(""))) await rest();
  const page = new Page(data, !embedded);
  page.update(data);
  for (; page.isLive; await rest()) if (!document.hidden) await page.refresh();
})();
