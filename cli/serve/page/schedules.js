// The jobs that repeat.

/** @import { Schedule } from "./types.js" */
import { action } from "./actions.js";
import { call, get } from "./api.js";
import { confirmed } from "./dialog.js";
import { h, patch } from "./dom.js";
import { count } from "./format.js";
import { poll, restartable } from "./live.js";
import { badge, empty, heading, table, twoLines, when } from "./parts.js";
import { jobLink } from "./route.js";

/** @param {HTMLElement} root @param {AbortSignal} signal */
export function showSchedules(root, signal) {
  const [errors, refusals, list] = [h("div"), h("div"), h("div")];
  const purpose = "Jobs that repeat. Each run fetches what has changed since the last.";
  root.append(heading("Schedules", purpose), errors, refusals, list);

  const removeButton = (/** @type {Schedule} */ { id, name, every }) =>
    action("Remove", refusals, async () => {
      const consequence = "No more runs start. Its earlier runs are kept.";
      const question = `Remove the schedule “${name ?? id}”?`;
      if (!(await confirmed(question, consequence, "Remove the schedule", period(every)))) return;
      await call(`/schedules/${encodeURIComponent(id)}`, { method: "DELETE" });
      load();
    });
  const load = restartable(signal, (signal) =>
    poll(signal, errors, async () => {
      /** @type {Schedule[]} */
      const schedules = await get("/schedules", signal);
      patch(list, schedules.length ? scheduleTable(schedules, removeButton) : none());
    }),
  );
  load();
}

/** @param {Schedule[]} schedules @param {(schedule: Schedule) => Node} removeButton */
function scheduleTable(schedules, removeButton) {
  return table(
    "Schedules",
    [["Schedule", "wide"], ["Every"], ["Next run"], ["Last run"], ["Runs", "number"], ["Action"]],
    schedules.map((schedule) => [
      schedule.id,
      twoLines(h("b", {}, schedule.name ?? schedule.id), schedule.kind),
      period(schedule.every),
      nextRun(schedule),
      lastRun(schedule),
      count(schedule.runs),
      removeButton(schedule),
    ]),
  );
}

/** The server skips a run that falls due while the last has not ended. @param {Schedule} schedule */
function nextRun({ next_at, last_state }) {
  if (last_state === "paused") return "Not while the last is paused";
  const isUnderWay = last_state === "running" || last_state === "registering";
  return twoLines(when(next_at), isUnderWay && "Skipped unless the last has ended");
}

/** @param {Schedule} schedule */
function lastRun({ last_job, last_state }) {
  if (!last_state) return "Deleted";
  return twoLines(badge(last_state), h("a", { href: jobLink(last_job) }, h("code", {}, last_job)));
}

/** Only an interval starts with a number and its unit. @param {string} every */
function period(every) {
  const isInterval = /^[\d.]+ ?\p{L}/u.test(every);
  return [h("code", {}, every), !isInterval && h("small", {}, " in UTC")];
}

function none() {
  return empty(
    "No schedules",
    "Fill in “Repeat every” under Runs in a new job.",
    h("a", { class: "button", href: "#/new" }, "Start a job that repeats"),
  );
}
