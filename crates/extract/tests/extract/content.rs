//! Which parts of a page are taken for its content.

use honeybee_core::spec::ExtractOptions;
use honeybee_extract::Reader;
use honeybee_extract::limits::MAX_SCORED_BLOCKS;
use serde_json::json;

use crate::support::*;

const HTML: &str = "text/html; charset=utf-8";
const ENGLISH: [&str; 4] = [
    "The harbour reopened on Monday, three weeks after a storm tore away its northern wall.",
    "Engineers said that the repairs, which cost more than planned, should last for fifty years.",
    "Most of the fleet had sheltered further down the coast, and the first boats came back at dawn.",
    "The council will meet next month to decide who pays, and whether the old light is restored.",
];
const JAPANESE: [&str; 4] = [
    "嵐で北側の防波堤が崩れてから三週間がたち、港は月曜日に再開された。",
    "技術者によると、修理には予定より多くの費用がかかったが、五十年はもつという。",
    "漁船の多くは南の海岸に避難しており、最初の船は夜明けとともに戻ってきた。",
    "市議会は来月、費用の負担と、古い灯台を復元するかどうかを決める予定だ。",
];

fn markdown(html: &str) -> String {
    read(&markdown_reader(), HTML, html).scraped.markdown.unwrap().trim_end().replace(ORIGIN, "")
}

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    cases.iter().for_each(|(html, expected)| assert_eq!(markdown(html), *expected, "{html}"));
}

/// Enough of them for the model to be asked.
fn paragraphs(sentences: [&str; 4]) -> String {
    (0..4).map(|n| format!("<p>{} {}</p>", sentences[n], sentences[(n + 1) % 4])).collect()
}

/// A page with no element that says where its content is, whose clutter is all marked `CLUTTER`.
fn site(story: &str) -> String {
    let repeat = |count, piece: &str| -> String {
        (0..count).map(|n| piece.replace('%', &n.to_string())).collect()
    };
    let menu = repeat(12, "<li><a href=/topic/%>CLUTTER topic %</a>");
    let teasers = repeat(
        5,
        "<div class=card><img src=/CLUTTER%.jpg><h3><a href=/story/%>CLUTTER story number % that \
         you may also like</a></h3></div>",
    );
    let comments = repeat(
        3,
        "<li class=comment><div class=comment-author>CLUTTER reader %</div><div class=comment-body>\
         <p>CLUTTER I have lived here for % years, and I never thought that I would see it.</div>",
    );
    format!(
        "<title>Harbour reopens | The Post</title><meta property=og:type content=article>\
         <div class=top><ul>{menu}</ul></div>\
         <div class=page><div class=story><h1>Harbour reopens</h1><div class=text>{story}</div></div>\
         <div class=related>{teasers}</div><div id=comments><ol>{comments}</ol></div></div>\
         <div class=bottom><a href=/terms>CLUTTER terms</a> © CLUTTER 2020</div>"
    )
}

#[test]
fn an_article_is_told_from_its_site_in_any_script() {
    for sentences in [ENGLISH, JAPANESE] {
        let article = paragraphs(sentences);
        let expected = article.replace("<p>", "\n\n").replace("</p>", "");
        assert_eq!(markdown(&site(&article)), format!("# Harbour reopens{expected}"));
    }
}

#[test]
fn what_an_article_holds_stays_whole() {
    let text = paragraphs(ENGLISH);
    let found = markdown(&site(&format!(
        "{text}<h2>Costs</h2><table><tr><th>Part<th>Sum<tr><td><a href=/wall>Wall</a><td>9</table>\
         <p><img src=/wall.jpg alt=Wall></p><pre>a\n<div class=share>b</div></pre>\
         <ul><li>{}<li><a href=/map>Map</a></ul>{text}",
        ENGLISH[0]
    )));
    let whole = format!(
        "## Costs\n\n| Part | Sum |\n| --- | --- |\n| [Wall](/wall) | 9 |\n\n![Wall](/wall.jpg)\n\n\
         ```\na\nb\n```\n\n- {}\n- [Map](/map)\n\n",
        ENGLISH[0]
    );
    assert!(found.contains(&whole) && !found.contains("CLUTTER"), "{found}");
}

