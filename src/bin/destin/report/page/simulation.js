// What a simulation adds: latencies, links, the sweep and the messages around one frame.

/** @param {{report: Object, sweep: Object[], runs: number, last: string[], free: number, span: number, worst: number[], messages: ?Object}} simulation @param {number} first */
function drawSimulation({ report, sweep, runs, last, free, span, worst, messages }, first) {
  const { latency_ns: latency, bottleneck, behind, stalled } = report;
  const card = section("Simulation", `The ${report.schedule} schedule at lag ${report.lag}, in virtual time.${sweep.length > 1 ? ` Apart from the sweep, this page shows the last run: ${last.join(", ")}.` : ""}`);
  if (stalled) card.append(html("p", { class: "warning" }, `Stuck after ${duration(stalled.at_ns)}: ${stalled.place} ${stalled.cause}. Waiting: ${stalled.waiting.join(", ")}.`));
  if (behind) card.append(html("p", { class: "warning" }, `The network cannot keep up with its input. ${behind.smallest_lag ? `A lag of ${behind.smallest_lag} would.` : "No lag would."}`));
  if (free) card.append(html("p", { class: "warning" }, `No declared links join ${counted(free, "pair")} of hosts, so those messages cost nothing.`));
  const [spread, course] = [html("div"), html("div")];
  card.append(
    tiles(stalled ? [["run", "stuck"], ["results before that", whole(report.frames)]] : [
      ["median latency", duration(latency.p50)],
      ["p99 latency", duration(latency.p99)],
      ["results a second", number(report.throughput, 3)],
      ["incomplete results", percent(report.incomplete / (report.frames || 1))],
      bottleneck && [`bottleneck: ${bottleneck.limit.replace("_", " ")} at ${percent(bottleneck.load)}`, bottleneck.name],
    ]),
    html("div", { class: "pair" },
      html("div", {}, html("h3", {}, "Latency from sensor to result, by percentile"), spread),
      html("div", {}, html("h3", {}, span > 1 ? `The worst latency of every ${whole(span)} rows` : "Latency by row"), course)),
    html("div", { class: "pair" },
      html("div", {}, html("h3", {}, "Links"), table(report.links, [
        ["link", (link) => `${link.from} → ${link.to}${link.declared ? "" : " (no path)"}`, "text"],
        ["traffic", (link) => bytes(link.bytes)],
        ["load", (link) => percent(link.load)],
        ["lost", (link) => percent(link.lost / (link.messages || 1))],
        ["mean queue", (link) => duration(link.mean_queue_ns)],
      ])),
      html("div", {}, html("h3", {}, "Hosts"), table(report.hosts, [
        ["host", (host) => host.name, "text"],
        ["nodes", (host) => whole(host.nodes)],
        ["updates", (host) => whole(host.updates)],
        ["busy", (host) => percent(host.utilisation)],
        report.hosts.some((host) => host.battery_days != null) && ["battery, days", (host) => number(host.battery_days, 3)],
      ]))),
  );
  const settings = (run) => run.label.slice(0, -1).join(", ");
  const curves = sweep.filter((run) => run.curve.length && !run.stuck);
  const cases = [...new Set(curves.map(settings))];
  if (curves.length) {
    const colours = curves.map((run) => nthColour(cases.indexOf(settings(run))));
    latencyPlot(spread, curves[0].curve.map((_, at, all) => (100 * at) / (all.length - 1)), curves.map((run) => run.curve), colours, (rank) => `${rank}%`);
  }
  if (worst.length) latencyPlot(course, worst.map((_, bucket) => first + bucket * span), [worst], [nthColour(0)], whole);
  if (cases.length > 1) spread.append(...cases.map((label, index) => key(label, nthColour(index))));
  drawSweep(sweep, runs);
  if (messages?.arrows.length) drawMessages(messages);
}

/** @param {HTMLElement} parent @param {number[]} xs @param {number[][]} lines @param {string[]} colours @param {(x: number) => string} label */
function latencyPlot(parent, xs, lines, colours, label) {
  plot(parent, {
    height: 200,
    scales: { x: { time: false }, y: { range: (_, __, max) => [0, 1.08 * max || 1] } },
    axes: [axis({ size: 26, space: 70, values: (_, ticks) => ticks.map(label) }), axis({ size: 62, values: (_, ticks) => ticks.map(duration) })],
    series: [{}, ...lines.map((_, index) => ({ stroke: colours[index], width: lines[0].length > 500 ? 1 : 2, points: { show: false } }))],
  }, [xs, ...lines]);
}

