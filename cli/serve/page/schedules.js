// The jobs that repeat.

/** @import { Schedule } from "./types.js" */
import { call, get } from "./api.js";
import { confirmed } from "./dialog.js";
import { h, patch } from "./dom.js";
import { count } from "./format.js";
import { poll, restartable } from "./live.js";
import { action, empty, heading, table, twoLines, when } from "./parts.js";
import { jobLink } from "./route.js";

/** @param {HTMLElement} root @param {AbortSignal} signal */
export function showSchedules(root, signal) {
  const [errors, refusals, list] = [h("div"), h("div"), h("div")];
  const purpose = "Jobs that repeat. Each run fetches what has changed since the last.";
  root.append(heading("Schedules", purpose), errors, refusals, list);

  const removeButton = (/** @type {Schedule} */ { id }) =>
    action("Remove", refusals, async () => {
      const consequence = "No more runs start. Its earlier runs are kept.";
      if (!(await confirmed("Remove this schedule?", consequence, "Remove the schedule"))) return;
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
      h("code", {}, schedule.every),
      when(schedule.next_at),
      h("a", { href: jobLink(schedule.last_job) }, h("code", {}, schedule.last_job)),
      count(schedule.runs),
      removeButton(schedule),
    ]),
  );
}

function none() {
  return empty(
    "No schedules",
    "Fill in “Repeat every” under Runs in a new job, or give a command `--every`.",
    h("a", { class: "button", href: "#/new" }, "Start a job that repeats"),
  );
}
