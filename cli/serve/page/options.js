// The job options that the form offers. A key is the API's, and with `-` for `_` the command's flag.

/** @import { Control, Key } from "./keys.js" */
import { KEYS } from "./keys.js";

/** @typedef {"text" | "number" | "lines" | "switch" | string[]} Type A list is a choice of words. */
/** @typedef {Control & {key: string, type: Type}} Option */

export const GROUPS = [
  { title: "What to scrape", isOpen: true, options: options("Scrape") },
  { title: "Which links to take", crawlOnly: true, options: options("Links") },
  { title: "Pace and limits", options: options("Pace") },
  { title: "Lists and files", options: options("Files") },
  { title: "Runs", options: options("Runs") },
];

/** @param {string} card @returns {Option[]} */
function options(card) {
  const onCard = Object.entries(KEYS).flatMap(([key, schema]) => {
    const control = schema["x-form"];
    return control?.card === card ? { ...control, key, type: typeOf(schema) } : [];
  });
  return onCard.sort((one, other) => one.position - other.position);
}

/** @param {Key} schema @returns {Type} */
function typeOf(schema) {
  const types = [schema.type].flat();
  if (schema.enum) return schema.enum;
  if (types.includes("boolean")) return "switch";
  if (types.includes("array")) return "lines";
  return types.includes("string") ? "text" : "number";
}
