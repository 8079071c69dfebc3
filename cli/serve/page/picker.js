// Shows a page's text, and proposes a selector for the part that is clicked.
//
// The server sends only names, ids, classes and text. Selectors are tried on elements made from those
// in a document that is never shown, and the user sees plain spans.

/** @import { Skeleton } from "./types.js" */
import { AS_TYPED } from "./controls.js";
import { openDialog } from "./dialog.js";
import { form, h, patch } from "./dom.js";
import { count, counted } from "./format.js";
import { facts, field } from "./parts.js";
import { fieldName, itemsOf, selectorOf } from "./selectors.js";

/** @typedef {{each: string, field: string}} Choice What to put in the form. */

/** @param {Skeleton} skeleton @param {string} each The form's. @param {(choice: Choice) => void} use */
export function pick(skeleton, each, use) {
  const { root, view, shown, hidden } = build(skeleton);
  const name = h("input", { ...AS_TYPED, required: true, pattern: "[^=]+" });
  const proposal = h(
    "div",
    { role: "status" },
    "Click a value. For a list, click it in two items.",
  );
  const add = h("div", { class: "row bottom", hidden: true }, field("Call it", name));
  add.append(h("button", { class: "primary" }, "Add to the form"));
  /** @type {Element | undefined} */
  let last;
  let chosen = { each: "", selector: "" };

  view.onclick = ({ target }) => {
    const clicked = hidden.get(target);
    if (!clicked) return;
    const items = each ? itemAround(clicked, each) : last && itemsOf(clicked, last, root);
    // The form's fields are read inside its items, and would mean something else without them.
    if (each && !items) {
      add.hidden = true;
      return patch(proposal, "That is outside the items. To pick it, first clear “For each”.");
    }
    const css = selectorOf(clicked, items?.item ?? root);
    chosen = {
      each: items?.each ?? "",
      selector: clicked.localName === "img" ? `${css}@src` : css,
    };
    const scopes = items ? [...root.querySelectorAll(items.each)] : [root];
    const matches = scopes.flatMap((it) => (css === ":scope" ? it : (it.querySelector(css) ?? [])));
    for (const marked of view.querySelectorAll(".item, .match")) marked.className = "";
    for (const item of items ? scopes : []) shown.get(item)?.classList.add("item");
    for (const match of matches) shown.get(match)?.classList.add("match");
    const without = scopes.length - matches.length;
    const lacking = without ? `, ${count(without)} without this value` : "";
    const list = items && [
      h("code", {}, items.each),
      ` · ${counted(scopes.length, "item")}${lacking}`,
    ];
    patch(
      proposal,
      facts([
        ["For each", list],
        ["Selector", h("code", {}, chosen.selector)],
      ]),
    );
    [last, name.value, add.hidden] = [clicked, fieldName(clicked), false];
  };
  const submit = () => {
    dialog.close();
    use({ each: chosen.each, field: `${name.value.trim()}=${chosen.selector}` });
  };
  const close = h("button", { type: "button", onclick: () => dialog.close() }, "Close");
  const dialog = openDialog(
    { class: "picker", "aria-label": "Pick from the page" },
    form(
      { class: "row spread bottom" },
      submit,
      proposal,
      h("div", { class: "row bottom" }, add, close),
    ),
    view,
    skeleton.is_cut && h("small", {}, "The page is large, and only its start is shown."),
  );
}

/** The item of the form's own `each` that holds an element. @param {Element} element @param {string} each */
function itemAround(element, each) {
  try {
    const item = element.closest(each);
    return item && { each, item };
  } catch {
    // It is no CSS.
    return undefined;
  }
}

/** @param {Skeleton} skeleton */
function build({ parts }) {
  const inert = document.implementation.createHTMLDocument();
  const [root, view] = [inert.createElement("div"), h("div", { class: "picked", tabindex: 0 })];
  /** @type {Map<Element, Element>} */
  const shown = new Map([[root, view]]);
  /** @type {Map<unknown, Element>} */
  const hidden = new Map();
  /** @type {Element[]} The elements that are open, by depth. */
  const open = [root];
  for (const { depth, text, name = "", id, class: className } of parts) {
    const parent = open[depth] ?? root;
    if (text !== undefined) {
      shown.get(parent)?.append(text);
      continue;
    }
    const element = inert.createElement(/^[a-z][\w:.-]*$/i.test(name) ? name : "unknown");
    if (id) element.id = id;
    if (className) element.className = className;
    const span = h("span", { "data-tag": element.localName });
    parent.append(element);
    shown.get(parent)?.append(span);
    shown.set(element, span);
    hidden.set(span, element);
    open[depth + 1] = element;
  }
  return { root, view, shown, hidden };
}
