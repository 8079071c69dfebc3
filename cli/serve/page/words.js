// What the API's short words mean. A word that is missing here is shown as it is.

import { withLabels } from "./options.js";

/** @type {Record<string, string>} */
const REASONS = {
  http_status: "The server answered with an error",
  timeout: "Too slow for the timeout",
  too_large: "Over the size limit",
  dns: "The host's name was not found",
  connect: "The host could not be reached",
  certificate: "The certificate is not trusted",
  tls: "No secure connection could be made",
  network: "No valid response came",
  truncated: "The body broke off",
  decoding: "The body's compression is damaged",
  redirect: "The redirects lead nowhere",
  checksum: "Not the body that the list describes",
  file_name: "No name was free for the file",
  login: "Not opened by the login",
  logout: "Redirected to a URL that would log out",
  poison: "It killed every worker that fetched it",
  render: "The browser could not load it",
  script: "The job's script failed on it",
  unexpected: "Not of the expected kind or size",
  robots_unavailable: "The host's rules for robots could not be read",
  robots: "Forbidden by robots.txt",
  excluded: "Redirected to an excluded URL",
  private_address: "Not on the public internet",
  exists: "Downloaded by an earlier job",
  max_pages: "Beyond the page limit",
  max_time: "Beyond the time limit",
  max_cost: "Beyond the cost limit",
  cancelled: "Still queued at the cancel",
  opted_out: "Its owner refuses the job's purpose",
  worker_died: "Held by a worker that died",
};

/** @type {Record<string, [meaning: string, cure?: string]>} */
const LEFT_OUT = {
  outside_path: ["Outside the start URL's folder", "set --scope to host"],
  outside_host: ["On another host of the site", "set --scope to domain"],
  outside_domain: ["On another site", "add that site to the URLs"],
  depth: ["Beyond the depth limit", "raise --depth"],
  excluded: ["Matches --exclude"],
  not_included: ["Matches nothing in --include"],
  not_selected: ["Not selected by --follow or --next"],
  nofollow: ["On a page marked nofollow", "set --robots to ignore"],
  logout: ["It would log out"],
  trap: ["A trap: a growing address, or a new session id"],
  too_many_links: ["Beyond the limit for one page"],
  not_a_crawl: ["Chosen by the script, in a job that follows no links"],
};

/** @param {string} word */
export function isReason(word) {
  return Object.hasOwn(REASONS, word);
}

/** @param {string} word */
export function reason(word) {
  return REASONS[word] ?? word;
}

/** Why a link was left out, and what to do in a new job to take it. @param {string} word */
export function leftOut(word) {
  const [meaning, cure] = LEFT_OUT[word] ?? [word];
  return { meaning: withLabels(meaning), cure: cure && withLabels(cure) };
}
