// Puts a job back into the form.

/** @import { Job, JobRequest } from "./types.js" */
import { get, jobPath } from "./api.js";
import { draft, replace } from "./draft.js";
import { notice } from "./parts.js";

/** @type {Record<string, string>} */
const MISSING = {
  secrets: "Its headers, cookies, passwords, proxy and webhook are secret. Type them again.",
  urls: "Its URLs cannot be brought back. Paste them or choose their list again.",
  columns: "Its URLs are here without their columns or variables. For those, give the list again.",
};

/** @param {Job} job */
export async function reopen(job) {
  /** @type {{request: JobRequest, missing: string[]}} */
  const { request, missing } = await get(jobPath(job.id, "/request"));
  const values = Object.entries(request).map(([key, value]) => [key, [value].flat().join("\n")]);
  replace(Object.fromEntries(values), missing);
  location.hash = "#/new";
}

/** What the form lacks of the job that was reopened in it. */
export function missing() {
  return (draft.missing ?? []).map((what) => notice("busy", MISSING[what] ?? what));
}
