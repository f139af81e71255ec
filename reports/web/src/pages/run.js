// One point: its commit, what moved, how it was measured, and every result.

/** @param {{catalogue: string, point: string}} data */
async function runPage({ catalogue: file, point: id }) {
  const catalogue = await loadCatalogue(file);
  const place = findPlace(catalogue.environments, id);
  if (!place) throw new Error("The history no longer has this run.");
  const { environment } = place;
  const [earlier, point, later] = [-1, 0, 1].map((step) => environment.points[place.point + step]);
  const cells = await loadPoint(catalogue, place);
  const before = earlier ? await loadPoint(catalogue, { environment, point: place.point - 1 }) : [];

  const results = environment.series.flatMap((series, at) => {
    const change = series.changes.find((it) => it.point === place.point);
    return hasResult(cells[at])
      ? { series, change, cell: cells[at], previous: before[at] ?? NO_CELL }
      : [];
  });
  const rank = (/** @type {(typeof results)[0]} */ it) =>
    it.cell.failure !== undefined ? 0 : it.change ? 1 : 2;
  const rows = results
    .sort((a, b) => rank(a) - rank(b))
    .map(({ series, change, cell, previous }) => {
      const hasFailed = cell.failure !== undefined;
      const isComparable = !hasFailed && !Number.isNaN(previous.value);
      const difference = isComparable && differenceText(previous.value, cell.value, series.unit);
      return [
        link(series.link, { series: series.id, at: point.id }, series.name),
        hasFailed
          ? [badge("failed"), element("pre", {}, cell.failure)]
          : change && [badge(change.state), ` ${change.size}`],
        !hasFailed && exactQuantity(cell.value, series.unit),
        series.restarts.includes(place.point) ? "new workload" : difference,
        series.metric,
      ];
    });

  const title = point.commit
    ? commitLine(catalogue.repository, point.commit)
    : `Run of ${timeText(point.measuredAt)}`;
  const neighbours = [
    earlier && runLink(earlier.id, "← Earlier"),
    later && runLink(later.id, "Later →"),
    earlier && link("compare.html", { a: earlier.id, b: point.id }, "Compare with the one before"),
  ];
  const list = element("div", {});
  fill(
    byId("content"),
    element("h1", {}, title),
    element("p", { class: "links" }, neighbours),
    runFacts(catalogue, place),
    element("h2", {}, "Results"),
    list,
  );
  const headings = ["Benchmark", "Step found here", "Value#", "From the run before#", "Metric"];
  followTheAddress(() =>
    fill(
      list,
      paged("rows", rows, 100, (some) => table(headings, some)),
    ),
  );
}

/**
 * @param {Catalogue} catalogue
 * @param {Place} place
 */
function runFacts({ repository }, place) {
  const point = pointAt(place);
  const { commit, earlierCommits, moved, reference, rebasedFrom } = point;
  const code = (/** @type {string} */ text) => element("code", {}, text);
  const whereabouts = [
    point.gone && ", which is on no branch of the clone that made this site",
    rebasedFrom && [", measured before a rebase as ", code(rebasedFrom)],
  ];
  return definitions([
    ["Commit", commit && [code(commit.id), `, of ${timeText(point.committedAt)}`, whereabouts]],
    ["Tags", tagsText(point.tags)],
    [
      "Also new",
      earlierCommits.length > 0 && shortList(earlierCommits, (it) => commitLine(repository, it)),
    ],
    ["Moved", moved.length > 0 && moveList(moved)],
    [
      "Measured",
      [
        `${timeText(point.measuredAt)} by ${point.tool}`,
        reference && [", against a build of ", code(reference)],
      ],
    ],
    ["Machine", place.environment.label],
    ["Toolchain", point.toolchain],
    ["Run", code(point.runs.join(" "))],
  ]);
}
