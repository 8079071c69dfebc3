// Tries a job's selectors and rules on one page, before the job is started.

/** @import { Choice } from "./picker.js" */
/** @import { JobRequest, Trial } from "./types.js" */
import { post } from "./api.js";
import { h } from "./dom.js";
import { count, counted } from "./format.js";
import { withLabels } from "./options.js";
import { badge, facts } from "./parts.js";
import { pick } from "./picker.js";
import { scraped } from "./scraped.js";
import { leftOut } from "./words.js";

const SHOWN_LINKS = 50;

/**
 * @param {JobRequest} request The form's job, with its first URL only.
 * @param {(choice: Choice) => void} use Is given the selectors that the user picks from the page.
 */
export async function preview(request, use) {
  // Someone is waiting, and would rather see a failure than sit out its retries.
  /** @type {Trial} */
  const page = await post("/try?skeleton=true", { ...request, retries: 0 });
  const { skeleton } = page;
  const onclick = () => skeleton && pick(skeleton, String(request.each ?? ""), use);
  const picking = skeleton && h("button", { type: "button", onclick }, "Pick from the page");
  return [picking, ...trial(page, request.kind === "crawl")];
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
    ...scraped({ ...page, items: page.rows ?? page.items }),
    ...(page.log?.length
      ? [h("h3", {}, "The script's log"), h("pre", {}, page.log.join("\n"))]
      : []),
    ...(isCrawl ? groups : []),
  ];
}
