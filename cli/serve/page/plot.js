// A job's pace and queue over time, as SVG. The labels are HTML, so that they do not stretch.

/** @import { Job, Point } from "./types.js" */
import { h, svg } from "./dom.js";
import { count, duration } from "./format.js";
import { hasEnded } from "./states.js";

const SLICES = 60;
/** A batch takes up to a minute. After a longer silence, the job is standing still. */
const SILENCE_MS = 75_000;

/** The job's pace and queue at evenly spaced times. @param {Job} job @param {Point[]} steps */
export function course(job, steps) {
  const points = [...steps, ...standstill(job, steps.at(-1))];
  const start = Date.parse(job.created_at);
  const last = points.at(-1);
  const span = last ? Math.max(Date.parse(last.at) - start, 1) : 0;
  const series = (/** @type {(point: Point) => number} */ measure) =>
    resample([
      [0, 0],
      ...points.map((point) => pair(Date.parse(point.at) - start, measure(point))),
    ]);

  // Records arrive a batch at a time, so a rate is taken over a few batches' time.
  const reach = Math.max(3, Math.round(SLICES / Math.max(steps.length, 1)));
  const pages = series((point) => point.recorded - point.skipped);
  const rates = pages.map((_, at) => {
    const [from, to] = [Math.max(at - reach, 0), Math.min(at + reach, SLICES)];
    const fetched = Math.max((pages[to] ?? 0) - (pages[from] ?? 0), 0);
    return span && (1000 * fetched) / (((to - from) * span) / SLICES);
  });
  const mean = span && (1000 * (pages.at(-1) ?? 0)) / span;
  const now = points.length > steps.length ? 0 : (rates.at(-1) ?? 0);
  const longest = Math.max(0, ...points.map((point) => point.queued));
  return { span, rates, mean, now, queue: series((point) => point.queued), longest };
}

/** @param {Job} job @param {ReturnType<typeof course>} course */
export function plots(job, { span, rates, mean, now, queue, longest }) {
  const pace = hasEnded(job) ? `${count(mean)} on average` : `${count(now)} now`;
  return h(
    "div",
    { class: "pair" },
    plot("Pages a second", pace, rates, span, "honey"),
    plot("Queue", `${count(longest)} at its longest`, queue, span, "calm"),
  );
}

/** A point for the present, if the job is not moving. @param {Job} job @param {Point} [last] */
function standstill(job, last) {
  if (!last || hasEnded(job)) return [];
  const isStill = job.state === "paused" || Date.now() - Date.parse(last.at) > SILENCE_MS;
  return isStill ? [{ ...last, at: new Date().toISOString() }] : [];
}

/** @param {number} time @param {number} value @returns {[number, number]} */
function pair(time, value) {
  return [time, value];
}

/** The line through `samples`, at evenly spaced times. @param {[number, number][]} samples */
function resample(samples) {
  const span = samples.at(-1)?.[0] ?? 0;
  return Array.from({ length: SLICES + 1 }, (_, slice) => {
    const time = (span * slice) / SLICES;
    const at = samples.findLastIndex(([sampled]) => sampled <= time);
    const [t0, v0] = samples[at] ?? [0, 0];
    const [t1, v1] = samples[at + 1] ?? [t0 + 1, v0];
    return v0 + ((v1 - v0) * (time - t0)) / (t1 - t0);
  });
}

/** A round number that is at least `value`, and whose half is round too. @param {number} value */
function ceiling(value) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return unit * ([1, 2, 3, 4, 6, 8].find((factor) => factor * unit >= value) ?? 10);
}

/**
 * @param {string} title @param {string} summary @param {number[]} values
 * @param {number} span In milliseconds; zero if there is nothing to draw yet. @param {string} tone
 */
function plot(title, summary, values, span, tone) {
  const top = ceiling(Math.max(...values));
  const line = `M${values.map((value, x) => `${x} ${(100 - (100 * value) / top).toFixed(1)}`).join("L")}`;
  const readings = values.map((value, x) =>
    svg(
      "rect",
      { x: x - 0.5, width: 1, height: 100 },
      svg("title", {}, `${count(value)} after ${duration((span * x) / SLICES)}`),
    ),
  );
  const drawing = svg(
    "svg",
    {
      viewBox: `0 0 ${SLICES} 100`,
      preserveAspectRatio: "none",
      role: "img",
      "aria-label": `${title}: ${summary}`,
    },
    svg("path", { class: "grid", d: `M0 0H${SLICES}M0 50H${SLICES}M0 100H${SLICES}` }),
    span > 0 && [
      svg("path", { class: "area", d: `${line}V100H0z` }),
      svg("path", { class: "line", d: line }),
      ...readings,
    ],
  );
  const axis = (/** @type {string} */ name, /** @type {string[]} */ labels) =>
    h(
      "div",
      { class: name, "aria-hidden": "true" },
      labels.map((label) => h("span", {}, label)),
    );
  return h(
    "section",
    { class: "card stack" },
    h("div", { class: "row spread" }, h("h2", {}, title), span > 0 && h("small", {}, summary)),
    h(
      "div",
      { class: `plot ${tone}` },
      axis("y", span ? [top, top / 2, 0].map(count) : []),
      drawing,
      axis("x", span ? ["start", duration(span / 2), duration(span)] : ["No records yet"]),
    ),
  );
}
