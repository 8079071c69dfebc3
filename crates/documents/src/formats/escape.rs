//! Keeps a document's text from becoming markup. Unescaped, a manual's `<package>` would vanish when
//! the Markdown is shown, and a `<script>` or a `javascript:` link would run.

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag};
use url::Url;

/// The HTML that the libraries write themselves, beside anchors.
const OWN_TAGS: [&str; 7] = ["<br>", "<sup>", "</sup>", "<sub>", "</sub>", "<s>", "</s>"];
/// The same as for a page's links.
const SAFE_SCHEMES: [&str; 5] = ["http", "https", "ftp", "mailto", "tel"];

pub fn markup(mut markdown: String) -> String {
    // What was inside a tag or a link is read anew once that is text.
    while let places @ [_, ..] = &*unwanted(&markdown) {
        let starts = [&0].into_iter().chain(places);
        let ends = places.iter().copied().chain([markdown.len()]);
        let pieces: Vec<_> = starts.zip(ends).map(|(&start, end)| &markdown[start..end]).collect();
        markdown = pieces.join("\\");
    }
    markdown
}

/// Where each unwanted tag and link opens, in order.
fn unwanted(markdown: &str) -> Vec<usize> {
    let options = Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES;
    let mut places = Vec::new();
    for (event, range) in Parser::new_ext(markdown, options).into_offset_iter() {
        let source = &markdown[range.clone()];
        let opening = match event {
            Event::InlineHtml(tag) if !is_own(&tag) => source.find('<'),
            Event::Start(Tag::HtmlBlock) if !source.split_whitespace().all(is_own) => {
                source.find('<')
            }
            Event::Start(Tag::Link { link_type: LinkType::Email, .. }) => None,
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. })
                if !is_safe(&dest_url) =>
            {
                source.find(['[', '<'])
            }
            _ => None,
        };
        places.extend(opening.map(|offset| range.start + offset));
    }
    places.sort_unstable();
    places
}

fn is_own(tag: &str) -> bool {
    let id = tag.strip_prefix("<a id=\"").and_then(|rest| rest.strip_suffix("\">"));
    OWN_TAGS.contains(&tag) || tag == "</a>" || id.is_some_and(|id| !id.contains('"'))
}

fn is_safe(target: &str) -> bool {
    match Url::parse(target) {
        Ok(url) => SAFE_SCHEMES.contains(&url.scheme()),
        Err(error) => error == url::ParseError::RelativeUrlWithoutBase,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tags_and_unsafe_links_become_text() {
        for (text, expected) in [
            ("Run apt install <package>.", r"Run apt install \<package>."),
            ("<script>\n<b>[a](javascript:b)", "\\<script>\n\\<b>\\[a](javascript:b)"),
            ("![a](data:b) <JavaScript:c>", r"!\[a](data:b) \<JavaScript:c>"),
            ("a <a id=\"b\" onclick=\"c\">", "a \\<a id=\"b\" onclick=\"c\">"),
            ("|a|\n|-|\n|<i>|", "|a|\n|-|\n|\\<i>|"),
        ] {
            assert_eq!(markup(text.into()), expected);
        }
    }

    #[test]
    fn code_and_the_libraries_own_markup_stay() {
        let text = "<a id=\"x\"></a>\n\n`<a>` 2<sup>n</sup> [a](https://b.test) [c](#d) 1 < 2\n\n\
                    ```\n<b>\n```\n";
        assert_eq!(markup(text.into()), text);
    }
}
