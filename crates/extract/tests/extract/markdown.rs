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
fn a_declaration_is_a_heading_under_its_section_or_its_class() {
    let page = convert(
        "<section id=s><span id=old></span><h2>S</h2><dl class='py class'><dt class=sig id=C>C(<i>x</i>)\
         <dt class=sig>C()<dd><p>c<dl><dt id=C.f><code class=descname>f</code>()<dd>f</dl></dl>\
         <dl><dt class=sig id=g>g()<dd>g</dl></section>\
         <ul><li><section class=detail id='m(int)'><h3>m</h3><div class=member-signature>void m(int a)",
    );
    let expected = "## S\n\n### `C(x)`\n\n`C()`\n\nc\n\n#### `f()`\n\nf\n\n### `g()`\n\ng\n\n\
                    ### m\n\n`void m(int a)`\n";
    assert_eq!(page.scraped.markdown.unwrap(), expected);
    assert_eq!(
        page.scraped.anchors,
        ["s", "C", "C.f", "g", "m(int)"].map(|id| Some(id.to_owned()))
    );
}

#[test]
fn a_heading_has_the_anchor_that_leads_to_it_and_no_other() {
    let page = convert(
        "<h1 id=a>a</h1><h2><a name=b></a>b</h2><p>x</p><a id=c></a> <h2>c</h2>\
         <div id=no><p>x<h2>d</h2></div><div id=e><div><h2>e</h2></div></div><h2 id=empty></h2>x<h2>f",
    );
    let anchors: Vec<_> = page.scraped.anchors.iter().map(Option::as_deref).collect();
    assert_eq!(anchors, [Some("a"), Some("b"), Some("c"), None, Some("e")]);
}

#[test]
fn line_numbers_are_left_out_and_numbers_in_code_are_not() {
    let lines = |line: &str| {
        line.replace('N', "1").replace('C', "if a:") + &line.replace('N', "2").replace('C', "  b")
    };
    for html in [
        format!("<pre>{}", lines("<span class=ln>N</span>C\n")),
        format!("<pre>{}", lines("<span class='comment linenumber'>N</span>C\n")),
        format!("<pre>{}", lines("<span><span style='user-select:none'> N</span><span>C\n</span></span>")),
        format!("<pre><table>{}", lines("<tr><td class=hljs-ln-numbers>N<td>C")),
        format!("<table>{}", lines("<tr><td class=blob-num data-line-number=N><td>C")),
        "<table><td><div><pre><code><span class=lnt>1\n</span>2</code></pre></div><td><pre>if a:\n  b".into(),
        "<table><td class=gutter><div>1</div><div>2</div><td><div>if a:</div><div>&nbsp; b</div>".into(),
    ] {
        check(&[(&html, "```\nif a:\n  b\n```")]);
    }
    check(&[
        ("<pre><span class=mi>1</span>,a\n<span class=number>2</span>,b", "```\n1,a\n2,b\n```"),
        ("<pre><code class=line-numbers>42", "```\n42\n```"),
        ("<pre><ol class=linenums><li>10<li>20", "```\n10\n20\n```"),
        ("<div class=linenos><pre class=lineno>a = 1", "```\na = 1\n```"),
        ("<pre class=line-numbers>1\n2</pre><pre>a\nb", "```\na\nb\n```"),
        ("<table><tr><td>1<td>a<tr><td>2<td>b", "|  |  |\n| --- | --- |\n| 1 | a |\n| 2 | b |"),
    ]);
}

