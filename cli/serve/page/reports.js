// Broken links, changes since another run, and downloads of these and of the records.

/** @import { Caveat, Job, Tab } from "./types.js" */
import { action } from "./actions.js";
import { get, head, jobPath, save } from "./api.js";
import { caveatList } from "./caveats.js";
import { h, patch } from "./dom.js";
import { count, counted, moment, text } from "./format.js";
import { poll, restartable } from "./live.js";
import { badge, empty, facts, field, notice, select, table } from "./parts.js";
import { urlButton } from "./record.js";
import { nameOf, recorded } from "./states.js";

const SHOWN_ROWS = 500;
const SHOWN_BYTES = 4 * 1024 * 1024;
const SHOWN_PAGES = 3;
const FORMATS = { csv: "CSV", jsonl: "JSON Lines", parquet: "Parquet" };
/** @type {Record<string, string>} */
const CONTENTS = { results: "all records", items: "scraped items" };

/** @param {string} id @param {string[]} reports @param {Record<string, string>} query */
export function downloads(id, reports, query = {}) {
  const errors = h("div");
  const report = select(reports.map((name) => [name, CONTENTS[name] ?? name]));
  report.ariaLabel = "What to download";
  const buttons = Object.entries(FORMATS).map(([format, label]) =>
    action(label, errors, () => {
      const path = jobPath(id, `/reports/${report.value}`, { ...query, format });
      return save(path, `${id}-${report.value}.${format}`);
    }),
  );
  return h(
    "div",
    { class: "downloads row", role: "group", "aria-label": "Download" },
    reports.length > 1
      ? [h("small", {}, "Download"), report, h("small", {}, "as")]
      : h("small", {}, "Download as"),
    buttons,
    errors,
  );
}

/** @param {Tab} tab */
export function showBroken({ root, job, signal }) {
  /** @param {{url: string, status: number | null, reason: string | null, pages: string[]}[]} links */
  const draw = (links) =>
    table(
      "Broken links",
      [["Link", "wide"], ["Status"], ["Found on", "wide"]],
      links.map(({ url, status, reason, pages }) => [
        url,
        urlButton(job(), url),
        badge(String(status ?? reason ?? "no answer"), "bad"),
        [
          ...pages.slice(0, SHOWN_PAGES).map((page) => h("div", {}, urlButton(job(), page))),
          pages.length > SHOWN_PAGES &&
            h("small", {}, `and ${count(pages.length - SHOWN_PAGES)} more`),
        ],
      ]),
    );
  const nothing = (/** @type {boolean} */ isSure) =>
    isSure
      ? empty("No broken links", "Every link was tested.")
      : empty("None found in what was tested", "The caveats above say what was not.");
  showReport({ root, job, signal }, { name: "broken", draw, nothing });
}

/** @param {Tab} tab */
export function showChanges({ root, job, signal }) {
  const [errors, listed] = [root.appendChild(h("div")), new AbortController()];
  poll(AbortSignal.any([signal, listed.signal]), errors, async () => {
    /** @type {Job[]} */
    const earlier = await get(`/jobs?limit=1000&before=${job().id}`, signal);
    listed.abort();
    compare(
      { root, job, signal },
      earlier.filter((other) => other.state !== "refused"),
    );
  });
}

