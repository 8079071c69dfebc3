// The job options that the form offers. A key is the API's, and with `-` for `_` the command's flag.

/**
 * @typedef {object} Option
 * @property {string} key
 * @property {string} label
 * @property {"text" | "number" | "lines" | "switch" | string[]} type A list is a choice of words.
 * @property {string} [example] Shown while it is empty.
 * @property {string} [hint]
 */

/** @type {{title: string, isOpen?: boolean, crawlOnly?: boolean, options: Option[]}[]} */
export const GROUPS = [
  {
    title: "What to scrape",
    isOpen: true,
    options: [
      {
        key: "field",
        label: "Fields",
        type: "lines",
        example: "heading=h1\nlinks[]=main a@href",
        hint: "One NAME=SELECTOR a line: CSS, CSS@attribute, or json: and a JSONPath.",
      },
      {
        key: "each",
        label: "For each",
        type: "text",
        example: "article",
        hint: "Reads the fields once for each match.",
      },
      {
        key: "wait_for",
        label: "Wait for",
        type: "text",
        hint: "With scripts run: a selector to wait for.",
      },
      { key: "markdown", label: "Keep the text as Markdown", type: "switch" },
      { key: "render", label: "Run the page's scripts first", type: "switch" },
    ],
  },
  {
    title: "Which links to take",
    crawlOnly: true,
    options: [
      {
        key: "scope",
        label: "Scope",
        type: ["path", "host", "domain", "any"],
        hint: "By default, the start URL's folder.",
      },
      { key: "depth", label: "Depth", type: "number", example: "no limit" },
      {
        key: "follow",
        label: "Follow only",
        type: "text",
        example: "main a",
        hint: "A selector of links.",
      },
      {
        key: "next",
        label: "Next page",
        type: "text",
        example: "a.next",
        hint: "Paging costs no depth.",
      },
      { key: "include", label: "Include", type: "lines", hint: "One regular expression a line." },
      { key: "exclude", label: "Exclude", type: "lines", hint: "One regular expression a line." },
      { key: "assets", label: "Images, styles and scripts too", type: "switch" },
      { key: "sitemaps", label: "The sitemaps' URLs too", type: "switch" },
      { key: "check_links", label: "Test links that leave the scope", type: "switch" },
    ],
  },
  {
    title: "Pace and limits",
    options: [
      {
        key: "rate",
        label: "Requests a second",
        type: "number",
        example: "10",
        hint: "To each host; 0 is no limit.",
      },
      {
        key: "per_host",
        label: "Connections",
        type: "number",
        example: "4",
        hint: "To each host.",
      },
      { key: "max_pages", label: "Most pages", type: "number" },
      { key: "max_time", label: "Longest time", type: "text", hint: "Such as 90s or 2h." },
      { key: "max_cost", label: "Highest cost", type: "number", hint: "In US dollars." },
      {
        key: "robots",
        label: "robots.txt",
        type: ["obey", "ignore"],
        hint: "By default, only a crawl obeys it.",
      },
    ],
  },
  {
    title: "Lists and files",
    options: [
      {
        key: "output",
        label: "Output",
        type: "text",
        hint: "A folder under the server's, or s3://…. Without it, bodies stay in the hive.",
      },
      { key: "store", label: "Keep bodies as", type: ["files", "warc", "none"] },
      { key: "url_column", label: "URL column", type: "text", example: "found by itself" },
      { key: "skip_invalid", label: "Pass over lines that are no URL", type: "switch" },
      {
        key: "var",
        label: "Variables",
        type: "lines",
        example: "page=1..20",
        hint: "Each fills its {name} in the URLs.",
      },
    ],
  },
  {
    title: "Runs",
    options: [
      {
        key: "since",
        label: "Since",
        type: "text",
        hint: "An earlier job. Fetches only what has changed.",
      },
      { key: "every", label: "Repeat every", type: "text", hint: "Such as 6h, or a cron line." },
    ],
  },
];
