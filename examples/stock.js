// The script of stock.toml. A list page leads to one request for each product's stock.

/** @param {import("./honeybee").Page} page */
export function page(page) {
  if (page.url.endsWith("/api/stock")) {
    for (const { city, count } of page.json().stores) page.item({ city, count });
    return;
  }
  for (const product of page.select(".product")) {
    const [link] = product.select("h2 a");
    page.follow("/api/stock", {
      body: { sku: product.attr("data-sku") },
      meta: { name: link?.text, link: page.resolve(link?.attr("href") ?? "") },
    });
  }
}
