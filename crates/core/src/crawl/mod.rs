//! Which links a crawl takes. Post-process and a Bee that follows on decide by the same rules.

mod keep;
mod logout;
mod traps;

use regex::RegexSet;
use serde::{Deserialize, Serialize};
use url::Url;

pub use self::keep::Keep;
pub use self::logout::is_logout;
use crate::entry::{Echo, Progress};
use crate::spec::{Kind, ScopeMode, StoreMode};
use crate::urls::{Fact, Scope};
use crate::{Entry, Layout, Link, LinkKind, Request, Role, Spec, Visit, names};

/// Why a link was not taken. The words are part of the interface.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LeftOut {
    OutsidePath,
    OutsideHost,
    OutsideDomain,
    Depth,
    Excluded,
    NotIncluded,
    NotSelected,
    Nofollow,
    Trap,
    TooManyLinks,
    Logout,
    /// A script followed it, in a `get`.
    NotACrawl,
}
serde_plain::derive_display_from_serialize!(LeftOut);

#[derive(Clone)]
pub struct Rules {
    scope: ScopeMode,
    depth: Option<u32>,
    include: Option<RegexSet>,
    exclude: RegexSet,
    follows_links: bool,
    is_trial: bool,
    reads_details: bool,
    selects_pages: bool,
    fetches_assets: bool,
    checks_links: bool,
    /// `check` reads style sheets, to test what they name.
    reads_styles: bool,
    names_files: bool,
    has_session: bool,
}

fn is_own_style(source: &Source, link: &Link) -> bool {
    link.url().path().ends_with(".css") && link.url().host() == source.visit.entry.url().host()
}

/// A page that links are taken from.
pub struct Source<'a> {
    visit: &'a Visit,
    scope: Scope,
    echo: Echo,
    /// An asset or a detail page from outside the scope leads to its own assets, and to no page.
    leads_to_pages: bool,
    reads_details: bool,
}

impl Rules {
    pub fn new(spec: &Spec) -> Result<Self, regex::Error> {
        Ok(Self {
            scope: spec.scope,
            depth: spec.depth,
            include: (!spec.include.is_empty())
                .then(|| RegexSet::new(&spec.include))
                .transpose()?,
            exclude: RegexSet::new(&spec.exclude)?,
            follows_links: spec.kind == Kind::Crawl,
            is_trial: spec.is_trial,
            reads_details: spec.extract.detail.is_some(),
            selects_pages: spec.extract.follow.is_some() || spec.extract.script.is_some(),
            fetches_assets: spec.extract.assets,
            checks_links: spec.extract.check_links,
            reads_styles: spec.check.is_some(),
            names_files: spec.kind == Kind::Crawl && spec.store == StoreMode::Files,
            has_session: spec.login.is_some(),
        })
    }

