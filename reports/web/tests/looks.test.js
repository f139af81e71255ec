// Every page at a phone's and a desktop's width, light and dark.

import assert from "node:assert/strict";
import { test } from "node:test";
import axe from "axe-core";
import { cells, MARKUP, open, openBenchmark } from "./browser.js";

async function audit(page, { viewport, colorScheme }) {
  await page.evaluate(axe.source);
  // To preload, it would fetch the style sheet, which a page from a file may not do.
  const options = { resultTypes: ["violations"], preload: false };
  const { violations } = await page.evaluate((options) => axe.run(options), options);
  const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
  assert.deepEqual(
    serious.map(({ id, nodes }) => `${id}: ${nodes[0].html}`),
    [],
    page.url(),
  );

  const seen = await page.evaluate(() => ({
    width: document.documentElement.scrollWidth,
    paper: getComputedStyle(document.body).backgroundColor,
    injected: document.querySelectorAll("img, main script").length,
  }));
  assert.ok(seen.width <= viewport.width, `${page.url()} is ${seen.width} wide`);
  assert.equal(seen.paper === "rgb(255, 255, 255)", colorScheme === "light");
  assert.equal(seen.injected, 0);
  const text = await page.locator("body").innerText();
  assert.doesNotMatch(text, /\u202e|NaN|undefined|\bnull\b/);
  return text;
}

for (const width of [390, 1280]) {
  for (const colorScheme of ["light", "dark"]) {
    const options = { viewport: { width, height: 844 }, colorScheme };

    test(`the site is readable at ${width} pixels, ${colorScheme}`, async (t) => {
      const overview = await open(t, "site/index.html", options);
      await overview.locator(".finding dl").waitFor();
      const text = await audit(overview, options);
      assert.ok(text.includes(MARKUP) && text.includes("left[U+202E]right"));

      const page = await openBenchmark(t, "script", options);
      assert.equal(await page.locator("h1").textContent(), MARKUP);
      assert.match(await audit(page, options), /⚑ <img\/src=x>/);
      await page.getByRole("link", { name: "run", exact: true }).click();
      await page.locator("tbody tr").first().waitFor();
      assert.ok((await page.locator("h1").textContent()).endsWith(MARKUP));
      assert.match(
        await page.locator("h1 a").getAttribute("href"),
        /^https:\/\/example.org\/team\/app\/commit\/\w{40}$/,
      );
      await audit(page, options);
      await page.getByRole("link", { name: "Compare with the one before" }).click();
      await page.locator("tbody tr").first().waitFor();
      assert.ok((await audit(page, options)).includes(MARKUP));
    });

    test(`the A/B report has its result first at ${width} pixels, ${colorScheme}`, async (t) => {
      const page = await open(t, "report.html", options);
      const text = await audit(page, options);
      assert.ok(text.includes("2030-06-15 10:00:00 UTC") && text.includes("left[U+202E]right"));
      for (const result of ["B has regressed", "+29.0%"]) {
        const {
          x,
          y,
          width: wide,
        } = await page.getByText(result, { exact: true }).first().boundingBox();
        assert.ok(x + wide <= width && y < 600, result);
      }
    });
  }
}

test("the A/B report is sorted, folded, and agrees with itself", async (t) => {
  const page = await open(t, "report.html");
  const rows = (await cells(page.locator("tbody tr:visible"))).filter((row) => row.length > 3);
  assert.deepEqual(
    rows.map((row) => row[0]),
    ["group4/32", "group4/16", "group4/8"],
  );
  for (const [, , change, , ...sides] of rows) {
    const [a, b] = sides.map(Number.parseFloat);
    assert.equal(`+${((b / a - 1) * 100).toFixed(1)}%`, change);
  }
  assert.equal(rows[0][4], "30.12 ms33.20 MB/s");
  assert.equal(await page.locator(".family").count(), 5);
  assert.match(
    await page.locator(".family[open] summary").textContent(),
    /^group4\/… 6 benchmarks/,
  );
});