#[test]
fn a_formula_stays_with_the_text_that_leads_to_it() {
    let formula = "<div class=share><a href=/x><math><mi>x</mi></math></a></div>";
    let found = markdown(&site(&(paragraphs(ENGLISH) + formula)));
    assert!(found.contains("$`x`$"), "{found}");
}

#[test]
fn no_wrapper_loses_the_article() {
    let story = format!("<h1>Harbour reopens</h1>{}", paragraphs(ENGLISH));
    for page in [
        format!("<div role=dialog><main>Sign up</main></div><main>{story}</main>"),
        format!("<main>Sign up</main><div>{story}</div>"),
        format!("<div aria-hidden=true><div style='display:none'>{story}</div></div>Close"),
        format!("<nav><a href=/>Home</a><div>{story}"),
        format!("<div class='page has-cookie-banner'>{story}</div>"),
        format!("<header><form><div class=sidebar>{story}"),
    ] {
        let found = markdown(&page);
        assert!(ENGLISH.iter().all(|sentence| found.contains(sentence)), "{page}: {found}");
    }
}

#[test]
fn hidden_text_does_not_replace_an_article_that_is_shown() {
    let hidden = format!("<div hidden><h1>CLUTTER</h1>{}</div>", paragraphs(JAPANESE).repeat(9));
    let found = markdown(&(site(&paragraphs(ENGLISH)) + &hidden));
    assert!(found.contains(ENGLISH[0]) && !found.contains("CLUTTER"), "{found}");
}

#[test]
fn a_manual_keeps_even_its_lists_of_links() {
    let index: String = (0..60).map(|n| format!("<p><a href=/{n}>Chapter {n}</a>")).collect();
    for mark in ["<meta name=generator content='DocBook XSL'>", "<div class=documentwrapper>"] {
        let found = markdown(&format!("{mark}{}{index}<footer>Foot", paragraphs(ENGLISH)));
        assert_eq!((found.matches("Chapter").count(), found.contains("Foot")), (60, false));
    }
}

#[test]
fn a_page_with_too_many_blocks_is_judged_by_its_markup() {
    let found = markdown(&format!("Site<main>{}", "<p><a href=/>a</a>".repeat(MAX_SCORED_BLOCKS)));
    assert_eq!(found, vec!["[a](/)"; MAX_SCORED_BLOCKS].join("\n\n"));
}

#[test]
fn what_a_reader_can_unfold_is_content() {
    let folds = [
        "<button aria-controls=a>When?</button><div id=a hidden>On Mondays.</div>",
        "<button aria-expanded=false>When?</button> <div style='display:none'>On Mondays.</div>",
        "<div data-bs-target=#a>When?</div><div id=a aria-hidden=true>On Mondays.</div>",
        "<div>When?</div><div class=accordion-body hidden>On Mondays.</div>",
        "<div>When?</div><div hidden=until-found>On Mondays.</div>",
        "<button class=accordion>When?</button><div style='display:none'>On Mondays.</div>",
        "<button class=collapsible>When?</button> <div>On Mondays.</div>",
    ];
    let text = paragraphs(ENGLISH);
    for fold in folds {
        assert_eq!(markdown(fold), "When?\n\nOn Mondays.", "{fold}");
        let found = markdown(&site(&format!("{text}{fold}{text}")));
        assert!(found.contains("\n\nWhen?\n\nOn Mondays.\n\n"), "{fold}: {found}");
    }
    check(&[
        ("a<div id=b hidden>b</div><i class=accordion-icon aria-hidden=true>+</i>", "a"),
        ("<a data-toggle=collapse href=#b></a>a<div id=b hidden>b</div>", "a\n\nb"),
        ("<p><button role=tab>a</button><button role=tab>b</button>", "a b"),
        ("a<button aria-controls=m>Menu</button><nav id=m hidden>Home</nav>", "a"),
        ("a<button aria-expanded=false aria-haspopup=true>Share</button>", "a"),
    ]);
}

