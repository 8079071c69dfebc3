// All that a job knows of one URL: its record and body, or why it has none.

/** @import { Job, Lookup, UrlRecord } from "./types.js" */
import { get, jobPath } from "./api.js";
import { showBody } from "./body.js";
import { openDialog } from "./dialog.js";
import { h, patch } from "./dom.js";
import { duration, moment, size } from "./format.js";
import { badge, facts, failure, notice, prose } from "./parts.js";
import { scraped } from "./scraped.js";
import { hasEnded } from "./states.js";
import { leftOut, reason } from "./words.js";

/** A crawled URL is never a link: it opens its details. @param {Job} job @param {string} url */
export function urlButton(job, url) {
  return h("button", { class: "link", type: "button", onclick: () => openUrl(job, url) }, url);
}

/** @param {Job} job @param {string} url */
export async function openUrl(job, url) {
  const closed = new AbortController();
  const content = h("div", { class: "stack" }, notice("busy", "Looking through the job…"));
  const dialog = openDialog(
    { class: "drawer", "aria-label": "Details of a URL" },
    h(
      "header",
      {},
      h("h2", {}, url),
      h("button", { autofocus: true, onclick: () => dialog.close() }, "Close"),
    ),
    content,
  );
  dialog.addEventListener("close", () => closed.abort());
  addEventListener("hashchange", () => dialog.close(), { signal: closed.signal });
  try {
    /** @type {Lookup} */
    const lookup = await get(jobPath(job.id, "/lookup", { url }), closed.signal);
    const { record } = lookup;
    patch(content, record ? details(job, record) : absence(job, lookup));
    if (record?.path || record?.warc) content.append(showBody(job.id, record, closed.signal));
  } catch (error) {
    patch(content, failure(error));
  }
}

/** @param {Job} job @param {UrlRecord} record */
function details(job, record) {
  const other = (/** @type {string | undefined} */ url) => url && urlButton(job, url);
  return [
    h("p", { class: "row" }, badge(record.outcome), record.reason && reason(record.reason)),
    facts([
      ["Error", record.error],
      ["Title", record.title],
      ["Redirected to", record.final_url],
      ["Status", record.status?.toString()],
      ["Type", record.content_type],
      ["Size", record.bytes !== undefined && size(record.bytes)],
      ["Answered in", record.response_ms !== undefined && duration(record.response_ms)],
      ["Fetched", record.fetched_at && moment(record.fetched_at)],
      ["Attempts", record.attempts?.toString()],
      ["Change", record.change],
      ["Depth", record.depth?.toString()],
      ["Found on", other(record.parent)],
      ["Same body as", other(record.duplicate_of)],
      ["File", record.path],
    ]),
    ...scraped(record),
    h(
      "details",
      {},
      h("summary", {}, "The record as JSON"),
      h("pre", { tabindex: 0 }, JSON.stringify(record, null, 2)),
    ),
  ];
}

/** @param {Job} job @param {Lookup} lookup */
function absence(job, { state, linked_from, rule: word }) {
  const rule = word ? leftOut(word) : undefined;
  const explanation = {
    recorded: "",
    queued: "It is waiting for its turn.",
    left_out: rule ? "A rule left its link out." : "This job follows no links.",
    unseen: hasEnded(job)
      ? "It is not among the job's URLs, and no fetched page links to it."
      : "The job has not come to it, and no page fetched so far links to it.",
  }[state];
  const advice =
    "Give it as a start URL, or try `--sitemaps`, or `--render` if a script makes the link.";
  const cure = rule?.cure ? `Crawl with ${rule.cure}` : state === "unseen" && advice;
  return [
    h("p", { class: "row" }, badge(state.replace("_", " ")), explanation),
    facts([
      ["Linked from", linked_from && urlButton(job, linked_from)],
      ["Rule", rule && prose(rule.meaning)],
      ["To take it", cure && prose(cure)],
    ]),
  ];
}
