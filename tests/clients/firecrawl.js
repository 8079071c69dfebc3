// firecrawl.js API_URL PAGE_URL

import Firecrawl from "@mendable/firecrawl-js";

const [apiUrl, url] = process.argv.slice(2);
const client = new Firecrawl({ apiKey: "none", apiUrl });
const found = {
  scraped: (await client.scrape(url, { formats: ["markdown"] })).metadata.title,
  crawled: (await client.crawl(url, { limit: 10, pollInterval: 1 })).data.length,
  mapped: (await client.map(url)).links.length,
  batch: (await client.batchScrape([url], { pollInterval: 1 })).data.length,
};
console.log(JSON.stringify(found));
