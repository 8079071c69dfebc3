// Keeps a view up to date by asking again.

/** @import { Job } from "./types.js" */
import { patch } from "./dom.js";
import { failure } from "./parts.js";
import { hasEnded } from "./states.js";

const FIRST_PAUSE_MS = 125;
const PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 15_000;

/**
 * Runs `load` until `signal` aborts, while the page is in view. The first waits are short, so that
 * what the user has just ordered shows at once. A slow reply makes the next wait longer, so that
 * watching a large job does not slow it. A failure shows in `errors`, beside what was last loaded,
 * until a later try succeeds.
 * @param {AbortSignal} signal @param {Element} errors @param {() => Promise<void>} load
 */
export async function poll(signal, errors, load) {
  for (let least = FIRST_PAUSE_MS; !signal.aborted; least = Math.min(2 * least, PAUSE_MS)) {
    const start = performance.now();
    try {
      await load();
      patch(errors);
    } catch (error) {
      if (!signal.aborted) patch(errors, failure(error));
    }
    if (signal.aborted) return;
    const pause = Math.min(Math.max(least, 3 * (performance.now() - start)), LONGEST_PAUSE_MS);
    await new Promise((resolve) => setTimeout(() => requestAnimationFrame(resolve), pause));
  }
}

/**
 * As `poll`, but it rests once it has shown all of a job that has ended.
 * @param {() => Job} job @param {AbortSignal} signal @param {Element} errors
 * @param {() => Promise<boolean>} load Returns whether the reply was complete.
 */
export function follow(job, signal, errors, load) {
  /** @type {string | null} */
  let shownEnd = null;
  return poll(signal, errors, async () => {
    const before = job();
    if (hasEnded(before) && shownEnd === String(before.ended_at)) return;
    if ((await load()) && hasEnded(before)) shownEnd = String(before.ended_at);
  });
}

/**
 * Returns a function that starts `task` afresh, and aborts the run before.
 * @param {AbortSignal} signal @param {(signal: AbortSignal) => unknown} task
 */
export function restartable(signal, task) {
  let run = new AbortController();
  return () => {
    run.abort();
    run = new AbortController();
    task(AbortSignal.any([signal, run.signal]));
  };
}

/** Waits for a break in typing. @param {() => void} action */
export function debounced(action) {
  let timer = 0;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, 200);
  };
}
