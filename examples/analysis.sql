-- For each top folder of a site: its size, its failures, and its pages without a description.
SELECT
    regexp_extract(url, '://[^/]+(/([^/?]+/)?)', 1) AS folder,
    count(*) AS urls,
    count(*) FILTER (outcome = 'failed') AS failed,
    count(fields) FILTER ((fields ->> 'description') IS NULL) AS undescribed,
    sum(bytes) AS bytes,
    median(response_ms) AS median_ms
FROM 'pages.parquet'
GROUP BY folder
ORDER BY urls DESC, folder;
