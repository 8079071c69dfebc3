// The list of jobs.

/** @import { Backend, Job } from "./types.js" */
import { get } from "./api.js";
import { h, patch } from "./dom.js";
import { count, dollars, size } from "./format.js";
import { poll, restartable } from "./live.js";
import { badge, empty, heading, progressBar, prose, table, twoLines, when } from "./parts.js";
import { jobLink } from "./route.js";
import { nameOf, OUTCOMES } from "./states.js";

const PAGE = 50;

/** @param {HTMLElement} root @param {Backend} backend @param {AbortSignal} signal */
export function showJobs(root, backend, signal) {
  const [errors, list] = [h("div"), h("div", { class: "stack" })];
  const cost = backend.stack ? "an estimate" : "what a stack would have charged, as an estimate";
  root.append(heading("Jobs", `Newest first. Cost is ${cost}.`), errors, list);

  /** @type {string[]} The last job of each page before this one. */
  const passed = [];
  const load = restartable(signal, (signal) =>
    poll(signal, errors, async () => {
      const before = passed.length ? `&before=${passed.at(-1)}` : "";
      /** @type {Job[]} */
      const jobs = await get(`/jobs?limit=${PAGE + 1}${before}`, signal);
      const last = jobs.splice(PAGE).length > 0 && jobs.at(-1);
      const turn = (/** @type {string} */ label, /** @type {() => unknown} */ move) => {
        const onclick = () => {
          move();
          load();
        };
        return h("button", { "data-key": label, onclick }, label);
      };
      patch(
        list,
        jobs.length || passed.length ? jobTable(jobs) : welcome(backend),
        h(
          "div",
          { class: "row" },
          passed.length > 0 && turn("Newer", () => passed.pop()),
          last && turn("Older", () => passed.push(last.id)),
        ),
      );
    }),
  );
  load();
}

/** @param {Job[]} jobs */
function jobTable(jobs) {
  return table(
    "Jobs",
    [
      ["Job", "wide"],
      ["State"],
      ["Progress", "wide"],
      ["Size", "number"],
      ["Cost", "number"],
      ["Started"],
    ],
    jobs.map((job) => [
      job.id,
      twoLines(
        h("a", { class: "name", href: jobLink(job.id) }, nameOf(job)),
        job.first_url ?? h("code", {}, job.id),
      ),
      badge(job.state),
      [progressBar(job), h("small", { class: "clamp" }, job.error ? prose(job.error) : tally(job))],
      size(job.counts.bytes),
      dollars(job.cost.estimated_usd),
      when(job.created_at),
    ]),
  );
}

/** @param {Job} job */
function tally({ counts }) {
  const words = /** @type {const} */ ([...OUTCOMES, "queued"]).filter((word) => counts[word]);
  return words.map((word) => `${count(counts[word])} ${word}`).join(" · ") || "No URLs yet";
}

/** @param {Backend} backend */
function welcome(backend) {
  return empty(
    "No jobs yet",
    "Crawl a site or download a list of files, from here or from a terminal.",
    h("a", { class: "button primary", href: "#/new" }, "Start the first job"),
    h("code", {}, `honeybee crawl https://example.com/${backend.flags}`),
  );
}
