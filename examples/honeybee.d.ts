// The types of what a Honeybee script is given. Put this file beside the script, and write above
// its function:
//
//   /** @param {import("./honeybee").Page} page */

/** What can be kept in an item or a `meta`. `undefined` and `NaN` become null. */
export type Value =
  string | number | boolean | bigint | Date | null | undefined | readonly Value[] | Row;

export interface Row {
  readonly [name: string]: Value;
}

export interface Page {
  /** Where the body came from, after redirects. */
  readonly url: string;
  readonly status: number;
  /** By their names in lower case. Cookies and credentials are left out. */
  readonly headers: Readonly<Record<string, string | undefined>>;
  /** What `follow` was given for this page, or else the other columns of its row in a list. */
  readonly meta: Row;
  /** The whole body, decoded. */
  readonly text: string;
  /** The body, parsed. Throws if it is not JSON. */
  // biome-ignore lint/suspicious/noExplicitAny: as `JSON.parse` returns
  json(): any;
  /** The elements that match, in the page's order. A body that is not HTML has none. */
  select(css: string): Element[];
  /** A link as an absolute URL, or null if it is no URL. */
  resolve(link: string): string | null;
  /** Adds a row to the job's items. */
  item(row: Row): void;
  /** Has a crawl fetch this URL, which may be relative. */
  follow(url: string, options?: FollowOptions): void;
}

export interface Element {
  /** The text that a reader sees, with single spaces. */
  readonly text: string;
  /** The markup, with the element's own tags. */
  readonly html: string;
  /** The attribute as it is written, or null if the element has none of that name. */
  attr(name: string): string | null;
  /** The elements inside this one that match. `:scope` stands for this one. */
  select(css: string): Element[];
}

export interface FollowOptions {
  /** `POST` if there is a body, and otherwise `GET`. */
  method?: string;
  /** An object or an array is sent as JSON. */
  body?: string | Row | readonly Value[];
  /** Becomes `page.meta` there, and is kept in that page's record. */
  meta?: Row;
}
