//! What a browser loads for a page or a style sheet.

use honeybee_extract::LinkKind;

use crate::support::*;

#[track_caller]
fn assert_assets(content_type: &str, body: &str, expected: &[&str]) {
    let page = read(&asset_reader(), content_type, body);
    assert_eq!(links(&page, LinkKind::Asset), expected, "{body}");
}

#[test]
fn assets_are_reported_only_when_asked_for() {
    let html = "<img src=/a><a href=/a><style>b { background: url(/b) }</style>";
    assert_eq!(read_html(html).links.len(), 1);
    assert_assets("text/html", html, &["/a", "/b"]);
}

#[test]
fn every_element_that_loads_something_gives_an_asset() {
    assert_assets(
        "text/html",
        "<link rel='Alternate StyleSheet' href=/1><link rel='shortcut icon' href=/2>
         <link rel=preload href=/3 imagesrcset='/4 2x'><script src=/5></script>
         <video src=/6 poster=/7><source src=/8><track src=/9></video><object data=/10></object>
         <input type=IMAGE src=/11><svg><use xlink:href='/12#i'/><style>@import '/13';</style></svg>
         <p style='background: url(&quot;/14&quot;)'>",
        &["/1", "/2", "/3", "/4", "/5", "/6", "/7", "/8", "/9", "/10", "/11", "/12", "/13", "/14"],
    );
}

#[test]
fn what_loads_nothing_is_no_asset() {
    assert_assets(
        "text/html",
        "<link rel=canonical href=/no><link rel=preconnect href=//b.test><img src=''>
         <img src='data:image/png;base64,AA'><input src=/no><svg><use href=#i /></svg>
         <template><img src=/no><style>@import '/no';</style></template>",
        &[],
    );
}

#[test]
fn a_source_set_is_split_only_at_commas_outside_urls() {
    assert_assets(
        "text/html",
        "<picture><source srcset=',/w_1,h_2/a 1x,/b 2x (c, d) ,\n/e, /f'></picture>",
        &["/w_1,h_2/a", "/b", "/e", "/f"],
    );
}

#[test]
fn a_style_sheet_gives_its_imports_and_urls() {
    assert_assets(
        "text/css",
        r#"@IMPORT /* c */ "a.css" print; @import url(/b);
           @font-face { src: URL( '/c?#iefix' ) format("woff"), u\72l(/d\)\20 e) }
           p { background: image-set("/f" 1x type("image/avif"), url("/g") 2x); content: "/no" }"#,
        &["/dir/a.css", "/b", "/c?", "/d)%20e", "/f", "/g"],
    );
}

#[test]
fn what_only_looks_like_a_css_url_is_skipped() {
    assert_assets(
        "text/css",
        r#"@namespace svg url(http://www.w3.org/2000/svg); /* url(/no) */
           p { content: "url(/no)"; a: my-url(/no); b: url(/n o); c: url(#id); d: url(); e: url(/yes) }"#,
        &["/yes"],
    );
}

#[test]
fn a_style_sheet_may_declare_its_charset() {
    let page = read(&asset_reader(), "text/css", b"@charset \"latin1\"; a { b: url(/\xE9) }");
    assert_eq!(links(&page, LinkKind::Asset), ["/%C3%A9"]);
}
