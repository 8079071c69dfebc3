//! What is on the simulated web.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::LazyLock;
use std::time::Duration;

use bytes::Bytes;
use honeybee_core::Entropy;
use url::Url;

use crate::dice::Dice;

pub const ROBOTS: &str = "User-agent: *\nDisallow: /private/\n";
/// More than the Bee holds before it streams a body to a draft.
pub const LARGE_BYTES: usize = 400 << 10;

#[derive(Clone, Debug, PartialEq)]
pub enum Resource {
    /// Those without links all have the same body.
    Page {
        links: Vec<Url>,
    },
    /// A page that fails the first `times` requests of each job.
    Flaky {
        trouble: Trouble,
        times: usize,
        links: Vec<Url>,
    },
    /// Leads to a page of its own, perhaps on another host, or to the [shared](Site::shared) one.
    Redirect(Url),
    NotFound,
    Hangs,
    /// robots.txt forbids it.
    Private,
    /// Kills the worker that asks for it.
    Poison,
    /// A slow file that is replaced by another version at some time.
    Large {
        resumable: bool,
        changes_after: Duration,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trouble {
    ServerError,
    TooManyRequests,
    CutShort,
}

#[derive(Clone, Debug, Default)]
pub struct Site {
    pub resources: BTreeMap<Url, Resource>,
    /// The URLs that pages link to and lists name, and the large files, which only lists name.
    pub linked: Vec<Url>,
    pub large: Vec<Url>,
    /// A page that several redirects lead to, and links as well.
    pub shared: Option<Url>,
}

impl Site {
    pub fn generate(dice: &Dice) -> Self {
        let hosts = dice.roll(1..=4);
        let url = |path: String| -> Url {
            format!("http://site{}.test/{path}", dice.roll(1..=hosts)).parse().unwrap()
        };
        // Few last segments, so that the names of files clash.
        let ordinary = |number: u64| url(format!("{number}/{}.html", dice.roll(0..=3)));
        let mut site =
            Self { linked: (0..dice.roll(2..=12)).map(ordinary).collect(), ..Self::default() };
        if dice.one_in(3) {
            site.linked.push(url("private/page.html".to_owned()));
        }

        site.shared = dice.one_in(3).then(|| url("shared/page.html".to_owned()));
        site.linked.extend(site.shared.clone());

        let has_poison = dice.one_in(8);
        let links = || (0..dice.roll(0..=4)).map(|_| dice.pick(&site.linked)).collect();
        for (number, address) in site.linked.iter().enumerate() {
            let resource = match dice.roll(1..=30) {
                _ if address.path().starts_with("/private/") => Resource::Private,
                _ if site.shared.as_ref() == Some(address) => Resource::Page { links: links() },
                20.. if let Some(shared) = &site.shared => Resource::Redirect(shared.clone()),
                1..=3 => {
                    let target = url(format!("moved/{number}.html"));
                    site.resources.insert(target.clone(), Resource::Page { links: links() });
                    Resource::Redirect(target)
                }
                4..=7 => Resource::Flaky {
                    trouble: dice.pick(&[
                        Trouble::ServerError,
                        Trouble::TooManyRequests,
                        Trouble::CutShort,
                    ]),
                    times: dice.pick(&[1, 1, 2, 3]),
                    links: links(),
                },
                8 => Resource::NotFound,
                9 => Resource::Hangs,
                10..=14 if has_poison => Resource::Poison,
                _ => Resource::Page { links: links() },
            };
            site.resources.insert(address.clone(), resource);
        }
        if dice.one_in(4) {
            let address = url("large.bin".to_owned());
            let (resumable, changes_after) = (!dice.one_in(4), dice.millis(0..=40_000));
            site.resources.insert(address.clone(), Resource::Large { resumable, changes_after });
            site.large.push(address);
        }
        site
    }

    /// A chain of pages with shortcuts along it, some of which fail at first.
    pub fn maze(dice: &Dice) -> Self {
        let url = |path| format!("http://site{}.test/{path}", dice.roll(1..=4)).parse().unwrap();
        let chain: Vec<Url> = (0..8).map(|number| url(format!("chain/{number}.html"))).collect();
        let mut links: Vec<Vec<Url>> =
            (1..=8).map(|next| chain.get(next).cloned().into_iter().collect()).collect();
        let mut site = Self { linked: chain.clone(), ..Self::default() };
        for number in 0..dice.roll(1..=3) {
            let (shortcut, from) =
                (url(format!("shortcut/{number}.html")), dice.roll(0..=1) as usize);
            let to = vec![chain[from + dice.roll(3..=4) as usize].clone()];
            let times = dice.roll(0..=1) as usize;
            site.resources.insert(
                shortcut.clone(),
                Resource::Flaky { trouble: Trouble::ServerError, times, links: to },
            );
            links[from].push(shortcut.clone());
            site.linked.push(shortcut);
        }
        site.resources
            .extend(chain.into_iter().zip(links.into_iter().map(|links| Resource::Page { links })));
        site
    }

    /// Pages that each link to the next, on hosts that take turns.
    pub fn ring(pages: usize, hosts: usize) -> Self {
        let url = |n| format!("http://site{}.test/{n}.html", n % hosts).parse().unwrap();
        let linked: Vec<Url> = (0..pages).map(url).collect();
        let page = |number: usize| Resource::Page { links: vec![url((number + 1) % pages)] };
        let resources = linked.iter().cloned().zip((0..).map(page)).collect();
        Self { resources, linked, ..Self::default() }
    }

    /// Whether each request for the URL is for an entry of that very URL.
    pub fn is_reached_directly(&self, url: &Url) -> bool {
        self.linked.contains(url) && self.shared.as_ref() != Some(url)
    }

    /// Where `url` ends up, and what is there.
    pub fn resolve<'a>(&'a self, url: &'a Url) -> (&'a Url, &'a Resource) {
        match &self.resources[url] {
            Resource::Redirect(target) => self.resolve(target),
            resource => (url, resource),
        }
    }
}

impl Resource {
    pub fn links(&self) -> &[Url] {
        match self {
            Self::Page { links } | Self::Flaky { links, .. } => links,
            _ => &[],
        }
    }

    /// Every body that it ever has.
    pub fn versions(&self) -> Vec<Bytes> {
        static LARGE: LazyLock<[Bytes; 2]> = LazyLock::new(|| {
            let dice = Dice::new(0);
            [(); 2].map(|()| (0..LARGE_BYTES / 8).flat_map(|_| dice.next().to_le_bytes()).collect())
        });
        if let Self::Large { .. } = self {
            return LARGE.to_vec();
        }
        let links: String = self.links().iter().map(|url| format!("<a href={url}>a</a>")).collect();
        ["", "Edited."]
            .map(|end| format!("<!doctype html><title>A page</title>{links}{end}").into())
            .into()
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let links: Vec<_> = self.links().iter().map(Url::as_str).collect();
        match self {
            Self::Page { .. } => write!(f, "a page with {links:?}"),
            Self::Flaky { trouble, times, .. } => write!(f, "{times} {trouble:?}, then {links:?}"),
            Self::Redirect(target) => write!(f, "a redirect to {target}"),
            other => write!(f, "{other:?}"),
        }
    }
}
