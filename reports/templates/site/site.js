// Search and the theme's switch. Everything else works without scripts.
"use strict";

const root = document.documentElement;
const THEME = "benchgate-theme";

// Browsers may deny storage to a page from a file. The choice then lasts for one page.
function withStorage(action) {
  try {
    return action(localStorage);
  } catch {
    return null;
  }
}

root.dataset.theme = withStorage((storage) => storage.getItem(THEME)) ?? "";

addEventListener("DOMContentLoaded", () => {
  document.getElementById("theme").addEventListener("click", () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    root.dataset.theme = (root.dataset.theme || system) === "dark" ? "light" : "dark";
    withStorage((storage) => storage.setItem(THEME, root.dataset.theme));
  });

  // On other pages the search is a plain form that leads to the overview.
  const nothing = document.getElementById("nothing");
  if (!nothing) return;
  const box = document.querySelector("input[type=search]");
  const items = [...document.querySelectorAll("[data-search]")];
  const texts = items.map((item) => item.textContent.toLowerCase());
  const search = () => {
    const words = box.value.toLowerCase().split(/\s+/);
    items.forEach((item, i) => (item.hidden = !words.every((word) => texts[i].includes(word))));
    nothing.hidden = !box.value || items.some((item) => !item.hidden);
  };
  box.value = new URLSearchParams(location.search).get("q") ?? "";
  box.addEventListener("input", search);
  search();
});
