import assert from "node:assert/strict";
import { test } from "node:test";
import { open, openBenchmark } from "./browser.js";

const dots = (page, line = 0) => page.locator(".scatterlayer .trace").nth(line).locator(".point");
const readout = (page) => page.locator("#readout").innerText();

async function centre(dot) {
  const { x, y, width, height } = await dot.boundingBox();
  return [x + width / 2, y + height / 2];
}

/** Waits until the chart shows this many points. */
function showing(page, count) {
  return page.waitForFunction((wanted) => {
    const chart = document.getElementById("chart");
    return chart?.ariaValueNow && chart.ariaValueMax - chart.ariaValueMin + 1 === wanted;
  }, count);
}

test("a spike does not flatten a step, and both can be seen", async (t) => {
  const page = await openBenchmark(t, "spiky");
  const height = async () =>
    (await centre(dots(page).nth(150)))[1] - (await centre(dots(page).nth(250)))[1];
  assert.ok((await height()) > 100);
  await page.mouse.move(...(await centre(dots(page).nth(100))));
  assert.match(await readout(page), /20\.\d{5,} ms\s+\w{10} Change 100/);
  await page.getByRole("button", { name: "Whole spikes" }).click();
  await page.getByRole("button", { name: "Log scale" }).click();
  await page.locator(".ytick", { hasText: /^2 ms$/ }).waitFor();
  assert.ok((await height()) > 5 && (await height()) < 20);
});

test("a dot opens its own commit", async (t) => {
  const page = await openBenchmark(t, "calm/7");
  for (const n of [0, 137, 138, 298]) {
    await showing(page, 301);
    await page.mouse.click(...(await centre(dots(page).nth(n))));
    assert.match(await page.locator("h1:has(code)").textContent(), new RegExp(` Change ${n}$`));
    await page.goBack();
  }
});

test("a zoom is in the address, and Back undoes it", async (t) => {
  const page = await openBenchmark(t, "twice");
  const [[from, y], [to]] = [await centre(dots(page).nth(130)), await centre(dots(page).nth(169))];
  await page.mouse.move(from - 1, y);
  await page.mouse.down();
  await page.mouse.move(to + 1, y, { steps: 5 });
  await page.mouse.up();
  await showing(page, 40);
  await showing(await open(t, page.url()), 40);
  await page.getByRole("button", { name: "Last 20" }).click();
  await showing(page, 20);
  await page.goBack();
  await showing(page, 40);
  await page.goBack();
  await showing(page, 301);
});

test("the keyboard reads exact values, zooms and opens a run", async (t) => {
  const page = await openBenchmark(t, "fragile");
  await page.getByRole("slider").focus();
  for (const key of ["Home", ...Array(5).fill("PageDown")]) await page.keyboard.press(key);
  assert.match(
    await readout(page),
    /1\.2345678 ms\s+\w{10} Change 50 ⚑ v1\.0\s+Committed \d{4}-\d\d-\d\d/,
  );
  assert.match(
    await page.getByRole("slider").getAttribute("aria-valuetext"),
    /^1\.2345678 ms, v1\.0/,
  );
  assert.match(await page.locator(".xtick text").first().textContent(), /^\w{7}\d{4}-\d\d-\d\d$/);
  await page.keyboard.press("+");
  await showing(page, 151);
  await page.keyboard.press("End");
  assert.match(await readout(page), /✕ failed: =\.\.\/<\/title>/);
  await page.keyboard.press("Enter");
  assert.match(await page.locator("tbody tr").first().textContent(), /^fragile✕ failed/);
});

test("a tap selects a point, and stays on the page", async (t) => {
  const phone = { viewport: { width: 390, height: 844 }, hasTouch: true, isMobile: true };
  const page = await openBenchmark(t, "many/3", phone);
  await page.getByRole("button", { name: "Last 20" }).tap();
  await showing(page, 20);
  await page.touchscreen.tap(...(await centre(dots(page).nth(4))));
  assert.match(await readout(page), /Change 285/);
  assert.match(page.url(), /benchmarks\/.*at=/);
});

for (const width of [390, 1280]) {
  test(`the labels of close steps do not overlap at ${width} pixels`, async (t) => {
    const page = await openBenchmark(t, "close", { viewport: { width, height: 844 } });
    const boxes = await page.locator(".annotation-text").evaluateAll((labels) =>
      labels.map((label) => ({
        text: label.textContent,
        ...label.getBoundingClientRect().toJSON(),
      })),
    );
    assert.equal(boxes.filter(({ text }) => /^▲ \+(29|30)\.\d% open$/.test(text)).length, 2);
    for (const [at, a] of boxes.entries()) {
      assert.ok(a.left >= 0 && a.right <= width, a.text);
      const overlaps = (b) =>
        a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
      assert.equal(boxes.slice(0, at).find(overlaps), undefined);
    }
  });
}

test("other benchmarks, settings and units can be overlaid", async (t) => {
  const page = await openBenchmark(t, "spiky");
  for (const other of [
    "close",
    "spiky, time · Made up, 2 CPUs, linux; THREADS=4",
    "twice, peak memory · Made up, 2 CPUs, linux",
  ]) {
    await page.getByLabel("Another series").fill(other);
    await page.keyboard.press("Enter");
    await page.locator(".legend", { hasText: other }).waitFor();
  }
  await page.reload();
  await showing(page, 301);
  assert.match(await readout(page), /1\.1\d+ ms · ━ 1\.6\d+ ms · ━ 500 µs · ━ 67,108,864 B/);
  assert.equal(await dots(page, 2).count(), 21);
  assert.ok(await page.getByRole("button", { name: "Relative" }).isDisabled());
  await page.getByRole("button", { name: "Remove" }).last().click();
  await page.locator(".ytick", { hasText: "ms" }).first().waitFor();
});
