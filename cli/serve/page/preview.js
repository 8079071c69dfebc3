// Tries a job's selectors and rules on one page, before the job is started.

/** @import { JobRequest, Trial } from "./types.js" */
import { post } from "./api.js";
import { h } from "./dom.js";
import { count, counted } from "./format.js";
import { withLabels } from "./options.js";
import { badge, facts } from "./parts.js";
import { scraped } from "./scraped.js";
import { leftOut } from "./words.js";

const SHOWN_LINKS = 50;

/** @param {JobRequest} request The form's job, with its first URL only. */
export async function preview(request) {
  // Someone is waiting, and would rather see a failure than sit out its retries.
  return trial(await post("/try", { ...request, retries: 0 }), request.kind === "crawl");
}

/** @param {Trial} page @param {boolean} isCrawl */
function trial(page, isCrawl) {
  const fates = Map.groupBy(page.links, (url) => page.left_out[url] ?? "");
  const groups = [...fates].sort().map(([why, urls]) => {
    const shown = urls.slice(0, SHOWN_LINKS).map((url) => h("li", {}, url));
    const fate = why ? `left out: ${leftOut(why).meaning}` : "taken";
    return h(
      "details",
      {},
      h("summary", {}, `${counted(urls.length, "link")} ${fate}`),
      h("ul", { class: "links" }, shown),
      urls.length > SHOWN_LINKS && h("small", {}, `and ${count(urls.length - SHOWN_LINKS)} more`),
    );
  });
  return [
    facts([
      ["Outcome", badge(page.outcome)],
      ["Error", page.error && withLabels(page.error)],
      ["Title", page.title],
      ["Redirected to", page.final_url],
    ]),
    ...scraped(page),
    ...(isCrawl ? groups : []),
  ];
}
