// One job: its heading, the buttons that steer it, and its tabs.

/** @import { Job, Tab } from "./types.js" */
import { call, get, jobPath, Problem, post } from "./api.js";
import { confirmed } from "./dialog.js";
import { h, patch } from "./dom.js";
import { duration } from "./format.js";
import { showHosts } from "./hosts.js";
import { poll, restartable } from "./live.js";
import { showOverview } from "./overview.js";
import { badge, empty, failure, notice, when } from "./parts.js";
import { showRecords } from "./records.js";
import { showBroken, showChanges } from "./reports.js";
import { jobLink, route } from "./route.js";
import { hasEnded, nameOf } from "./states.js";

/** @type {[path: string, label: string, show: (tab: Tab) => void][]} */
const TABS = [
  ["", "Overview", showOverview],
  ["records", "Records", showRecords],
  ["hosts", "Hosts", showHosts],
  ["broken", "Broken links", showBroken],
  ["changes", "Changes", showChanges],
];

/** @param {HTMLElement} root @param {string} id @param {AbortSignal} visit */
export function showJob(root, id, visit) {
  const vanished = new AbortController();
  const signal = AbortSignal.any([visit, vanished.signal]);
  const header = h("header", { class: "row spread" });
  const tabs = h("nav", { class: "tabs", "aria-label": "This job" });
  const [errors, refusals, body] = [h("div", { class: "outage" }), h("div"), h("div")];
  root.append(header, errors, refusals, tabs, body);
  /** @type {Job} */
  let job;

  const openTab = restartable(signal, (signal) => {
    const { tab, query } = route();
    const link = (/** @type {string} */ path, /** @type {string} */ label) =>
      h("a", { href: jobLink(id, path), "aria-current": path === tab && "page" }, label);
    patch(
      tabs,
      TABS.map(([path, label]) => link(path, label)),
    );
    const root = h("div", { class: "stack" });
    body.replaceChildren(root);
    const show = TABS.find(([path]) => path === tab)?.[2] ?? showOverview;
    show({ root, job: () => job, query, signal });
  });
  addEventListener("hashchange", () => job && !signal.aborted && openTab(), { signal });

  /** @param {() => Promise<unknown>} order */
  const steer = async (order) => {
    patch(refusals);
    await order().catch((error) => patch(refusals, failure(error)));
    watch();
  };
  const watch = restartable(signal, (signal) =>
    poll(signal, errors, async () => {
      const isFirst = !job;
      try {
        job = await get(jobPath(job?.id ?? id), signal);
      } catch (error) {
        if (!(error instanceof Problem && error.status === 404)) throw error;
        vanished.abort();
        return root.replaceChildren(gone());
      }
      document.title = `${nameOf(job)} · Honeybee`;
      patch(header, title(job), buttons(job, steer), fault(job));
      if (job.state === "refused") {
        tabs.remove();
        body.replaceWith(refused());
      } else if (isFirst) openTab();
    }),
  );
  watch();
}

/** @param {Job} job */
function title(job) {
  const took = job.ended_at && duration(Date.parse(job.ended_at) - Date.parse(job.created_at));
  return h(
    "div",
    {},
    h(
      "div",
      { class: "row" },
      h("h1", {}, nameOf(job)),
      h("span", { role: "status" }, badge(job.state)),
    ),
    h(
      "p",
      { class: "muted" },
      h("code", {}, job.id),
      ` · ${job.kind === "crawl" ? "crawl" : "download"} · started `,
      when(job.created_at),
      took && ` · took ${took}`,
    ),
  );
}

/** @param {Job} job @param {(order: () => Promise<unknown>) => void} steer */
function buttons(job, steer) {
  const send = (/** @type {string} */ verb) => () => post(jobPath(job.id, `/${verb}`));
  const cancel = async () => {
    const consequence = "What was fetched is kept. What is still queued is recorded as skipped.";
    if (await confirmed("Cancel this job?", consequence, "Cancel the job")) await send("cancel")();
  };
  const remove = async () => {
    const consequence = "Its records and stored bodies go for good. An output folder stays.";
    if (!(await confirmed("Delete this job?", consequence, "Delete the job"))) return;
    await call(jobPath(job.id), { method: "DELETE" });
    location.hash = "#/jobs";
  };
  // Pause and Resume share a key, so that focus stays as one becomes the other.
  const button = (
    /** @type {string} */ label,
    /** @type {() => Promise<unknown>} */ order,
    key = label,
  ) => h("button", { "data-key": key, onclick: () => steer(order) }, label);

  const [isOver, isPaused] = [hasEnded(job), job.state === "paused"];
  return h(
    "div",
    { class: "row" },
    !isOver && button(isPaused ? "Resume" : "Pause", send(isPaused ? "resume" : "pause"), "hold"),
    !isOver && button("Cancel", cancel),
    isOver && job.counts.failed + job.counts.lost > 0 && button("Retry failed", send("retry")),
    button("Delete", remove),
  );
}

/** The server knows an uploaded list only by an id, which the user never saw. @param {Job} job */
function fault({ error }) {
  return error && notice("bad", error.replace(/^upload:\w+/, "The list"));
}

function refused() {
  const again = h("a", { class: "button", href: "#/new" }, "Start another job");
  return empty("Nothing was fetched", "A job is queued whole or not at all.", again);
}

function gone() {
  return empty(
    "There is no such job",
    "It was deleted, or it belongs to another hive.",
    h("a", { class: "button", href: "#/jobs" }, "See the jobs"),
  );
}
