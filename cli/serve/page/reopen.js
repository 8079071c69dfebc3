// Puts a job back into the form.

/** @import { Job, JobRequest } from "./types.js" */
import { get, jobPath } from "./api.js";
import { draft, replace } from "./draft.js";
import { notice } from "./parts.js";

/** @type {Record<string, string>} */
const MISSING = {
  secrets: "Its headers, cookies, passwords, proxy and webhook are secret. Type them again.",
  urls: "Its URLs, and any text that was sent to them, cannot be brought back. Give them again.",
  columns:
    "Its URLs are here without their list's other columns or their variables. If you need those, give the list or the variables again.",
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
