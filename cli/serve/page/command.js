// A job as the command that starts it, safe to paste into sh, bash, zsh or fish.

/** @import { JobRequest } from "./types.js" */
import { optionOf } from "./options.js";

const WIDTH = 44;

/** @param {JobRequest} request @param {string} flags Those that lead to this hive, quoted. */
export function command({ kind, urls = [], ...options }, flags) {
  const parts = Object.entries(options).flatMap(([key, value]) => {
    const flag = `--${key.replaceAll("_", "-")}`;
    if (value === true) return flag;
    const values = [optionOf(key)?.file ?? value].flat().map(String);
    const mark = (/** @type {string} */ text) =>
      text.startsWith("-") || ["render", "netrc"].includes(key) ? "=" : " ";
    return values.map((text) => `${flag}${mark(text)}${word(text)}`);
  });
  if (flags) parts.push(flags.trim());
  const given = [urls].flat().map(String);
  if (given.some((url) => url.startsWith("-"))) parts.push("--", ...given.map(word));
  else parts.unshift(...given.map(word));

  const all = [`honeybee ${kind}`, ...parts];
  return all.join(all.join(" ").length > WIDTH ? " \\\n  " : " ");
}

/** @param {string} text */
function word(text) {
  if (/^[\w./:@+,-][\w./:@+,=-]*$/.test(text)) return text;
  const quoted = text
    // Even between single quotes, fish takes a backslash before a quote or another as an escape.
    .replace(/'|\\(?=['\\\p{Cc}]|$)/gu, (character) => `'\\${character}'`)
    // A terminal would act on a pasted control character.
    .replace(/\p{Cc}/gu, (character) => `'"$(printf '${octal(character)}')"'`);
  return `'${quoted}'`;
}

/** @param {string} character */
function octal(character) {
  const bytes = [...new TextEncoder().encode(character)];
  return bytes.map((byte) => `\\${byte.toString(8)}`).join("");
}
