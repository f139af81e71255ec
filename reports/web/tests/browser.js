// Opens pages in the system's Chromium. `cargo test` writes them, and then runs these tests.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

export const { PROJECT, BENCHGATE, MARKUP } = process.env;

const executablePath = execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
const browser = await chromium.launch({ executablePath });
after(() => browser.close());

/** A page that fails its test on any error, and on any request that leaves this machine's files. */
export async function open(test, path, options = {}) {
  const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, ...options });
  const page = await context.newPage();
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("requestfailed", (request) => problems.push(request.url()));
  page.on(
    "request",
    (request) =>
      /^(file|data|http:\/\/127\.0\.0\.1):/.test(request.url()) || problems.push(request.url()),
  );
  test.after(async () => {
    await context.close();
    assert.deepEqual(problems, []);
  });
  await page.goto(path.includes("://") ? path : `${pathToFileURL(PROJECT)}/${path}`);
  return page;
}

/** Finds a benchmark as a visitor does, and waits for its chart. */
export async function openBenchmark(test, search, options) {
  const page = await open(test, `site/index.html?q=${encodeURIComponent(search)}`, options);
  await page.locator("#benchmarks tbody a").first().click();
  await page.locator("#readout p").first().waitFor();
  return page;
}

/** The texts of each row's cells. */
export function cells(rows) {
  return rows.evaluateAll((all) =>
    all.map((row) => [...row.children].map((it) => it.textContent.trim())),
  );
}