#[test]
fn a_formula_is_never_dropped_or_changed_in_value() {
    let half = "<math><mfrac><mn>1</mn><mn>2</mn></mfrac></math>";
    for html in [
        half.to_owned(),
        format!(
            "<span class=mwe-math-element><span style='display: none'>{half}</span><img src=x aria-hidden=true></span>"
        ),
        format!("<span class=katex><span>{half}</span><span aria-hidden=true>21</span></span>"),
        format!("<mjx-container><mjx-math>21</mjx-math><mjx-assistive-mml aria-hidden=true>{half}"),
        r"<span class=MathJax>21</span><script type=math/tex>\frac{1}{2}</script>".to_owned(),
        r"<span class='math inline'>\(\frac{1}{2}\)</span>".to_owned(),
        r"<span class=arithmatex>\(\frac{1}{2}\)</span>".to_owned(),
        format!("<span style='display:none'>{half}</span><img src=x aria-hidden=true>"),
        format!("<span class=sr-only> {half} </span><svg></svg>"),
        half.replace("<math", "<math aria-hidden=true"),
        half.replace("<m", "<mml:m").replace("</m", "</mml:m"),
    ] {
        check(&[(&format!("<p>It is {html}"), r"It is $`\frac{1}{2}`$")]);
    }
    check(&[
        (
            "<math><mroot><msup><mn>2</mn><mn>3</mn></msup><mi>n</mi></mroot><mo>%</mo></math>",
            r"$`\sqrt[n]{{2}^{3}}\%`$",
        ),
        (
            "<math><mfenced><mtable><mtr><mtd><mn>1</mn></mtd><mtd><mn>2</mn></mtd></mtr>\
             <mtr><mtd><mfrac linethickness=0px><mi>n</mi><mi>k</mi></mfrac></mtd></mtr></mtable>",
            r"$`(\begin{matrix}1 & 2 \\ {n \atop k}\end{matrix})`$",
        ),
        (
            "<span class=frac>1<span class=sr-only>+</span><span>1</span>/<span>2</span></span>",
            "$`1+1/2`$",
        ),
        (&format!("<pre>x = {half} + 2<sup>31</sup>"), "```\nx = \\frac{1}{2} + 2^31\n```"),
        (&format!("a<div hidden>b {half}</div>"), "a"),
        (r"<div class=math><span class=eqno>(1)</span>\[a * b\]</div>", "(1)\n\n$`a * b`$"),
        ("<p><script type=math/tex>5\\% % of it\n+ 1</script>", r"$`5\% + 1`$"),
        (
            "<math display=block><mi>x</mi></math><math><mi>y</mi></math><math><mi>z</mi>",
            "$`x`$\n\n$`y`$ $`z`$",
        ),
        ("3<sup>1</sup>/<sub>2</sub>, 2<sup>3</sup>5", "3 1/2, 2^(3)5"),
        ("H<sub>2</sub>O 10<sub>2</sub> x<sub>i+1</sub>", r"H2O 10_2 x\_(i+1)"),
        ("2<sup><i>n</i></sup> 2<sup>2<sup>3</sup></sup>", "2^*n* 2^(2^3)"),
    ]);
}

#[test]
fn what_editors_emit_has_the_structure_that_a_reader_sees() {
    check(&[
        (
            "<ol><li>a</li><ul><li>b</li><ul><li>c</ul></ul><li>d</ol>e",
            "1. a\n   - b\n     - c\n2. d\n\ne",
        ),
        ("<ol><div><li>a</div><font><li>b</li></font></ol>", "1. a\n2. b"),
        ("<div><li>a<li>b</div>c", "- a\n- b\n\nc"),
        (
            "<ol><li>a<li class=ql-indent-1>b<li class=ql-indent-1 data-list=bullet>c<li>d",
            "1. a\n   1. b\n   - c\n2. d",
        ),
        ("<ol reversed><li>a<li>b</ol>c<ol><li value=5>d<li>e", "2. a\n1. b\n\nc\n\n5. d\n6. e"),
        ("<ul><blockquote><li>a</li></blockquote><li>b</ul>", "> - a\n\n- b"),
        ("<h2>a<p>b</p><ul><li>c</ul></h2><h3><p>d</p></h3>", "## a\n\nb\n\n- c\n\n### d"),
        ("<b style='font-weight: normal'><p>a <b>b</b></p></b>", "a **b**"),
        ("<p>a <code>if b:<br>&nbsp; c</code>", "a\n\n```\nif b:\n  c\n```"),
        ("<div role=heading aria-level=3>a</div>b", "### a\n\nb"),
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
