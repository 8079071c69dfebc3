// The form that starts a job.

/** @import { Option } from "./options.js" */
/** @import { Backend, JobRequest } from "./types.js" */
import { post, upload } from "./api.js";
import { command } from "./command.js";
import { form, h, patch } from "./dom.js";
import { GROUPS } from "./options.js";
import { action, busy, card, field, heading, select } from "./parts.js";
import { previewCard } from "./preview.js";
import { jobLink } from "./route.js";

/** More pasted URLs than this are a list: too long for a command line, and soon for a request. */
const MAX_URLS = 100;
const AS_TYPED = { spellcheck: "false", autocapitalize: "off", autocomplete: "off" };

/** @param {HTMLElement} root @param {Backend} backend @param {AbortSignal} signal */
export function showForm(root, backend, signal) {
  const urls = h("textarea", { ...AS_TYPED, rows: 3, placeholder: "https://example.com/docs/" });
  const file = h("input", { type: "file" });
  const name = h("input", { ...AS_TYPED, name: "name" });
  const groups = GROUPS.map(({ title, isOpen, crawlOnly, options }) =>
    h(
      "details",
      { class: crawlOnly ? "card crawl-only" : "card", open: isOpen },
      h("summary", {}, title),
      h("div", { class: "options" }, options.map(control)),
    ),
  );
  const [line, note, errors] = [h("pre", { tabindex: 0 }), h("small"), h("div")];
  const start = h("button", { class: "primary" }, "Start the job");

  const showCommand = () => {
    const pasted = lines(urls.value);
    const isList = pasted.length > MAX_URLS;
    const input = [...(file.files ?? [])].map((list) => `./${list.name}`);
    if (isList) input.unshift("urls.txt");
    const request = read(element);
    patch(line, command({ ...request, urls: isList ? [] : pasted, input }, backend.flags));
    patch(
      note,
      isList && "Save the pasted URLs as urls.txt first. ",
      request.kind === "get" &&
        !request.output &&
        "From here, the files stay in the hive unless you give an Output.",
    );
  };
  const submit = async () => {
    const [pasted, lists] = [lines(urls.value), /** @type {Blob[]} */ ([...(file.files ?? [])])];
    if (!pasted.length && !lists.length) {
      urls.focus();
      throw new Error("Paste at least one URL, or choose a list.");
    }
    if (pasted.length > MAX_URLS) lists.unshift(new Blob([pasted.splice(0).join("\n")]));
    const input = await Promise.all(lists.map(upload));
    const job = await post("/jobs", { ...read(element), urls: pasted, input });
    if (!signal.aborted) location.hash = jobLink(job.id);
  };
  const copy = action("Copy", errors, async () => {
    getSelection()?.selectAllChildren(line);
    // There is no clipboard over plain HTTP from another machine. The selection then has to do.
    await navigator.clipboard?.writeText(line.textContent);
  });

  const element = form(
    { class: "new", oninput: showCommand },
    () => busy(start, errors, submit),
    h(
      "div",
      { class: "stack" },
      card(
        "What to fetch",
        h(
          "div",
          { class: "kinds", role: "radiogroup", "aria-label": "Kind of job" },
          kind("crawl", "Crawl", "Follow the links from these pages"),
          kind("get", "Download", "Fetch just these URLs, as files"),
        ),
        field("URLs", urls, "One a line."),
        h(
          "div",
          { class: "options" },
          field("Or a list", file, "Text, CSV, JSON Lines, Parquet or Excel."),
          field("Name", name, "Optional. Runs of one name are compared."),
        ),
      ),
      groups,
    ),
    h(
      "div",
      { class: "stack side" },
      card(
        "The same job as a command",
        line,
        note,
        errors,
        h("div", { class: "row" }, start, copy),
      ),
      previewCard(() => ({ ...read(element), urls: lines(urls.value).slice(0, 1) })),
    ),
  );
  root.append(
    heading("New job", "Only the URLs are needed. The rest has polite defaults."),
    element,
  );
  showCommand();
}

/** @param {string} value @param {string} title @param {string} meaning */
function kind(value, title, meaning) {
  const radio = h("input", { type: "radio", name: "kind", value, checked: value === "crawl" });
  return h("label", {}, radio, h("b", {}, title), h("small", {}, meaning));
}

/** @param {Option} option */
function control({ key, label, type, example, hint }) {
  if (type === "switch") {
    return h("label", { class: "switch" }, h("input", { type: "checkbox", name: key }), label);
  }
  if (Array.isArray(type)) {
    const choice = select(["", ...type].map((word) => [word, word || "default"]));
    choice.name = key;
    return field(label, choice, hint);
  }
  const attributes = { ...AS_TYPED, name: key, placeholder: example };
  if (type === "lines") return field(label, h("textarea", { ...attributes, rows: 2 }), hint);
  return field(label, h("input", { ...attributes, type, step: type === "number" && "any" }), hint);
}

/** The options that are filled in. @param {HTMLFormElement} element @returns {JobRequest} */
function read(element) {
  const data = new FormData(element);
  const typed = (/** @type {string} */ key) => String(data.get(key) ?? "").trim();
  /** @type {JobRequest} */
  const request = { kind: typed("kind") };
  if (typed("name")) request.name = typed("name");
  const groups = GROUPS.filter((group) => request.kind === "crawl" || !group.crawlOnly);
  for (const { key, type } of groups.flatMap((group) => group.options)) {
    const text = typed(key);
    if (!text) continue;
    if (type === "switch") request[key] = true;
    else if (type === "number") request[key] = Number(text);
    else request[key] = type === "lines" ? lines(text) : text;
  }
  return request;
}

/** @param {string} text */
function lines(text) {
  return text.split("\n").flatMap((line) => line.trim() || []);
}
