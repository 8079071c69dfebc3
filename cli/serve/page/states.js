// What follows from a job's state and counts.

/** @import { Job, Outcome } from "./types.js" */

/** @type {Outcome[]} */
export const OUTCOMES = ["fetched", "unchanged", "failed", "lost", "skipped"];

/** @param {Job} job */
export function hasEnded(job) {
  return ["finished", "cancelled", "refused"].includes(job.state);
}

/** @param {Record<Outcome, number>} counts */
export function recorded(counts) {
  return OUTCOMES.reduce((sum, outcome) => sum + counts[outcome], 0);
}

/** @param {Job} job */
export function nameOf(job) {
  return job.name ?? `${job.kind === "crawl" ? "Crawl" : "Download"} ${job.id.slice(-5)}`;
}
