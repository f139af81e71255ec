// What plotly is told to draw. It reads markup in its texts, so each goes through `plotText`.

const LINE_COLOURS = ["blue", "orange", "green", "purple"];
const LINE_DASHES = /** @type {const} */ (["solid", "dot", "dash"]);
/** Labels stand above the plot, on up to this many lines. */
const LABEL_LINES = 4;
const LABEL_HEIGHT = 18;
const LETTER_WIDTH = 7.5;
const LONGEST_LABEL = 28;
/** The room for a commit and its date along the bottom. */
const TICK_WIDTH = 105;
/** The logarithm of the least ratio from bottom to top, so that noise does not look like a change. */
const LEAST_HEIGHT = 0.1;

/** @typedef {{point: number, text: string, colour: string, end?: number}} Mark */

/** @param {string} text */
function plotText(text) {
  return visible(text).replace(/[&<>]/g, (it) => `&#${it.charCodeAt(0)};`);
}

/**
 * A colour of the style sheet, in the present theme.
 * @param {string} name
 */
function themeColour(name) {
  const probe = element("i", { style: `color: var(--${name})`, hidden: "" });
  document.body.append(probe);
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}

/**
 * A line's values in the view. In a relative one, the first of them is 1.
 * @param {ChartView} view
 * @param {Line} line
 */
function shownValues({ first, last, isRelative, isLogarithmic }, { cells }) {
  const values = cells.slice(first, last + 1).map((cell) => cell.value);
  const base = isRelative ? (values.find((value) => value > 0) ?? 1) : 1;
  return values.map((value) => (isLogarithmic && value <= 0 ? Number.NaN : value / base));
}

/**
 * Without those that lie far beyond any level that lasts.
 * @param {number[]} values
 */
function withoutSpikes(values) {
  if (values.length < 5) return values;
  const levels = values.slice(4).map((_, at) => values.slice(at, at + 5).sort((a, b) => a - b)[2]);
  const [least, most] = extent(levels);
  const room = Math.max(most - least, most * LEAST_HEIGHT);
  // The last ones may be a step that has only just come.
  const isKept = (/** @type {number} */ value, /** @type {number} */ at) =>
    at + 2 >= values.length || (value >= least - room && value <= most + room);
  return values.filter(isKept);
}

/** @param {number[]} values */
function extent(values) {
  return [Math.min, Math.max].map((pick) => values.reduce((a, b) => pick(a, b)));
}

/**
 * The bottom and the top of the plot.
 * @param {ChartView} view
 * @param {number[][]} lines
 */
function valueRange({ showsSpikes, isLogarithmic }, lines) {
  const present = lines.map((values) => values.filter((value) => !Number.isNaN(value)));
  const kept = present.flatMap((values) => (showsSpikes ? values : withoutSpikes(values)));
  const [least, most] = extent(kept.length ? kept : [1]);
  if (isLogarithmic) {
    const room = Math.exp(Math.max(Math.log(most / least) * 0.1, LEAST_HEIGHT / 2));
    return [least / room, most * room];
  }
  const room = Math.max((most - least) * 0.1, (Math.abs(most) * LEAST_HEIGHT) / 2) || 1;
  return [least - room, most + room];
}

/**
 * @param {ChartView} view
 * @param {number[]} range
 * @returns {Partial<import("plotly.js").LayoutAxis>}
 */
function valueAxis({ isLogarithmic, isRelative, lines }, [bottom, top]) {
  const { unit } = lines[0].series;
  // Ticks are round in the unit that they are shown in.
  const { factor } = isRelative ? { factor: 1 } : fittingUnit(top, unit);
  const rough = ((top - bottom) * factor) / 5;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = (power * ([1, 2, 5].find((it) => it * power >= rough) ?? 10)) / factor;
  let ticks = Array.from({ length: 7 }, (_, at) => (Math.ceil(bottom / step) + at) * step);
  if (isLogarithmic && top / bottom > 8) {
    const lowest = Math.floor(Math.log10(bottom * factor));
    const decades = Math.ceil(Math.log10(top * factor)) - lowest;
    const powers = Array.from({ length: decades }, (_, at) => 10 ** (lowest + at) / factor);
    const spaced = powers.filter((_, at) => at % Math.ceil(decades / 10) === 0);
    ticks = decades > 3 ? spaced : powers.flatMap((it) => [it, 2 * it, 5 * it]);
  }
  const tickvals = ticks.filter((tick) => tick >= 0);
  const text = (/** @type {number} */ tick) =>
    isRelative ? changeText(tick) : quantity(tick, unit);
  return {
    type: isLogarithmic ? "log" : "linear",
    range: isLogarithmic ? [bottom, top].map(Math.log10) : [bottom, top],
    tickvals,
    ticktext: tickvals.map((tick) => plotText(text(tick).replace(/(\.\d*[1-9])0+\b|\.0+\b/, "$1"))),
    fixedrange: true,
    zeroline: false,
    gridcolor: themeColour("faint"),
  };
}

