// One job: its heading, the buttons that steer it, and its tabs.

/** @import { Job, Tab } from "./types.js" */
import { attempt, isSingle } from "./actions.js";
import { call, get, jobPath, Problem, post } from "./api.js";
import { confirmed } from "./dialog.js";
import { h, patch } from "./dom.js";
import { duration } from "./format.js";
import { showHosts } from "./hosts.js";
import { poll, restartable } from "./live.js";
import { showOverview } from "./overview.js";
import { badge, empty, notice, prose, when } from "./parts.js";
import { showRecords } from "./records.js";
import { reopen } from "./reopen.js";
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

  let isSteering = false;
  /** @param {() => Promise<unknown>} order */
  const steer = async (order) => {
    if (isSteering) return;
    isSteering = true;
    await attempt(refusals, order);
    isSteering = false;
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
      patch(header, title(job), buttons(job, steer, visit), fault(job));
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
  const took = hasEnded(job) && job.run_seconds !== null && duration(1000 * job.run_seconds);
  return h(
    "div",
    {},
    h(
      "div",
      { class: "row" },
      h("h1", {}, nameOf(job)),
      h("span", { role: "status" }, badge(job.state)),
    ),
    h("p", { class: "muted" }, identity(job), took && ` · took ${took}`),
  );
}

/**
 * @param {Job} job @param {(order: () => Promise<unknown>) => void} steer
 * @param {AbortSignal} visit
 */
function buttons(job, steer, visit) {
  const send = (/** @type {string} */ verb) => () => post(jobPath(job.id, `/${verb}`));
  const ask = (/** @type {string} */ verb, /** @type {string} */ consequence) =>
    confirmed(`${verb} “${nameOf(job)}”?`, consequence, `${verb} the job`, identity(job));
  const cancel = async () => {
    const consequence = "What was fetched is kept. What is still queued is recorded as skipped.";
    if (await ask("Cancel", consequence)) await send("cancel")();
  };
  const remove = async () => {
    const consequence = "Its records and stored bodies go for good. An output folder stays.";
    if (!(await ask("Delete", consequence))) return;
    await call(jobPath(job.id), { method: "DELETE" });
    if (!visit.aborted) location.hash = "#/jobs";
  };
  /** @param {string} label @param {() => Promise<unknown>} order */
  const button = (label, order, isIdle = false) => {
    const onclick = (/** @type {UIEvent} */ click) => !isIdle && isSingle(click) && steer(order);
    return h("button", { "data-key": label, "aria-disabled": isIdle && "true", onclick }, label);
  };

  const [isOver, isPaused] = [hasEnded(job), job.state === "paused"];
  return h(
    "div",
    { class: "row" },
    // Each keeps its place, so that a second press cannot undo the first.
    !isOver && button("Pause", send("pause"), isPaused),
    !isOver && button("Resume", send("resume"), !isPaused),
    !isOver && button("Cancel", cancel),
    isOver && job.counts.failed + job.counts.lost > 0 && button("Retry failed", send("retry")),
    button("Reopen in the form", () => reopen(job)),
    button("Delete", remove),
  );
}

/** @param {Job} job */
function identity(job) {
  return [
    job.first_url && h("span", { class: "clamp" }, job.first_url),
    h("code", {}, job.id),
    ` · ${job.kind === "crawl" ? "crawl" : "download"} · started `,
    when(job.created_at),
  ];
}

/** The server knows an uploaded list only by an id, which the user never saw. @param {Job} job */
function fault({ error }) {
  return error && notice("bad", prose(error.replace(/^upload:\w+/, "The list")));
}

function refused() {
  const again = h("a", { class: "button", href: "#/new" }, "Go to the form");
  return empty("Nothing was fetched", "A job is queued whole or not at all.", again);
}

function gone() {
  return empty(
    "There is no such job",
    "It was deleted, or it belongs to another hive.",
    h("a", { class: "button", href: "#/jobs" }, "See the jobs"),
  );
}
