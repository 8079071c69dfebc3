//! Reads the page of a link that is only tested, for the ids that `--fragments` needs.

use honeybee_core::{Hop, Role};
use honeybee_extract::{Document, Page, Parts};
use honeybee_net::{Response, headers};

use super::body::{Body, drain};
use super::buffer::Buffer;
use super::{Downloader, Halt, gate};

impl Downloader {
    /// The link works whatever becomes of its body, so a body that fails only leaves the ids unknown.
    pub(super) async fn tested_page(&self, hop: &Hop, response: Response) -> Result<Page, Halt> {
        let content_type = headers::content_type(&response.headers);
        let is_html = content_type.as_ref().is_some_and(|it| it.to_lowercase().contains("html"));
        if !self.spec.extract.fragments || !is_html {
            drain(response.body).await;
            return Ok(Page::default());
        }
        match self.read_ids(hop, content_type.as_deref(), response).await {
            Err(Halt::Failed(_)) => Ok(Page::default()),
            read => read,
        }
    }

    async fn read_ids(
        &self,
        hop: &Hop,
        content_type: Option<&str>,
        Response { headers, body, .. }: Response,
    ) -> Result<Page, Halt> {
        let limit = gate::size_limit(self.spec.max_size, Role::Check, &headers, None)?;
        let mut buffer = Buffer::new(&self.resources.buffers, None);
        if !Body::new(self, &headers, body, 0, limit)
            .fill(&mut buffer, gate::MAX_HELD_BYTES)
            .await?
        {
            return Ok(Page::default());
        }
        let held = buffer.take().await?;
        let parts = Parts { rows: false, content: false, mentions: false, ..Parts::default() };
        let document = Document { parts, ..Document::new(hop.url(), content_type, &held.bytes) };
        let page = self.extractor.read(&document, &held.bytes, false, None).await;
        Ok(Page { hypertext: page.hypertext, ..Page::default() })
    }
}
