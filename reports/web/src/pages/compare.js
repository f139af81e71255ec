// Any two points against each other, over all benchmarks.

/** @param {{catalogue: string}} data */
async function comparePage({ catalogue: file }) {
  const catalogue = await loadCatalogue(file);
  const { environments } = catalogue;
  const heading = element("h1", {}, "Compare two runs");
  if (!environments.length)
    return fill(byId("content"), heading, element("p", {}, "The history is empty."));

  /** @type {HTMLSelectElement[]} */
  const pickers = ["a", "b"].map((id) =>
    select({ id }, pointOptions(environments), "", () =>
      goTo({ a: pickers[0].value, b: pickers[1].value }),
    ),
  );
  const labelled = pickers.map((picker, side) => [
    element("label", { for: picker.id }, ["A, old", "B, new"][side]),
    picker,
  ]);
  const swap = button("swap", "Swap A and B", () =>
    goTo({ a: pickers[1].value, b: pickers[0].value }),
  );
  const result = element("div", { id: "result" });
  fill(
    byId("content"),
    heading,
    element("div", { class: "sides" }, labelled),
    element("p", {}, swap),
    result,
  );

  followTheAddress(async () => {
    const query = currentQuery();
    const b = findPlace(environments, query.get("b")) ?? latestPlace(environments);
    const a = findPlace([b.environment, ...environments], query.get("a")) ?? usualBase(b);
    for (const [side, place] of [a, b].entries()) pickers[side].value = pointAt(place).id;
    const unknown = ["a", "b"]
      .map((key) => query.get(key))
      .find((name) => name && !findPlace(environments, name));
    if (unknown)
      return fill(
        result,
        element("p", { class: "banner bad" }, `The history has no run of ${unknown}.`),
      );
    if (pointAt(a) === pointAt(b))
      return fill(result, element("p", { class: "banner unsure" }, "A and B are the same run."));
    fill(result, comparison(catalogue, [a, b], await comparePoints(catalogue, [a, b])));
  });
}

/** @param {Environment[]} environments */
function latestPlace(environments) {
  const ends = environments.map((environment) => ({
    environment,
    point: environment.points.length - 1,
  }));
  return ends.reduce((a, b) => (pointAt(b).measuredAt > pointAt(a).measuredAt ? b : a));
}

/**
 * The last release before it, or else the point before it.
 * @param {Place} place
 */
function usualBase({ environment, point }) {
  const release = environment.points.slice(0, point).findLastIndex((it) => it.tags.length);
  return { environment, point: release >= 0 ? release : Math.max(0, point - 1) };
}

/**
 * The releases, and then all other points, the newest first.
 * @param {Environment[]} environments
 */
function pointOptions(environments) {
  const option = (/** @type {Point} */ point) => {
    const moves = point.moved.slice(0, 2).map((move) => ` · ◆ ${moveText(move)}`);
    return element("option", { value: point.id }, pointText(point).slice(0, 120), moves);
  };
  return environments.map(({ label, points }) => {
    const group = (/** @type {string} */ title, /** @type {Point[]} */ some) => {
      const place = environments.length > 1 ? ` on ${label}` : "";
      return (
        some.length > 0 &&
        element("optgroup", { label: visible(title + place) }, some.reverse().map(option))
      );
    };
    return [
      group(
        "Tags",
        points.filter((it) => it.tags.length),
      ),
      group(
        "Commits",
        points.filter((it) => !it.tags.length),
      ),
    ];
  });
}

/**
 * @param {Catalogue} catalogue
 * @param {Place[]} places
 * @param {Compared[]} rows
 */
function comparison({ margins }, places, rows) {
  const those = (/** @type {Verdict[]} */ ...verdicts) =>
    rows.filter((row) => verdicts.includes(row.verdict));
  const tally = WORST_FIRST.flatMap((verdict) =>
    those(verdict).length ? `${those(verdict).length} ${verdict}` : [],
  );
  /** @type {[boolean, string, string][]} */
  const outcomes = [
    [those("failed").length > 0, "bad", "Not everything could be measured"],
    [!rows.some((row) => row.estimate), "unsure", "Nothing was compared"],
    [those("regressed").length > 0, "bad", "B has regressed"],
    [
      those("inconclusive").length > 0,
      "unsure",
      "No regression found, but some results are inconclusive",
    ],
  ];
  const [, tone, headline] = outcomes.find(([holds]) => holds) ?? [true, "good", "No regression"];
  const banner = element(
    "header",
    { class: `banner ${tone}`, role: "status" },
    element("h2", {}, headline),
    element("p", {}, tally.join(", ")),
  );

  const open = rows.filter((row) => row.estimate && row.verdict !== "unchanged");
  // Past half of the suite, a filter would be long and save little.
  const filtered = 2 * open.length > Math.max(rows.length, 20) ? [] : open;
  const command = commandFor(
    places,
    filtered.map((row) => row.series.name),
  );
  const moves = movesBetween(places);
  const toolchains = places.map((place) => pointAt(place).toolchain);
  const facts = definitions([
    ["Dependencies", moves.length > 0 && moveList(moves)],
    ["Toolchain", toolchains[0] !== toolchains[1] && toolchains.join(" → ")],
    ["To settle it", command && commandBox(command, pointAt(places[1]).isImported)],
  ]);

  const show = (/** @type {Compared[]} */ some) => comparisonTable(places, some);
  const [changed, unchanged] = [
    rows.filter((row) => row.verdict !== "unchanged"),
    those("unchanged"),
  ];
  const folded = element(
    "details",
    {},
    element("summary", {}, `${unchanged.length} unchanged`),
    paged("unchanged", unchanged, 100, show),
  );
  folded.open = currentQuery().has("unchanged");
  const note = `The two were not measured side by side. So each ${Math.round(margins.confidence * 100)}% interval allows for how far separate runs of that benchmark differ.`;
  return [
    banner,
    facts,
    changed.length > 0 && paged("rows", changed, 100, show),
    unchanged.length > 0 && folded,
    element("p", { class: "note" }, note),
  ];
}

/**
 * @param {Place[]} places
 * @param {Compared[]} rows
 */
function comparisonTable(places, rows) {
  const cells = rows.map(({ series, verdict, estimate, reason }) => {
    const hasInterval =
      estimate && !Number.isNaN(estimate.low) && (estimate.a !== 0 || estimate.b === 0);
    return [
      link(series.link, { series: series.id, at: pointAt(places[1]).id }, series.name),
      [badge(verdict), reason && element("small", {}, reason)],
      estimate && element("b", {}, differenceText(estimate.a, estimate.b, series.unit)),
      hasInterval && `${changeText(estimate.low)} to ${changeText(estimate.high)}`,
      estimate && quantity(estimate.a, series.unit),
      estimate && quantity(estimate.b, series.unit),
      series.metric,
    ];
  });
  return table(["Benchmark", "Verdict", "Change#", "Interval#", "A#", "B#", "Metric"], cells);
}
