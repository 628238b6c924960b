// One history from several series: the whole run, and finer ones around an incident and at the present.

/** The position of the first of the sorted `values` that is above `value`. @param {number[]} values @param {number} value */
function after(values, value) {
  let [low, high] = [0, values.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (values[middle] > value) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** @typedef {{first: number, last: number, stamp: ?string, state: number, doubtful: number, series: Object, at: number}} Bucket */

/**
 * The buckets of the first series, with those of each finer one in the place of what it covers.
 * @param {Object[]} layers @returns {Bucket[]}
 */
function joined(layers) {
  const buckets = (series) => series.rows.map((first, at) => ({
    first, last: (series.rows[at + 1] ?? series.last + 1) - 1, stamp: series.stamps[at], state: series.states[at], doubtful: series.doubtful[at], series, at,
  }));
  return layers.slice(1).filter((fine) => fine.rows.length && fine.span < layers[0].span).reduce((coarse, fine) => {
    const [from, to] = [fine.rows[0], fine.last];
    // A bucket that reaches into the finer series may owe its extremes to rows that are now drawn on their own.
    return [...coarse.filter(({ last }) => last < from), ...buckets(fine), ...coarse.filter(({ first }) => first > to)];
  }, buckets(layers[0]));
}

/**
 * What one track draws. Each list has an entry for each bucket.
 * @param {Object[]} layers @param {(series: Object) => ?Object} pick the track in a series, if that has it
 */
function points(layers, pick) {
  const tracks = new Map(layers.map((series) => [series, pick(series)]));
  const buckets = joined(layers.filter((series) => tracks.get(series)));
  const each = (value) => buckets.map(({ series, at }) => value(tracks.get(series), at, series) ?? null);
  const expected = new Map([...tracks].map(([series, track]) => [series, new Map(track?.expected)]));
  return {
    buckets,
    xs: buckets.map(({ first, last }) => (first + last) / 2),
    starts: buckets.map(({ first }) => first),
    high: each((track, at) => track.high[at]),
    low: each((track, at) => (track.low ?? track.high)[at]),
    expected: each((_, at, series) => expected.get(series).get(at)),
    forecast: tracks.get(layers[0])?.forecast && [0, 1, 2].map((part) => each((track, at) => track.forecast?.[part][at])),
  };
}

/** Round values from `low` to `high`, about `count` of them, and their step. @returns {[number[], number]} */
function ticks(low, high, count, least = 0) {
  const rough = Math.max(least, (high - low) / count);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.999);
  const first = Math.ceil(low / step);
  return [Array.from({ length: clamp(Math.floor(high / step) - first + 1, 0, 20) || 0 }, (_, at) => (first + at) * step), step];
}
