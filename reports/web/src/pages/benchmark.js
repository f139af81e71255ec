// One benchmark: a chart of one of its series, with any others laid over it, and its changes.

/** @typedef {{environment: Environment, series: Series}} Located */

/** @type {Partial<Record<Coverage, string>>} */
const COVERAGE_NOTES = {
  failed: "Its last run gave no result.",
  stale: "It has not been measured lately.",
  missing: "The last commit was measured without it.",
  retired: "It is no longer measured.",
};

/** @param {{catalogue: string, name: string}} data */
async function benchmarkPage({ catalogue: file, name }) {
  const [catalogue] = await Promise.all([loadCatalogue(file), load("plotly")]);
  const all = catalogue.environments.flatMap((environment) =>
    environment.series.map((series) => ({ environment, series })),
  );
  const own = all.filter((it) => it.series.name === name);
  const byKey = new Map(all.map((it) => [it.series.id, it]));
  const label = (/** @type {Located} */ { environment, series }) =>
    `${series.metric}${catalogue.environments.length > 1 ? ` · ${environment.label}` : ""}`;
  const fullLabel = (/** @type {Located} */ it) => `${it.series.name}, ${label(it)}`;

  const chart = new Chart(catalogue.repository);
  const [head, legend, changes] = [0, 1, 2].map(() => element("div", {}));
  const help =
    "Drag across the chart to zoom, and click a dot to open its run. On the chart, the arrow keys select a point, + and − zoom, and Enter opens the run. ▲ and ▼ at an edge are spikes beyond it, ◆ is a change of dependencies or toolchain, ⚑ a tag, and ✕ a failure.";
  const heading = element("h1", {}, element("bdi", {}, name));
  const note = element("p", { class: "note" }, help);
  fill(
    byId("content"),
    heading,
    head,
    chart.box,
    chart.readout,
    legend,
    overlayForm(all, fullLabel),
    note,
    changes,
  );

  followTheAddress(async () => {
    const query = currentQuery();
    const main = own.find((it) => it.series.id === query.get("series")) ?? own[0];
    const others = query
      .getAll("with")
      .flatMap((id) => byKey.get(id) ?? [])
      .filter((it) => it !== main);
    const lines = await Promise.all(
      [main, ...others].map((it) => loadLine(catalogue, it, main.environment)),
    );
    const view = viewOf(query, lines);

    const options = own.map((it) => element("option", { value: it.series.id }, label(it)));
    const choose = (/** @type {string} */ series) => goTo({ series });
    const { higherIsBetter, coverage, sensitivity } = main.series;
    const direction = element(
      "span",
      { class: "note" },
      `${higherIsBetter ? "More" : "Less"} is better.`,
    );
    const choice =
      own.length > 1
        ? select({ id: "series", "aria-label": "Series" }, options, main.series.id, choose)
        : label(main);
    fill(
      head,
      element("p", { class: "controls" }, choice, " ", direction),
      element("p", {}, badge(coverage), " ", COVERAGE_NOTES[coverage] ?? sensitivity),
      chartControls(chart, view),
    );
    fill(legend, others.length > 0 && legendOf([main, ...others], fullLabel));
    fill(changes, changeTable(catalogue, main));
    const latest = lines[0].cells.findLastIndex((cell, at) => at <= view.last && hasResult(cell));
    await chart.draw(view, findPlace([view.environment], query.get("at"))?.point ?? latest);
  });
  addEventListener(
    "resize",
    () => chart.shown?.figure.layout.width === chart.box.clientWidth || redraw(),
  );
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => redraw());
  byId("theme").addEventListener("click", () => redraw());
}

/**
 * A series along another environment's points has, at each, its last result for the same commit.
 * @param {Catalogue} catalogue
 * @param {Located} located
 * @param {Environment} along
 * @returns {Promise<Line>}
 */
async function loadLine(catalogue, { environment, series }, along) {
  const cells = await loadSeries(catalogue, environment, series);
  if (environment === along) return { environment, series, cells };
  const byCommit = new Map(
    environment.points.flatMap(({ commit }, at) =>
      commit && hasResult(cells[at]) ? [[commit.id, cells[at]]] : [],
    ),
  );
  return {
    environment,
    series,
    cells: along.points.map(({ commit }) => byCommit.get(commit?.id ?? "") ?? NO_CELL),
  };
}

/**
 * @param {URLSearchParams} query
 * @param {Line[]} lines
 * @returns {ChartView}
 */