    /// `None` if no link of this visit could be taken.
    pub fn source<'a>(&self, visit: &'a Visit) -> Option<Source<'a>> {
        if !self.follows_links || visit.found.links.is_empty() {
            return None;
        }
        let scope = visit.entry.scope.clone().unwrap_or_else(|| {
            // Where a sitemap or feed is kept says nothing about where its pages are.
            let mode = match self.scope {
                ScopeMode::Path if visit.found.is_sitemap => ScopeMode::Host,
                mode => mode,
            };
            Scope::around(&visit.last_request().url, mode)
        });
        let leads_to_pages = !matches!(visit.entry.role, Role::Asset | Role::Detail)
            || scope.lacks(visit.entry.url()).is_none();
        let (echo, reads_details) = (traps::echo(visit), self.reads_details);
        Some(Source { visit, scope, echo, leads_to_pages, reads_details })
    }

    /// The role in which a link is taken.
    pub fn check(&self, source: &Source, link: &Link) -> Result<Role, LeftOut> {
        use LeftOut::*;
        if self.has_session && is_logout(link.url()) {
            return Err(Logout);
        }
        match self.follows(source, link) {
            Ok(()) => Ok(match link.1 {
                LinkKind::Asset if self.fetches_assets => Role::Asset,
                LinkKind::Asset if self.reads_styles && is_own_style(source, link) => Role::Asset,
                LinkKind::Asset => Role::Check,
                LinkKind::Sitemap => Role::Sitemap,
                LinkKind::Detail => Role::Detail,
                _ => Role::Page,
            }),
            Err(OutsidePath | OutsideHost | OutsideDomain | Depth) if self.checks_links => {
                if self.excludes(link.url()) { Err(Excluded) } else { Ok(Role::Check) }
            }
            Err(why) => Err(why),
        }
    }

    fn follows(&self, source: &Source, link: &Link) -> Result<(), LeftOut> {
        let (url, kind) = (link.url(), &link.1);
        // A detail page is no list, so it has neither items nor a next page.
        let is_of_a_list = matches!(kind, LinkKind::Detail | LinkKind::Next | LinkKind::Cursor);
        if (is_of_a_list && source.visit.entry.role == Role::Detail)
            || (self.is_trial && *kind != LinkKind::Detail)
        {
            return Err(LeftOut::NotSelected);
        }
        // Its row needs it wherever it is.
        if *kind == LinkKind::Detail && source.leads_to_pages {
            return if self.excludes(url) { Err(LeftOut::Excluded) } else { Ok(()) };
        }
        // It asks again what was asked before, and any text may be a cursor.
        if *kind == LinkKind::Cursor {
            return Ok(());
        }
        let is_page = !matches!(kind, LinkKind::Asset | LinkKind::Sitemap);
        if is_page {
            match source.scope.lacks(url) {
                Some(ScopeMode::Path | ScopeMode::Host) => return Err(LeftOut::OutsidePath),
                Some(ScopeMode::Domain) => return Err(LeftOut::OutsideHost),
                Some(ScopeMode::Any) => return Err(LeftOut::OutsideDomain),
                None => {}
            }
            if *kind == LinkKind::Unfollowed || !source.leads_to_pages {
                return Err(LeftOut::NotSelected);
            }
            let is_selected =
                *kind == LinkKind::Next || (*kind == LinkKind::Page && self.selects_pages);
            if source.visit.found.nofollow && !is_selected {
                return Err(LeftOut::Nofollow);
            }
            if self.depth.is_some_and(|max| source.depth_of(link) > max) {
                return Err(LeftOut::Depth);
            }
        }
        if self.excludes(url) {
            return Err(LeftOut::Excluded);
        }
        // `--next` names its links outright, so it needs no leave from `--include`.
        let filtered = matches!(kind, LinkKind::Page | LinkKind::Listed);
        if filtered && self.include.as_ref().is_some_and(|set| !set.is_match(url.as_str())) {
            return Err(LeftOut::NotIncluded);
        }
        // An API's cursor can be long in earnest.
        let is_overlong = *kind != LinkKind::Next && traps::is_overlong(url);
        if is_overlong || traps::is_trap(url) || (is_page && traps::is_echoing(source.echo)) {
            return Err(LeftOut::Trap);
        }
        Ok(())
    }

    /// The scopes that would hold a URL, had a start URL one of them. The narrowest is last.
    pub fn scopes_around(&self, url: &Url) -> Vec<Scope> {
        let own = Scope::around(url, self.scope);
        own.wider().into_iter().chain([own]).collect()
    }

    /// Whether a link that one start URL's crawl would only test is for another's to follow.
    pub fn may_follow(&self, entry: &Entry) -> bool {
        self.depth.is_none_or(|max| entry.depth <= max)
            && self.include.as_ref().is_none_or(|set| set.is_match(entry.url().as_str()))
    }

    pub fn excludes(&self, url: &Url) -> bool {
        self.exclude.is_match(url.as_str())
    }

    /// Whether a link must wait until the pages of its parent's depth are done. Under a depth limit,
    /// a page that was reached by a long way first would stop short of its links.
    pub fn waits_for_its_level(&self, link: &Link) -> bool {
        self.depth.is_some() && link.1 == LinkKind::Page
    }

    /// Whether a link that has been seen differs only by a session id, and so counts as a trap.
    pub fn is_session_trap(url: &Url) -> bool {
        traps::has_session(url)
    }

    /// What a lane remembers of the file name that a crawled URL takes, if it takes one.
    pub fn file_name(&self, layout: &Layout, request: &Request) -> Option<u128> {
        let name = self.names_files.then(|| names::mirrored(request, Some("text/html")))?;
        Some(layout.fact(Fact::FileName, &name.to_lowercase()))
    }
}

impl Source<'_> {
    /// Paging and sitemaps cost no depth.
    pub fn depth_of(&self, link: &Link) -> u32 {
        let costs = matches!(
            link.1,
            LinkKind::Page | LinkKind::Unfollowed | LinkKind::Asset | LinkKind::Detail
        );
        self.visit.entry.depth + u32::from(costs)
    }

    /// The entry for a link that passed [`Rules::check`].
    pub fn entry(&self, link: &Link, role: Role) -> Entry {
        let from = &self.visit.entry;
        Entry {
            request: link.0.clone(),
            seq: None,
            row: None,
            in_list: false,
            meta: match link.1 {
                // The pages of a POST have one URL, so only this tells whose rows they hold.
                LinkKind::Cursor => from.meta.clone(),
                _ => link.2.as_deref().cloned().unwrap_or_default(),
            },
            checksum: None,
            depth: self.depth_of(link),
            parent: Some(from.url().to_string()),
            final_parent: self.visit.record.final_url.clone(),
            echo: self.echo,
            role,
            scope: Some(self.scope.clone()),
            home: from.home.clone(),
            may_be_private: self.visit.found.private,
            name_taken: false,
            may_be_detail: self.reads_details
                && matches!(link.1, LinkKind::Page | LinkKind::Listed | LinkKind::Asset),
            no_image_ai: self.visit.record.usage.is_some_and(|it| it.ai_images == Some(false)),
            is_next_page: matches!(link.1, LinkKind::Next | LinkKind::Cursor),
            progress: Progress::default(),
        }
    }
}