/** @param {Object[]} sweep @param {number} runs */
function drawSweep(sweep, runs) {
  const ifEnded = (cell) => (run) => (run.stuck ? "stuck" : cell(run));
  const slowest = Math.max(1, ...sweep.map((run) => run.latency_ns.p99));
  const bar = ({ latency_ns: { p50, p99 } }) => svg("svg", { viewBox: "0 0 140 10", style: "width: 140px" },
    [[p99, 0.3], [p50, 1]].map(([time, opacity]) => svg("rect", { width: (140 * time) / slowest, height: 10, rx: 2, fill: colour("line"), opacity })));
  section(sweep.length > 1 ? "Sweep" : "Answers", `What the timing costs in answers, against the same network with nothing in its way.${runs > sweep.length ? ` Of ${whole(runs)} runs, ${sweep.length} are shown.` : ""}`).append(table(sweep, [
    sweep.length > 1 && ["run", (run) => run.label.join(", "), "text label"],
    ["median", ifEnded((run) => duration(run.latency_ns.p50))],
    ["p99", ifEnded((run) => duration(run.latency_ns.p99))],
    sweep.length > 1 && ["", (run) => !run.stuck && bar(run)],
    ["traffic", (run) => bytes(run.bytes)],
    ["incomplete", ifEnded((run) => percent(run.incomplete / (run.frames || 1)))],
    ["alarms missed", (run) => run.quality?.alarms_missed],
    ["extra", (run) => run.quality?.alarms_extra],
    ["delayed", (run) => run.quality?.alarms_delayed],
    ["same regime", (run) => run.quality && percent(run.quality.state_agreement)],
    ...(sweep[0].truth ? [
      ["PR-AUC", (run) => number(run.truth.pr_auc, 3)],
      ["incidents found", (run) => `${run.truth.incidents_found} of ${run.truth.incidents}`],
      ["delay, rows", (run) => number(run.truth.mean_delay, 3)],
      ["false alarms", (run) => run.truth.false_alarms],
    ] : []),
  ]));
}

/** @param {{frame: number, lanes: string[], arrows: Object[]}} messages */
function drawMessages({ frame, lanes, arrows }) {
  const [width, left, pitch] = [1160, 290, Math.max(18, Math.min(40, 320 / lanes.length))];
  const start = Math.min(...arrows.map((arrow) => arrow.sent));
  const length = Math.max(1, ...arrows.map((arrow) => (arrow.arrived ?? arrow.sent) - start));
  const x = (time) => left + ((width - left - 40) * (time - start)) / length;
  const y = (lane) => 12 + (lanes.length - 1 - lane) * pitch;
  const strokes = { frames: colour("soft"), beliefs: colour("line"), advice: colour("advice") };
  const lane = (name, index) => svg("g", {},
    svg("line", { x1: left, x2: width - 40, y1: y(index), y2: y(index), stroke: colour("rule") }),
    svg("text", { x: left - 10, y: y(index) + 4, "text-anchor": "end" }, name.length > 44 ? `${name.slice(0, 43)}…` : name));
  const arrow = ({ from, to, cargo, sent, arrived, ...held }) => {
    const chosen = held.frame <= frame && frame < held.frame + held.count;
    const fate = arrived == null ? "lost" : `took ${duration(arrived - sent)}`;
    return svg("g", { opacity: chosen ? 1 : 0.22 }, svg("title", {}, `${cargo} of row ${held.frame}, ${lanes[from]} to ${lanes[to]}: ${fate}`),
      arrived == null
        ? svg("path", { d: `M${x(sent) - 4},${y(from) - 4} l8,8 m0,-8 l-8,8`, stroke: colour("alarm"), "stroke-width": 2 })
        : [svg("line", { x1: x(sent), y1: y(from), x2: x(arrived), y2: y(to), stroke: strokes[cargo], "stroke-width": 1.2 }),
          svg("circle", { cx: x(arrived), cy: y(to), r: 2.2, fill: strokes[cargo] })]);
  };
  const tick = (part) => svg("text", { x: x(start + (length * part) / 5), y: y(0) + 22, "text-anchor": "middle" }, `+${duration((length * part) / 5)}`);
  section("Messages", `Row ${whole(frame)} was the slowest of those traced. Its messages are in full colour and its neighbours' faint, from ${duration(start)} on.`).append(
    ...Object.entries({ ...strokes, lost: colour("alarm") }).map(([name, fill]) => key(name, fill)),
    svg("svg", { viewBox: `0 0 ${width} ${y(0) + 30}`, role: "img", "aria-label": "Messages over time" }, lanes.map(lane), arrows.map(arrow), [0, 1, 2, 3, 4, 5].map(tick)),
  );
}
