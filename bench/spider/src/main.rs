//! `spider-peer URL FOLDER REQUESTS`: crawls with so many at once, and writes each page to a file.

use std::path::PathBuf;

use spider::tokio;
use spider::website::Website;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, url, folder, requests] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: spider-peer URL FOLDER REQUESTS".into());
    };
    tokio::runtime::Runtime::new()?.block_on(crawl(url, folder.into(), requests.parse()?))
}

async fn crawl(
    url: &str,
    folder: PathBuf,
    requests: usize,
) -> Result<(), Box<dyn std::error::Error>> {
    let mut website = Website::new(url);
    website.with_concurrency_limit(Some(requests)).with_respect_robots_txt(true).with_depth(0);
    let mut pages = website.subscribe(16_384);
    let writer = tokio::spawn(async move {
        while let Ok(page) = pages.recv().await {
            if page.status_code.is_success() {
                let path = folder.join(page.get_url().replace("://", "/"));
                std::fs::create_dir_all(path.parent().unwrap_or(&folder))?;
                std::fs::write(path, page.get_html_bytes_u8())?;
            }
        }
        std::io::Result::Ok(())
    });
    website.crawl_raw().await;
    website.unsubscribe();
    Ok(writer.await??)
}
