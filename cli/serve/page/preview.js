// Tries a job's selectors and rules on one page, before the job is started.

/** @import { JobRequest, Trial } from "./types.js" */
import { post } from "./api.js";
import { h, patch } from "./dom.js";
import { count, counted } from "./format.js";
import { action, badge, card, facts, prose } from "./parts.js";
import { scraped } from "./scraped.js";
import { leftOut } from "./words.js";

const SHOWN_LINKS = 50;

/** @param {() => JobRequest & {urls: string[]}} request The form's job, with its first URL only. */
export function previewCard(request) {
  const result = h("div", { class: "stack", "aria-live": "polite" });
  const button = action("Preview the first URL", result, async () => {
    const job = request();
    if (!job.urls.length) throw new Error("Paste a URL to try the selectors on.");
    // Someone is waiting, and would rather see a failure than sit out its retries.
    patch(result, trial(await post("/try", { ...job, retries: 0 }), job.kind === "crawl"));
  });
  return card(
    "Preview",
    h("p", { class: "muted" }, "Fetches one page, and shows what the job would take from it."),
    h("div", { class: "row" }, button),
    result,
  );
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
      h("summary", {}, prose(`${counted(urls.length, "link")} ${fate}`)),
      h("ul", { class: "links" }, shown),
      urls.length > SHOWN_LINKS && h("small", {}, `and ${count(urls.length - SHOWN_LINKS)} more`),
    );
  });
  return [
    facts([
      ["Outcome", badge(page.outcome)],
      ["Error", page.error],
      ["Title", page.title],
      ["Redirected to", page.final_url],
    ]),
    ...scraped(page),
    ...(isCrawl ? groups : []),
  ];
}
