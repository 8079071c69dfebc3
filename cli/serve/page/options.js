// The job options that the form offers. A key is the API's, and with `-` for `_` the command's flag.

/** @import { Control, Key } from "./keys.js" */
import { KEYS } from "./keys.js";

/** @typedef {"text" | "integer" | "number" | "lines" | "switch" | string[]} Type A list is a choice of words. */
/** @typedef {Omit<Control, "card" | "position"> & {key: string, type: Type}} Option */

/** @type {Option} */
export const NAME = {
  key: "name",
  type: "text",
  label: "Name",
  hint: "Optional. Runs of one name are compared.",
};

export const GROUPS = [
  { title: "What to scrape", isOpen: true, options: options("Scrape") },
  { title: "Details, content and scripts", options: options("Extras") },
  { title: "Which links to take", crawlOnly: true, options: options("Links") },
  { title: "Pages that need a browser", options: options("Browser") },
  { title: "Logins and requests", options: options("Requests") },
  { title: "Pace and limits", options: options("Pace") },
  { title: "Lists and files", options: options("Files") },
  { title: "Runs", options: options("Runs") },
];

/** @param {string} card @returns {Option[]} */
function options(card) {
  const onCard = Object.entries(KEYS).flatMap(([key, schema]) => {
    const control = schema["x-form"];
    return control?.card === card
      ? { ...control, key, type: control.long ? "text" : typeOf(schema) }
      : [];
  });
  return onCard.sort((one, other) => one.position - other.position);
}

/** @param {Key} schema @returns {Type} */
function typeOf(schema) {
  const types = [schema.type].flat();
  if (schema.enum) return schema.enum.filter((word) => typeof word === "string");
  if (types.includes("boolean")) return "switch";
  if (types.includes("array")) return "lines";
  if (types.includes("string")) return "text";
  return types.includes("integer") ? "integer" : "number";
}

/** The option of this key or flag, if the form has it. @param {string} name */
export function optionOf(name) {
  const key = name.replace(/^--/, "").replaceAll("-", "_");
  return [NAME, ...GROUPS.flatMap((group) => group.options)].find((option) => option.key === key);
}

/** A sentence of the server's, with the form's labels in place of flags. @param {string} sentence */
export function withLabels(sentence) {
  return sentence.replace(/(?<=^|[\s(])(`?)(--[a-z-]+)\1(?: \(\w+_\w+\))?/g, (whole, _, flag) => {
    const label = optionOf(flag)?.label;
    return label ? `“${label}”` : whole;
  });
}
