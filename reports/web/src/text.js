// Numbers and names as words. Those that `benchgate-stats` has too are written the same way.

/**
 * With each character that would reorder the text shown by its number.
 * @param {string} text
 */
function visible(text) {
  const number = (/** @type {string} */ it) => it.charCodeAt(0).toString(16).toUpperCase();
  return text.replace(/[\u202a-\u202e\u2066-\u2069]/g, (found) => `[U+${number(found)}]`);
}

/**
 * What to multiply a value by, and the unit that it is then in.
 * @param {number} value
 * @param {string} unit
 */
function fittingUnit(value, unit) {
  /** @type {Map<string, [number, number, string[]]>} */
  const known = new Map([
    ["s", [1e9, 1000, ["n", "µ", "m", ""]]],
    ["B", [1, 1024, ["", "Ki", "Mi", "Gi"]]],
    ["B/s", [1, 1000, ["", "k", "M", "G"]]],
  ]);
  const [base, step, prefixes] = known.get(unit) ?? [1, 1000, ["", "k ", "M ", "G "]];
  let place = 0;
  while (place + 1 < prefixes.length && value * base >= step ** (place + 1)) place += 1;
  return { factor: base / step ** place, name: `${prefixes[place]}${unit}`.trim() };
}

/**
 * To four digits: `4.213 ms`.
 * @param {number} value
 * @param {string} unit
 */
function quantity(value, unit) {
  const { factor, name } = fittingUnit(value, unit);
  const scaled = value * factor;
  return `${name === "B" ? scaled.toFixed(0) : scaled.toPrecision(scaled < 1e4 ? 4 : 7)} ${name}`.trim();
}

/**
 * With every digit that a measurement can have: `4.21300718 ms`.
 * @param {number} value
 * @param {string} unit
 */
function exactQuantity(value, unit) {
  const { factor, name } = unit === "s" ? fittingUnit(value, unit) : { factor: 1, name: unit };
  const maximumSignificantDigits = Number.isInteger(value) ? 16 : 9;
  return `${(value * factor).toLocaleString("en", { maximumSignificantDigits })} ${name}`.trim();
}

/** @param {number} ratio */
function changeText(ratio) {
  if (ratio >= 3) return `×${ratio.toFixed(1)}`;
  const percent = Math.round((ratio - 1) * 1000) / 10;
  return `${percent < 0 ? "-" : "+"}${Math.abs(percent).toFixed(1)}%`;
}

/**
 * From zero there is no ratio to give.
 * @param {number} before
 * @param {number} after
 * @param {string} unit
 */
function differenceText(before, after, unit) {
  if (before === 0) return after === 0 ? changeText(1) : `0 to ${quantity(after, unit)}`;
  return changeText(after / before);
}

/** @param {number | null} seconds */
function dayText(seconds) {
  return timeText(seconds).slice(0, 10);
}

/** @param {number | null} seconds */
function timeText(seconds) {
  const time = new Date((seconds ?? Number.NaN) * 1000);
  if (Number.isNaN(time.getTime())) return "";
  return `${time.toISOString().slice(0, 16).replace("T", " ")} UTC`;
}

/** @param {Move} move */
function moveText({ name, from, to }) {
  if (from === null) return `${name} ${to} added`;
  return to === null ? `${name} ${from} removed` : `${name} ${from} → ${to}`;
}

/** @param {Tag[]} tags */
function tagsText(tags) {
  return tags.map(({ name, exact }) => (exact ? name : `after ${name}`)).join(", ");
}

/**
 * Its commit, subject, date and tags, in one line.
 * @param {Point} point
 */
function pointText({ commit, tags, committedAt, measuredAt }) {
  const subject = commit ? `${commit.id.slice(0, 10)} ${commit.summary}`.trim() : "";
  return [tagsText(tags), subject, dayText(committedAt ?? measuredAt)].filter(Boolean).join(" · ");
}

/** @type {Record<State | Coverage | Verdict, string>} */
const STATE_TEXTS = {
  open: "▲ open",
  unconfirmed: "? unconfirmed",
  accepted: "✓ accepted",
  recovered: "↺ recovered",
  retired: "– retired",
  improved: "▼ improved",
  failed: "✕ failed",
  stale: "! stale",
  missing: "– missing",
  "too-short": "… too short",
  current: "",
  regressed: "▲ regressed",
  inconclusive: "? inconclusive",
  "workload-changed": "– workload-changed",
  unchanged: "= unchanged",
};
