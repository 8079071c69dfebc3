//! Writes a body that is too large to hold, part by part.

use futures::StreamExt;
use honeybee_bodies::digests::Digests;
use honeybee_bodies::files::{Kept, Opened};
use honeybee_core::entry::Partial;
use honeybee_core::record::BodyInfo;
use honeybee_core::spec::StoreMode;
use honeybee_core::{Error, Failure, Reason};
use honeybee_net::{Response, coding, headers};
use http::StatusCode;

use super::Download;
use crate::download::buffer::SMALL_BYTES;
use crate::download::suspended::Suspended;
use crate::download::{Halt, resume};

impl Download<'_> {
    pub(super) async fn stream(
        mut self,
        digests: Digests,
        partial: &mut Option<Box<Partial>>,
        may_suspend: bool,
    ) -> Result<BodyInfo, Halt> {
        if !self.is_kept() {
            // It has no links to give, so the rest of it is left unread.
            if let Some(stale) = partial.take() {
                self.downloader.store.files.abandon(&stale).await?;
            }
            return Ok(BodyInfo { content_type: self.content_type, ..BodyInfo::default() });
        }
        if self.downloader.spec.store == StoreMode::None {
            return self.discard(digests).await;
        }
        let (files, (owner, name)) = (&self.downloader.store.files, self.name());
        let validator = match partial {
            Some(partial) => Some(partial.validator.clone()),
            // `Range` is defined for `GET` alone.
            None if !self.hop.request.is_plain_get() => None,
            None => headers::validator(&self.headers, self.downloader.hive.wall())
                .filter(|_| coding::codings(&self.headers).is_empty()),
        };
        let may_suspend = may_suspend && validator.is_some();
        let mut current = match partial.take() {
            Some(current) => current,
            None => match files.open(&owner, &name, self.about()).await?? {
                Opened::Kept(kept) => return Ok(self.file_info(kept)),
                Opened::Draft(key, draft) => Box::new(Partial {
                    key,
                    draft,
                    validator: validator.clone().unwrap_or_default(),
                    total: self.total,
                    digests: Vec::new(),
                    first: self.first.clone(),
                }),
            },
        };
        let halt = match self.write_parts(&mut current, digests, may_suspend).await {
            Ok(kept) => return Ok(self.file_info(kept)),
            // A worker that died before its commit has ended the draft. The next try starts anew,
            // and finds the file if that worker finished it.
            Err(Halt::Hive(Error::Missing(_))) => return Err(Halt::Stopped),
            Err(halt) => halt,
        };
        let is_final = matches!(&halt, Halt::Failed(failure) if !failure.is_transient);
        let has_more = self.total.is_none_or(|total| current.draft.size < total);
        if validator.is_some() && current.draft.parts > 0 && has_more && !is_final {
            if matches!(halt, Halt::Stopped) && !self.downloader.abort.is_cancelled() {
                self.keep_connection(&current).await?;
            }
            *partial = Some(current);
        } else {
            files.abandon(&current).await?;
        }
        Err(halt)
    }

    async fn keep_connection(mut self, partial: &Partial) -> Result<(), Halt> {
        let Some(total) = self.total else { return Ok(()) };
        let mut headers = self.headers;
        resume::describe_the_rest(&mut headers, partial.draft.size, total);
        let unwritten = self.buffer.take().await?.bytes;
        let body = futures::stream::iter([Ok(unwritten)]).chain(self.body.rest()).boxed();
        let response = Response {
            status: StatusCode::PARTIAL_CONTENT,
            headers,
            private: self.private,
            body,
            rendered: None,
        };
        self.downloader.resources.suspended.keep(
            partial,
            Suspended { hop: self.hop.clone(), response, connections: self.connections },
        );
        Ok(())
    }

    async fn write_parts(
        &mut self,
        partial: &mut Partial,
        mut digests: Digests,
        may_suspend: bool,
    ) -> Result<Kept, Halt> {
        let (downloader, entry) = (self.downloader, self.entry);
        let files = &downloader.store.files;
        loop {
            let ended =
                self.body.fill(&mut self.buffer, files.part_size(partial.draft.parts)).await?;
            if ended && self.total.is_some_and(|total| total != self.body.size) {
                return Err(Failure::new(Reason::Truncated, "the body is not whole").into());
            }
            let mut held = self.buffer.take().await?;
            // Only the last part may be short.
            while let size = files.part_size(partial.draft.parts)
                && (held.bytes.len() > size || (ended && !held.bytes.is_empty()))
            {
                let part = held.bytes.split_to(size.min(held.bytes.len()));
                digests.update(&part);
                files.append(partial, part).await?;
                partial.digests = digests.save();
            }
            if ended {
                break;
            }
            let unwritten = held.bytes.to_vec();
            drop(held);
            self.buffer.push(&unwritten).await?;
            if may_suspend && downloader.suspend.is_cancelled() {
                return Err(Halt::Stopped);
            }
        }
        let sha256 = digests.verify(entry.checksum.as_ref())?;
        self.check_size(self.body.size)?;
        let (owner, name) = self.name();
        Ok(files.close(&owner, &name, partial, sha256, self.about()).await??)
    }

    async fn discard(mut self, mut digests: Digests) -> Result<BodyInfo, Halt> {
        loop {
            let ended = self.body.fill(&mut self.buffer, SMALL_BYTES).await?;
            digests.update(&self.buffer.take().await?.bytes);
            if ended {
                self.check_size(self.body.size)?;
                return Ok(
                    self.info(self.body.size, &digests.verify(self.entry.checksum.as_ref())?)
                );
            }
        }
    }
}
