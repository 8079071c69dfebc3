// One round of `--scroll` and `--click`. It says whether the round before made the page grow.

/** A clock or a counter changes a page's text by less than this. */
const NOISE = 16;

/** @param {{ scrolls: boolean, click: string | null, isLast: boolean }} order */
// biome-ignore lint/correctness/noUnusedVariables: the tab calls it.
async function main({ scrolls, click, isLast }) {
  // Our world's globals last as long as the document, and the page cannot see them.
  const world = /** @type {{ memory?: { most: number, pressed: WeakSet<Element> } }} */ (
    globalThis
  );
  world.memory ??= { most: -Infinity, pressed: new WeakSet() };
  const { memory } = world;
  // A list that reuses its rows grows only in height.
  const height = panes().reduce((sum, pane) => sum + pane.scrollHeight, 0);
  const size = trees().reduce((sum, tree) => sum + sizeOf(tree), height);
  const grew = size >= memory.most + NOISE;
  const hasShrunk = size <= memory.most - NOISE;
  memory.most = Math.max(memory.most, size);
  if (isLast) return { grew };

  const shown = click === null ? [] : visible(click);
  const matches = shown.filter(isPressable);
  const fresh = matches.filter((element) => !memory.pressed.has(element));
  // What folded the page up again is pressed once more, and what added nothing is left alone.
  const again = grew || hasShrunk ? matches : [];
  // A button that is disabled may only be loading.
  if (!scrolls && !shown.length) return "spent";
  for (const element of fresh.length ? fresh : again) {
    memory.pressed.add(element);
    element.scrollIntoView({ behavior: "instant" });
    element.dispatchEvent(
      new MouseEvent("click", { bubbles: true, cancelable: true, composed: true }),
    );
  }
  if (scrolls) await scrollDown();
  return { grew };
}

/** @param {Document | ShadowRoot} tree */
function sizeOf(tree) {
  const text = [...tree.children].reduce((sum, child) => sum + child.textContent.length, 0);
  return text + NOISE * tree.querySelectorAll("*").length;
}

/** @param {Element} element */
function isPressable(element) {
  return !element.matches(
    ":disabled, [aria-disabled=true], [aria-expanded=true], details[open] > summary",
  );
}

function panes() {
  const isPane = (/** @type {Element} */ element) =>
    element.scrollHeight > element.clientHeight &&
    /auto|scroll/.test(getComputedStyle(element).overflowY);
  return [document.scrollingElement ?? document.documentElement, ...visible("*").filter(isPane)];
}

async function scrollDown() {
  // Away and back, since a page hears only of changes.
  for (const margin of [innerHeight, 0]) {
    for (const pane of panes()) {
      pane.scrollTo({ top: pane.scrollHeight - pane.clientHeight - margin, behavior: "instant" });
    }
    await painted();
  }
  // A page that fits its window cannot move.
  if (scrollY === 0) document.dispatchEvent(new Event("scroll", { bubbles: true }));
}
