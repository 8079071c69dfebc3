-- A table over all the jobs that ran with `--results s3://my-files/pages`.
-- Athena takes one statement at a time.
CREATE EXTERNAL TABLE pages (
    `url` string,
    `final_url` string,
    `seq` bigint,
    `meta` string,
    `outcome` string,
    `reason` string,
    `error` string,
    `status` bigint,
    `content_type` string,
    `bytes` bigint,
    `sha256` string,
    `fetched_at` timestamp,
    `response_ms` bigint,
    `attempts` bigint,
    `etag` string,
    `last_modified` string,
    `depth` bigint,
    `parent` string,
    `path` string,
    `warc` string,
    `duplicate_of` string,
    `checked` boolean,
    `change` string,
    `title` string,
    `fields` string,
    `items` string,
    `scrape_truncated` boolean,
    `markdown` string,
    `rate_limited` boolean,
    `usage` string,
    `headline` string,
    `author` string,
    `date` date,
    `language` string,
    `description` string,
    `canonical` string,
    `request` string,
    `final_method` string,
    `anchors` string,
    `unreadable` string,
    `markdown_reason` string,
    `markdown_error` string,
    `detail` string,
    `not_kept` boolean,
    `text` string,
    `digest` string,
    `matches` string,
    `row` bigint,
    `width` bigint,
    `height` bigint,
    `mislabelled` boolean,
    `redirects` string,
    `rendered` boolean,
    `shell` boolean,
    `screenshot` string,
    `more_to_load` boolean,
    `requests_failed` boolean,
    `requested` string
)
PARTITIONED BY (`day` string, `job` string)
STORED AS PARQUET
LOCATION 's3://my-files/pages/';

-- Adds the jobs that have ended since it last ran.
MSCK REPAIR TABLE pages;

-- The size and the failures of each run.
SELECT day, job, count(*) AS urls, count_if(outcome = 'failed') AS failed, sum(bytes) AS bytes
FROM pages
GROUP BY day, job
ORDER BY job;
