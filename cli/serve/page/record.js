// All that a job knows of one URL: its record and body, or why it has none.

/** @import { Job, Lookup, UrlRecord } from "./types.js" */
import { attempt } from "./actions.js";
import { get, jobPath } from "./api.js";
import { showBody, showScreenshot } from "./body.js";
import { openDialog } from "./dialog.js";
import { h, patch } from "./dom.js";
import { explain } from "./explain.js";
import { duration, moment, size } from "./format.js";
import { withLabels } from "./options.js";
import { badge, facts, notice, prose } from "./parts.js";
import { scraped } from "./scraped.js";
import { reason } from "./words.js";

/**
 * A crawled URL is never a link: it opens its details.
 * @param {Job} job @param {string} url @param {string} [requestId] Picks among several POSTs to it.
 */
export function urlButton(job, url, requestId) {
  const onclick = () => openUrl(job, url, requestId);
  return h("button", { class: "link", type: "button", onclick }, url);
}

/** @param {Job} job @param {string} url */
export async function openUrl(job, url, request_id = "") {
  const closed = new AbortController();
  const content = h("div", { class: "stack" }, notice("busy", "Looking through the job…"));
  const [heading, errors] = [h("h2", {}, url), h("div")];
  const dialog = openDialog(
    { class: "drawer", "aria-label": "Details of a URL" },
    h(
      "header",
      {},
      heading,
      h("button", { autofocus: true, onclick: () => dialog.close() }, "Close"),
    ),
    errors,
    content,
  );
  dialog.addEventListener("close", () => closed.abort());
  await attempt(errors, async () => {
    const path = jobPath(job.id, "/lookup", { url, request_id });
    /** @type {Lookup} */
    const lookup = await get(path, closed.signal).finally(() => patch(content));
    const { record } = lookup;
    patch(heading, lookup.url);
    patch(content, record ? details(job, record) : absence(job, lookup));
    if (record?.screenshot) {
      const picture = jobPath(job.id, "/body", { url: record.url, request_id, screenshot: "true" });
      content.append(showScreenshot(picture, closed.signal));
    }
    if (record?.path || record?.warc) {
      const body = jobPath(job.id, "/body", { url: record.url, request_id });
      content.append(showBody(body, record, closed.signal));
    }
  });
}

/** @param {Job} job @param {UrlRecord} record */
function details(job, record) {
  const other = (/** @type {string | undefined} */ url) => url && urlButton(job, url);
  return [
    h("p", { class: "row" }, badge(record.outcome), record.reason && reason(record.reason)),
    facts([
      ["Error", record.error && withLabels(record.error)],
      ["Method", record.request?.method],
      ["Sent", record.request?.body],
      ["Title", record.title],
      ["Redirected to", record.final_url],
      ["Status", record.status?.toString()],
      ["Type", record.content_type],
      ["Size", record.bytes !== undefined && size(record.bytes)],
      ["Answered in", record.response_ms !== undefined && duration(record.response_ms)],
      ["Fetched", record.fetched_at && moment(record.fetched_at)],
      ["Rendered", record.rendered && "Yes"],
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
function absence(job, lookup) {
  const { cause, rule, cure } = explain(job, lookup);
  return [
    h("p", { class: "row" }, badge(lookup.state.replace("_", " ")), prose(cause)),
    facts([
      ["Linked from", lookup.linked_from && urlButton(job, lookup.linked_from)],
      ["Rule", rule],
      ["To take it", cure && prose(cure)],
    ]),
  ];
}