/** @param {Omit<Tab, "query">} tab @param {Job[]} earlier */
function compare({ root, job, signal }, earlier) {
  const last = lastRun(job(), earlier);
  const choices = earlier.map(choice);
  const since = select(last ? choices : [["", "Choose a job"], ...choices], last?.id);
  const result = h("div", { class: "stack" });

  /** @param {{url: string, change: string, key?: unknown, old?: unknown, new?: unknown}[]} changes */
  const draw = (changes) => {
    const hasValues = changes.some((row) => "old" in row);
    /** @type {[string, "wide"?][]} */
    const more = hasValues ? [["Key"], ["Old", "wide"], ["New", "wide"]] : [];
    return table(
      "Changes",
      [["URL", "wide"], ["Change"], ...more],
      changes.map((row) => [
        row.url,
        urlButton(job(), row.url),
        badge(row.change),
        ...(hasValues ? [text(row.key ?? ""), side(row.old, row.new), side(row.new, row.old)] : []),
      ]),
    );
  };
  const nothing = (/** @type {boolean} */ isSure) =>
    isSure
      ? empty("Nothing has changed", "Both runs have the same pages.")
      : empty("None found in what could be compared", "The caveats above say what could not.");
  const load = restartable(signal, (signal) => {
    if (since.value) {
      const report = { name: "changes", since: since.value, draw, nothing };
      return showReport({ root: result, job, signal }, report);
    }
    const advice = "Run a job again with the same URL or name, and its changes are listed here.";
    result.replaceChildren(empty("No earlier run", advice));
  });
  since.onchange = load;
  if (earlier.length) root.append(h("div", { class: "row" }, field("Compared with", since)));
  root.append(result);
  load();
}

/** What one side of a change has, of a row only the values that differ. @param {unknown} own @param {unknown} other */
function side(own, other) {
  if (Array.isArray(own)) return own.map((line) => h("div", {}, text(line)));
  if (!own || typeof own !== "object") return text(own ?? "");
  const differing = Object.entries(own).filter(
    ([name, value]) => JSON.stringify(value) !== JSON.stringify(Object(other)[name]),
  );
  return facts(differing.map(([name, value]) => [name, text(value) || JSON.stringify(value)]));
}

/** The run that a job is compared with by default. @param {Job} job @param {Job[]} earlier */
function lastRun({ since, name, kind, first_url }, earlier) {
  return (
    earlier.find((other) => other.id === since) ??
    earlier.find((other) => name && other.name === name) ??
    earlier.find((other) => first_url && other.first_url === first_url && other.kind === kind)
  );
}

/** @param {Job} job @returns {[string, string]} */
function choice(job) {
  return [job.id, [nameOf(job), moment(job.created_at), job.first_url ?? []].flat().join(" · ")];
}

/**
 * @template Row
 * @typedef {object} Report
 * @property {string} name
 * @property {string} [since] The job to compare with.
 * @property {(rows: Row[]) => Node} draw
 * @property {(isSure: boolean) => Node} nothing For no rows. It is sure if there is no caveat.
 */

/**
 * A report reads whole jobs, so it is made again only when one of them has moved on.
 * @template Row
 * @param {Omit<Tab, "query">} tab @param {Report<Row>} report
 */
function showReport({ root, job, signal }, { name, since = "", draw, nothing }) {
  const errors = h("div", {}, notice("busy", "Reading the job…"));
  const [above, below] = [h("div"), h("div", { class: "stack" })];
  const saving = h("div", { hidden: true }, downloads(job().id, [name], { since }));
  root.replaceChildren(errors, above, saving, below);
  let shown = "";
  poll(signal, errors, async () => {
    /** @type {Job[]} */
    const jobs = since ? [await get(jobPath(since), signal), job()] : [job()];
    const progress = jobs.map((one) => [one.state, one.ended_at, recorded(one.counts)]).join();
    if (progress === shown) return;
    const path = jobPath(job().id, `/reports/${name}`, { since, format: "jsonl" });
    const { blob, isCut, headers } = await head(path, SHOWN_BYTES, signal);
    /** @type {Caveat[]} */
    const caveats = JSON.parse(headers.get("Honeybee-Caveats") ?? "[]");
    const lines = (await blob.text()).split("\n").slice(0, -1);
    const rows = lines.slice(0, SHOWN_ROWS).map((line) => JSON.parse(line));
    const isAll = !isCut && lines.length === rows.length;
    const urls = counted(rows.length, rows[0]?.key == null ? "URL" : "row");
    const total = h("small", {}, isAll ? `${urls}.` : `The first ${urls}. A download has all.`);
    const isEmpty = isAll && !rows.length;
    patch(above, caveatList(job(), caveats));
    saving.hidden = isEmpty;
    patch(below, isEmpty ? nothing(!caveats.length) : [draw(rows), total]);
    shown = progress;
  });
}
