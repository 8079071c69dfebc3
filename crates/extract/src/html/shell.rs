//! Whether a page is an empty shell, which its scripts are to fill.

use std::borrow::Cow;

use super::tokenizer::{Tag, is_any_of};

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

/// Follows a page's elements and text until it has seen enough.
#[derive(Default)]
pub(super) struct Shell<'a> {
    text: usize,
    has_scripts: bool,
    has_media: bool,
    has_empty_mount: bool,
    /// The name of the mount that is open, how many of that name are, and the text before it.
    mount: Option<(Cow<'a, [u8]>, u32, usize)>,
    /// The element that is open, if its text is not shown.
    hidden: Option<Cow<'a, [u8]>>,
}

impl<'a> Shell<'a> {
    /// Whether the page is no shell, whatever follows.
    pub fn is_ruled_out(&self) -> bool {
        self.text > MAX_TEXT
    }

    pub fn start(&mut self, tag: &Tag<'a>) {
        if self.hidden.is_some() {
            return;
        }
        match &*tag.name {
            b"script" => self.has_scripts = self.has_scripts || runs(tag),
            b"style" | b"title" | b"noscript" | b"template" if !tag.self_closing => {
                self.hidden = Some(tag.name.clone());
            }
            b"img" | b"video" | b"frame" | b"iframe" => self.has_media = true,
            // These are many, and nothing is rendered into them.
            b"a" | b"li" | b"link" | b"meta" | b"input" | b"button" => {}
            name => match &mut self.mount {
                Some((open, depth, _)) => *depth += u32::from(**open == *name),
                None if name == b"app-root" || tag.attribute_is("id", &MOUNT_IDS) => {
                    self.mount = Some((tag.name.clone(), 1, self.text));
                }
                None => {}
            },
        }
    }

    pub fn end(&mut self, name: &[u8]) {
        if self.hidden.is_some() {
            self.hidden.take_if(|open| **open == *name);
            return;
        }
        let closes = |(open, depth, _): &mut (Cow<[u8]>, u32, _)| {
            *depth -= u32::from(**open == *name);
            *depth == 0
        };
        if let Some((.., before)) = self.mount.take_if(closes) {
            self.has_empty_mount |= self.text - before <= PLACEHOLDER_TEXT;
        }
    }

    pub fn text(&mut self, raw: &[u8]) {
        if self.hidden.is_none() {
            self.text += raw.trim_ascii().len();
        }
    }

    pub fn is_shell(&self, links: usize) -> bool {
        let is_bare = self.text < BARE_TEXT && !self.has_media;
        self.has_scripts
            && links <= MAX_LINKS
            && !self.is_ruled_out()
            && (self.has_empty_mount || is_bare)
    }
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
