/** @import * as honeybee from "../../../../examples/honeybee" */

/**
 * The functions of host.rs. An element is known to them by a number, and the page is 0.
 * @typedef {object} Host
 * @property {() => void} check_time
 * @property {() => string} url
 * @property {() => number} status
 * @property {() => string} headers As JSON.
 * @property {() => string} meta As JSON.
 * @property {() => string} body
 * @property {(scope: number, css: string) => number[]} select
 * @property {(element: number) => string} text
 * @property {(element: number) => string} html
 * @property {(element: number, name: string) => string | undefined} attr
 * @property {(reference: string) => string | undefined} resolve
 * @property {(row: unknown) => void} item
 * @property {(url: string, method?: string, body?: string, meta?: unknown) => void} follow
 * @property {() => boolean} keeps_log
 * @property {(line: string) => void} log
 */

/**
 * Builds what a script sees, and returns the function that runs it on the host's page.
 * @param {Host} host
 * @param {() => Promise<unknown>} topLevel Runs the script's file, and returns its `page`.
 * @param {(...ours: object[]) => void} freeze
 */
export default function prepare(host, topLevel, freeze) {
  class Element {
    #number;

    /** @param {number} number */
    constructor(number) {
      this.#number = number;
    }

    get text() {
      return host.text(this.#number);
    }

    get html() {
      return host.html(this.#number);
    }

    /** @param {string} name */
    attr(name) {
      return host.attr(this.#number, string(name, "an attribute's name")) ?? null;
    }

    /** @param {string} css */
    select(css) {
      return select(this.#number, css);
    }

    toJSON() {
      throw new TypeError("an element cannot be kept. Take its text, html or attr(name)");
    }
  }

  /**
   * @param {number} scope
   * @param {string} css
   */
  function select(scope, css) {
    return host.select(scope, string(css, "a selector")).map(toElement);
  }

  /** @param {number} number */
  function toElement(number) {
    return new Element(number);
  }

  /** @returns {honeybee.Page} */
  function newPage() {
    const headers = once(() => JSON.parse(host.headers()));
    const meta = once(() => JSON.parse(host.meta()));
    const text = once(host.body);
    return {
      url: host.url(),
      status: host.status(),
      get headers() {
        return headers();
      },
      get meta() {
        return meta();
      },
      get text() {
        return text();
      },
      json: () => JSON.parse(text()),
      select: (css) => select(0, css),
      resolve: (reference) => host.resolve(string(reference, "a URL")) ?? null,
      item: (row) => host.item(row),
      follow(url, options = {}) {
        if (typeof options !== "object") throw new TypeError("follow's options must be an object");
        const { method, body, meta, ...others } = options;
        for (const name in others) {
          throw new TypeError(`follow has no option "${name}". It has method, body and meta`);
        }
        host.follow(
          string(url, "the URL to follow"),
          method == null ? undefined : string(method, "method"),
          body == null ? undefined : asText(body),
          meta ?? undefined,
        );
      },
    };
  }

  /**
   * @param {unknown} value
   * @returns {string}
   */
  function show(value) {
    if (Object(value) !== value || value instanceof Error) return String(value);
    if (value instanceof Element) return value.html;
    if (Array.isArray(value) && value[0] instanceof Element) return `[${value.map(show)}]`;
    try {
      return asText(value);
    } catch {
      return Object.prototype.toString.call(value);
    }
  }

  /** @param {unknown[]} values */
  function log(...values) {
    if (host.keeps_log()) host.log(values.map(show).join(" ").toWellFormed());
  }

  Object.assign(globalThis, {
    console: { log, debug: log, info: log, warn: log, error: log },
    // The constructor catches even the engine's interruption, so a loop around it could go on.
    Promise: new Proxy(Promise, {
      construct(native, parts, subclass) {
        host.check_time();
        return Reflect.construct(native, parts, subclass);
      },
    }),
  });
  freeze(Element);

  return async () => {
    const page = await topLevel();
    if (typeof page !== "function") throw new TypeError("the exported `page` is not a function");
    const result = await page(newPage());
    if (/Generator$/.test(result?.[Symbol.toStringTag])) {
      throw new TypeError("`page` is a generator. Call page.item() and page.follow() instead");
    }
  };
}

/**
 * @param {unknown} value
 * @param {string} what
 */
function string(value, what) {
  if (typeof value === "string") return value.toWellFormed();
  throw new TypeError(`${what} must be a string, and is ${value === null ? value : typeof value}`);
}

/** @param {unknown} value */
function asText(value) {
  return typeof value === "string" ? value.toWellFormed() : JSON.stringify(value);
}

/**
 * @template T
 * @param {() => T} read
 */
function once(read) {
  /** @type {T | undefined} */
  let value;
  return () => {
    value ??= read();
    return value;
  };
}
