// The first page: the findings, the whole suite's trend, and every benchmark.

const USUAL_FINDINGS = 10;
const USUAL_RELEASES = 12;
const USUAL_ROWS = 50;

/** @param {Overview} data */
function overviewPage(data) {
  warnOfAge(data);
  const box = /** @type {HTMLInputElement} */ (document.querySelector("input[type=search]"));
  const parts = ["findings", "releases", "benchmarks"].map((id) =>
    element("section", { id, tabindex: "-1" }),
  );
  const [findings, releases, benchmarks] = parts;
  fill(byId("content"), parts);

  const draw = () => {
    const wanted = currentQuery().get("q") ?? "";
    if (box.value !== wanted) box.value = wanted;
    const words = wanted.toLowerCase().split(/\s+/).filter(Boolean);
    const matches = (/** @type {string[]} */ texts) => {
      const text = texts.join(" ").toLowerCase();
      return words.every((word) => text.includes(word));
    };
    const names = (/** @type {Finding} */ it) => it.rows.map((row) => data.rows[row].name);
    const found = data.findings.filter((it) =>
      matches([it.state, it.title, it.causes, ...names(it)]),
    );
    const rows = data.rows.filter(({ name, metric, coverage, change, environment }) => {
      const place = data.environments.length > 1 ? data.environments[environment].label : "";
      return matches([name, metric, STATE_TEXTS[coverage], change?.state ?? "", place]);
    });
    const listed = (/** @type {Finding[]} */ some) => some.map((it) => findingItem(data, it));
    fill(
      findings,
      found.length > 0 && [
        element("h2", {}, "Findings"),
        paged("findings", found, USUAL_FINDINGS, listed),
      ],
    );
    fill(releases, !words.length && releaseTrends(data));
    fill(
      benchmarks,
      data.rows.length > 0 && element("h2", {}, "Benchmarks"),
      rows.length > 0 && paged("rows", rows, USUAL_ROWS, (some) => benchmarkTable(data, some)),
      words.length > 0 &&
        !rows.length &&
        element("p", { role: "status" }, "No benchmark matches the search."),
    );
  };
  box.addEventListener("input", () => {
    remember({ q: box.value || null, findings: null, rows: null });
    draw();
  });
  box.form?.addEventListener("submit", (event) => {
    event.preventDefault();
    benchmarks.querySelector("a")?.focus();
  });
  followTheAddress(draw);
}

/**
 * A site that nobody writes again must not stay green.
 * @param {Overview} data
 */
function warnOfAge({ oldestResult, staleDays }) {
  const banner = byId("status");
  const days = (Date.now() / 1000 - (oldestResult ?? Number.NaN)) / 86400;
  if (days > staleDays && banner.classList.replace("good", "unsure")) {
    const detail = `Nothing was open when this site was written, but it has results that are ${Math.floor(days)} days old.`;
    fill(banner, element("h1", {}, "The results are stale"), element("p", {}, detail));
    document.title = "The results are stale · Benchgate";
  }
}

/**
 * Its details are loaded when it is opened. The first is open from the start, if it is pressing.
 * @param {Overview} data
 * @param {Finding} finding
 */
function findingItem(data, finding) {
  const key = String(data.findings.indexOf(finding));
  const opened = () => {
    const usual = data.findings[0].state === "open" ? "0" : "";
    return (currentQuery().get("open") ?? usual).split(".").filter(Boolean);
  };
  const body = element("div", {});
  const summary = element(
    "summary",
    {},
    badge(finding.state),
    " ",
    element("b", {}, element("bdi", {}, finding.title)),
  );
  const item = element("details", { class: "finding" }, summary, body);
  item.open = opened().includes(key);
  item.addEventListener("toggle", () => {
    if (opened().includes(key) !== item.open) {
      const others = opened().filter((other) => other !== key);
      remember({ open: (item.open ? [...others, key] : others).join(".") });
    }
    const show = (/** @type {unknown} */ all) =>
      fill(
        body,
        findingDetails(data, finding, /** @type {FindingDetails[]} */ (all)[finding.place]),
      );
    if (item.open) load(finding.file).then(show, showError);
  });
  return item;
}