function viewOf(query, lines) {
  const { environment } = lines[0];
  const count = environment.points.length;
  const at = (/** @type {string} */ key) => findPlace([environment], query.get(key))?.point;
  const latest = Number.parseInt(query.get("last") ?? "", 10);
  const ends = [
    at("from") ?? (latest > 0 ? Math.max(0, count - latest) : 0),
    at("to") ?? count - 1,
  ];
  const [first, last] = extent(ends);
  const isRelative = query.has("relative") || hasSeveralUnits(lines);
  return {
    environment,
    lines,
    first,
    last,
    isRelative,
    isLogarithmic: query.has("log"),
    showsSpikes: query.has("spikes"),
  };
}

/** @param {Line[]} lines */
function hasSeveralUnits(lines) {
  return lines.some((line) => line.series.unit !== lines[0].series.unit);
}

/**
 * @param {Chart} chart
 * @param {ChartView} view
 */
function chartControls(chart, view) {
  const query = currentQuery();
  const range = (/** @type {string | null} */ last) => {
    const isPressed = !query.has("from") && !query.has("to") && query.get("last") === last;
    const act = () => goTo({ last, from: null, to: null });
    return button(`last-${last ?? "all"}`, last ? `Last ${last}` : "All", act, {
      "aria-pressed": String(isPressed),
    });
  };
  const toggle = (
    /** @type {string} */ key,
    /** @type {string} */ label,
    /** @type {boolean} */ isOn,
  ) =>
    button(key, label, () => goTo({ [key]: isOn ? null : "1" }), { "aria-pressed": String(isOn) });
  const [log, relative] = [
    toggle("log", "Log scale", view.isLogarithmic),
    toggle("relative", "Relative", view.isRelative),
  ];
  log.classList.add("gap");
  relative.disabled = hasSeveralUnits(view.lines);
  return element(
    "div",
    { class: "controls" },
    ["20", "100", null].map(range),
    button("zoom-in", "+", () => chart.zoomBy(0.5), { "aria-label": "Zoom in", class: "gap" }),
    button("zoom-out", "−", () => chart.zoomBy(2), { "aria-label": "Zoom out" }),
    button("earlier", "←", () => chart.pan(-1), { "aria-label": "Earlier points" }),
    button("later", "→", () => chart.pan(1), { "aria-label": "Later points" }),
    log,
    relative,
    toggle("spikes", "Whole spikes", view.showsSpikes),
  );
}

/**
 * @param {Located[]} all
 * @param {(it: Located) => string} label
 */
function overlayForm(all, label) {
  const labels = all.map((it) => visible(label(it)));
  const input = element("input", {
    id: "overlay",
    list: "all-series",
    placeholder: "Another series",
    "aria-label": "Another series",
  });
  const list = element(
    "datalist",
    { id: "all-series" },
    labels.map((value) => element("option", { value })),
  );
  const form = element(
    "form",
    { class: "controls" },
    input,
    list,
    element("button", {}, "Overlay"),
  );
  input.addEventListener("input", () => input.setCustomValidity(""));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const wanted = input.value.trim();
    const found = all[labels.indexOf(wanted)] ?? all.find((it) => it.series.name === wanted);
    input.setCustomValidity(found ? "" : "Choose one from the list.");
    if (!input.reportValidity()) return;
    input.value = "";
    goTo({ with: [...new Set([...currentQuery().getAll("with"), found.series.id])] });
  });
  return form;
}

/**
 * @param {Located[]} shown
 * @param {(it: Located) => string} label
 */
function legendOf(shown, label) {
  const items = shown.map((it, place) => {
    const remove = () =>
      goTo({
        with: currentQuery()
          .getAll("with")
          .filter((id) => id !== it.series.id),
      });
    const name = element("bdi", {}, label(it));
    return element(
      "li",
      {},
      swatch(place),
      " ",
      name,
      place > 0 && button(`remove-${place}`, "Remove", remove),
    );
  });
  return element("ul", { class: "legend" }, items);
}

/**
 * The newest first.
 * @param {Catalogue} catalogue
 * @param {Located} located
 */
function changeTable({ repository }, { environment: { points }, series }) {
  const rows = series.changes
    .toReversed()
    .map(({ state, size, before, after, previous, point, end, note }) => {
      const { id, commit, moved } = points[point];
      return [
        [badge(state), " ", element("b", {}, size)],
        `${quantity(before, series.unit)} to ${quantity(after, series.unit)}`,
        [
          commit && commitLine(repository, commit),
          moved.length > 0 && moveList(moved),
          note && element("small", {}, note),
        ],
        [
          runLink(id, "run"),
          " · ",
          link("compare.html", { a: points[previous].id, b: points[end].id }, "compare"),
        ],
      ];
    });
  return (
    rows.length > 0 && [
      element("h2", {}, "Changes"),
      table(["Change", "Level#", "First seen at", "Links"], rows),
    ]
  );
}
