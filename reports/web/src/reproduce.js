// The command that measures two points against each other, as `benchgate compare` gives it.

/** A longer filter is left out, and the command measures the whole suite. */
const LONGEST_FILTER = 4000;
/** What a side has that was measured without the flag. */
const FLAG_DEFAULTS = new Map([
  ["dep", "locked"],
  ["cargo-profile", "bench"],
  ["feature-set", ""],
  ["rustflags", ""],
  ["env", ""],
]);

/** @typedef {{flag: string, name: string, values: string[]}} Axis */

/**
 * The dependencies that differ between two points.
 * @param {Place[]} places
 * @returns {Move[]}
 */
function movesBetween(places) {
  const [old, now] = places.map(({ environment, point }) => {
    /** @type {Map<string, string | null>} */
    const versions = new Map(Object.entries(environment.versions));
    const moves = environment.points.slice(0, point + 1).flatMap((it) => it.moved);
    for (const { name, to } of moves) versions.set(name, to);
    versions.delete("(toolchain)");
    return versions;
  });
  const names = [...new Set([...old.keys(), ...now.keys()])].sort();
  const moves = names.map((name) => ({
    name,
    from: old.get(name) ?? null,
    to: now.get(name) ?? null,
  }));
  return moves.filter(({ from, to }) => from !== to);
}

/**
 * Null if no command can do it.
 * @param {Place[]} places
 * @param {string[]} benchmarks
 */
function commandFor(places, benchmarks) {
  const [a, b] = places.map((place) => pointAt(place).commit?.id.slice(0, 12));
  const axes = axesOf(places);
  if (a === undefined || b === undefined || !axes) return null;
  const differing = axes.filter(({ values }) => values[0] !== values[1]).map(({ flag }) => flag);
  if (differing.includes("benches-from") || (a === b && !differing.length)) return null;
  if (a !== b && differing.includes("env")) return null;

  let head = [differing.length ? "blame" : "ab", a, b];
  if (a === b && (differing.length === 1 || differing.includes("env"))) head = ["ab", a];
  const pattern = `^(${[...new Set(benchmarks)].sort().map(regexLiteral).join("|")})$`;
  const isFiltered = benchmarks.length > 0 && pattern.length <= LONGEST_FILTER;
  const filter = isFiltered ? ["--filter", shellWord(pattern)] : [];
  return ["benchgate", ...head.map(shellWord), ...axes.map(axisArguments), ...filter].join(" ");
}

/**
 * Null if one side lacks a flag whose default has no name.
 * @param {Place[]} places
 */
function axesOf(places) {
  /** @type {Map<string, Axis>} */
  const axes = new Map();
  const flags = places.map((place) => place.environment.flags);
  for (const { flag, name } of flags.flat()) {
    const given = flags.map((own) => own.find((it) => it.flag === flag && it.name === name)?.value);
    const values = given.flatMap((value) => value ?? FLAG_DEFAULTS.get(flag) ?? []);
    if (values.length < 2) return null;
    axes.set(`${flag} ${name}`, { flag, name, values });
  }
  // No commit's lock file has the new versions, so they must be named.
  const [a, b] = places;
  const codeStoodStill =
    a.environment === b.environment && pointAt(a).commit?.id === pointAt(b).commit?.id;
  for (const { name, from, to } of codeStoodStill ? movesBetween(places) : []) {
    const [old, now] = [from, to].map((versions) => versions?.split(", ") ?? []);
    const own = [old.find((it) => !now.includes(it)), now.find((it) => !old.includes(it))];
    const values = own.flatMap((version) => version?.replace(/^[^#]*#/, "git:") ?? []);
    if (values.length === 2) axes.set(`dep ${name}`, { flag: "dep", name, values });
  }
  return [...axes].sort(([x], [y]) => (x < y ? -1 : 1)).map(([, axis]) => axis);
}

/** @param {Axis} axis */
function axisArguments({ flag, name, values: both }) {
  const values = [...new Set(both)];
  if (flag === "env" && /^\w*$/.test(name) && values.length === 1 && values[0].includes("***")) {
    return `--env "${name}=$${name}"`;
  }
  if (flag === "feature-set" || flag === "rustflags") {
    return values.map((value) => `--${flag} ${shellWord(value)}`).join(" ");
  }
  const list = values.map((value) => value.replaceAll(",", "\\,")).join(",");
  return `--${flag} ${shellWord(name ? `${name}=${list}` : list)}`;
}

/**
 * A regular expression of Rust's that matches this text.
 * @param {string} text
 */
function regexLiteral(text) {
  const byNumber = (/** @type {string} */ it) => `\\x{${it.charCodeAt(0).toString(16)}}`;
  return text
    .replace(/[\\.+*?()|[\]{}^$#&\-~]/g, "\\$&")
    .replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, byNumber);
}

/**
 * One word of a POSIX shell.
 * @param {string} text
 */
function shellWord(text) {
  return /^[\w.,:/=+@-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
