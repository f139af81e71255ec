// What a page shows is in its address, so that Back works and a link shows the same thing.

/** @typedef {Record<string, string | string[] | null>} Query */

/** @type {() => void} */
let redraw = () => {};

function currentQuery() {
  return new URLSearchParams(location.search);
}

/**
 * @param {URLSearchParams} query
 * @param {Query} changes
 */
function queryText(query, changes) {
  for (const [key, values] of Object.entries(changes)) {
    query.delete(key);
    for (const value of [values ?? []].flat()) query.append(key, value);
  }
  return query.size ? `?${query}` : "";
}

/**
 * Changes the address, but adds no step to go back to, and draws nothing.
 * @param {Query} changes
 */
function remember(changes) {
  history.replaceState(null, "", location.pathname + queryText(currentQuery(), changes));
}

/** @param {Query} changes */
function goTo(changes) {
  const text = queryText(currentQuery(), changes);
  if (text !== location.search) history.pushState(null, "", location.pathname + text);
  redraw();
}

/**
 * Draws now, and whenever the query changes.
 * @param {() => void | Promise<void>} draw
 */
function followTheAddress(draw) {
  let drawn = Promise.resolve();
  redraw = () => {
    // In turn, so that a slow earlier view cannot replace a later one.
    drawn = drawn.then(draw).catch(showError);
  };
  // A link within the page moves the focus, which drawing would undo.
  addEventListener("popstate", () => location.hash || redraw());
  redraw();
}

/**
 * @param {string} path From the site's root.
 * @param {Query} query
 */
function addressOf(path, query = {}) {
  return document.body.dataset.root + path + queryText(new URLSearchParams(), query);
}

/** @param {unknown} error */
function showError(error) {
  const message = error instanceof Error ? error.message : String(error);
  fill(byId("content"), element("p", { class: "banner bad", role: "alert" }, message));
}
