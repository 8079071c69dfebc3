// The pieces that the views are made of. parts.css has their looks.

/** @import { Child } from "./dom.js" */
/** @import { Job } from "./types.js" */
import { h, svg } from "./dom.js";
import { count, moment, relative } from "./format.js";
import { withLabels } from "./options.js";
import { OUTCOMES, recorded } from "./states.js";

/** @type {Record<string, string>} */
const TONES = {
  finished: "good",
  fetched: "good",
  added: "good",
  running: "busy",
  registering: "busy",
  active: "busy",
  queued: "busy",
  changed: "busy",
  paused: "calm",
  unchanged: "calm",
  refused: "bad",
  failed: "bad",
  lost: "bad",
  down: "bad",
  gone: "bad",
};

/** @param {string} word @param {string} [tone] */
export function badge(word, tone = TONES[word] ?? "plain") {
  return h("span", { class: `badge ${tone}` }, word);
}

/** @param {"bad" | "busy"} tone @param {Child[]} children */
export function notice(tone, ...children) {
  return h(
    "p",
    { class: `notice ${tone}`, role: tone === "bad" ? "alert" : "status" },
    ...children,
  );
}

/** A sentence that may name options, and commands between backticks. @param {string} sentence */
export function prose(sentence) {
  return withLabels(sentence)
    .split("`")
    .map((part, at) => (at % 2 ? h("code", {}, part) : part));
}

/** @param {unknown} error */
export function failure(error) {
  return notice("bad", prose(error instanceof Error ? error.message : String(error)));
}

/**
 * What stands in for an empty list.
 * @param {string} title @param {string} advice @param {Child[]} more
 */
export function empty(title, advice, ...more) {
  const cell = (/** @type {number} */ x, /** @type {number} */ y) =>
    svg("path", { d: `M${x} ${y}l13 7.5v15l-13 7.5-13-7.5v-15z` });
  const comb = { viewBox: "0 0 60 60", "aria-hidden": "true" };
  return h(
    "div",
    { class: "empty", "data-key": "empty" },
    svg("svg", comb, cell(30, 2), cell(15, 28), cell(45, 28)),
    h("h2", {}, title),
    h("p", {}, prose(advice)),
    ...more,
  );
}

/** @param {string} title @param {Child[]} children */
export function card(title, ...children) {
  return h("section", { class: "card stack", "data-key": title }, h("h2", {}, title), ...children);
}

/** @param {string} title @param {string} purpose */
export function heading(title, purpose) {
  document.title = `${title} · Honeybee`;
  return h("header", {}, h("h1", {}, title), h("p", { class: "muted" }, purpose));
}

/**
 * On a phone, each row becomes a block whose cells are labelled.
 * @param {string} name
 * @param {[label: string, kind?: "wide" | "number"][]} columns
 * @param {[key: string, ...cells: Child[]][]} rows
 */
export function table(name, columns, rows) {
  const head = columns.map(([label, kind]) => h("th", { scope: "col", class: kind }, label));
  const body = rows.map(([key, ...cells]) =>
    h(
      "tr",
      { "data-key": key },
      columns.map(([label, kind], at) => h("td", { class: kind, "data-label": label }, cells[at])),
    ),
  );
  return h(
    "div",
    { class: "table", "data-key": name },
    h("table", { "aria-label": name }, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body)),
  );
}

/** A cell's main text, with a quieter line below. @param {Child} main @param {Child} [below] */
export function twoLines(main, below) {
  return [h("div", { class: "clamp" }, main), below && h("small", { class: "clamp" }, below)];
}

/** Names and values; one without a value is left out. @param {[string, Child][]} pairs */
export function facts(pairs) {
  const given = pairs.filter(([, value]) => value);
  return h(
    "dl",
    { class: "facts" },
    given.flatMap(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]),
  );
}

let fields = 0;

/** @param {string} label @param {HTMLElement} control @param {string} [hint] */
export function field(label, control, hint) {
  control.id = `field-${++fields}`;
  if (hint) control.setAttribute("aria-describedby", `${control.id}-hint`);
  return h(
    "div",
    { class: "field" },
    h("label", { for: control.id }, label),
    control,
    hint && h("small", { id: `${control.id}-hint` }, hint),
  );
}

/**
 * Shows what is wrong with a control, until it is edited. Without a message, takes that back.
 * @param {Element} control @param {string} [message]
 */
export function complain(control, message) {
  const id = `${control.id}-complaint`;
  document.getElementById(id)?.remove();
  control.ariaInvalid = message ? "true" : null;
  if (!message) return;
  control.setAttribute("aria-errormessage", id);
  control.after(h("small", { id, class: "complaint", role: "alert" }, message));
  control.addEventListener("input", () => complain(control), { once: true });
}

/** @param {[value: string, label: string][]} choices @param {string | null} [chosen] */
export function select(choices, chosen) {
  return h("select", {}, options(choices, chosen));
}

/** @param {[value: string, label: string][]} choices @param {string | null} [chosen] */
export function options(choices, chosen) {
  return choices.map(([value, label]) =>
    h("option", { value, "data-key": value, selected: value === chosen }, label),
  );
}

/** @param {string} time */
export function when(time) {
  return h("time", { datetime: time, title: moment(time) }, relative(time));
}

/** A job's outcomes as shares of all its URLs; the rest is queued. @param {Job} job */
export function progressBar({ counts }) {
  const [done, total] = [recorded(counts), recorded(counts) + counts.queued];
  let x = 0;
  const shares = OUTCOMES.map((outcome) => {
    const width = (100 * counts[outcome]) / Math.max(total, 1);
    x += width;
    return svg("rect", { class: outcome, x: `${x - width}%`, width: `${width}%`, height: "100%" });
  });
  const label = `${count(done)} of ${count(total)} URLs done`;
  return svg("svg", { class: "bar", role: "img", "aria-label": label }, shares);
}
