// Ends once the page is ready to be taken. Its timers share a queue with the page's, so on a slow
// machine both are late together.

const POLL_MS = 50;

/** @param {{ selector: string | null, quietMs: number, restlessMs: number }} order */
// biome-ignore lint/correctness/noUnusedVariables: the tab calls it.
async function main({ selector, quietMs, restlessMs }) {
  try {
    if (selector !== null) document.querySelector(selector);
  } catch {
    return "bad_selector";
  }
  await until(() => document.readyState !== "loading");
  if (selector === null) await settled(quietMs, restlessMs);
  else if (!(await isMatchedSoon(selector))) return "unmatched";
  return "ready";
}

/** It gives up after a second, so that frames can be copied again. @param {string} selector */
async function isMatchedSoon(selector) {
  const end = performance.now() + 1000;
  await until(() => performance.now() > end || isMatched(selector));
  return performance.now() <= end || isMatched(selector);
}

/** @param {() => boolean} holds */
async function until(holds) {
  while (!holds()) await new Promise((resolve) => setTimeout(resolve, POLL_MS));
}

/**
 * @param {number} quietMs
 * @param {number} restlessMs
 */
async function settled(quietMs, restlessMs) {
  const { promise, resolve } = Promise.withResolvers();
  let quiet = setTimeout(resolve, quietMs);
  setTimeout(resolve, restlessMs);
  const observer = new MutationObserver(() => {
    clearTimeout(quiet);
    quiet = setTimeout(resolve, quietMs);
  });
  // Animations change other attributes for ever.
  const content = { childList: true, characterData: true, attributeFilter: ["href", "src"] };
  for (const tree of trees()) observer.observe(tree, { subtree: true, ...content });
  await promise;
  observer.disconnect();
}
