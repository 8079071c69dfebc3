// Runs before a page's scripts. It empties what the tab's last page left in its name and the session's storage,
// and puts in what the job's login left.

/** @param {{ origin: string, local: Record<string, string>, session: Record<string, string> } | null} kept */
// biome-ignore lint/correctness/noUnusedVariables: the tab calls it.
function main(kept) {
  if (window !== top) return;
  window.name = "";
  sessionStorage.clear();
  if (kept?.origin !== location.origin) return;
  for (const [key, value] of Object.entries(kept.local)) localStorage.setItem(key, value);
  for (const [key, value] of Object.entries(kept.session)) sessionStorage.setItem(key, value);
}
