// What was typed into the form, kept until the user clears it or closes the tab.

/** @import { Attempt } from "./start.js" */
import { optionOf } from "./options.js";

const KEY = "honeybee-draft";

/**
 * @typedef {object} Draft
 * @property {Record<string, string>} values A chosen list is here by its name.
 * @property {string[]} [missing] What a reopened job did not give back.
 * @property {Attempt} [attempt] A start whose reply has not come.
 */

/** @type {Draft} */
export const draft = JSON.parse(sessionStorage.getItem(KEY) ?? '{"values": {}}');
/** @type {File | undefined} A browser does not let a page keep this across a reload. */
let list;

export function store() {
  try {
    // A browser may write its session to disk, so secrets last only until a reload.
    const storable = Object.entries(draft.values).filter(([key]) => !optionOf(key)?.secret);
    sessionStorage.setItem(KEY, JSON.stringify({ ...draft, values: Object.fromEntries(storable) }));
    removeEventListener("beforeunload", askFirst);
  } catch {
    // It is over the browser's quota, and so only in memory.
    sessionStorage.removeItem(KEY);
    addEventListener("beforeunload", askFirst);
  }
}

/** @param {Event} event */
function askFirst(event) {
  event.preventDefault();
}

/** Takes the place of all that was typed. @param {Record<string, string>} values @param {string[]} missing */
export function replace(values, missing) {
  [draft.values, draft.missing, draft.attempt, list] = [values, missing, undefined, undefined];
  store();
}

/** @param {HTMLFormElement} form */
export function remember(form) {
  [draft.values, draft.missing, draft.attempt, list] = [{}, undefined, undefined, undefined];
  for (const [key, value] of new FormData(form)) {
    if (value instanceof File && value.name) list = value;
    draft.values[key] = value instanceof File ? value.name : value;
  }
  store();
}

/**
 * Fills the form in again, and unfolds what has a value.
 * @param {HTMLFormElement} form @returns {string | undefined} The name of a list that is gone.
 */
export function restore(form) {
  let lost;
  for (const [key, value] of Object.entries(draft.values).filter(([, value]) => value)) {
    const input = form.elements.namedItem(key);
    if (input instanceof HTMLInputElement && input.type === "file") {
      const chosen = new DataTransfer();
      if (list) chosen.items.add(list);
      else lost = value;
      input.files = chosen.files;
    } else if (input instanceof HTMLInputElement && input.type === "checkbox") input.checked = true;
    else if (input && "value" in input) input.value = value;
    if (input instanceof Element) input.closest("details")?.setAttribute("open", "");
  }
  return lost;
}
