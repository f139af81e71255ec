import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { test } from "node:test";
import { cells, open, PROJECT } from "./browser.js";

test("Back returns to the search as it was left", async (t) => {
  const page = await open(t, "site/index.html");
  await page.getByRole("searchbox").pressSequentially("MANY/1");
  const names = () => page.locator("#benchmarks tbody th").allTextContents();
  assert.deepEqual(await names(), ["many/1", "many/10", "many/11"]);
  await page.locator("#benchmarks").getByRole("link", { name: "many/10" }).click();
  await page.locator("#readout p").first().waitFor();
  await page.goBack();
  await page.locator("#benchmarks tbody").waitFor();
  assert.equal(await page.getByRole("searchbox").inputValue(), "MANY/1");
  assert.deepEqual(await names(), ["many/1", "many/10", "many/11"]);
});

test("a few keys reach any benchmark", async (t) => {
  const page = await open(t, "site/index.html");
  for (const key of ["Tab", "Enter", "Tab"]) await page.keyboard.press(key);
  assert.equal(await page.locator("#benchmarks tbody a:focus").count(), 1);

  await page.goto(page.url().replace(/#.*/, "?"));
  for (const key of ["Tab", "Tab", "Tab", ..."calm/49", "Enter", "Enter"])
    await page.keyboard.press(key);
  await page.getByRole("heading", { name: "calm/49" }).waitFor();
});

test("a row has its largest open step, and memory from nothing is in bytes", async (t) => {
  const page = await open(t, "site/index.html?q=twice");
  const rows = await cells(page.locator("#benchmarks tbody tr"));
  assert.match(rows[0][1], /^▲ open \+(99|100)\.\d% and 1 more$/);
  assert.equal(rows[1][1], "▲ open 0 to 64.0 MiB");
});

test("all of a finding can be opened, and so can all benchmarks", async (t) => {
  const page = await open(t, "site/index.html");
  await page.getByText("and 11 more").click();
  const finding = page.locator(".finding", { hasText: "and 11 more" });
  await finding.getByRole("button", { name: "and 2 more" }).click();
  assert.equal(await finding.getByRole("link", { name: /^many/ }).count(), 12);
  assert.match(await finding.textContent(), /hash 1.0.0 → 1.1.0.*benchgate blame .*many\/9/);

  await page.getByRole("button", { name: "Show all 71" }).click();
  await page.reload();
  assert.equal(await page.locator("#benchmarks tbody tr").count(), 71);
  assert.equal(await page.locator(".finding[open]", { hasText: "and 11 more" }).count(), 1);
});

test("the suite's trend leads to the comparison of two releases", async (t) => {
  const page = await open(t, "site/index.html");
  const rows = await cells(page.locator("#releases tbody tr"));
  assert.deepEqual(
    rows.map((row) => row[0]),
    ["The last run", "<img/src=x>", "v1.1", "v1.0"],
  );
  // 12 by 15%, two steps of 30%, and 40%, 20%, 10% and 4%, among 68 benchmarks.
  assert.match(rows[1][2], /^\+4\.[23]%$/);
  await page
    .locator("#releases tbody tr")
    .nth(1)
    .getByRole("link", { name: rows[1][2] })
    .first()
    .click();
  assert.match(await page.locator("#result header p").textContent(), /^1 failed, 18 regressed/);
});

test("a green site turns stale when nobody writes it again", async (t) => {
  const page = await open(t, "healthy/index.html");
  assert.equal(await page.locator(".good h1").textContent(), "No open finding");
  await page.clock.setFixedTime(Date.now() + 30 * 86400e3);
  await page.reload();
  assert.equal(await page.locator(".unsure h1").textContent(), "The results are stale");
});

test("under a host's path, the overview loads no values, and the theme lasts", async (t) => {
  let bytes = 0;
  const server = createServer(async (request, response) => {
    const path = new URL(request.url, "http://localhost").pathname.replace(/^\/app\//, "/site/");
    const body = await readFile(PROJECT + path);
    bytes += body.length;
    response.setHeader(
      "content-type",
      `text/${path.split(".").pop().replace("js", "javascript")}; charset=utf-8`,
    );
    response.end(body);
  });
  await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
  const page = await open(t, `http://127.0.0.1:${server.address().port}/app/index.html`);
  t.after(() => server.close());
  await page.locator(".finding dl").waitFor();
  assert.ok(bytes < 150_000, `${bytes} bytes`);

  await page.getByRole("button", { name: "Light / dark" }).click();
  await page.locator("#benchmarks tbody a").first().click();
  const ink = await page
    .locator(".xtick text")
    .first()
    .evaluate((text) => getComputedStyle(text).fill);
  assert.equal(ink, "rgb(229, 231, 235)");
});
