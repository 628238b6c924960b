// The page, from top to bottom.

{
  const { title, version, series, alarms, hierarchy, heat, states, simulation } = JSON.parse(document.getElementById("data").textContent);
  const peak = series.score.high.reduce((most, offset) => (offset == null ? most : Math.max(most ?? offset, offset)), null);
  const suspect = series.channels.reduce((most, channel) => (channel.blame > (most?.blame ?? 0) ? channel : most), null);
  const period = series.times[0] == null ? "" : ` · ${moment(series.times[0])} to ${moment(series.times.at(-1))}`;
  document.title = `${title} · destin`;
  document.querySelector("main").replaceChildren(
    html("h1", {}, title),
    html("p", {}, `destin ${version}${period}`),
    tiles([
      ["rows", whole(series.rows)],
      series.width > 0 && [series.channels.length < series.width ? `channels, ${whole(series.channels.length)} drawn` : "channels", whole(series.width)],
      ["alarms", whole(alarms.count)],
      suspect && ["most frequent cause", suspect.name],
      peak != null && ["highest score", number(series.score.origin + peak, 3)],
      ["regimes", whole(new Set(series.states).size)],
    ]),
  );
  if (simulation) drawSimulation(simulation, series.first);
  if (series.rows) drawAlarms(alarms, new Timeline(series));
  if (heat) drawHeat(heat);
  if (states) drawStates(states);
  if (hierarchy) drawHierarchy(hierarchy);
}
