// The controls of job options: making them, reading them, and saying what is wrong with one.

/** @import { Option } from "./options.js" */
/** @import { JobRequest } from "./types.js" */
import { h } from "./dom.js";
import { optionOf, withLabels } from "./options.js";
import { complain, field, select } from "./parts.js";

export const AS_TYPED = { spellcheck: "false", autocapitalize: "off", autocomplete: "off" };
/** The smallest type that the server reads a whole number into has 32 bits. */
const MAX_INTEGER = 2 ** 32 - 1;

/** What is wrong with the control of one key. */
export class Mistake extends Error {
  /** @param {string} key @param {string} message */
  constructor(key, message) {
    super(message);
    this.key = key;
  }
}

/** @param {Option} option */
export function control({ key, label, type, example, hint, long }) {
  if (type === "switch") {
    return h("label", { class: "switch" }, h("input", { type: "checkbox", name: key }), label);
  }
  if (Array.isArray(type)) {
    const choice = select(["", ...type].map((word) => [word, word || "default"]));
    choice.name = key;
    return field(label, choice, hint);
  }
  const attributes = { ...AS_TYPED, name: key, placeholder: example };
  if (type === "lines" || long) {
    return field(label, h("textarea", { ...attributes, rows: long ? 4 : 2 }), hint);
  }
  // An input of type `number` drops what it does not like as it is typed, and so makes 10 of 0,10.
  return field(
    label,
    h("input", { ...attributes, inputmode: type === "integer" && "numeric" }),
    hint,
  );
}

/**
 * The options that are filled in. A number that cannot be read stays as it was typed.
 * @param {HTMLFormElement} form @param {Option[]} options
 */
export function read(form, options) {
  const data = new FormData(form);
  /** @type {JobRequest} */
  const request = {};
  /** @type {Mistake[]} */
  const mistakes = [];
  for (const { key, type, long } of options) {
    const typed = String(data.get(key) ?? "");
    const text = typed.trim();
    if (!text) continue;
    if (long) request[key] = typed;
    else if (type === "switch") request[key] = true;
    else if (type === "lines") request[key] = lines(text);
    else if (type === "integer" || type === "number") {
      const flaw = flawOf(text, type);
      if (flaw) mistakes.push(new Mistake(key, flaw));
      request[key] = flaw ? text : Number(text);
    } else request[key] = text;
  }
  return { request, mistakes };
}

/** @param {string} text @param {"integer" | "number"} type */
function flawOf(text, type) {
  if (type === "integer" && !/^\d+$/.test(text)) {
    return `“${text}” is not a whole number. Write digits only, such as 3 or 1000.`;
  }
  if (!/^(\d+\.?|\d*\.\d+)$/.test(text)) {
    return `“${text}” is not a number such as 2 or 0.10. Write a point before the decimals.`;
  }
  return Number(text) > MAX_INTEGER ? `${text} is too large.` : undefined;
}

/** @param {string} text */
export function lines(text) {
  return text.split("\n").flatMap((line) => line.trim() || []);
}

/**
 * Runs `send` if `mistakes` is empty. Those, and a refusal that is about one control, are shown at
 * their controls. Any other failure is thrown.
 * @param {HTMLFormElement} form @param {Mistake[]} mistakes @param {() => Promise<unknown>} send
 */
export async function checked(form, mistakes, send) {
  for (const invalid of form.querySelectorAll("[aria-invalid]")) complain(invalid);
  try {
    if (!mistakes.length) await send();
  } catch (error) {
    const mistake = error instanceof Error && asMistake(error);
    if (!mistake || !show(form, mistake)) throw error;
  }
  for (const mistake of mistakes.toReversed()) show(form, mistake);
}

/** The server starts a refusal with the flag, key or URL that it is about. @param {Error} error */
function asMistake(error) {
  if (error instanceof Mistake) return error;
  if (/^URL \d+: /.test(error.message)) return new Mistake("urls", error.message);
  const [, name = "", rest = ""] =
    error.message.match(/^(--[a-z-]+|[a-z_]+(?=:))(?: \(\w+\))?:? (.*)/s) ?? [];
  const option = optionOf(name);
  return option && new Mistake(option.key, rest);
}

/** Returns whether the control is there to be seen. @param {HTMLFormElement} form @param {Mistake} mistake */
function show(form, { key, message }) {
  const input = form.elements.namedItem(key);
  if (!(input instanceof HTMLElement)) return false;
  const label = optionOf(key)?.label;
  complain(input, withLabels(label ? `${label}: ${message}` : message));
  input.closest("details")?.setAttribute("open", "");
  input.focus();
  return input.checkVisibility();
}
