//! Which of a step's requests go through a browser, and what it learns from them.

use honeybee_core::Role;
use honeybee_core::spec::DeliveryMode;

use super::{PendingRequest, Scheduler};
use crate::download::Downloaded;
use crate::policy::rendering::{Plan, Tally};

impl Scheduler<'_> {
    pub(super) fn plan(&self, PendingRequest { entry, hop, .. }: &PendingRequest) -> Plan {
        let spec = &self.downloader.spec;
        if !spec.render || !matches!(entry.role, Role::Page | Role::Detail) {
            return Plan::default();
        }
        // A plain request could not show a route, and finding out takes a second request.
        let is_once = spec.delivery_of(&hop.request) == DeliveryMode::AtMostOnce;
        if !spec.render_auto
            || entry.progress.lack.is_some()
            || hop.url().fragment().is_some()
            || is_once
        {
            return Plan::RENDER;
        }
        Plan::of(hop.url(), self.memory.tallies(hop.url()))
    }

    pub(super) fn learn(
        &mut self,
        PendingRequest { entry, hop, .. }: &PendingRequest,
        done: &Downloaded,
    ) {
        let spec = &self.downloader.spec;
        let is_html =
            done.body.content_type.as_deref().is_some_and(honeybee_core::media_type::is_html);
        match entry.progress.lack {
            _ if !spec.render_auto
                || !is_html
                || !matches!(entry.role, Role::Page | Role::Detail) => {}
            Some(lack) => self
                .memory
                .update_tallies(hop.url(), |it| it.note_rendered(lack, &done.page, &spec.extract)),
            None if !done.body.rendition.rendered => {
                self.memory.update_tallies(hop.url(), Tally::note_plain)
            }
            None => {}
        }
    }
}
