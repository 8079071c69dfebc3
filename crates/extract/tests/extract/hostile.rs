//! Bodies made to exhaust a crawler. Each is large enough that quadratic work would not end.

use honeybee_core::spec::ExtractOptions;
use honeybee_extract::LinkKind;
use honeybee_extract::limits::*;
use serde_json::json;

use crate::support::*;

fn numbered(count: usize, piece: impl Fn(usize) -> String) -> String {
    (0..count).map(piece).collect()
}

#[test]
fn links_beyond_the_limit_are_counted() {
    let total = MAX_REFERENCES + 1000;
    let page = read_html(numbered(total, |n| format!("<a href={n}>")));
    assert_eq!(page.links.len(), MAX_LINKS);
    assert_eq!(page.links_dropped, (total - MAX_LINKS) as u64);
}

#[test]
fn a_long_base_cannot_multiply_the_links_beyond_the_limit() {
    let anchors = numbered(3000, |n| format!("<a href={n:04}>"));
    let page = read_html(format!("<base href=/{}/>{anchors}", "a".repeat(8000)));
    let kept = MAX_LINK_BYTES / page.links[0].url.as_str().len();
    assert_eq!((page.links.len(), page.links_dropped), (kept, 3000 - kept as u64));
}

#[test]
fn a_giant_base_leaves_only_absolute_links() {
    let base = "a".repeat(1 << 20);
    let page = read_html(format!("<base href=/{base}/><a href=x><a href=http://a.test/y>"));
    assert_eq!((links(&page, LinkKind::Page), page.links_dropped), (vec!["/y"], 1));
}

#[test]
fn a_giant_link_is_counted_but_a_giant_fragment_or_data_url_is_not() {
    let long = "a".repeat(MAX_URL_BYTES);
    let page = read_html(format!("<a href=/{long}><a href=/x?&#{long}><a href=data:,{long}>"));
    assert_eq!((links(&page, LinkKind::Page), page.links_dropped), (vec!["/x?&"], 1));
}

#[test]
fn deep_nesting_cuts_the_tree_short_but_not_the_links() {
    for tag in ["<div>", "<b>", "<svg>", "<template shadowrootmode=open>", "<table><td>"] {
        let body = format!("<h1>Top</h1>{}<a href=/end>", tag.repeat(100_000));
        let page = scrape(&fields(&["top=h1", "deep=div:has(a)"]), "text/html", body);
        assert_eq!(links(&page, LinkKind::Page), ["/end"], "{tag}");
        assert_eq!(json!(page.scraped.fields), json!({"top": "Top", "deep": null}));
        assert!(page.scraped.truncated);
    }
}

#[test]
fn endless_attributes_are_passed_over() {
    let body = format!("<a id=first {} href=/last>", numbered(200_000, |n| format!("a{n} ")));
    let page = scrape(&fields(&["id=a@id"]), "text/html", body);
    assert_eq!(links(&page, LinkKind::Page), ["/last"]);
    assert_eq!(page.scraped.fields.unwrap()["id"], "first");
}

#[test]
fn endless_new_names_cut_the_tree_short_but_endless_new_classes_do_not() {
    let is_cut = |body| scrape(&fields(&["x=.x"]), "text/html", body).scraped.truncated;
    assert!(is_cut(numbered(2 * MAX_NAMES, |n| format!("<br data-name-{n}>"))));
    assert!(!is_cut(numbered(2 * MAX_NAMES, |n| format!("<br class=name-{n}>"))));
}

#[test]
fn a_host_too_long_for_dns_is_counted() {
    let long = "é".repeat(MAX_HOST_BYTES);
    let page =
        read_html(format!("<a href=//{long}><a href=https:{long}/><a href=//{long}@a.test>"));
    assert_eq!((links(&page, LinkKind::Page), page.links_dropped), (vec!["/"], 2));
}

#[test]
fn formatting_elements_cannot_multiply_the_tree() {
    let open = numbered(200, |n| format!("<b id={n} class='{}'>", "c ".repeat(5000)));
    let body = format!("<p>{open}{}", "<p>x".repeat(100_000));
    assert!(scrape(&fields(&["h=h1"]), "text/html", body).scraped.truncated);
}

#[test]
fn a_quadratic_selector_runs_out_of_steps_without_a_false_match() {
    let body =
        format!("<h1 class=x></h1>{}", format!("<p class={}>", "c".repeat(800)).repeat(2000));
    let page = scrape(&fields(&["none[]=p:not(.x ~ p)"]), "text/html", &body);
    assert_eq!((json!(page.scraped.fields), page.scraped.truncated), (json!({"none": []}), true));
}

