/** @param {import("../examples/honeybee").Page} page */
export function page(page) {
  for (const product of page.select("li.product")) {
    const [link] = product.select("h2 a");
    page.item({
      name: link?.text,
      sku: product.attr("data-sku"),
      price: Number(product.attr("data-price")),
      link: page.resolve(link?.attr("href") ?? ""),
    });
  }
  for (const next of page.select("a.next")) page.follow(next.attr("href") ?? "");
}
