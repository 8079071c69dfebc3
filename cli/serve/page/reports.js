// Broken links, changes since another run, and downloads of these and of the records.

/** @import { Job, Tab } from "./types.js" */
import { get, head, jobPath, save } from "./api.js";
import { h, patch } from "./dom.js";
import { count, counted, moment } from "./format.js";
import { poll, restartable } from "./live.js";
import { action, badge, empty, failure, field, notice, select, table } from "./parts.js";
import { urlButton } from "./record.js";
import { nameOf } from "./states.js";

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
  const advice = "Links that leave the crawl's scope are tested only with `--check-links`.";
  showReport({ root, job, signal }, "broken", {}, draw, empty("No broken links", advice));
}

/** @param {Tab} tab */
export async function showChanges({ root, job, signal }) {
  const { id, name, since: compared } = job();
  /** @type {Job[]} */
  let earlier;
  try {
    earlier = await get(`/jobs?limit=1000&before=${id}`, signal);
  } catch (error) {
    return patch(root, failure(error));
  }
  const last =
    earlier.find((other) => other.id === compared) ??
    earlier.find((other) => name !== null && other.name === name);
  const choices = earlier.map(choice);
  const since = select(last ? choices : [["", "Choose a job"], ...choices], last?.id);
  const result = h("div", { class: "stack" });

  /** @param {{url: string, change: string}[]} changes */
  const draw = (changes) =>
    table(
      "Changes",
      [["URL", "wide"], ["Change"]],
      changes.map(({ url, change }) => [url, urlButton(job(), url), badge(change)]),
    );
  const load = restartable(signal, (signal) => {
    if (!since.value) {
      const advice = "Run a job again under the same name, and its changes are listed here.";
      return result.replaceChildren(empty("No earlier run", advice));
    }
    const same = empty("Nothing has changed", "No page that the runs reached differs.");
    showReport({ root: result, job, signal }, "changes", { since: since.value }, draw, same);
  });
  since.onchange = load;
  if (earlier.length) root.append(h("div", { class: "row" }, field("Compared with", since)));
  root.append(result);
  load();
}

/** @param {Job} job @returns {[string, string]} */
function choice(job) {
  return [job.id, `${nameOf(job)}, ${moment(job.created_at)}`];
}

/**
 * A report reads the whole job, so it is made again only when the job ends.
 * @template Row
 * @param {Omit<Tab, "query">} tab @param {string} name @param {Record<string, string>} query
 * @param {(rows: Row[]) => Node} draw @param {Node} otherwise
 */
function showReport({ root, job, signal }, name, query, draw, otherwise) {
  const errors = h("div", {}, notice("busy", "Reading the job…"));
  const result = h("div", { class: "stack" });
  root.replaceChildren(errors, result);
  /** @type {string | null | undefined} */
  let shownEnd;
  poll(signal, errors, async () => {
    const { id, ended_at } = job();
    if (shownEnd === ended_at) return;
    const path = jobPath(id, `/reports/${name}`, { ...query, format: "jsonl" });
    const { blob, isCut } = await head(path, SHOWN_BYTES, signal);
    const lines = (await blob.text()).split("\n").slice(0, -1);
    const rows = lines.slice(0, SHOWN_ROWS).map((line) => JSON.parse(line));
    const shown = counted(rows.length, "URL");
    const isAll = !isCut && lines.length === rows.length;
    const total = h("small", {}, isAll ? `${shown}.` : `The first ${shown}. A download has all.`);
    const parts =
      isAll && !rows.length ? [otherwise] : [downloads(id, [name], query), draw(rows), total];
    if (!ended_at) parts.unshift(notice("busy", "The job has not ended, so there may be more."));
    result.replaceChildren(...parts);
    shownEnd = ended_at;
  });
}
