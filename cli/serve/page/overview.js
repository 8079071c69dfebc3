// A job at a glance: its counts, its pace, what it waits for, and why URLs were not fetched.

/** @import { Child } from "./dom.js" */
/** @import { Job, Point, Tab } from "./types.js" */
import { get, jobPath } from "./api.js";
import { form, h, patch } from "./dom.js";
import { count, dollars, duration, size } from "./format.js";
import { follow } from "./live.js";
import { card, field, notice, progressBar, prose } from "./parts.js";
import { course, plots } from "./plot.js";
import { openUrl } from "./record.js";
import { jobLink } from "./route.js";
import { hasEnded } from "./states.js";
import { leftOut, reason } from "./words.js";

/** @param {Tab} tab */
export function showOverview({ root, job, signal }) {
  const [errors, top] = [h("div"), h("div", { class: "stack" })];
  const reasons = h("div", { class: "stack" });
  root.append(errors, top, h("div", { class: "pair" }, reasons, question(job)));

  const show = (/** @type {Point[]} */ points, /** @type {string[]} */ waiting) => {
    const measured = course(job(), points);
    patch(
      top,
      warnings(job()),
      figures(job()),
      plots(job(), measured),
      !hasEnded(job()) && waits(job(), waiting, measured.now),
    );
    patch(reasons, outcomes(job()));
  };
  show([], []);
  follow(job, signal, errors, async () => {
    const { points, waiting } = await get(jobPath(job().id, "/progress"), signal);
    show(points, waiting);
    return true;
  });
}

/** @param {Job} job */
function warnings(job) {
  const limit = job.stopped_by?.startsWith("max_") && job.stopped_by.replace("_", "-");
  const unmatched = job.unmatched?.join(", ");
  const isCut = job.counts.scrape_truncated > 0;
  return [
    isCut && notice("busy", "Some pages were too large to scrape whole, so rows are missing."),
    limit && notice("busy", prose(`The job reached its \`--${limit}\`, and skipped the rest.`)),
    unmatched && notice("busy", "These selectors have matched nothing: ", h("code", {}, unmatched)),
  ];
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

  const links = ranked(counts.links_left_out).map(([word, number]) => {
    const { meaning, cure } = leftOut(word);
    return line(
      [...prose(meaning), cure && h("small", {}, prose(`Take them with ${cure}`))],
      number,
    );
  });
  return card(
    "Outcomes by reason",
    h(
      "ul",
      { class: "tally" },
      line(link("Fetched", { outcome: "fetched" }), counts.fetched),
      counts.unchanged > 0 && line(link("Unchanged", { outcome: "unchanged" }), counts.unchanged),
      ranked(counts.reasons).map(([word, n]) => line(link(reason(word), { reason: word }), n)),
    ),
    links.length > 0 && [h("h3", {}, "Links left out"), h("ul", { class: "tally" }, links)],
  );
}

/** @param {() => Job} job */
function question(job) {
  const url = h("input", { required: true, inputmode: "url", placeholder: "https://…" });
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
