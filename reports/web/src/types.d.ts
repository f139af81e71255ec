// The data that `src/site/` writes, and the globals that the scripts share.

declare const Plotly: typeof import("plotly.js");

type Child = Node | string | null | undefined | false | Child[];
type State = "open" | "unconfirmed" | "accepted" | "recovered" | "retired" | "improved";
type Coverage = "failed" | "stale" | "missing" | "too-short" | "current" | "retired";
type Verdict =
  | "failed"
  | "regressed"
  | "improved"
  | "inconclusive"
  | "workload-changed"
  | "missing"
  | "unchanged";

interface Commit {
  id: string;
  summary: string;
}

interface Move {
  name: string;
  from: string | null;
  to: string | null;
}

interface Tag {
  name: string;
  /** False if the point measured a later commit. */
  exact: boolean;
}

interface Catalogue {
  repository: string | null;
  margins: Margins;
  tileSeries: number;
  tilePoints: number;
  environments: Environment[];
}

interface Margins {
  confidence: number;
  interval: number;
  firm: number;
  unbridged: number;
}

interface Environment {
  label: string;
  machine: string;
  flags: { flag: string; name: string; value: string }[];
  /** The first that are known. Each point has what moved since. */
  versions: Record<string, string>;
  points: Point[];
  series: Series[];
  tiles: (string | null)[][];
}

/** Times are seconds since 1970. */
interface Point {
  id: string;
  runs: string[];
  commit: Commit | null;
  rebasedFrom: string | null;
  gone: boolean;
  earlierCommits: Commit[];
  moved: Move[];
  tags: Tag[];
  measuredAt: number;
  committedAt: number | null;
  toolchain: string;
  tool: string;
  isImported: boolean;
  reference: string | null;
}

/** Places are those of its environment's points. */
interface Series {
  id: string;
  name: string;
  link: string;
  metric: string;
  unit: string;
  higherIsBetter: boolean;
  threshold: number;
  floor: number;
  coverage: Coverage;
  sensitivity: string | null;
  restarts: number[];
  unbridged: number[];
  changes: Change[];
}

interface Change {
  state: State;
  size: string;
  before: number;
  after: number;
  previous: number;
  point: number;
  /** Of a drift. A step ends where it begins. */
  end: number;
  note: string;
}

interface Tile {
  width: number;
  values: string;
  uncertainties: string;
  failures: Record<number, string>;
}

/** One series at one point. Its value is NaN where it has none. */
interface Cell {
  value: number;
  uncertainty: number;
  failure: string | undefined;
}

interface Place {
  environment: Environment;
  point: number;
}

/** A series in a chart, with a cell for each of the chart's points. */
interface Line {
  series: Series;
  environment: Environment;
  cells: Cell[];
}

interface ChartView {
  environment: Environment;
  /** The first is the chart's own. */
  lines: Line[];
  first: number;
  last: number;
  isLogarithmic: boolean;
  isRelative: boolean;
  showsSpikes: boolean;
}

interface Estimate {
  a: number;
  b: number;
  ratio: number;
  /** NaN without an interval. */
  low: number;
  high: number;
}

interface Compared {
  series: Series;
  verdict: Verdict;
  estimate?: Estimate;
  reason?: string;
}

interface Overview {
  repository: string | null;
  oldestResult: number | null;
  staleDays: number;
  environments: { label: string; releases: Release[] }[];
  findings: Finding[];
  rows: OverviewRow[];
}

interface Release {
  point: string;
  tags: Tag[];
  committedAt: number | null;
  change: string | null;
  benchmarks: number;
  sinceFirst: number;
}

interface Finding {
  state: State;
  title: string;
  causes: string;
  rows: number[];
  file: string;
  place: number;
}

interface FindingDetails {
  benchmarks: { size: string; state: State; acceptance: string | null }[];
  codeStoodStill: boolean;
  commits: Commit[];
  dependencies: Move[];
  before: string;
  after: string;
  environment: number;
  caveat: string | null;
  next: string | null;
  isImported: boolean;
}

interface OverviewRow {
  id: string;
  name: string;
  link: string;
  metric: string;
  environment: number;
  coverage: Coverage;
  latest: string | null;
  sparkline: number[];
  change: { state: State; size: string; more: number } | null;
}