/**
 * @param {Overview} data
 * @param {Finding} finding
 * @param {FindingDetails} details
 */
function findingDetails(data, finding, details) {
  const { before, after, commits, dependencies, next } = details;
  const benchmarks = shortList(details.benchmarks, ({ size, state, acceptance }, place) => {
    const { id, name, metric, link: page } = data.rows[finding.rows[place]];
    return [
      link(page, { series: id, at: after }, name),
      `, ${metric}: ${size} `,
      state !== finding.state && badge(state),
      acceptance && element("span", { class: "note" }, ` (${acceptance})`),
    ];
  });
  const causes =
    commits.length > 0 && shortList(commits, (commit) => commitLine(data.repository, commit));
  const runs = [runLink(before, "before"), " and ", runLink(after, "after")];
  const comparison = link("compare.html", { a: before, b: after }, "Compare the two");
  return definitions([
    ["Benchmarks", benchmarks],
    ["Commits", details.codeStoodStill ? "None: the code stood still." : causes],
    ["Dependencies", dependencies.length > 0 && moveList(dependencies)],
    ["Measured", [runs, `, on ${data.environments[details.environment].label}. `, comparison]],
    ["Beware", details.caveat],
    ["Next", next && commandBox(next, details.isImported)],
  ]);
}

/** @param {Overview} data */
function releaseTrends({ environments }) {
  const trends = environments.flatMap(({ label, releases }, place) => {
    if (releases.length < 2) return [];
    const longest = extent(releases.map((it) => it.sinceFirst))[1];
    const rows = releases.map(
      ({ point, tags, committedAt, change, benchmarks, sinceFirst }, at) => [
        runLink(point, tagsText(tags) || "The last run"),
        dayText(committedAt),
        change && link("compare.html", { a: releases[at - 1].point, b: point }, change),
        at > 0 && String(benchmarks),
        at > 0 && link("compare.html", { a: releases[0].point, b: point }, changeText(sinceFirst)),
        element("span", {
          class: "bar",
          style: `width: ${Math.round((200 * sinceFirst) / longest)}px`,
        }),
      ],
    );
    const headings = [
      "Release",
      "Date",
      "From the one before#",
      "Benchmarks#",
      "From the first#",
      "Time",
    ];
    return [
      environments.length > 1 && element("h3", {}, label),
      paged(`releases${place}`, rows.reverse(), USUAL_RELEASES, (some) => table(headings, some)),
    ];
  });
  const note =
    "The geometric mean of the times of the benchmarks that two releases share. Less is better.";
  return (
    trends.length > 0 && [
      element("h2", {}, "The whole suite by release"),
      element("p", { class: "note" }, note),
      trends,
    ]
  );
}

/**
 * @param {Overview} data
 * @param {OverviewRow[]} rows
 */
function benchmarkTable({ environments }, rows) {
  const headings = [
    "Benchmark",
    "State and largest step",
    "Latest#",
    "Metric",
    environments.length > 1 && "Machine and settings",
    "Recent points",
  ];
  const cells = rows.map(
    ({ id, name, link: page, metric, environment, coverage, latest, change, sparkline }) => [
      link(page, { series: id }, name),
      [
        coverage !== "current" && [badge(coverage), " "],
        change && [badge(change.state), ` ${change.size}`],
        change && change.more > 0 && element("span", { class: "note" }, ` and ${change.more} more`),
      ],
      latest,
      metric,
      element("span", { class: "note" }, environments[environment].label),
      sparklineOf(sparkline),
    ],
  );
  return table(headings, cells);
}

/** @param {number[]} depths */
function sparklineOf(depths) {
  const [svg, line] = ["svg", "polyline"].map((name) =>
    document.createElementNS("http://www.w3.org/2000/svg", name),
  );
  const attributes = { class: "sparkline", width: "160", height: "26", "aria-hidden": "true" };
  for (const [key, value] of Object.entries(attributes)) svg.setAttribute(key, value);
  const step = 159 / Math.max(1, depths.length - 1);
  line.setAttribute(
    "points",
    depths.map((depth, at) => `${(at * step).toFixed(1)},${depth + 1}`).join(" "),
  );
  svg.append(line);
  return svg;
}
