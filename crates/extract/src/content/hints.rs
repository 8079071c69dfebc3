//! What the words in an element's class, id and role suggest that it is for.
//!
//! Programmers name things in English whatever the page's language, so these words carry over to
//! other languages. A hint decides nothing by itself: the model weighs it.

use std::ops::BitOr;
use std::sync::LazyLock;

use foldhash::HashMap;

/// Utility classes can run to kilobytes, and the telling ones come first.
const NAME_BYTES: usize = 256;
/// The lengths of the words that are also looked for at either end of a longer one.
const STEM_BYTES: std::ops::RangeInclusive<usize> = 5..=10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub enum Hint {
    Content, Article, Text, Manual, Thread, Comment, Review, Product, Detail, Price, Card, List,
    Section, Title, Fold, Byline, Caption, Menu, Header, Footer, Sidebar, Related, Social, Advert,
    Signup, Action, Form, Filter, Consent, Overlay, Notice, Contents, Tags, Slider, Hidden, Legal,
}

#[rustfmt::skip]
const WORDS: [(Hint, &str); Hints::COUNT] = [
    (Hint::Content, "content main primary inhalt contenu contenido"),
    (Hint::Article, "article entry post story blog news artikel beitrag"),
    (Hint::Text, "body text prose rich richtext rte wysiwyg markdown paragraph editor txt copy"),
    (Hint::Manual, "doc docs document documentation docblock sect chapter refentry refsect api \
                    reference wiki parser highlight code admonition example"),
    (Hint::Thread, "forum thread topic message answer question discussion bbp bbcode postbit"),
    (Hint::Comment, "comment comments reply replies respond disqus kommentar"),
    (Hint::Review, "review reviews rating ratings stars testimonial quote vote votes"),
    (Hint::Product, "product products pdp sku collection catalog shop"),
    (Hint::Detail, "description desc detail details spec specs specification feature overview \
                    summary intro lead excerpt abstract recipe ingredient instruction"),
    (Hint::Price, "price pricing cart basket checkout shipping delivery stock variant swatch"),
    (Hint::Card, "card cards tile teaser thumb preview"),
    (Hint::List, "list listing grid item items results result feed archive loop"),
    (Hint::Section, "section block module hero"),
    (Hint::Title, "title heading headline subtitle"),
    (Hint::Fold, "accordion faq faqs collapse collapsible tab tabs tabpanel toggle expand"),
    (Hint::Byline, "author byline bio meta date time published updated timestamp avatar profile \
                    user username signature autor"),
    (Hint::Caption, "caption credit credits figure photo image img gallery video player media"),
    (Hint::Menu, "nav navbar navigation navi menu submenu megamenu breadcrumb crumb crumbs pager \
                  pagination prev previous next toolbar dropdown skip"),
    (Hint::Header, "header masthead topbar head logo"),
    (Hint::Footer, "footer foot bottom colophon contentinfo"),
    (Hint::Sidebar, "sidebar aside side rail widget widgets complementary secondary sticky"),
    (Hint::Related, "related recommend recommended recommendations similar popular trending recent \
                     latest more also upsell suggested outbrain taboola recirc"),
    (Hint::Social, "share sharing social follow facebook twitter like likes reaction print"),
    (Hint::Advert, "ad ads advert advertisement adsense sponsor promo affiliate werbung anzeige"),
    (Hint::Signup, "newsletter subscribe subscription signup login signin register paywall donate \
                    optin"),
    (Hint::Action, "cta btn button action actions controls tools feedback edit download"),
    (Hint::Form, "form search contact input field label"),
    (Hint::Filter, "filter filters facet facets sort refinement refine"),
    (Hint::Consent, "cookie cookies consent gdpr onetrust cookiebot cmp"),
    (Hint::Overlay, "modal popup popover overlay drawer dialog lightbox tooltip offcanvas flyout"),
    (Hint::Notice, "notice banner bar alert notification announcement"),
    (Hint::Contents, "toc toctree contents jump anchor"),
    (Hint::Tags, "tag tags category categories badge taxonomy"),
    (Hint::Slider, "slider slide carousel swiper slick marquee"),
    (Hint::Hidden, "hidden hide none invisible mobile noprint nocontent"),
    (Hint::Legal, "legal copyright disclaimer disclosure privacy terms footnote footnotes"),
];

static BY_WORD: LazyLock<HashMap<&[u8], Hints>> = LazyLock::new(|| {
    let each = |&(hint, words): &(Hint, &'static str)| {
        words.split(' ').map(move |word| (word.as_bytes(), Hints::from(hint)))
    };
    WORDS.iter().flat_map(each).collect()
});

/// A set of hints.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Hints(u64);

impl Hints {
    pub const COUNT: usize = Hint::Legal as usize + 1;

    /// Of a name such as `postBody_2` or `site-footer`.
    pub fn of(name: &str) -> Self {
        let name = &name.as_bytes()[..name.len().min(NAME_BYTES)];
        let words = name.chunk_by(|a, b| {
            a.is_ascii_alphabetic() && b.is_ascii_alphabetic() && (a < &b'a' || b >= &b'a')
        });
        words.filter(|word| word.len() > 1).map(Self::of_word).fold(Self::default(), Self::bitor)
    }

    fn of_word(word: &[u8]) -> Self {
        let mut buffer = [0; NAME_BYTES];
        let lower = &mut buffer[..word.len()];
        lower.copy_from_slice(word);
        lower.make_ascii_lowercase();
        BY_WORD.get(&*lower).copied().unwrap_or_else(|| {
            let lengths = STEM_BYTES.take_while(|&length| length < lower.len());
            let ends = lengths.flat_map(|n| [&lower[..n], &lower[lower.len() - n..]]);
            ends.filter_map(|end| BY_WORD.get(end).copied()).fold(Self::default(), Self::bitor)
        })
    }

    pub fn has(self, hint: Hint) -> bool {
        self.0 & Self::from(hint).0 != 0
    }

    /// The position of each hint in the set, which is below [`COUNT`](Self::COUNT).
    pub fn indices(self) -> impl Iterator<Item = usize> {
        let rests = std::iter::successors(Some(self.0), |bits| Some(bits & bits.wrapping_sub(1)));
        rests.take_while(|&bits| bits != 0).map(|bits| bits.trailing_zeros() as usize)
    }
}

impl From<Hint> for Hints {
    fn from(hint: Hint) -> Self {
        Self(1 << hint as u8)
    }
}

impl BitOr for Hints {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
