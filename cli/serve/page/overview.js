// A job at a glance: its counts, its pace, what it waits for, and why URLs were not fetched.

/** @import { Child } from "./dom.js" */
/** @import { Job, Point, Tab } from "./types.js" */
import { get, jobPath } from "./api.js";
import { caveatList, raiseLimit } from "./caveats.js";
import { form, h, patch } from "./dom.js";
import { files } from "./files.js";
import { count, dollars, duration, size } from "./format.js";
import { follow } from "./live.js";
import { card, field, progressBar, prose } from "./parts.js";
import { course, plots } from "./plot.js";
import { openUrl } from "./record.js";
import { jobLink } from "./route.js";
import { hasEnded } from "./states.js";
import { reason } from "./words.js";

/** @param {Tab} tab */
export function showOverview({ root, job, signal }) {
  const [errors, top] = [h("div"), h("div", { class: "stack" })];
  const reasons = h("div", { class: "stack" });
  const offer = h("div", { class: "stack" });
  root.append(errors, offer, top, h("div", { class: "pair" }, reasons, question(job)));

  /** @type {string | null} */
  let offeredAt = null;
  const show = (/** @type {Point[]} */ points, /** @type {string[]} */ waiting) => {
    const measured = course(job(), points);
    patch(
      top,
      caveatList(job(), job().caveats),
      figures(job()),
      plots(job(), measured),
      !hasEnded(job()) && waits(job(), waiting, measured.now),
    );
    patch(reasons, outcomes(job()));
    // It is not patched, since the user may be typing in it.
    if (offeredAt === job().ended_at) return;
    offeredAt = job().ended_at;
    offer.replaceChildren(...(offeredAt ? [...raiseLimit(job()), ...files(job())] : []));
  };
  show([], []);
  follow(job, signal, errors, async () => {
    const { points, waiting } = await get(jobPath(job().id, "/progress"), signal);
    show(points, waiting);
    return true;
  });
}

/** @param {Job} job */
function figures(job) {
  const { counts } = job;
  const figure = (/** @type {string} */ label, /** @type {string} */ value, key = "") =>
    h("div", { class: key }, h("dt", {}, label), h("dd", {}, value));
  return h(
    "section",
    { class: "card stack", "aria-label": "Counts" },
    h(
      "dl",
      { class: "figures" },
      figure("Fetched", count(counts.fetched), "key fetched"),
      counts.unchanged > 0 && figure("Unchanged", count(counts.unchanged), "key unchanged"),
      figure("Failed", count(counts.failed), "key failed"),
      counts.lost > 0 && figure("Lost", count(counts.lost), "key lost"),
      figure("Skipped", count(counts.skipped), "key skipped"),
      figure("Queued", count(counts.queued), "key"),
      figure("Size", size(counts.bytes)),
      figure("Cost on AWS", dollars(job.cost.estimated_usd)),
    ),
    progressBar(job),
  );
}

/** @param {Job} job @param {string[]} sentences @param {number} pace In pages a second. */
function waits({ id, counts }, sentences, pace) {
  const lines = sentences.map(prose);
  if (pace > 0 && counts.queued > 0) {
    lines.push([
      `At the present pace, the queue lasts ${duration((1000 * counts.queued) / pace)}. `,
      h("a", { href: jobLink(id, "hosts") }, "See who is slow."),
    ]);
  }
  const items = lines.map((line) => h("li", {}, h("span", {}, line)));
  return card("Why is this not finished?", h("ul", { class: "waits" }, items));
}

/** @param {Job} job */
function outcomes({ id, counts }) {
  const line = (/** @type {Child} */ label, /** @type {number} */ number) =>
    h("li", {}, h("span", {}, label), h("b", {}, count(number)));
  const link = (/** @type {string} */ label, /** @type {Record<string, string>} */ filter) =>
    h("a", { href: jobLink(id, "records", filter) }, label);
  const ranked = (/** @type {Record<string, number>} */ tally) =>
    Object.entries(tally).sort(([, one], [, other]) => other - one);

  return card(
    "Outcomes by reason",
    h(
      "ul",
      { class: "tally" },
      line(link("Fetched", { outcome: "fetched" }), counts.fetched),
      counts.unchanged > 0 && line(link("Unchanged", { outcome: "unchanged" }), counts.unchanged),
      ranked(counts.reasons).map(([word, n]) => line(link(reason(word), { reason: word }), n)),
    ),
  );
}

/** @param {() => Job} job */
function question(job) {
  const url = h("input", { required: true, inputmode: "url", placeholder: "https://… or /path" });
  return card(
    "Why was this URL not fetched?",
    h(
      "p",
      { class: "muted" },
      "Finds its record, its place in the queue, or the rule that left it out.",
    ),
    form(
      { class: "row bottom" },
      () => openUrl(job(), url.value.trim()),
      field("URL", url),
      h("button", {}, "Explain"),
    ),
  );
}
