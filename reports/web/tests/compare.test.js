import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { test } from "node:test";
import { BENCHGATE, cells, open, PROJECT } from "./browser.js";

/** As a shell splits it. */
function words(command) {
  return execFileSync("sh", ["-c", `printf '%s\\0' ${command}`])
    .toString()
    .split("\0");
}

async function assertSameAs(page, ...flags) {
  const line = ["compare", "--json", ...flags];
  const expected = JSON.parse(spawnSync(BENCHGATE, line, { cwd: PROJECT }).stdout);
  await page.getByRole("heading", { name: expected.decision.headline, exact: true }).waitFor();
  const shown = await cells(page.locator("#result tbody tr"));
  const percent = (ratio) => `${Math.round((ratio - 1) * 1000) / 10 + 0}`;
  const ofJson = ({ name, metric, verdict, reason, low, high, a, b }) => {
    const interval =
      low === null || (a === 0 && b > 0) || high >= 3 ? [] : [low, high].map(percent);
    return [name.replace("\u202e", "[U+202E]"), metric, verdict + (reason ?? ""), interval];
  };
  const ofPage = ([name, verdict, , interval, , , metric]) => {
    const ends = interval.includes("×") ? [] : (interval.match(/-?[\d.]+/g) ?? []);
    return [name, metric.replace(" ", "_"), verdict.slice(2), ends.map((end) => `${Number(end)}`)];
  };
  assert.deepEqual(shown.map(ofPage), expected.results.map(ofJson));
  assert.deepEqual(words(await page.locator(".command").textContent()), words(expected.next[0]));
}

const commit = (name) =>
  execFileSync("git", ["rev-parse", name], { cwd: PROJECT }).toString().trim();

test("any two tags or commits are compared as the command line does", async (t) => {
  for (const [a, b] of [
    ["v1.0", "<img/src=x>"],
    ["v1.1", "v1.0"],
    [commit("HEAD~199"), commit("HEAD~60")],
  ]) {
    await assertSameAs(await open(t, `site/compare.html?${new URLSearchParams({ a, b })}`), a, b);
  }
});

test("two dependency sets of one commit can be picked, and Back undoes a pick", async (t) => {
  const page = await open(t, "site/compare.html");
  const pick = async (side, text) => {
    const option = page.getByLabel(side).locator("option", { hasText: text }).first();
    await page.getByLabel(side).selectOption(await option.getAttribute("value"));
  };
  await pick("B, new", "hash 1.1.0 → 1.2.0");
  await pick("A, old", /Change 299 · [\d-]+$/);
  await page.locator(".command", { hasText: "--dep" }).waitFor();
  await assertSameAs(page, "HEAD", "--dep", "hash=1.1.0,1.2.0");
  await page.goBack();
  await page.locator(".command", { hasNotText: "--dep" }).waitFor();
});

test("a name that the history lacks is said, as text", async (t) => {
  const page = await open(t, "site/compare.html?a=<b>nothing");
  assert.equal(
    await page.locator("#result p").textContent(),
    "The history has no run of <b>nothing.",
  );
});