#[test]
fn what_react_streams_takes_its_place() {
    let waiting =
        |n, stand_in| format!("<!--$?--><template id=B:{n}></template>{stand_in}<!--/$-->");
    check(&[
        ("<main>Loading...</main><div hidden id=S:0><p>a</div>", "a"),
        (
            &format!("<main><p>a</p>{}<p>c</main><div hidden id=S:0>b", waiting(0, "Wait")),
            "a\n\nb\n\nc",
        ),
        (&format!("<body>{}<p>b</p><div hidden id=S:0>a", waiting(0, "")), "a\n\nb"),
        (&format!("<body>{}", waiting(0, "Never came")), "Never came"),
        (
            &format!(
                "<body>{}<div hidden id=S:0><p>a</p><template id=P:1></template><p>c</div>\
                 <div hidden id=S:1><p>b</div>",
                waiting(0, "<!--$-->Wait<!--/$--> more")
            ),
            "a\n\nb\n\nc",
        ),
        ("<head><template id=P:0></template></head><div hidden id=S:0>a", "a"),
        // Neither can go inside the other.
        (
            "<div hidden id=S:0>a<template id=P:1></template></div>\
             <div hidden id=S:1>b<template id=P:0></template></div>",
            "ab",
        ),
    ]);
}

#[test]
fn a_cookie_notice_is_left_out_but_not_a_text_about_cookies() {
    check(&[
        ("<div id=cookie-notice>We use cookies</div>a", "a"),
        ("<main>a<div class='x CookieConsent'>Accept</div></main>", "a"),
        ("a<div id=onetrust-banner-sdk>Accept</div><aside class=gdpr_popup>Accept</aside>", "a"),
        ("<div class=cookie-recipe>a</div>", "a"),
        ("<div class=consent>Accept</div><main>a<p class=informed-consent>b", "a\n\nb"),
        ("<section id=cookie-banners><h2 id=cookie-consent>a</h2>b</section>c", "## a\n\nb\n\nc"),
        ("<body class=cookie-consent-given>a", "a"),
    ]);
}

#[test]
fn a_reading_aid_does_not_break_up_its_word() {
    check(&[("<ruby>港<rp>(</rp><rt>みなと</rt><rp>)</rp></ruby>町", "港町")]);
}

fn selecting(content: Option<&str>, remove: &[&str]) -> ExtractOptions {
    let (content, remove) = (content.map(Into::into), remove.iter().map(|&it| it.into()).collect());
    ExtractOptions { markdown: true, content, remove, ..fields(&["ad=.ad"]) }
}

#[test]
fn the_user_can_name_the_content_and_parts_to_remove() {
    let page = "<nav class=x>a</nav><main>b<div class=ad>c</div>d<div class=x>e<p class=x>f</div>\
                <div class=y><p class=x hidden>g<script>h</script></div></main>";
    for (content, remove, expected, matches) in [
        (Some(".x"), &[][..], "a\n\ne\n\nf\n\ng", json!({"content": 4})),
        (Some(".x"), &[".y, nav"], "e\n\nf", json!({"content": 4, "remove": {".y, nav": 2}})),
        (Some("xpath://div[@class='ad']"), &[], "c", json!({"content": 1})),
        (Some("table"), &[], "b\n\nc\n\nd\n\ne\n\nf", json!({"content": 0})),
        (None, &[".ad", "q"], "b\n\nd\n\ne\n\nf", json!({"remove": {".ad": 1, "q": 0}})),
        (None, &["html"], "", json!({"remove": {"html": 1}})),
    ] {
        let scraped = scrape(&selecting(content, remove), HTML, page).scraped;
        assert_eq!(scraped.markdown.unwrap().trim_end(), expected, "{content:?} {remove:?}");
        assert_eq!(json!(scraped.matches), matches);
        assert_eq!(json!(scraped.fields), json!({"ad": "c"}));
    }
}

#[test]
fn a_selector_that_gives_no_elements_is_refused() {
    let error = |options| Reader::new(&options).unwrap_err().to_string();
    for selector in ["a@href", "json:$.a", "p | own", "header:Link"] {
        let start = format!("--content '{selector}': it must select elements");
        assert!(error(selecting(Some(selector), &[])).starts_with(&start));
    }
    assert!(error(selecting(None, &["p", ""])).starts_with("--remove '': the selector is empty"));
    assert!(error(selecting(None, &["p"; 33])).contains("32 times at most"));
}
