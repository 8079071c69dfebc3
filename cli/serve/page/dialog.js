// Modal dialogs. The browser keeps focus inside one, and gives it back when it closes.

/** @import { Attributes, Child } from "./dom.js" */
import { h } from "./dom.js";

/** @param {Attributes} attributes @param {Child[]} children */
export function openDialog(attributes, ...children) {
  const dialog = h("dialog", { closedby: "any", ...attributes }, ...children);
  const leave = () => dialog.close();
  // It is about the view that opened it, unless it cannot be dismissed.
  if (attributes.closedby !== "none") addEventListener("hashchange", leave);
  dialog.addEventListener("close", () => {
    removeEventListener("hashchange", leave);
    dialog.remove();
  });
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * Asks before something that cannot be undone.
 * @param {string} question @param {string} consequence @param {string} verb
 * @param {Child} [object] What tells the thing that it is about from others of its name.
 * @returns {Promise<boolean>}
 */
export function confirmed(question, consequence, verb, object) {
  const dialog = openDialog(
    { "aria-label": question },
    h(
      "form",
      { method: "dialog", class: "stack" },
      h("h2", {}, question),
      object && h("p", { class: "muted" }, object),
      h("p", {}, consequence),
      h(
        "div",
        { class: "row end" },
        h("button", {}, "Keep it"),
        h("button", { class: "danger", value: "yes" }, verb),
      ),
    ),
  );
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"));
  });
}
