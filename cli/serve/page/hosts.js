// A job's hosts: who is slow, blocked, limiting our rate or backing off.

/** @import { Host, Tab } from "./types.js" */
import { get, jobPath } from "./api.js";
import { form, h, patch } from "./dom.js";
import { count, counted, duration, relative } from "./format.js";
import { debounced, follow, restartable } from "./live.js";
import { badge, empty, field, select, table, twoLines } from "./parts.js";
import { indexing } from "./records.js";
import { jobLink } from "./route.js";

const SLOW_MS = 1000;
/** Of the URLs that were fetched, how many may have needed another try. */
const UNSTEADY_SHARE = 0.1;

/** @param {Tab} tab */
export function showHosts({ root, job, signal }) {
  const [errors, list] = [h("div"), h("div", { class: "stack" })];
  const q = h("input", { type: "search", placeholder: "Part of a name" });
  const sort = select([
    ["urls", "Most URLs"],
    ["queued", "Longest queue"],
    ["failed", "Most failures"],
    ["blocked", "Most blocked"],
    ["response_ms", "Slowest"],
  ]);
  const load = restartable(signal, (signal) =>
    follow(job, signal, errors, async () => {
      const path = jobPath(job().id, "/hosts", { q: q.value.trim(), sort: sort.value });
      /** @type {{hosts: Host[], total: number, unindexed: number}} */
      const { hosts, total, unindexed } = await get(path, signal);
      const advice = q.value ? "None has that in its name." : "They appear as URLs are queued.";
      const cut = total > hosts.length ? `The first ${count(hosts.length)} of ` : "";
      patch(
        list,
        unindexed > 0 && indexing(unindexed),
        total > 0 ? hostTable(job().id, hosts) : empty("No hosts", advice),
        total > 0 &&
          h(
            "small",
            {},
            `${cut}${counted(total, "host")}. Blocked counts the URLs refused by robots.txt or with 401, 403 or 429.`,
          ),
      );
      return unindexed === 0;
    }),
  );
  const bar = { class: "filters", role: "search", oninput: debounced(load) };
  root.append(form(bar, load, field("Search", q), field("Order", sort)), errors, list);
  load();
}

/** @param {string} id @param {Host[]} hosts */
function hostTable(id, hosts) {
  const numbers = ["Fetched", "Failed", "Skipped", "Blocked", "Retried", "Queued", "Answers in"];
  return table(
    "Hosts",
    [["Host", "wide"], ["State"], ...numbers.map(numberColumn)],
    hosts.map((host) => [
      host.host,
      h("a", { class: "name", href: jobLink(id, "records", { host: host.host }) }, host.host),
      state(host),
      count(host.fetched),
      count(host.failed),
      count(host.skipped),
      count(host.blocked),
      count(host.retried),
      count(host.queued),
      host.response_ms !== null && duration(host.response_ms),
    ]),
  );
}

/** @param {string} label @returns {[string, "number"]} */
function numberColumn(label) {
  return [label, "number"];
}

/** @param {Host} host */
function state(host) {
  const isMost = (/** @type {number} */ urls) =>
    2 * urls > host.fetched + host.failed + host.skipped;
  if (host.held_until) {
    return [badge("backing off", "busy"), h("small", {}, ` ends ${relative(host.held_until)}`)];
  }
  if (isMost(host.blocked)) return badge("blocked", "bad");
  if (isMost(host.failed)) return badge("failing", "bad");
  if (host.rate_limited > 0) {
    const answers = `Asked us to slow down for ${counted(host.rate_limited, "URL")}`;
    return twoLines(badge("rate-limited", "busy"), answers);
  }
  if (host.retried > UNSTEADY_SHARE * host.fetched && host.fetched > 0)
    return badge("unsteady", "busy");
  if ((host.response_ms ?? 0) >= SLOW_MS) return badge("slow", "busy");
  return host.fetched > 0 ? badge("fine", "good") : badge("not reached");
}
