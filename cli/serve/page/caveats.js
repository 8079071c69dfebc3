// What a job or a report did not do, as the command says it, and what to do about it.

/** @import { Caveat, Job } from "./types.js" */
import { busy } from "./actions.js";
import { jobPath, post } from "./api.js";
import { checked, control, Mistake, read } from "./controls.js";
import { form, h } from "./dom.js";
import { optionOf } from "./options.js";
import { card, prose } from "./parts.js";
import { urlButton } from "./record.js";
import { hasEnded } from "./states.js";

const LIMITS = ["max_pages", "max_time", "max_cost"];

/** @param {Job} job @param {Caveat[]} caveats */
export function caveatList(job, caveats) {
  const items = caveats.map((caveat) => {
    const { kind, message, url } = caveat;
    const example = url && [
      kind === "redirected" ? " That page is " : " For example: ",
      urlButton(job, url),
    ];
    // The first pages of a crawl are seldom the ones that its selectors are for.
    const soFar = kind === "unmatched" && !hasEnded(job) && "So far, ";
    return h("li", {}, h("div", {}, soFar, prose(message), example, h("small", {}, cure(caveat))));
  });
  const attributes = {
    class: "caveats notice busy",
    "aria-label": "Caveats",
    "data-key": "caveats",
  };
  return items.length > 0 && h("ul", attributes, items);
}

/** @param {Caveat} caveat */
function cure({ kind, option: key, value }) {
  // The overview has a form for a limit.
  if (!key || kind === "stopped") return;
  const option = optionOf(key);
  if (!option)
    return `The form cannot change this; the command's --${key.replaceAll("_", "-")} can.`;
  if (option.type === "switch")
    return `In a new job, ${kind === "insecure" ? "untick" : "tick"} “${option.label}”.`;
  return value
    ? `In a new job, set “${option.label}” to ${value}.`
    : `In a new job, see “${option.label}”.`;
}

/** Offers to go on with a job that a limit has stopped. @param {Job} job */
export function raiseLimit({ id, state, stopped_by }) {
  const reached = optionOf(stopped_by ?? "");
  if (!reached || state !== "finished") return [];
  // The job may have come to another of its limits too.
  const limits = LIMITS.flatMap((key) => optionOf(key) ?? []);
  const [button, errors] = [h("button", { class: "primary" }, "Go on"), h("div")];
  const send = () => {
    const { request, mistakes } = read(element, limits);
    if (!Object.keys(request).length)
      mistakes.push(new Mistake(reached.key, "Give a higher limit."));
    return checked(element, mistakes, () => post(jobPath(id, "/resume"), request));
  };
  const offer = `Raise “${reached.label}”, which counts for the whole job, and it fetches what it skipped.`;
  const element = form(
    { class: "stack" },
    () => busy(button, errors, send),
    h("div", { class: "options" }, limits.map(control)),
    errors,
    h("div", { class: "row" }, button),
  );
  return [card("A limit stopped this job", h("p", { class: "muted" }, offer), element)];
}
