"use strict";

/** @typedef {{layer: number, key: string, worker: number, start: number, end: number, failed: boolean}} Task */
/** @typedef {{name: string, planned: number, finished: number, failed: number, skipped: number}} Layer */

const REFRESH_MS = 500;
const [LEFT, RIGHT] = [72, 975];
const FAILED = "var(--failed)";

// Red is kept for failures.
const colour = (/** @type {number} */ layer) => `hsl(${40 + ((170 + layer * 107) % 280)} 60% 50%)`;
const count = (/** @type {number} */ number) => number.toLocaleString("en");
const megabytes = (/** @type {number} */ bytes) => `${count(Math.round(bytes / 1e6))} MB`;
const byId = (/** @type {string} */ id) => /** @type {Element} */ (document.getElementById(id));

/**
 * @param {string} name
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
function shape(name, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, String(value));
  node.append(...children);
  return node;
}

/**
 * @param {string} name
 * @param {(Node | string)[]} children
 */
function element(name, ...children) {
  const node = document.createElement(name);
  node.append(...children);
  return node;
}

/**
 * @param {string} text
 * @param {number} y
 */
const leftLabel = (text, y) => shape("text", { x: LEFT - 8, y: y + 4, "text-anchor": "end" }, text);

/**
 * The position of each time, and the ticks under a chart of this height.
 * @param {number} start
 * @param {number} end
 * @param {number} height
 */
function timeAxis(start, end, height) {
  const span = Math.max(end - start, 1e-6);
  const x = (/** @type {number} */ time) => LEFT + ((time - start) / span) * (RIGHT - LEFT);
  const digits = Math.max(0, Math.ceil(-Math.log10(span / 5)) + 1);
  const ticks = [0, 1, 2, 3, 4, 5].flatMap((tick) => {
    const time = start + (span * tick) / 5;
    return [
      shape("line", { x1: x(time), x2: x(time), y1: 0, y2: height }),
      shape(
        "text",
        { x: x(time), y: height + 15, "text-anchor": "middle" },
        `${time.toFixed(digits)} s`,
      ),
    ];
  });
  return { x, ticks };
}

/** @param {Task[]} tasks */
function showStream(tasks) {
  if (!tasks.length) return;
  const workers = [...new Set(tasks.map((task) => task.worker))].sort((a, b) => a - b);
  const height = Math.min(200, 44 * workers.length);
  const row = height / workers.length;
  const start = Math.min(...tasks.map((task) => task.start));
  const { x, ticks } = timeAxis(start, Math.max(...tasks.map((task) => task.end)), height);
  const bars = tasks.map((task) => {
    const box = {
      x: x(task.start),
      y: (workers.indexOf(task.worker) + 0.08) * row,
      width: Math.max(1, x(task.end) - x(task.start) - 0.5),
      height: Math.max(1, row * 0.84),
      fill: task.failed ? FAILED : colour(task.layer),
    };
    const title = `${task.key}: ${((task.end - task.start) * 1e3).toFixed(3)} ms`;
    return shape("rect", box, shape("title", {}, title));
  });
  const every = Math.ceil(16 / row);
  const labels = workers.flatMap((worker, at) =>
    at % every ? [] : [leftLabel(`worker ${worker}`, Math.max(6, (at + 0.5) * row))],
  );
  byId("stream").setAttribute("viewBox", `0 0 1000 ${height + 20}`);
  byId("stream").replaceChildren(...ticks, ...bars, ...labels);
}

/** @param {Layer[]} layers */
function showLayers(layers) {
  const rows = layers.map((layer, at) => {
    /** @type {[number, string][]} */
    const parts = [
      [layer.finished, colour(at)],
      [layer.failed, FAILED],
      [layer.skipped, "gray"],
    ];
    const track = element(
      "div",
      ...parts.map(([tasks, background]) => {
        const part = element("div");
        Object.assign(part.style, { width: `${(100 * tasks) / layer.planned}%`, background });
        return part;
      }),
    );
    track.className = "track";
    const others = /** @type {const} */ (["failed", "skipped"]).filter((kind) => layer[kind]);
    const text =
      `${count(layer.finished)} of ${count(layer.planned)}` +
      others.map((kind) => `, ${count(layer[kind])} ${kind}`).join("");
    return element("tr", element("td", layer.name), element("td", track), element("td", text));
  });
  byId("layers").replaceChildren(...rows);
  const total = (/** @type {Exclude<keyof Layer, "name">} */ kind) =>
    layers.reduce((sum, layer) => sum + layer[kind], 0);
  const left = total("planned") - total("finished") - total("failed") - total("skipped");
  byId("status").textContent =
    `${count(total("finished"))} tasks finished, ${count(left)} to go, ${count(total("failed"))} failed`;
}

/** @param {number[][]} samples */
function showMemory(samples) {
  if (!samples.length) return;
  const [first, last] = [samples[0], samples[samples.length - 1]];
  const peak = Math.max(...samples.map(([, bytes]) => bytes));
  const { x, ticks } = timeAxis(first[0], last[0], 130);
  const points = samples.map(([time, bytes]) => `${x(time)},${130 - (120 * bytes) / peak}`);
  const area = { points: `${LEFT},130 ${points.join(" ")} ${x(last[0])},130`, fill: "#3b82f688" };
  byId("memory").replaceChildren(
    ...ticks,
    shape("polygon", area),
    leftLabel(megabytes(peak), 10),
    leftLabel("0", 126),
  );
  byId("memory-now").textContent = `${megabytes(last[1])} resident`;
}

async function refresh() {
  try {
    const state = await (await fetch("state.json")).json();
    showStream(state.tasks);
    showLayers(state.layers);
    showMemory(state.memory);
  } catch {
    byId("status").textContent = "The program has ended, or cannot be reached.";
  }
  setTimeout(refresh, REFRESH_MS);
}

refresh();