/**
 * @param {ChartView} view
 * @param {number} width
 * @returns {Partial<import("plotly.js").LayoutAxis>}
 */
function commitAxis({ environment, first, last }, width) {
  const count = last - first + 1;
  const every = Math.ceil(count / Math.max(1, Math.floor(width / TICK_WIDTH)));
  const tickvals = [];
  for (let point = first + Math.floor(every / 2); point <= last; point += every)
    tickvals.push(point);
  const ticktext = tickvals.map((at) => {
    const { commit, committedAt, measuredAt } = environment.points[at];
    return `${plotText(commit?.id.slice(0, 7) ?? "")}<br>${dayText(committedAt ?? measuredAt)}`;
  });
  const range = [first - 0.5, last + 0.5];
  const linecolor = themeColour("muted");
  return {
    range,
    tickvals,
    ticktext,
    tickangle: 0,
    ticks: "outside",
    showgrid: false,
    zeroline: false,
    linecolor,
  };
}

/**
 * Changes, new workloads and tags, the most pressing first.
 * @param {ChartView} view
 * @returns {Mark[]}
 */
function marksOf({ environment, lines, first, last }) {
  const { changes, restarts } = lines[0].series;
  const tones = new Map([
    ["open", "bad"],
    ["unconfirmed", "unsure"],
    ["improved", "good"],
  ]);
  const rank = (/** @type {Change} */ it) =>
    it.state === "open" ? 0 : it.state === "unconfirmed" ? 1 : 2;
  const steps = changes
    .toSorted((a, b) => rank(a) - rank(b))
    .map(({ point, end, state, size }) => ({
      point: point - 0.5,
      end: end > point ? end + 0.5 : undefined,
      text: STATE_TEXTS[state].replace(" ", ` ${size} `),
      colour: tones.get(state) ?? "muted",
    }));
  const workloads = restarts.map((point) => ({
    point: point - 0.5,
    text: "new workload",
    colour: "muted",
  }));
  const tags = environment.points.flatMap(({ tags }, point) =>
    tags.length ? { point, text: `⚑ ${tagsText(tags)}`, colour: "muted" } : [],
  );
  const isInView = (/** @type {Mark} */ it) => (it.end ?? it.point) >= first && it.point <= last;
  const marks = [...steps, ...workloads, ...tags.reverse()].filter(isInView);
  return marks.map((mark) => ({ ...mark, point: Math.max(mark.point, first - 0.5) }));
}

/**
 * Gives each mark the lowest line on which its label is free. One that finds none has no label.
 * @param {Mark[]} marks
 * @param {(point: number) => number} x
 * @param {number} width Of the whole chart.
 */
function placeLabels(marks, x, width) {
  /** @type {{mark: Mark, text: string, line: number, left: number, right: number}[]} */
  const placed = [];
  for (const mark of marks) {
    const text =
      mark.text.length > LONGEST_LABEL ? `${mark.text.slice(0, LONGEST_LABEL)}…` : mark.text;
    const length = visible(text).length * LETTER_WIDTH + 8;
    const left = Math.max(0, Math.min(x(mark.point) - 6, width - length));
    const right = left + length;
    const near = placed.filter((other) => other.left < right && left < other.right);
    const line = [...Array(LABEL_LINES).keys()].find((it) =>
      near.every((other) => other.line !== it),
    );
    if (line !== undefined) placed.push({ mark, text, line, left, right });
  }
  return placed;
}

/**
 * @param {number[]} x
 * @param {number} y
 * @param {string} symbol
 * @param {string} colour
 * @returns {Partial<import("plotly.js").PlotData>}
 */
