// The theme's switch, and the start of each page.

const THEME = "benchgate-theme";

/**
 * Browsers may deny storage to a page from a file. The choice then lasts for one page.
 * @template Result
 * @param {(storage: Storage) => Result} action
 */
function withStorage(action) {
  try {
    return action(localStorage);
  } catch {
    return null;
  }
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = (dataset.theme || system) === "dark" ? "light" : "dark";
  dataset.theme = theme;
  withStorage((storage) => storage.setItem(THEME, theme));
}

async function start() {
  byId("theme").addEventListener("click", switchTheme);
  const pages = {
    overview: overviewPage,
    benchmark: benchmarkPage,
    run: runPage,
    compare: comparePage,
  };
  const page = pages[/** @type {keyof typeof pages} */ (document.body.dataset.page)];
  await page(JSON.parse(byId("data").textContent ?? ""));
}

document.documentElement.dataset.theme = withStorage((storage) => storage.getItem(THEME)) ?? "";
addEventListener("DOMContentLoaded", () => start().catch(showError));
