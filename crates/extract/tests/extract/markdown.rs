//! What each kind of markup becomes, and that nothing else becomes markup.

use honeybee_extract::Page;
use honeybee_extract::limits::*;

use crate::support::*;

fn convert(body: &str) -> Page {
    read(&markdown_reader(), "text/html; charset=utf-8", body)
}

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    for (html, expected) in cases {
        let page = convert(html);
        assert_eq!(
            page.scraped.markdown.unwrap().replace(ORIGIN, "").trim_end(),
            *expected,
            "{html}"
        );
        assert!(!page.scraped.truncated);
    }
}

#[test]
fn only_html_has_markdown_and_only_when_it_is_asked_for() {
    assert_eq!(read_html("<p>a").scraped.markdown, None);
    assert_eq!(read(&markdown_reader(), "text/plain", "<p>a").scraped.markdown, None);
}

#[test]
fn menus_are_left_out_and_the_content_is_not() {
    check(&[
        ("<p>Site<main><header>a</header><nav>Menu</nav><aside>b</aside></main>Foot", "a\n\nb"),
        ("<header>Site</header><ul id=menu><li>Home</ul>a<footer>Foot</footer>", "a"),
        ("<main hidden>Old</main><div role=main>a<div class=menu>b</div></div>", "a\n\nb"),
        ("<main></main><body class=sidebar>a", "a"),
        ("Site<article><h1>a</h1></article>", "# a"),
        ("a<article><h2>b</h2></article>", "a\n\n## b"),
        ("<script>x</script><p style='display: none'>x<p hidden role=tabpanel>a", "a"),
        ("<h2><a href=#a>a</a><a href=#a>¶</a></h2><button>Copy</button>", "## a"),
        ("<header><a href=/>Home</a><h1>a</h1></header>b", "# a\n\nb"),
        ("<header><h1>Site</h1></header><h1>a</h1>", "# a"),
        ("<div class='wrapper sidebar'><nav>Menu</nav>a</div>", "a"),
        ("<p>Click <button>Save</button> now", "Click Save now"),
    ]);
}

#[test]
fn a_formula_and_an_icon_in_a_table_keep_their_meaning() {
    check(&[
        (
            "<p>If <math><semantics><msup><mi>x</mi><mn>2</mn></msup>\
             <annotation encoding=application/x-tex>x^2</annotation></semantics></math> is",
            "If $`x^2`$ is",
        ),
        (r"<math alttext='\frac12'><mn>1</mn><mn>2</mn></math>", r"$`\frac12`$"),
        (
            "<table><tr><th>a<th>b<tr><td>c<td><i aria-hidden=true>✓</i><span class=sr-only>yes",
            "| a | b |\n| --- | --- |\n| c | yes |",
        ),
    ]);
}

#[test]
fn links_and_images_are_absolute_and_can_run_nothing() {
    check(&[
        ("<base href=/b/><a href='x(1)#y'> a </a>b", r"[a](/b/x\(1\)#y) b"),
        ("<a href=x><img src=i.png alt='a]\nb'></a>", r"[![a\] b](/dir/i.png)](/dir/x)"),
        ("<a href=' Java\tScript:f()'>a</a> <img src=data:, alt=b><a href=file:///>c", "a bc"),
        ("<a href='mailto:a> <b`&copy;&amp;lt;'>a", r"[a](mailto:a%3E%20%3Cb%60%C2%A9\&lt;)"),
        ("<a href=//me:secret@a.test>a</a><a href=empty></a>", "[a](/)"),
        ("<code><a href=/f>f</a>(<a href=/t>T</a>)</code>", "[`f(T)`](/f)"),
        ("<code><a href=/f>f</a>, <a href=/g>g</a></code>", "[`f`](/f), [`g`](/g)"),
        ("<img src=/i.png alt=/i.png>", "![](/i.png)"),
        ("<a href=/x><h2>a</h2><p>b", "## [a](/x)\n\n[b](/x)"),
    ]);
}

#[test]
fn emphasis_is_written_only_where_markdown_would_read_it() {
    check(&[
        ("a<b> b <i>c</i> </b>d<i></i>", "a **b *c*** d"),
        ("<b>a</b><b>b</b>, <b>Note:</b>c <s>d</s>", "**ab**, Note:c ~~d~~"),
        ("<b><i><code>a</code></i>.<i><code>b</code></i></b><sup>[1]</sup>", r"**`a`.`b`**\[1\]"),
        ("<code>f(<i>x</i>)</code> 2<sup>31</sup> 2<sup>n-1</sup>", "`f(x)` 2^31 2^(n-1)"),
    ]);
}

