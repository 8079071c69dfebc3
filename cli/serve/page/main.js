// Shows the view that the address names, such as `#/jobs/ID/records?q=word`.

/** @import { Backend } from "./types.js" */
import { get } from "./api.js";
import { showBees } from "./bees.js";
import { h, patch } from "./dom.js";
import { showForm } from "./form.js";
import { showJob } from "./job.js";
import { showJobs } from "./jobs.js";
import { poll } from "./live.js";
import { empty } from "./parts.js";
import { route } from "./route.js";
import { showSchedules } from "./schedules.js";

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
let shown = { key: "", visit: new AbortController() };

/** @param {Backend} backend */
function show(backend) {
  const { section, id } = route();
  // A job's tabs are its own affair.
  if (shown.key === `${section}/${id}`) return;
  shown.visit.abort();
  shown = { key: `${section}/${id}`, visit: new AbortController() };
  const { signal } = shown.visit;

  for (const link of document.querySelectorAll(".top nav a")) {
    link.ariaCurrent = link.getAttribute("href") === `#/${section}` ? "page" : null;
  }
  const root = h("div", { class: "stack" });
  main.replaceChildren(root);
  if (section === "jobs" && id) showJob(root, id, signal);
  else if (section === "jobs") showJobs(root, backend, signal);
  else if (section === "new") showForm(root, backend, signal);
  else if (section === "schedules") showSchedules(root, signal);
  else if (section === "bees") showBees(root, backend, signal);
  else root.append(empty("There is no such page", "Choose one of the sections above."));
}

const connecting = new AbortController();
const errors = main.appendChild(h("div"));
poll(connecting.signal, errors, async () => {
  /** @type {Backend} */
  const backend = await get("/hive");
  connecting.abort();
  const label = /** @type {Element} */ (document.querySelector("#place"));
  patch(label, backend.stack ? `Stack ${backend.stack}` : "Local hive");
  show(backend);
  addEventListener("hashchange", () => {
    const before = shown;
    show(backend);
    if (shown === before) return;
    scrollTo(0, 0);
    main.focus({ preventScroll: true });
  });
});
