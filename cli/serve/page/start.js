// Sends the form's job to the server, once however often it takes.

/** @import { Job, JobRequest } from "./types.js" */
import { get, jobPath, Problem, post, upload } from "./api.js";
import { Mistake } from "./controls.js";
import { h, patch } from "./dom.js";
import { draft, store } from "./draft.js";
import { poll } from "./live.js";
import { notice } from "./parts.js";
import { jobLink } from "./route.js";

/** @typedef {{key: "urls" | "list", name: string, content: Blob}} List `key` is its control's. */
/** @typedef {{key: string, input: string[]}} Attempt An `Idempotency-Key`, and the lists' uploads. */

/**
 * Returns once the lists are read, so that a bad line is shown beside the form that can mend it.
 * @param {JobRequest} request @param {List[]} lists
 * @param {Element} status Says what is going on meanwhile. @param {AbortSignal} signal
 */
export async function start(request, lists, status, signal) {
  const attempt = draft.attempt ?? { key: newKey(), input: await Promise.all(lists.map(send)) };
  const { key, input } = attempt;
  keep(attempt);
  /** @type {Job} */
  let job;
  try {
    job = await post("/jobs", { ...request, input }, { "Idempotency-Key": key });
  } catch (error) {
    // After any other failure the job may exist, and the same key then finds it.
    if (error instanceof Problem && error.status >= 400 && error.status < 500) keep(undefined);
    throw error;
  }
  if (input.length) job = await registered(job, status, signal);
  keep(undefined);
  if (job.state === "refused") throw refusal(job.error ?? "", input, lists);
  return job;
}

/** @param {Attempt | undefined} attempt */
function keep(attempt) {
  draft.attempt = attempt;
  store();
}

/** `crypto.randomUUID` is missing over plain HTTP from another machine. */
function newKey() {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}

/** @param {List} list */
async function send({ key, name, content }) {
  if (!content.size) throw new Mistake(key, `${name} is empty.`);
  try {
    await content.slice(0, 1).arrayBuffer();
  } catch {
    throw new Mistake(key, `${name} has changed since it was chosen. Choose it again.`);
  }
  return upload(content);
}

/** @param {Job} job @param {Element} status @param {AbortSignal} visit */
async function registered(job, status, visit) {
  const errors = h("div");
  const link = h("a", { href: jobLink(job.id) }, "See the job.");
  patch(status, notice("busy", "Reading the list… ", link), errors);
  const done = new AbortController();
  let latest = job;
  await poll(AbortSignal.any([visit, done.signal]), errors, async () => {
    latest = await get(jobPath(job.id), visit);
    if (latest.state !== "registering") done.abort();
  });
  patch(status);
  return latest;
}

/**
 * The server knows an uploaded list only by the start of an id, which the user never saw.
 * @param {string} error @param {string[]} input @param {List[]} lists
 */
function refusal(error, input, lists) {
  const at = input.findIndex((id) => error.startsWith(id.slice(0, "upload:".length + 8)));
  const list = lists[at];
  return list
    ? new Mistake(
        list.key,
        error.replace(/^upload:\w+/, () => list.name),
      )
    : new Error(error);
}