#[test]
fn xpath_contains_and_filters_run_out_of_steps() {
    // A pattern pays for all the text after each match. This one spends most of the steps at once,
    // which keeps the test quick.
    let script = format!("<script>{}{}</script>", "A".repeat(4800), "b".repeat(640_000));
    let nested = format!("{}{}", "<div>".repeat(400), "a".repeat(100_000));
    let wide = numbered(1000, |n| format!("<p>{n}</p><i>-{n}</i>"));
    let is_cut = |field| {
        let row = ["spent[]=script | re:A", field];
        scrape(&fields(&row), "text/html", format!("{script}{wide}{nested}")).scraped.truncated
    };
    assert!(!is_cut("all[]=xpath://p[. = 5]"));
    for field in [
        "all[]=div:contains(b)",
        "all[]=xpath://div[contains(., 'b')]",
        "all[]=xpath://p/following::i/none",
        "one=xpath://p = //i",
        "one=xpath:translate(//div, //script, '')",
        "all[]=div | html | re:b",
        "all[]=div | markdown | re:b",
    ] {
        assert!(is_cut(field), "{field}");
    }
}

#[test]
fn a_long_table_is_read_by_next_siblings_in_linear_time() {
    let body = format!("<table>{}", "<tr class=a><td>1<tr><td>2".repeat(6000));
    let row = ["css=:scope + tr b", "xpath=xpath:following-sibling::tr[td][1]"];
    let scraped = scrape(&each(".a", &row), "text/html", body).scraped;
    assert_eq!((scraped.items.unwrap().len(), scraped.truncated), (6000, false));
}

#[test]
fn filters_take_linear_time_on_text_that_is_nearly_what_they_read() {
    for (filter, piece) in [
        ("json:$.a", "=[\""),
        ("json:$.a", "=[[1,"),
        ("number", "1 a "),
        ("number", "1,1"),
        ("date", "1 - may 1.1 "),
    ] {
        let body = format!("<script>{} 2</script>", piece.repeat(20_000));
        assert_eq!(value(&format!("=script | {filter}"), &body), json!(null), "{piece}");
    }
}

#[test]
fn nested_matches_stop_at_the_output_limit_and_still_lead_on() {
    let text = "a".repeat(100_000);
    let body = format!("<a href=/2></a>{}{text}", "<div>".repeat(400));
    let selectors = ExtractOptions { next: Some("a".into()), ..each("div", &["text=:scope"]) };
    let page = scrape(&selectors, "text/html", body);
    assert_eq!(links(&page, LinkKind::Next), ["/2"]);
    assert!(page.scraped.truncated);
    let items = page.scraped.items.unwrap();
    assert_eq!(items.len(), MAX_SCRAPED_BYTES / text.len());
    assert!(items.iter().all(|item| item["text"] == text));
}

#[test]
fn json_that_would_swell_is_not_parsed() {
    let wide = format!("[{}0]", "[],".repeat(400_000));
    let deep = format!("{}{}0{}", "[".repeat(100), "0,".repeat(10_000), "]".repeat(100));
    for (selector, body) in [("a=json:$[0]", wide), ("a=json:$..*..*..*", deep)] {
        let page = scrape(&fields(&[selector]), "application/json", body);
        assert_eq!(
            (json!(page.scraped.fields), page.scraped.truncated),
            (json!({"a": null}), true)
        );
    }
}

#[test]
fn a_gzip_bomb_is_read_up_to_the_limit() {
    let megabyte = gzip("x".repeat(1 << 20));
    let entry = |path| gzip(format!("<url><loc>{path}</loc></url>"));
    let bomb = [gzip("<urlset>"), entry("/in"), megabyte.repeat(2000), entry("/out")].concat();
    assert_eq!(links(&read_sitemap(bomb), LinkKind::Listed), ["/in"]);
}

#[test]
fn a_deep_sitemap_yields_what_came_before() {
    let page = read_sitemap(format!("<urlset><url><loc>/a</loc></url>{}", "<x>".repeat(500_000)));
    assert_eq!(links(&page, LinkKind::Listed), ["/a"]);
}

#[test]
fn a_url_too_deep_in_a_style_sheet_is_counted() {
    let css = format!("a {{ b: url('/top') }} {} url('/deep')", "a {".repeat(500_000));
    let page = read(&asset_reader(), "text/css", css);
    assert_eq!((links(&page, LinkKind::Asset), page.links_dropped), (vec!["/top"], 1));
}
