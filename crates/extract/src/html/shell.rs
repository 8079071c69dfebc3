//! Whether a page is an empty shell, which its scripts are to fill.

use super::tokenizer::{Tag, Token, Tokenizer, is_any_of};
use super::tree::Source;

/// A page with more links, or more bytes of text, has content of its own.
const MAX_LINKS: usize = 100;
const MAX_TEXT: usize = 1000;
/// With less text than this, the scripts alone tell. With more, it may be a menu around an app.
const BARE_TEXT: usize = 40;
/// `Loading…` and the like.
const PLACEHOLDER_TEXT: usize = 30;
/// The elements that frameworks render into.
const MOUNT_IDS: [&str; 9] =
    ["root", "app", "__next", "__nuxt", "___gatsby", "svelte", "q-app", "app-root", "react-root"];

pub(crate) fn is_shell(source: &Source, links: usize) -> bool {
    if links > MAX_LINKS {
        return false;
    }
    let mut tokenizer = Tokenizer::new(&source.markup);
    let (mut text, mut has_scripts, mut has_media, mut has_empty_mount) = (0, false, false, false);
    // The name of the mount that is open, how many of that name are, and the text before it.
    let mut mount = None;
    while let Some(token) = tokenizer.next_token(false).filter(|_| text <= MAX_TEXT) {
        match token {
            Token::Start(tag) => {
                match &*tag.name {
                    b"script" => {
                        has_scripts |= runs(&tag);
                        tokenizer.script_text();
                    }
                    name @ (b"style" | b"title" | b"noscript" | b"template") => {
                        _ = tokenizer.raw_text(name)
                    }
                    b"img" | b"video" | b"frame" | b"iframe" => has_media = true,
                    _ => {}
                }
                match &mut mount {
                    Some((name, depth, _)) if *name == tag.name => *depth += 1,
                    None if *tag.name == *b"app-root" || tag.attribute_is("id", &MOUNT_IDS) => {
                        mount = Some((tag.name, 1, text));
                    }
                    _ => {}
                }
            }
            Token::End(tag) => {
                let closes = |(name, depth, _): &mut (_, u32, _)| {
                    *depth -= u32::from(*name == tag.name);
                    *depth == 0
                };
                if let Some((.., before)) = mount.take_if(closes) {
                    has_empty_mount |= text - before <= PLACEHOLDER_TEXT;
                }
            }
            Token::Text(raw) => text += raw.trim_ascii().len(),
            _ => {}
        }
    }
    has_scripts && text <= MAX_TEXT && (has_empty_mount || (text < BARE_TEXT && !has_media))
}

fn runs(script: &Tag) -> bool {
    let kinds = ["", "module", "text/javascript", "application/javascript"];
    script.attribute("type").is_none_or(|kind| is_any_of(kind, &kinds))
}

#[cfg(test)]
mod tests {
    use crate::{Document, Reader};

    #[test]
    fn a_shell_has_scripts_and_no_text_where_they_would_put_it() {
        let (menu, prose) = ("<a href=/>A page of our shop</a>".repeat(9), "Words. ".repeat(200));
        let script = "<script src=a.js></script>";
        for (body, is_shell) in [
            (format!("<title>{prose}</title><noscript>{prose}</noscript>{script}"), true),
            (format!("{menu}<div id=root><div>Loading…</div></div>{script}"), true),
            (format!("{menu}<app-root></app-root>{script}"), true),
            (format!("<div id=app><div></div>{menu}</div>{script}"), false),
            (format!("{prose}<div id=app></div>{script}"), false),
            (format!("<img src=a.jpg>{script}"), false),
            ("<div id=root></div><script type=application/ld+json>{}</script>".to_owned(), false),
        ] {
            let url = "http://a.test/".parse().unwrap();
            let page = Reader::default()
                .read(&Document::new(&url, Some("text/html"), body.as_bytes()), false);
            assert_eq!(page.is_shell, is_shell, "{body}");
        }
    }
}
