// What was taken from a page, and from its line in a list.

/** @import { UrlRecord } from "./types.js" */
import { h } from "./dom.js";
import { counted, text } from "./format.js";
import { facts } from "./parts.js";

const SHOWN_ITEMS = 20;

/** @param {UrlRecord} record */
export function scraped({ meta, fields, detail, items, markdown, markdown_error }) {
  const parts = [];
  if (meta) parts.push(h("h3", {}, "From the list"), values(meta));
  if (fields) parts.push(h("h3", {}, "Fields"), values(fields));
  if (detail) parts.push(h("h3", {}, "Detail fields"), values(detail));
  if (items) {
    const cut = items.length > SHOWN_ITEMS ? `, of which the first ${SHOWN_ITEMS}` : "";
    const rows = items.slice(0, SHOWN_ITEMS).map((item) => h("li", {}, values(item)));
    parts.push(h("h3", {}, counted(items.length, "item") + cut), h("ol", { class: "items" }, rows));
  }
  if (markdown_error) parts.push(h("h3", {}, "Not converted"), h("p", {}, markdown_error));
  if (markdown) parts.push(h("h3", {}, "Markdown"), h("pre", { tabindex: 0 }, markdown));
  return parts;
}

/** @param {Record<string, unknown>} fields */
function values(fields) {
  return facts(Object.entries(fields).map(([name, value]) => [name, shown(value)]));
}

/** @param {unknown} value */
function shown(value) {
  const all = [value ?? []].flat().map((one) => text(one) || '""');
  if (!all.length) return h("i", { class: "muted" }, "no match");
  if (!Array.isArray(value)) return all;
  const list = all.map((one) => h("li", {}, one));
  return h("ul", { class: "values" }, list);
}
