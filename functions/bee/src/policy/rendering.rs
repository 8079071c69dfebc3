//! `--render=auto`: which pages are worth a browser, going by what it did for pages like them.

use honeybee_core::record::Scraped;
use honeybee_core::rendering::Lack;
use honeybee_core::spec::ExtractOptions;
use honeybee_core::urls::stable_hash;
use honeybee_core::{Host, row};
use honeybee_extract::Page;
use serde::{Deserialize, Serialize};
use url::Url;

/// After this many pages in a row that rendering helped, the plain request is left out.
const SURE: u32 = 3;
/// After this many that it did not help, with none that it did, such pages are taken as they come.
const HOPELESS: u32 = 5;
/// Until a host has had this many, each of its sections gets a try of its own.
const HOPELESS_HOST: u32 = 50;
/// One URL in so many is treated as if nothing had been learnt.
const CHECK_EVERY: u64 = 100;
const PLAIN_EVERY: u64 = 20;

/// What rendering has done for the pages of one host, or of one [section] of it.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    helped: u32,
    in_a_row: u32,
    /// The shells that it did not fill, and the pages on which it made no selector match.
    useless: [u32; 2],
}

/// How one request is made.
#[derive(Clone, Copy, Default)]
pub struct Plan {
    pub renders: bool,
    /// For a plain request: whether a shell is then rendered, and a page with unmatched selectors.
    minds: [bool; 2],
}

/// The host, and its pages that have the same first two folders and as many segments.
pub fn keys(url: &Url) -> [String; 2] {
    let (host, depth) = (Host::of(url), url.path().matches('/').count());
    let slash = url.path().match_indices('/').take(3).last().map_or(0, |(at, _)| at);
    // Folders that differ only in a number, such as a year or an id, are one.
    let folder = url.path()[..slash].replace(|it: char| it.is_ascii_digit(), "");
    [host.to_string(), format!("{host}{}/{depth}", &folder[..folder.len().min(64)])]
}

fn position(lack: Lack) -> usize {
    usize::from(lack != Lack::Shell)
}

impl Plan {
    pub const RENDER: Self = Self { renders: true, minds: [false; 2] };

    /// `tallies` are those of the URL's [`keys`].
    pub fn of(url: &Url, [host, section]: [Tally; 2]) -> Self {
        let draw = stable_hash(url.as_str());
        let minds = [0, 1].map(|lack| {
            let has_failed =
                |tally: Tally, times| tally.helped == 0 && tally.useless[lack] >= times;
            let is_hopeless = has_failed(section, HOPELESS)
                || has_failed(host, HOPELESS_HOST)
                || (has_failed(host, HOPELESS) && has_failed(section, 1));
            draw.is_multiple_of(CHECK_EVERY) || !is_hopeless
        });
        Self { renders: section.in_a_row >= SURE && !draw.is_multiple_of(PLAIN_EVERY), minds }
    }

    /// What a page that came plainly is to be rendered for.
    pub fn lack(self, page: &Page, options: &ExtractOptions) -> Option<Lack> {
        if self.minds == [false; 2] {
            return None;
        }
        let unmatched = Some(unmatched(&page.scraped, options)).filter(|&count| count > 0);
        let lacks = [page.is_shell.then_some(Lack::Shell), unmatched.map(Lack::Unmatched)];
        lacks.into_iter().flatten().find(|&lack| self.minds[position(lack)])
    }
}

impl Tally {
    /// For a page that was rendered because of `lack`.
    pub fn note_rendered(&mut self, lack: Lack, page: &Page, options: &ExtractOptions) {
        let has_helped = match lack {
            Lack::Shell => !page.is_shell,
            Lack::Unmatched(before) => unmatched(&page.scraped, options) < before,
        };
        self.helped += u32::from(has_helped);
        self.in_a_row = if has_helped { self.in_a_row + 1 } else { 0 };
        self.useless[position(lack)] += u32::from(!has_helped);
    }

    /// For a page that did without.
    pub fn note_plain(&mut self) {
        self.in_a_row = 0;
    }
}

/// How many of the selectors that were tried on a page matched nothing.
fn unmatched(
    Scraped { fields, items, detail, matches, .. }: &Scraped,
    options: &ExtractOptions,
) -> u32 {
    let is_empty = |name: &String| {
        items.iter().flatten().all(|item| item.get(name).is_none_or(row::is_unmatched))
    };
    let of_items = match items.as_deref() {
        Some([]) => 1 + options.fields.len(),
        Some([first, ..]) => first.keys().filter(|name| is_empty(name)).count(),
        None => 0,
    };
    let values = fields.iter().chain(detail).flat_map(|row| row.values());
    let content = matches.as_ref().is_some_and(|it| it.content == Some(0));
    (of_items + values.filter(|value| row::is_unmatched(value)).count() + usize::from(content))
        as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many of a thousand URLs are rendered at once, and how many if they turn out to be shells.
    fn after(helped: &[bool]) -> (usize, usize) {
        let (mut tally, options) = (Tally::default(), ExtractOptions::default());
        let page = |is_shell| Page { is_shell, ..Page::default() };
        helped
            .iter()
            .for_each(|&helped| tally.note_rendered(Lack::Shell, &page(!helped), &options));
        let urls = (0..1000).map(|number| format!("http://a.test/{number}").parse().unwrap());
        let plans: Vec<_> = urls.map(|url| Plan::of(&url, [tally; 2])).collect();
        let minding = plans.iter().filter(|plan| plan.lack(&page(true), &options).is_some());
        (plans.iter().filter(|plan| plan.renders).count(), minding.count())
    }

    #[test]
    fn a_shops_lists_do_not_keep_its_products_from_being_tried() {
        let url = |path| format!("http://a.test/shop/{path}").parse().unwrap();
        assert_ne!(keys(&url("list/1")), keys(&url("product/1")));
        let lists = Tally { useless: [0, 8], ..Tally::default() };
        assert_eq!(Plan::of(&url("product/1"), [lists, Tally::default()]).minds, [true; 2]);
    }

    #[test]
    fn it_learns_either_way_and_keeps_checking() {
        assert_eq!(after(&[true, true]), (0, 1000));
        assert!(matches!(after(&[true; 3]), (920..980, 1000)));
        assert!(matches!(after(&[false; 5]), (0, 1..20)));
        assert_eq!(after(&[false, false, false, false, false, true]), (0, 1000));
    }
}
