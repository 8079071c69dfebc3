// What selectors took from a page.

/** @import { UrlRecord } from "./types.js" */
import { h } from "./dom.js";
import { counted, text } from "./format.js";
import { facts } from "./parts.js";

const SHOWN_ITEMS = 20;

/** @param {UrlRecord} record */
export function scraped({ fields, items }) {
  const parts = [];
  if (fields) parts.push(h("h3", {}, "Fields"), values(fields));
  if (items) {
    const cut = items.length > SHOWN_ITEMS ? `, of which the first ${SHOWN_ITEMS}` : "";
    const rows = items.slice(0, SHOWN_ITEMS).map((item) => h("li", {}, values(item)));
    parts.push(h("h3", {}, counted(items.length, "item") + cut), h("ol", { class: "items" }, rows));
  }
  return parts;
}

/** @param {Record<string, unknown>} fields */
function values(fields) {
  return facts(
    Object.entries(fields).map(([name, value]) => [
      name,
      value === null ? h("i", { class: "muted" }, "no match") : text(value) || '""',
    ]),
  );
}
