// Compares two points, as `judge::separate_runs` does for `benchgate compare`. All that takes
// statistics comes with the data, and a test holds the two to the same results.

/** Zero has no ratio, and counts as this share of the other value. */
const ZERO = 0.01;
/** @type {Verdict[]} */
const WORST_FIRST = [
  "failed",
  "regressed",
  "improved",
  "inconclusive",
  "workload-changed",
  "missing",
  "unchanged",
];

/** @typedef {{series: Series, cell: Cell}} Result */

/**
 * A row for each series that either point has, the worst first.
 * @param {Catalogue} catalogue
 * @param {Place[]} places
 */
async function comparePoints(catalogue, places) {
  /** @type {Map<string, (Result | undefined)[]>} */
  const pairs = new Map();
  const sides = await Promise.all(places.map((place) => loadPoint(catalogue, place)));
  for (const [side, cells] of sides.entries()) {
    for (const [at, series] of places[side].environment.series.entries()) {
      if (!hasResult(cells[at])) continue;
      const key = JSON.stringify([series.name, series.metric, series.unit]);
      pairs.set(
        key,
        (pairs.get(key) ?? [undefined, undefined]).with(side, { series, cell: cells[at] }),
      );
    }
  }
  const rows = [...pairs.values()].map((both) => compareResults(both, places, catalogue.margins));
  const rank = (/** @type {Compared} */ row) => WORST_FIRST.indexOf(row.verdict);
  const size = (/** @type {Compared} */ { series, estimate, verdict }) =>
    harm(series, estimate?.ratio ?? 1) * (verdict === "improved" ? -1 : 1);
  return rows.sort((a, b) => rank(a) - rank(b) || size(b) - size(a));
}

/**
 * @param {Series} series
 * @param {number} ratio
 */
function harm(series, ratio) {
  return Math.log(ratio) * (series.higherIsBetter ? -1 : 1);
}

/**
 * @param {(Result | undefined)[]} both At least one is there.
 * @param {Place[]} places
 * @param {Margins} margins
 * @returns {Compared}
 */
function compareResults([a, b], places, margins) {
  const { series } = /** @type {Result} */ (b ?? a);
  if (b?.cell.failure !== undefined)
    return { series, verdict: "failed", reason: `in B, ${b.cell.failure}` };
  if (a?.cell.failure !== undefined)
    return { series, verdict: "failed", reason: `in A, ${a.cell.failure}` };
  if (!a || !b) return { series, verdict: "missing", reason: `only ${a ? "A" : "B"} has it` };

  const isOneSeries = a.series === b.series;
  const [earlier, later] = places.map((place) => place.point).sort((x, y) => x - y);
  const liesBetween = (/** @type {number} */ point) =>
    isOneSeries && earlier < point && point <= later;
  if (series.restarts.some(liesBetween)) {
    return { series, verdict: "workload-changed", reason: "its workload changed in between" };
  }
  const isBridged = isOneSeries && !series.unbridged.some(liesBetween);
  const isOneMachine = places[0].environment.machine === places[1].environment.machine;
  const own = Math.hypot(a.cell.uncertainty, b.cell.uncertainty, isBridged ? 0 : margins.unbridged);
  const areZero = a.cell.value === 0 && b.cell.value === 0;
  const error = isOneMachine ? (areZero ? 0 : own) : Number.NaN;

  const row = judge(series, [a.cell.value, b.cell.value], error, margins);
  if (!isOneMachine) return { ...row, reason: "different machines give no interval" };
  return Number.isNaN(error) ? { ...row, reason: "one value a side gives no interval" } : row;
}

/**
 * @param {Series} series
 * @param {number[]} values
 * @param {number} error
 * @param {Margins} margins
 * @returns {Compared}
 */
function judge(series, [a, b], error, margins) {
  const ratio = a > 0 || b > 0 ? (b > 0 ? b : a * ZERO) / (a > 0 ? a : b * ZERO) : 1;
  const at = (/** @type {number} */ errors) => ratio * Math.exp(errors * error);
  const estimate = { a, b, ratio, low: at(-margins.interval), high: at(margins.interval) };
  const smaller = Math.max(a, b) / Math.max(ratio, 1 / ratio);
  const limit = 1 + Math.max(series.threshold, series.floor / Math.max(smaller, 1));
  const isBeyondChance = at(-margins.firm) > 1 || at(margins.firm) < 1;
  if (isBeyondChance && (ratio > limit || ratio < 1 / limit)) {
    return { series, estimate, verdict: harm(series, ratio) > 0 ? "regressed" : "improved" };
  }
  if (estimate.low >= 1 / limit && estimate.high <= limit) {
    return { series, estimate, verdict: "unchanged" };
  }
  const words = series.unit === "s" ? ["faster", "slower"] : ["less", "more"];
  const [bound, word] = series.higherIsBetter
    ? [estimate.low, words[0]]
    : [estimate.high, words[1]];
  const most = changeText(bound).replace(/^[+-]/, "");
  const reason = harm(series, bound) > 0 ? `at most ${most} ${word}` : `no ${word}`;
  const looksChanged = estimate.low > 1 || estimate.high < 1;
  const doubt = looksChanged && !isBeyondChance ? "may be chance; " : "";
  return { series, estimate, verdict: "inconclusive", reason: doubt + reason };
}
