// A chart to work in, with a mouse, a finger or the keyboard. One point is always selected, and
// the readout under the chart has its exact values.

/** How near a click must come to a dot to open its run, in pixels. */
const REACH = 10;

class Chart {
  plot = element("div", { "aria-hidden": "true" });
  cursor = element("div", { class: "cursor" });
  box = element(
    "div",
    { id: "chart", class: "chart", role: "slider", tabindex: "0", "aria-label": "Chart" },
    this.plot,
    this.cursor,
  );
  readout = element("div", { id: "readout", class: "readout" });
  /** @type {{view: ChartView, figure: ReturnType<typeof figureOf>} | undefined} */
  shown;
  selected = -1;
  opensOnClick = false;

  /** @param {string | null} repository */
  constructor(repository) {
    this.repository = repository;
    const { box } = this;
    box.addEventListener(
      "pointermove",
      (event) => event.pointerType === "mouse" && this.point(event),
    );
    box.addEventListener("pointerdown", (event) => {
      // A finger covers several dots, so a tap only selects.
      this.opensOnClick = this.point(event) && event.pointerType === "mouse";
      this.rememberSelection();
    });
    box.addEventListener("click", () => this.opensOnClick && this.open());
    box.addEventListener("keydown", (event) => this.press(event));
    box.addEventListener("keyup", () => this.rememberSelection());
  }

  /**
   * @param {ChartView} view
   * @param {number} selected
   */
  async draw(view, selected) {
    const figure = figureOf(view, this.box.clientWidth, this.box.clientHeight);
    const isFirst = !this.shown;
    this.shown = { view, figure };
    const config = {
      displayModeBar: false,
      doubleClick: /** @type {const} */ (false),
      showTips: false,
      showAxisDragHandles: false,
    };
    const plot = await Plotly.react(this.plot, figure.traces, figure.layout, config);
    if (isFirst) {
      plot.on("plotly_relayout", (changes) => {
        const [from, to] = [changes["xaxis.range[0]"], changes["xaxis.range[1]"]];
        if (from !== undefined && to !== undefined)
          this.zoomTo(Math.ceil(Number(from)), Math.floor(Number(to)));
      });
    }
    this.box.setAttribute("aria-valuemin", String(view.first));
    this.box.setAttribute("aria-valuemax", String(view.last));
    this.select(selected);
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  zoomTo(from, to) {
    if (!this.shown) return;
    const { points } = this.shown.view.environment;
    const width = Math.min(Math.max(to - from, 1), points.length - 1);
    const first = Math.min(Math.max(from, 0), points.length - 1 - width);
    goTo({ from: points[first].id, to: points[first + width].id, last: null });
  }

  /**
   * Around the selected point.
   * @param {number} factor
   */
  zoomBy(factor) {
    if (!this.shown) return;
    const half = Math.max(
      1,
      Math.round(((this.shown.view.last - this.shown.view.first) * factor) / 2),
    );
    this.rememberSelection();
    this.zoomTo(this.selected - half, this.selected + half);
  }

  /** @param {number} direction */
  pan(direction) {
    if (!this.shown) return;
    const { first, last } = this.shown.view;
    const step = direction * Math.ceil((last - first) / 2);
    this.zoomTo(first + step, last + step);
  }

  /**
   * Selects the dot under the pointer, or else the nearest point. Gives whether there is such a dot.
   * @param {PointerEvent} event
   */
  point(event) {
    const dots = this.shown?.figure.dots ?? [];
    if (!dots.length) return false;
    const { left, top } = this.box.getBoundingClientRect();
    const across = (/** @type {{x: number}} */ dot) => Math.abs(left + dot.x - event.clientX);
    const away = (/** @type {{x: number, y: number}} */ dot) =>
      Math.hypot(across(dot), top + dot.y - event.clientY);
    const nearest = (/** @type {typeof away} */ distance) =>
      dots.reduce((a, b) => (distance(b) < distance(a) ? b : a));
    const isOnDot = away(nearest(away)) <= REACH;
    this.select(nearest(isOnDot ? away : across).point);
    return isOnDot;
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    if (!this.shown || event.altKey || event.ctrlKey || event.metaKey) return;
    const { first, last } = this.shown.view;
    const actions = new Map([
      ["ArrowLeft", () => this.select(this.selected - 1)],
      ["ArrowRight", () => this.select(this.selected + 1)],
      ["PageUp", () => this.select(this.selected - 10)],
      ["PageDown", () => this.select(this.selected + 10)],
      ["Home", () => this.select(first)],
      ["End", () => this.select(last)],
      ["+", () => this.zoomBy(0.5)],
      ["-", () => this.zoomBy(2)],
      ["Enter", () => this.open()],
    ]);
    if (actions.has(event.key)) event.preventDefault();
    actions.get(event.key)?.();
  }

  open() {
    const point = this.shown?.view.environment.points[this.selected];
    if (point) location.assign(addressOf(`runs/${point.id}.html`));
  }

  rememberSelection() {
    remember({ at: this.shown?.view.environment.points[this.selected].id ?? null });
  }

  /** @param {number} wanted */
  select(wanted) {
    if (!this.shown) return;
    const { view, figure } = this.shown;
    const at = Math.min(Math.max(wanted, view.first), view.last);
    this.selected = at;
    const { top, height } = figure.area;
    Object.assign(this.cursor.style, {
      left: `${figure.x(at)}px`,
      top: `${top}px`,
      height: `${height}px`,
    });

    const [point, previous] = [at, at - 1].map((place) => view.environment.points[place]);
    const values = view.lines.map((line) => cellText(line.cells[at], line.series.unit));
    this.box.setAttribute("aria-valuenow", String(at));
    this.box.setAttribute("aria-valuetext", visible(`${values[0]}, ${pointText(point)}`));
    const line = (/** @type {Child[]} */ ...children) => element("p", {}, children);
    const more = point.moved.length > 3 ? `, and ${point.moved.length - 3} more` : "";
    const dates = [
      point.commit && `Committed ${timeText(point.committedAt)}`,
      `Measured ${timeText(point.measuredAt)}`,
    ];
    fill(
      this.readout,
      line(
        values.map((text, place) => [
          place > 0 && " · ",
          swatch(place),
          " ",
          element("b", {}, text),
        ]),
      ),
      line(
        point.commit && commitLine(this.repository, point.commit),
        point.tags.length > 0 && ` ⚑ ${tagsText(point.tags)}`,
      ),
      point.moved.length > 0 &&
        line(`◆ ${point.moved.slice(0, 3).map(moveText).join(", ")}${more}`),
      element("p", { class: "note" }, dates.filter(Boolean).join(" · ")),
      line(
        runLink(point.id, "Open this run"),
        previous &&
          link("compare.html", { a: previous.id, b: point.id }, "Compare with the one before"),
      ),
    );
  }
}

/**
 * @param {Cell} cell
 * @param {string} unit
 */
function cellText({ value, failure }, unit) {
  if (failure !== undefined) return `✕ failed: ${failure.split("\n")[0].slice(0, 200)}`;
  return Number.isNaN(value) ? "not measured" : exactQuantity(value, unit);
}

/**
 * The colour of a chart's line.
 * @param {number} place
 */
function swatch(place) {
  const style = `color: var(--${LINE_COLOURS[place % LINE_COLOURS.length]})`;
  return element(
    "span",
    { style, "aria-hidden": "true" },
    ["━", "┈", "╍"][Math.floor(place / LINE_COLOURS.length) % 3],
  );
}
