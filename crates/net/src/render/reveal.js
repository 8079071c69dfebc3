// Goes down a page once before its screenshot, so that its lazy images load.

const MAX_HEIGHT = 16384;

// biome-ignore lint/correctness/noUnusedVariables: the tab calls it.
async function main() {
  for (const lazy of visible("[loading=lazy]")) lazy.setAttribute("loading", "eager");
  const height = Math.min(document.documentElement.scrollHeight, MAX_HEIGHT);
  for (let top = innerHeight; top < height; top += innerHeight) {
    scrollTo({ top, behavior: "instant" });
    await painted();
  }
  scrollTo({ top: 0, behavior: "instant" });
  return "revealed";
}
