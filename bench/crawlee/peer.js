// Crawlee's Playwright crawler: peer.js CHROMIUM START_URL. It writes a line for each page.

import { appendFileSync } from "node:fs";
import { PlaywrightCrawler } from "@crawlee/playwright";

const [executablePath, start] = process.argv.slice(2);
const crawler = new PlaywrightCrawler({
  minConcurrency: 4,
  maxConcurrency: 4,
  launchContext: { launchOptions: { executablePath, headless: true } },
  async requestHandler({ page, enqueueLinks }) {
    appendFileSync("titles", `${await page.locator("h1").textContent()}\n`);
    await enqueueLinks();
  },
});
await crawler.run([start]);
