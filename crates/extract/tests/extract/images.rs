//! Links, fields and Markdown agree on an image's URL.

use honeybee_core::spec::ExtractOptions;
use honeybee_extract::LinkKind;

use crate::support::*;

#[test]
fn links_fields_and_markdown_find_the_same_image() {
    let options = ExtractOptions { assets: true, markdown: true, ..fields(&["image=img@src"]) };
    for html in [
        "<img src='data:image/gif;base64,R0' data-src=/a.jpg>",
        "<img src=/blank.gif DATA-LAZY-SRC=/a.jpg><noscript><img src=/a.jpg></noscript>",
        "<img data-original=/a.jpg data-lazy=true>",
        "<img src=/a.jpg data-src='' data-lazyload=1 data-srcset='/a_{width}.jpg 1x'>",
        "<img src=/a.jpg data-src='data:,' srcset='/b.jpg 2x'>",
        "<img src=/blank.gif data-srcset='/a.jpg 800w, /b.jpg 90w'>",
        "<img src=about:blank srcset='/b.jpg, /a.jpg 1.5x'>",
        "<picture><source srcset=/b.avif> <source data-srcset=/a.jpg> <img src=data:,></picture>",
    ] {
        let page = scrape(&options, "text/html", html);
        assert!(links(&page, LinkKind::Asset).contains(&"/a.jpg"), "{html}");
        assert_eq!(page.scraped.fields.unwrap()["image"], "http://a.test/a.jpg", "{html}");
        assert_eq!(page.scraped.markdown.unwrap().trim(), "![](http://a.test/a.jpg)", "{html}");
    }
}

#[test]
fn lazy_backgrounds_media_and_frames_are_found_and_switches_are_not() {
    let html = "<div data-bg=/1.jpg></div><p data-bg='url(/2.jpg)' data-bgset='/3.jpg 2x'>
        <video data-src=/4.mp4 data-poster=/5.jpg></video><iframe data-src=/frame></iframe>
        <p data-bg=dark data-background='rgba(0,0,0,.5)' data-src=/no.json><img data-lazy=on>";
    let page = read(&asset_reader(), "text/html", html);
    assert_eq!(links(&page, LinkKind::Asset), ["/1.jpg", "/2.jpg", "/3.jpg", "/4.mp4", "/5.jpg"]);
    assert_eq!(links(&page, LinkKind::Page), ["/frame"]);
}
