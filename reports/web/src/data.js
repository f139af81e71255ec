// Loads the data on demand. Each file is a script that calls `receive`.

/** @type {Map<string, Promise<void>>} */
const requested = new Map();
/** @type {Map<string, unknown>} */
const received = new Map();
/** @type {WeakMap<Tile, {values: DataView, uncertainties: DataView}>} */
const decoded = new WeakMap();

/** @type {Cell} */
const NO_CELL = { value: Number.NaN, uncertainty: Number.NaN, failure: undefined };

/**
 * @param {string} name
 * @param {unknown} data
 */
function receive(name, data) {
  received.set(name, data);
}

/** @param {string} name */
async function load(name) {
  if (!requested.has(name)) {
    const script = element("script", { src: addressOf(`benchgate-files/${name}.js`) });
    const problem = "A file of this site is missing. If the site has just been updated, reload.";
    /** @type {Promise<void>} */
    const done = new Promise((resolve, reject) => {
      script.addEventListener("load", () => resolve());
      script.addEventListener("error", () => reject(new Error(problem)));
    });
    requested.set(name, done);
    document.head.append(script);
  }
  await requested.get(name);
  return received.get(name);
}

/** @param {string} name */
async function loadCatalogue(name) {
  return /** @type {Catalogue} */ (await load(name));
}

/** @param {string} base64 */
function bytesOf(base64) {
  return new DataView(Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0)).buffer);
}

/**
 * @param {Catalogue} catalogue
 * @param {Environment} environment
 * @param {number} series
 * @param {number} point
 * @returns {Promise<Cell>}
 */
async function loadCell({ tileSeries, tilePoints }, environment, series, point) {
  const name = environment.tiles[Math.floor(series / tileSeries)][Math.floor(point / tilePoints)];
  if (!name) return NO_CELL;
  const tile = /** @type {Tile} */ (await load(name));
  const numbers = decoded.get(tile) ?? {
    values: bytesOf(tile.values),
    uncertainties: bytesOf(tile.uncertainties),
  };
  decoded.set(tile, numbers);
  const cell = (series % tileSeries) * tile.width + (point % tilePoints);
  return {
    value: numbers.values.getFloat64(8 * cell, true),
    uncertainty: numbers.uncertainties.getFloat32(4 * cell, true),
    failure: tile.failures[cell],
  };
}

/**
 * A cell for each of its environment's points.
 * @param {Catalogue} catalogue
 * @param {Environment} environment
 * @param {Series} series
 */
function loadSeries(catalogue, environment, series) {
  const place = environment.series.indexOf(series);
  return Promise.all(
    environment.points.map((_, at) => loadCell(catalogue, environment, place, at)),
  );
}

/**
 * A cell for each of its environment's series.
 * @param {Catalogue} catalogue
 * @param {Place} place
 */
function loadPoint(catalogue, { environment, point }) {
  return Promise.all(
    environment.series.map((_, at) => loadCell(catalogue, environment, at, point)),
  );
}

/** @param {Cell} cell */
function hasResult({ value, failure }) {
  return !Number.isNaN(value) || failure !== undefined;
}

/**
 * The point with this id, or else the last one of this tag or commit.
 * @param {Environment[]} environments
 * @param {string | null} name
 * @returns {Place | undefined}
 */
function findPlace(environments, name) {
  if (!name) return undefined;
  /** @type {((point: Point) => boolean)[]} */
  const tests = [
    (point) => point.id === name,
    (point) => point.tags.some((tag) => tag.exact && tag.name === name),
    (point) => name.length >= 4 && point.commit !== null && point.commit.id.startsWith(name),
  ];
  const places = tests.flatMap((test) =>
    environments.map((environment) => ({
      environment,
      point: environment.points.findLastIndex(test),
    })),
  );
  return places.find((place) => place.point >= 0);
}

/** @param {Place} place */
function pointAt({ environment, point }) {
  return environment.points[point];
}
