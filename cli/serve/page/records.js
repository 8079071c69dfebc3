// A job's records, searched and filtered.

/** @import { Job, Listed, Tab } from "./types.js" */
import { get, jobPath } from "./api.js";
import { form, h, patch } from "./dom.js";
import { count, counted, duration, size } from "./format.js";
import { debounced, follow, restartable } from "./live.js";
import {
  badge,
  complain,
  empty,
  field,
  notice,
  options,
  select,
  table,
  twoLines,
} from "./parts.js";
import { urlButton } from "./record.js";
import { downloads } from "./reports.js";
import { jobLink } from "./route.js";
import { hasEnded, OUTCOMES } from "./states.js";
import { isReason, reason } from "./words.js";

/** How many records the API returns at most. */
const PAGE = 100;

/** @param {Tab} tab */
export function showRecords({ root, job, query, signal }) {
  const controls = filters(job(), query);
  const filter = () =>
    Object.fromEntries(Object.entries(controls).map(([name, { value }]) => [name, value.trim()]));
  const [errors, list] = [h("div"), h("div", { class: "stack" })];
  /** The cursor of each page up to this one. */
  let trail = [""];

  const load = restartable(signal, (signal) => {
    const wanted = filter();
    if (!/^([1-9]\d\d)?$/.test(wanted.status ?? "")) {
      complain(controls.status, "Status takes three digits, such as 404.");
      return patch(list);
    }
    /** @type {Listed[]} */
    let records = [];
    /** @type {string | null} Null when there is no more to read. */
    let next = trail.at(-1) ?? "";
    let [hasMore, end] = [false, job().ended_at];
    follow(job, signal, errors, async () => {
      patch(controls.reason, options(reasons(job(), query), query.get("reason")));
      // A retry replaces records, and so the page is read anew.
      if (end !== job().ended_at) {
        [records, next, hasMore, end] = [[], trail.at(-1) ?? "", false, job().ended_at];
      }
      if (hasMore || next === null) return true;
      const page = await get(jobPath(job().id, "/records", { ...wanted, cursor: next }), signal);
      // A page that filled up as the job ran only waits to hear of a record after its last.
      if (records.length >= PAGE && page.records.length > 0) hasMore = true;
      else [records, next, hasMore] = [[...records, ...page.records], page.next, page.has_more];
      const following = hasMore && next;
      patch(
        list,
        !hasMore && page.unindexed > 0 && indexing(page.unindexed),
        records.length ? recordTable(job(), records) : !page.unindexed && nothing(job(), wanted),
        h(
          "div",
          { class: "row", "data-key": "pages" },
          trail.length > 1 && turn("Previous", trail.slice(0, -1)),
          following && turn("Next", [...trail, following]),
          records.length > 0 &&
            h(
              "small",
              { role: "status" },
              `Page ${count(trail.length)}, ${counted(records.length, "record")}`,
            ),
        ),
      );
      return hasMore || !next;
    });
  });
  const turn = (/** @type {string} */ label, /** @type {string[]} */ to) => {
    const onclick = () => {
      trail = to;
      load();
      root.scrollIntoView();
    };
    return h("button", { "data-key": label, onclick }, label);
  };
  const search = () => {
    if (signal.aborted) return;
    history.replaceState(null, "", jobLink(job().id, "records", filter()));
    trail = [""];
    load();
  };

  const bar = form(
    { class: "filters", role: "search", oninput: debounced(search) },
    search,
    field("Search", controls.q),
    field("Outcome", controls.outcome),
    field("Reason", controls.reason),
    field("Status", controls.status),
    field("Host", controls.host),
  );
  root.append(bar, downloads(job().id, ["results", "items"]), errors, list);
  load();
}

/** @param {Job} job @param {URLSearchParams} query */
function filters(job, query) {
  const input = (/** @type {string} */ name, /** @type {string} */ placeholder, type = "text") =>
    h("input", { type, placeholder, value: query.get(name) ?? "" });
  return {
    q: input("q", "Words of a URL, title or field", "search"),
    outcome: select(choices(OUTCOMES), query.get("outcome")),
    reason: select(reasons(job, query), query.get("reason")),
    status: input("status", "Any"),
    host: input("host", "Any"),
  };
}

/** Those that the job has so far. @param {Job} job @param {URLSearchParams} query */
function reasons(job, query) {
  return choices([...query.getAll("reason").filter(isReason), ...Object.keys(job.counts.reasons)]);
}

/** @param {string[]} words @returns {[string, string][]} */
function choices(words) {
  return [...new Set(["", ...words])].map((word) => [word, word || "Any"]);
}

/** @param {Job} job @param {Listed[]} records */
function recordTable(job, records) {
  return table(
    "Records",
    [["URL", "wide"], ["Outcome"], ["Status", "number"], ["Size", "number"], ["Time", "number"]],
    records.map((record) => [
      record.request_id ?? record.url,
      twoLines(urlButton(job, record.url, record.request_id), subtitle(record)),
      badge(record.outcome),
      record.status?.toString(),
      record.bytes !== undefined && size(record.bytes),
      record.response_ms !== undefined && duration(record.response_ms),
    ]),
  );
}

/** @param {Listed} record */
function subtitle({ request, reason: word, title }) {
  return [request, word ? reason(word) : title].filter(Boolean).join(" · ");
}

/** @param {number} left */
export function indexing(left) {
  return notice("busy", `Still reading this job: ${counted(left, "record")} to go.`);
}

/** @param {Job} job @param {Record<string, string>} filter */
function nothing(job, filter) {
  if (Object.values(filter).some(Boolean)) {
    return empty("No record matches", "Try fewer words, or set a filter back to Any.");
  }
  const advice = hasEnded(job) ? "The job has no more." : "They appear here as URLs are fetched.";
  return empty("No records", advice);
}
