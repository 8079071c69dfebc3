// The DOM as text that means the same when it is read from a file, or why it cannot be taken.

/** @param {{ selector: string | null, url: string, maxBytes: number }} order */
// biome-ignore lint/correctness/noUnusedVariables: the tab calls it.
function main({ selector, url, maxBytes }) {
  if (!/^https?:$/.test(location.protocol)) return "gone";
  if (selector !== null && !isMatched(selector)) return "unmatched";
  if (selector === null && !isParsed()) return "unparsed";

  declareUtf8();
  dropFallbacks();
  keepBase(url);
  const isXml = document.contentType === "application/xhtml+xml";
  const text = (isXml ? xml() : html()).toWellFormed();
  if (text.length > maxBytes || new TextEncoder().encode(text).length > maxBytes) {
    return "too_large";
  }
  return isXml ? { xhtml: text } : { html: text };
}

// Whether the document has been read, and its deferred scripts have run.
function isParsed() {
  const [timing] = performance.getEntriesByType("navigation");
  const hasRun =
    timing instanceof PerformanceNavigationTiming && timing.domContentLoadedEventStart > 0;
  return document.readyState === "complete" || hasRun;
}

function declareUtf8() {
  for (const meta of document.querySelectorAll("meta[charset]")) {
    meta.setAttribute("charset", "utf-8");
  }
  for (const meta of document.querySelectorAll("meta[http-equiv=content-type i]")) {
    meta.setAttribute("content", `${document.contentType}; charset=utf-8`);
  }
}

// Whoever reads the text runs no scripts, and would take these for part of the page.
function dropFallbacks() {
  for (const tree of trees()) {
    for (const fallback of tree.querySelectorAll("noscript")) fallback.remove();
  }
}

// After `history.pushState`, relative links start from a URL that the record does not have.
/** @param {string} url */
function keepBase(url) {
  const address = location.href.replace(/#.*/, "");
  if (address === url || document.querySelector("base[href]") !== null) return;
  const base = document.createElement("base");
  base.setAttribute("href", address);
  document.head?.prepend(base);
}

function xml() {
  const parts = [document.doctype, document.documentElement].filter((node) => node !== null);
  return parts.map((node) => new XMLSerializer().serializeToString(node)).join("\n");
}

function html() {
  const { doctype } = document;
  const start = doctype === null ? "" : `${new XMLSerializer().serializeToString(doctype)}\n`;
  return start + (flattened()?.outerHTML ?? "");
}
