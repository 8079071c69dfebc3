// The replies of docs/openapi.json, as far as the page reads them. Only the type checker loads this.

/** @typedef {"fetched" | "unchanged" | "failed" | "skipped" | "lost"} Outcome */

/**
 * @typedef {object} Job
 * @property {string} id
 * @property {string | null} name
 * @property {"get" | "crawl"} kind
 * @property {"registering" | "refused" | "running" | "paused" | "finished" | "cancelled"} state
 * @property {string | null} error
 * @property {string | null} stopped_by
 * @property {string | null} location
 * @property {string} created_at
 * @property {string | null} ended_at
 * @property {string | null} [since]
 * @property {Caveat[]} caveats
 * @property {number | null} run_seconds
 * @property {string} [first_url]
 * @property {Record<Outcome, number> & Tallies} counts
 * @property {{estimated_usd: number}} cost
 */

/**
 * @typedef {object} Tallies
 * @property {number} queued
 * @property {number} bytes
 * @property {Record<string, number>} reasons
 */

/**
 * @typedef {object} Caveat
 * @property {string} kind
 * @property {string} message
 * @property {string | null} url
 * @property {string | null} option
 * @property {string | null} value
 */

/**
 * @typedef {object} UrlRecord
 * @property {string} url
 * @property {Outcome} outcome
 * @property {string} [reason]
 * @property {string} [error]
 * @property {number} [status]
 * @property {string} [title]
 * @property {string} [content_type]
 * @property {number} [bytes]
 * @property {number} [response_ms]
 * @property {string} [change]
 * @property {string} [final_url]
 * @property {string} [fetched_at]
 * @property {number} [attempts]
 * @property {number} [depth]
 * @property {string} [parent]
 * @property {string} [duplicate_of]
 * @property {string} [path]
 * @property {object} [warc]
 * @property {{method: string, body?: string}} [request]
 * @property {boolean} [rendered]
 * @property {string} [screenshot]
 * @property {string} [markdown]
 * @property {string} [markdown_error]
 * @property {Record<string, unknown>} [meta]
 * @property {Record<string, unknown>} [fields]
 * @property {Record<string, unknown>} [detail]
 * @property {Record<string, unknown>[]} [items]
 */

/** @typedef {Omit<UrlRecord, "request"> & {request?: string, request_id?: string}} Listed */

/**
 * @typedef {object} Lookup
 * @property {"recorded" | "queued" | "left_out" | "not_reached" | "unseen"} state
 * @property {string} url
 * @property {boolean} [finds_assets]
 * @property {UrlRecord} [record]
 * @property {string} [linked_from]
 * @property {string} [rule]
 */

/**
 * @typedef {object} Host
 * @property {string} host
 * @property {number} fetched
 * @property {number} failed
 * @property {number} skipped
 * @property {number} blocked
 * @property {number} retried
 * @property {number} rate_limited
 * @property {number} queued
 * @property {number | null} response_ms
 * @property {string | null} held_until
 */

/** @typedef {{at: string, recorded: number, skipped: number, queued: number}} Point */
/** @typedef {{depth: number, text?: string, name?: string, id?: string | null, class?: string | null}} Part */
/** @typedef {{parts: Part[], is_cut: boolean}} Skeleton */

/**
 * @typedef {object} Tried
 * @property {string[]} links
 * @property {Record<string, string>} left_out
 * @property {Record<string, unknown>[]} [rows]
 * @property {string[]} [log]
 * @property {Skeleton | null} [skeleton]
 */

/** @typedef {UrlRecord & Tried} Trial */
/** @typedef {{stack: string | null, flags: string}} Backend */
/** @typedef {Record<string, string | number | boolean | string[]>} JobRequest */

/**
 * @typedef {object} Bee
 * @property {string} url
 * @property {"idle" | "active" | "down"} state
 * @property {boolean} renders
 * @property {string | null} job
 * @property {number} batches
 * @property {number} requests
 * @property {number} bytes
 * @property {number} failures
 * @property {string | null} error
 * @property {string | null} retry_at
 */

/**
 * @typedef {object} Schedule
 * @property {string} id
 * @property {string | null} name
 * @property {string} every
 * @property {"get" | "crawl"} kind
 * @property {string} next_at
 * @property {string} last_job
 * @property {Job["state"] | null} last_state
 * @property {number} runs
 */

/**
 * What a tab of a job is given.
 * @typedef {object} Tab
 * @property {HTMLElement} root
 * @property {() => Job} job The latest that is known of the job.
 * @property {URLSearchParams} query
 * @property {AbortSignal} signal Aborted when the user leaves.
 */

export {};
