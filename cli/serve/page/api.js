// Calls to the API of docs/openapi.json, on the server that sent this page.

import { h } from "./dom.js";
import { askForToken, token } from "./token.js";

/** A refusal, with the server's own sentence about cause and cure. */
export class Problem extends Error {
  /** @param {number} status Zero if no reply came. @param {string} detail */
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/** @param {string} id @param {string} rest @param {Record<string, string>} query */
export function jobPath(id, rest = "", query = {}) {
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
  return `/jobs/${encodeURIComponent(id)}${rest}${search.size ? `?${search}` : ""}`;
}

/** @param {string} path @param {RequestInit} options @returns {Promise<Response>} */
export async function call(path, options = {}) {
  const [headers, offered] = [new Headers(options.headers), token()];
  if (offered) headers.set("Authorization", `Bearer ${offered}`);
  const response = await fetch(path, { ...options, headers }).catch(() => {
    throw new Problem(0, "The server does not answer. Is honeybee serve still running?");
  });
  if (response.status === 401) {
    if (offered === token()) await askForToken();
    return call(path, options);
  }
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  throw new Problem(response.status, problem.detail ?? `The server answered ${response.status}.`);
}

/** @param {string} path @param {AbortSignal} [signal] */
export async function get(path, signal) {
  return (await call(path, { signal })).json();
}

/** @param {string} path @param {object} [body] @param {Record<string, string>} [more] Headers. */
export async function post(path, body, more) {
  const headers = { "Content-Type": "application/json", ...more };
  return (await call(path, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

/**
 * Returns what to give as a job's `input`. A stack's own place for it is on S3, which this page
 * may not call, so the list goes through the server.
 * @param {Blob} list @returns {Promise<string>}
 */
export async function upload(list) {
  const { input } = await post("/uploads");
  await call(`/uploads/${input.replace("upload:", "")}`, { method: "PUT", body: list });
  return input;
}

/**
 * The first `limit` bytes of a reply. The rest is not downloaded.
 * @param {string} path @param {number} limit @param {AbortSignal} [signal]
 */
export async function head(path, limit, signal) {
  const { body, headers } = await call(path, { signal });
  const reader = body?.getReader();
  const pieces = [];
  let size = 0;
  while (reader && size <= limit) {
    const { value } = await reader.read();
    if (!value) break;
    pieces.push(value);
    size += value.length;
  }
  await reader?.cancel();
  return { blob: new Blob(pieces).slice(0, limit), isCut: size > limit, headers };
}

/**
 * Saves a reply as a file. It is fetched first, since a link can neither carry the token nor show
 * why it failed. The type keeps a browser from ever opening it as a page of ours.
 * @param {string} path @param {string} name
 */
export async function save(path, name) {
  const content = await (await call(path)).blob();
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