function markers(x, y, symbol, colour) {
  const marker = { symbol, size: 9, color: themeColour(colour) };
  return { x, y: x.map(() => y), mode: "markers", marker, hoverinfo: "skip", cliponaxis: false };
}

/**
 * plotly's traces and layout, and where each dot lies in pixels.
 * @param {ChartView} view
 * @param {number} width
 * @param {number} height
 */
function figureOf(view, width, height) {
  const { environment, first, last, lines } = view;
  const points = Array.from({ length: last - first + 1 }, (_, at) => first + at);
  const values = lines.map((line) => shownValues(view, line));
  const [bottom, top] = valueRange(view, values);
  const clamp = (/** @type {number} */ value) => Math.min(Math.max(value, bottom), top);

  const [left, right, below] = [72, 12, 48];
  const plotWidth = width - left - right;
  const x = (/** @type {number} */ point) =>
    left + ((point - first + 0.5) / points.length) * plotWidth;
  const marks = marksOf(view);
  const labels = placeLabels(marks, x, width);
  const above = 14 + LABEL_HEIGHT * Math.max(0, ...labels.map((label) => label.line + 1));
  const scale = view.isLogarithmic ? Math.log : Number;
  const y = (/** @type {number} */ value) =>
    above +
    ((scale(top) - scale(clamp(value))) / (scale(top) - scale(bottom))) * (height - above - below);

  /** @type {Partial<import("plotly.js").PlotData>[]} */
  const traces = values.map((own, at) => {
    const color = themeColour(LINE_COLOURS[at % LINE_COLOURS.length]);
    const dash = LINE_DASHES[Math.floor(at / LINE_COLOURS.length) % LINE_DASHES.length];
    const size = Math.min(7, Math.max(3, plotWidth / points.length));
    const symbol = own.map((it) =>
      it > top ? "triangle-up" : it < bottom ? "triangle-down" : "circle",
    );
    const marker = {
      color,
      symbol,
      size: symbol.map((it) => (it === "circle" ? size : 11)),
      opacity: 1,
      line: { width: 0 },
    };
    const line = { color, dash, width: 1 };
    return {
      x: points,
      y: own.map(clamp),
      mode: "lines+markers",
      line,
      marker,
      connectgaps: true,
      hoverinfo: "skip",
      cliponaxis: false,
    };
  });
  const moved = points.filter((point) => environment.points[point].moved.length);
  const failed = points.filter((point) =>
    lines.some((line) => line.cells[point].failure !== undefined),
  );
  traces.push(markers(moved, bottom, "diamond", "ink"), markers(failed, top, "x", "bad"));

  /** @type {Partial<import("plotly.js").Layout>} */
  const layout = {
    width,
    height,
    margin: { l: left, r: right, t: above, b: below },
    font: { color: themeColour("ink"), size: 13, family: "system-ui, sans-serif" },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    showlegend: false,
    hovermode: false,
    // A finger that is dragged scrolls the page.
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
    xaxis: commitAxis(view, plotWidth),
    yaxis: valueAxis(view, [bottom, top]),
    shapes: marks.map(({ point, end, colour, text }) => ({
      type: end ? "rect" : "line",
      layer: "below",
      x0: point,
      x1: end ?? point,
      yref: "paper",
      y0: 0,
      y1: 1,
      opacity: end ? 0.12 : 1,
      fillcolor: themeColour(colour),
      line: { color: themeColour(colour), width: 1, dash: text.startsWith("⚑") ? "dot" : "solid" },
    })),
    annotations: labels.map(({ mark, text, line, left: start }) => ({
      text: plotText(text),
      font: { color: themeColour(mark.colour) },
      xref: "paper",
      x: (start - left) / plotWidth,
      xanchor: "left",
      yref: "paper",
      y: 1,
      yanchor: "bottom",
      yshift: 6 + line * LABEL_HEIGHT,
      borderpad: 0,
      showarrow: false,
    })),
  };
  const dots = values.flatMap((own) =>
    own.map((value, at) => ({ point: first + at, x: x(first + at), y: y(value) })),
  );
  dots.push(...moved.map((point) => ({ point, x: x(point), y: y(bottom) })));
  dots.push(...failed.map((point) => ({ point, x: x(point), y: y(top) })));
  const area = { top: above, height: height - above - below };
  return { traces, layout, x, area, dots: dots.filter((dot) => !Number.isNaN(dot.y)) };
}
