// A stored body, as source text or as a picture. It is never parsed as a page, so it can neither
// run nor load anything.

/** @import { UrlRecord } from "./types.js" */
import { action } from "./actions.js";
import { head, save } from "./api.js";
import { h } from "./dom.js";
import { size } from "./format.js";
import { failure } from "./parts.js";

const TEXT_BYTES = 256 * 1024;
const PICTURE_BYTES = 16 * 1024 * 1024;
/** SVG is not among them: it can hold scripts. */
const PICTURES = /^image\/(png|jpeg|gif|webp|avif)\b/;

/** @param {string} path @param {UrlRecord} record @param {AbortSignal} signal */
export function showBody(path, record, signal) {
  const name = new URL(record.url).pathname.split("/").at(-1) || "index.html";
  const errors = h("div");
  const download = action("Download the body", errors, () => save(path, name));
  const section = h(
    "section",
    { class: "stack" },
    h("div", { class: "row spread" }, h("h3", {}, "Body"), download),
    errors,
  );
  preview(path, record, signal).then(
    (nodes) => section.append(...nodes),
    (error) => section.append(failure(error)),
  );
  return section;
}

/** @param {string} path @param {UrlRecord} record @param {AbortSignal} signal */
async function preview(path, { content_type = "", bytes = 0 }, signal) {
  const picture = content_type.match(PICTURES)?.[0];
  if (picture && bytes <= PICTURE_BYTES)
    return [await image(path, picture, "The stored picture", signal)];
  const { blob, isCut } = await head(path, TEXT_BYTES, signal);
  const source = decoder(content_type).decode(await blob.arrayBuffer());
  if (source.includes("\0")) return [h("small", {}, "It is not text. Download it to open it.")];
  const shown = h("pre", { tabindex: 0, "aria-label": "The body's text" }, source);
  return isCut ? [shown, h("small", {}, `These are its first ${size(TEXT_BYTES)}.`)] : [shown];
}

/** @param {string} path @param {AbortSignal} signal */
export function showScreenshot(path, signal) {
  const section = h("section", { class: "stack" }, h("h3", {}, "Screenshot"));
  image(path, "image/png", "A screenshot of the page", signal).then(
    (picture) => section.append(picture),
    (error) => section.append(failure(error)),
  );
  return section;
}

/** @param {string} path @param {string} type @param {string} alt @param {AbortSignal} signal */
async function image(path, type, alt, signal) {
  const { blob } = await head(path, PICTURE_BYTES, signal);
  const src = URL.createObjectURL(new Blob([blob], { type }));
  signal.addEventListener("abort", () => URL.revokeObjectURL(src));
  return h("img", { src, alt });
}

/** @param {string} contentType */
function decoder(contentType) {
  try {
    return new TextDecoder(contentType.match(/charset="?([\w-]+)/i)?.[1]);
  } catch {
    // The site named a charset that does not exist.
    return new TextDecoder();
  }
}
