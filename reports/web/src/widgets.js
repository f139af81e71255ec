// The parts that several pages have.

/** Of a list within a finding or a run. The rest are behind a button. */
const MOST_LISTED = 10;

/** @param {State | Coverage | Verdict} state */
function badge(state) {
  return STATE_TEXTS[state] && element("span", { class: `state ${state}` }, STATE_TEXTS[state]);
}

/**
 * @param {string} path From the site's root.
 * @param {Query} query
 * @param {Child[]} children
 */
function link(path, query, ...children) {
  return element("a", { href: addressOf(path, query) }, children);
}

/**
 * @param {string} point
 * @param {Child[]} children
 */
function runLink(point, ...children) {
  return link(`runs/${point}.html`, {}, children);
}

/**
 * Its id, which leads to the project's host, and its subject.
 * @param {string | null} repository
 * @param {Commit} commit
 */
function commitLine(repository, { id, summary }) {
  const short = element("code", {}, id.slice(0, 10));
  const isLinked = repository !== null && /^[0-9a-f]+$/i.test(id);
  const head = isLinked ? element("a", { href: `${repository}/commit/${id}` }, short) : short;
  return [head, " ", element("bdi", {}, summary)];
}

/** @param {Move[]} moves */
function moveList(moves) {
  return shortList(moves, (move) => `◆ ${moveText(move)}`);
}

/**
 * The first few, and a button that shows the rest.
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item, place: number) => Child} show
 */
function shortList(items, show) {
  const lines = (/** @type {number} */ count) =>
    items.slice(0, count).map((item, place) => element("div", {}, show(item, place)));
  const list = element("div", { tabindex: "-1" }, lines(MOST_LISTED));
  if (items.length > MOST_LISTED) {
    const more = element("button", { type: "button" }, `and ${items.length - MOST_LISTED} more`);
    more.addEventListener("click", () => {
      fill(list, lines(items.length));
      list.focus({ preventScroll: true });
    });
    list.append(more);
  }
  return list;
}

/**
 * As many items as the address asks for under this key, and a button that asks for more.
 * @template Item
 * @param {string} key
 * @param {Item[]} items
 * @param {number} usual
 * @param {(items: Item[]) => Child} show
 */
function paged(key, items, usual, show) {
  const count = Math.max(usual, Number(currentQuery().get(key)) || 0);
  const next = Math.min(items.length, count * 10);
  const showMore = () => {
    remember({ [key]: String(next) });
    redraw();
  };
  const label = `Show ${next === items.length ? "all" : `${next} of`} ${items.length}`;
  const more = items.length > count && button(`more-${key}`, label, showMore, { class: "more" });
  return [show(items.slice(0, count)), more];
}

/**
 * A heading that ends with `#` is that of a column of numbers.
 * @param {(string | false)[]} headings
 * @param {Child[][]} rows The first cell of each names it.
 */
function table(headings, rows) {
  const head = headings.map((it) => {
    if (it === false) return null;
    return element("th", it.endsWith("#") ? { class: "number" } : {}, it.replace(/#$/, ""));
  });
  const cell = (/** @type {Child} */ content, /** @type {number} */ column) => {
    const heading = headings[column];
    if (heading === false) return null;
    if (column === 0) return element("th", { scope: "row" }, content);
    if (!heading.endsWith("#")) return element("td", {}, content);
    return element("td", { class: "number", "data-label": heading.slice(0, -1) }, content);
  };
  const body = element(
    "tbody",
    {},
    rows.map((row) => element("tr", {}, row.map(cell))),
  );
  return element("table", { class: "cards" }, element("thead", {}, element("tr", {}, head)), body);
}

/**
 * Those without a value are left out.
 * @param {[string, Child][]} entries
 */
function definitions(entries) {
  const given = entries.filter(([, value]) => value);
  return element(
    "dl",
    {},
    given.map(([term, value]) => [element("dt", {}, term), element("dd", {}, value)]),
  );
}

/**
 * @param {string} command
 * @param {boolean} isImported Whether another tool measured what it is about.
 */
function commandBox(command, isImported) {
  const caveat =
    "These results were imported. The command needs benchmarks of the same names that Benchgate can run.";
  const box = element("code", { class: "command", tabindex: "0" }, command);
  return [box, isImported && element("small", {}, caveat)];
}
