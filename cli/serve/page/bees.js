// The hive's portable Bees.

/** @import { Backend, Bee } from "./types.js" */
import { get } from "./api.js";
import { h, patch } from "./dom.js";
import { count, relative, size } from "./format.js";
import { poll } from "./live.js";
import { badge, empty, heading, table, twoLines } from "./parts.js";
import { jobLink } from "./route.js";

/** @param {HTMLElement} root @param {Backend} backend @param {AbortSignal} signal */
export function showBees(root, backend, signal) {
  const [errors, list] = [h("div"), h("div")];
  root.append(heading("Bees", "Other machines that fetch for this hive."), errors, list);
  const none = () =>
    empty(
      "No portable Bees",
      "The hive fetches by itself. To fetch from another machine, run `honeybee bee` there, and add it:",
      h("code", {}, `honeybee bees add https://bee.example.com${backend.flags}`),
    );
  poll(signal, errors, async () => {
    /** @type {Bee[]} */
    const bees = await get("/bees", signal);
    patch(list, bees.length ? beeTable(bees) : none());
  });
}

/** @param {Bee[]} bees */
function beeTable(bees) {
  return table(
    "Bees",
    [
      ["Bee", "wide"],
      ["State"],
      ["Job"],
      ["Batches", "number"],
      ["Requests", "number"],
      ["Size", "number"],
      ["Failures", "number"],
    ],
    bees.map((bee) => [
      bee.url,
      twoLines(h("b", {}, bee.url), bee.error ?? (bee.renders && "Can run pages' scripts")),
      [badge(bee.state), bee.retry_at && h("small", {}, ` next try ${relative(bee.retry_at)}`)],
      bee.job && h("a", { href: jobLink(bee.job) }, h("code", {}, bee.job)),
      count(bee.batches),
      count(bee.requests),
      size(bee.bytes),
      count(bee.failures),
    ]),
  );
}