#[test]
fn text_stays_text() {
    check(&[
        ("&lt;b> &amp;lt; *a* _b_ [c](d) `e` ~f~", r"\<b> \&lt; \*a\* \_b\_ \[c\](d) \`e\` \~f\~"),
        ("a_b < c && d <= 1.5", "a_b < c && d <= 1.5"),
        ("# a<br>===<br>1. b<br>> c", "\\# a  \n\\===  \n1\\. b  \n\\> c"),
        ("<span>&lt;</span><span>b></span> a!<a href=/>b</a>", r"\<b> a\![b](/)"),
        ("a<b><code>`</code></b><code>&lt;b></code>", "a`` ` `` `<b>`"),
        ("<h1>C #</h1>\x1b[0m", "# C \\#\n\n\\[0m"),
        ("<pre class='language-`x'>```\n&lt;b></pre>", "````\n```\n<b>\n````"),
    ]);
}

#[test]
fn code_keeps_its_lines_and_its_language() {
    check(&[
        ("<pre><code class=language-rust>a\n\n  b\n</code></pre>", "```rust\na\n\n  b\n```"),
        ("<div class=highlight-c><div><pre><i class=linenos>1</i>a<br>b", "```c\na\nb\n```"),
        ("<ul><li><blockquote><pre>a\n\nb", "- > ```\n  > a\n  >\n  > b\n  > ```"),
    ]);
}

#[test]
fn lists_and_definitions_nest() {
    check(&[
        (
            "<ol start=9><li>a<li>b<ul><li>c</ul><li><p>d<p>e",
            "9. a\n10. b\n    - c\n11. d\n\n    e",
        ),
        ("<dl><dt>a<dt class=sig>f(<i>x</i>)<dd>b</dl>c", "- **a**\n- `f(x)`\n\n  b\n\nc"),
        ("<dl><dt>a<dd>b<ul><li>c</ul><dt>d", "- **a**\n\n  b\n\n  - c\n\n- **d**"),
        ("<ul><li><section><h2>a</h2>b", "## a\n\nb"),
    ]);
}

#[test]
fn a_footnote_starts_with_its_number() {
    let label = "<span>(<a role=doc-backlink href=#x>1</a>)</span><span class=backrefs>2</span>";
    check(&[(&format!("<main><aside class=footnote>{label}<p>a<p>b"), "(1) a\n\nb")]);
}

#[test]
fn cells_stay_in_their_columns() {
    check(&[
        (
            "<table><tr><th colspan=2>a<th>b<tr><td rowspan=2>c|<td><p>d<p>e<tr><td><code>|</code>",
            "| a |  | b |\n| --- | --- | --- |\n| c\\| | d<br>e |  |\n|  | `\\|` |  |",
        ),
        (
            "<table><caption>t</caption><tr><td>a<td>b<tr><td colspan=999>c",
            "t\n\n|  |  |\n| --- | --- |\n| a | b |\n| c |  |",
        ),
        ("<table><tr><th>a<th>b<tr><td> <td><tr><td>c", "| a | b |\n| --- | --- |\n| c |  |"),
        ("<table><tr><th>a<tr><td><p>b<p>c", "- a\n- b\n\n  c"),
        ("<table><tr><td><h1>a</h1><td>b", "# a\n\nb"),
    ]);
}

#[test]
fn a_hostile_page_is_cut_short_and_says_so() {
    let long_base = format!("<base href=/{}/>", "a".repeat(8000));
    let wide_row = format!("<table><tr>{}", "<th>a".repeat(MAX_TABLE_COLUMNS));
    for body in [
        "<blockquote>a".repeat(100_000),
        "<ul><li><b>a".repeat(100_000),
        "<table><td>a".repeat(100_000),
        "<form><div>a</form>".repeat(100_000),
        format!("<pre>{}", "<form><span>a</form>".repeat(5000)),
        format!("<table><tr>{}", "<th colspan=65535 rowspan=65535>a".repeat(1000)),
        format!("{wide_row}{}", "<tr><td>a".repeat(10_000)),
        format!("{long_base}{}", "<a href=x>a</a> b".repeat(10_000)),
        format!("{long_base}{wide_row}<tr>{}", "<td><img src=x><img src=y><img src=z>".repeat(256)),
        format!("{}<pre>{}", "<blockquote>".repeat(100), "a\n".repeat(200_000)),
        "*".repeat(MAX_MARKDOWN_BYTES),
    ] {
        let page = convert(&format!("<h1>Top</h1>{body}"));
        let markdown = page.scraped.markdown.unwrap();
        assert!(page.scraped.truncated, "{}", &body[body.len() - 60..]);
        assert!(markdown.starts_with("# Top\n") && markdown.len() <= MAX_MARKDOWN_BYTES);
    }
}
