// The form that starts a job.

/** @import { Choice } from "./picker.js" */
/** @import { List } from "./start.js" */
/** @import { Backend } from "./types.js" */
import { action, busy } from "./actions.js";
import { command } from "./command.js";
import { AS_TYPED, checked, control, lines, Mistake, read } from "./controls.js";
import { confirmed } from "./dialog.js";
import { form, h, patch } from "./dom.js";
import { remember, restore } from "./draft.js";
import { GROUPS, NAME, optionOf } from "./options.js";
import { card, complain, field, heading } from "./parts.js";
import { preview } from "./preview.js";
import { missing } from "./reopen.js";
import { jobLink } from "./route.js";
import { start } from "./start.js";

/** More pasted URLs than this are a list: too long for a command line, and soon for a request. */
const MAX_URLS = 100;

/** @param {HTMLElement} root @param {Backend} backend @param {AbortSignal} signal */
export function showForm(root, backend, signal) {
  const placeholder = "https://example.com/docs/";
  const urls = h("textarea", { ...AS_TYPED, name: "urls", rows: 3, placeholder });
  const file = h("input", { type: "file", name: "list" });
  const [line, note, errors] = [h("pre", { tabindex: 0 }), h("small"), h("div")];
  const result = h("div", { class: "stack", "aria-live": "polite" });

  const typed = () => {
    const { request, mistakes } = readForm(element);
    const pasted = lines(urls.value);
    // Variables fill only the URLs that are given one by one.
    const isList = pasted.length > MAX_URLS && !request.var;
    /** @type {List[]} */
    const lists = isList ? [{ key: "urls", name: "URLs", content: new Blob([urls.value]) }] : [];
    for (const content of file.files ?? [])
      lists.push({ key: "list", name: content.name, content });
    request.urls = isList ? [] : pasted;
    return { request, mistakes, lists, isList };
  };
  const showCommand = () => {
    const { request, lists, isList } = typed();
    const input = lists.map(({ key, name }) => (key === "urls" ? "urls.txt" : `./${name}`));
    patch(line, command({ ...request, input }, backend.flags));
    patch(
      note,
      isList && "Save the pasted URLs as urls.txt first. ",
      Object.keys(request).map((key) => {
        const { label, file } = optionOf(key) ?? {};
        return file && `Save “${label}” as ${file} first. `;
      }),
      Object.keys(request).some((key) => optionOf(key)?.secret) &&
        "It shows your secrets, which a shell's history would keep. ",
      request.kind === "get" &&
        !request.output &&
        "From here, the files stay in the hive unless you give an Output.",
    );
  };
  const edited = () => {
    remember(element);
    showCommand();
  };

  const startButton = action("Start the job", errors, () => {
    const { request, mistakes, lists } = typed();
    if (!urls.value.trim() && !lists.length) {
      mistakes.unshift(new Mistake("urls", "Paste at least one URL, or choose a list."));
    }
    return checked(element, mistakes, async () => {
      const job = await start(request, lists, errors, signal);
      if (!signal.aborted) location.hash = jobLink(job.id);
    });
  });
  startButton.className = "primary";
  const copy = action("Copy", errors, async () => {
    getSelection()?.selectAllChildren(line);
    // There is no clipboard over plain HTTP from another machine. The selection then has to do.
    await navigator.clipboard?.writeText(line.textContent);
  });
  const clear = action("Clear", errors, async () => {
    const consequence = "The URLs and options that you typed are forgotten.";
    if (!(await confirmed("Clear the form?", consequence, "Clear the form"))) return;
    element.reset();
    for (const invalid of element.querySelectorAll("[aria-invalid]")) complain(invalid);
    patch(result);
    edited();
  });
  // It is the form's only submit button, so Enter in a field never starts a job.
  const previewButton = h("button", {}, "Preview the first URL");
  const tryFirstUrl = () => {
    const { request, mistakes } = typed();
    const first = lines(urls.value).slice(0, 1);
    if (!first.length) mistakes.unshift(new Mistake("urls", "Paste a URL to preview."));
    return checked(element, mistakes, async () => {
      patch(result, await preview({ ...request, urls: first }, use));
    });
  };
  const use = (/** @type {Choice} */ choice) => {
    addSelectors(element, choice);
    edited();
    previewButton.click();
  };

  const element = form(
    { class: "new", oninput: edited },
    () => busy(previewButton, result, tryFirstUrl),
    h("div", { class: "stack" }, sources(urls, file), GROUPS.map(group)),
    h(
      "div",
      { class: "stack side" },
      card(
        "The same job as a command",
        line,
        note,
        errors,
        h("div", { class: "row" }, startButton, copy, clear),
      ),
      card(
        "Preview",
        h("p", { class: "muted" }, "Fetches one page, and shows what the job would take from it."),
        h("div", { class: "row" }, previewButton),
        result,
      ),
    ),
  );
  root.append(
    heading("New job", "Only the URLs are needed. The rest has polite defaults."),
    ...missing(),
    element,
  );
  const lost = restore(element);
  if (lost) complain(file, `Choose ${lost} again. A browser forgets a file when the page reloads.`);
  showCommand();
}

/** @param {HTMLFormElement} element @param {Choice} choice */
function addSelectors(element, { each, field }) {
  const named = (/** @type {string} */ key) =>
    /** @type {HTMLInputElement} */ (element.elements.namedItem(key));
  named("each").value = each;
  named("field").value = [...lines(named("field").value), field].join("\n");
  named("field").closest("details")?.setAttribute("open", "");
}

/** @param {HTMLElement} urls @param {HTMLElement} file */
function sources(urls, file) {
  return card(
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
      control(NAME),
    ),
  );
}

/** @param {string} value @param {string} title @param {string} meaning */
function kind(value, title, meaning) {
  const radio = h("input", { type: "radio", name: "kind", value, checked: value === "crawl" });
  return h("label", {}, radio, h("b", {}, title), h("small", {}, meaning));
}

/** @param {(typeof GROUPS)[number]} group */
function group({ title, isOpen, crawlOnly, options }) {
  return h(
    "details",
    { class: crawlOnly ? "card crawl-only" : "card", open: isOpen },
    h("summary", {}, title),
    h("div", { class: "options" }, options.map(control)),
  );
}

/** @param {HTMLFormElement} element */
function readForm(element) {
  const kind = String(new FormData(element).get("kind"));
  const groups = GROUPS.filter((group) => kind === "crawl" || !group.crawlOnly);
  const filled = read(element, [NAME, ...groups.flatMap((group) => group.options)]);
  filled.request.kind = kind;
  return filled;
}
