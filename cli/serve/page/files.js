// Where a job's files are, and all of them as one archive.

/** @import { Job } from "./types.js" */
import { action } from "./actions.js";
import { jobPath, save } from "./api.js";
import { h } from "./dom.js";
import { card } from "./parts.js";

/** For a job that has ended. @param {Job} job */
export function files({ id, kind, location, counts }) {
  const bodies = counts.fetched + counts.unchanged + (counts.reasons.exists ?? 0);
  if (!location || !bodies) return [];
  const errors = h("div");
  const download = action("Download all as ZIP", errors, () =>
    save(jobPath(id, "/reports/files"), `${id}.zip`),
  );
  const what = kind === "get" ? "The files are in " : "The pages are kept in ";
  const place = h("p", {}, what, h("code", {}, location));
  return [card("Files", h("div", { class: "row spread" }, place, download), errors)];
}
