// Why a job has no record of a URL, and what would get it one.

/** @import { Job, Lookup } from "./types.js" */
import { counted } from "./format.js";
import { hasEnded } from "./states.js";
import { leftOut } from "./words.js";

const ASSET = /\.(png|jpe?g|gif|webp|avif|svg|ico|bmp|css|m?js|woff2?|ttf|otf|mp[34]|webm)$/i;

/** @typedef {{cause: string, rule?: string, cure?: string}} Explanation */

/** @param {Job} job @param {Lookup} lookup @returns {Explanation} */
export function explain(job, lookup) {
  if (lookup.state === "queued") return { cause: "It is waiting for its turn." };
  if (job.kind === "get") {
    const cause = job.stopped_by
      ? `The job ${stop(job)} without coming to it.`
      : "It is not among the job's URLs, and a download follows no links.";
    return { cause, cure: "Add it to the URLs of a new job." };
  }
  if (lookup.rule) {
    const { meaning, cure } = leftOut(lookup.rule);
    return {
      cause: "A rule left its link out.",
      rule: meaning,
      cure: cure && `In a new job, ${cure}.`,
    };
  }
  if (lookup.state === "unseen") return unseen(job, lookup);
  const cause = job.stopped_by
    ? `The job ${stop(job)} before it followed the link.`
    : "Its link was taken for another spelling of a URL that the job already had.";
  return { cause };
}

/** @param {Job} job @param {Lookup} lookup @returns {Explanation} */
function unseen(job, { url, finds_assets }) {
  const blindness = "This job did not look for the images, styles and scripts that its pages use.";
  if (!finds_assets && ASSET.test(new URL(url).pathname)) {
    return { cause: blindness, cure: "In a new job, tick --assets." };
  }
  const unlinked = "no fetched page links to it";
  if (!hasEnded(job)) return { cause: `The job has not come to it, and so far ${unlinked}.` };
  const unread = job.counts.failed + job.counts.lost + job.counts.skipped;
  if (job.stopped_by) {
    return {
      cause: `The job ${stop(job)} before it found a link to it. A page that it did not read may have one.`,
    };
  }
  const causes = [
    `It is not among the job's URLs, and ${unlinked}.`,
    unread > 0 && `It may be linked from the ${counted(unread, "URL")} that could not be read.`,
    !finds_assets && blindness,
  ];
  return {
    cause: causes.filter(Boolean).join(" "),
    cure: "In a new job, add it to the URLs or tick --sitemaps. If a script makes the link, set --render to auto.",
  };
}

/** @param {Job} job */
function stop({ stopped_by }) {
  if (stopped_by === "cancelled") return "was cancelled";
  return `reached its ${stopped_by?.replace("max_", "").replace(/s$/, "")} limit`;
}
