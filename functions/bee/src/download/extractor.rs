//! Reads pages for their links and fields, and keeps a slow one from delaying other requests.

use std::sync::Arc;

use bytes::Bytes;
use honeybee_core::{BoxError, Spec};
use honeybee_extract::{Call, Document, Page, Parts, Reader};
use http::HeaderMap;
use tokio::sync::Semaphore;
use url::Url;

use super::script_threads::ScriptThreads;

/// Reading a page this small takes less time than handing it to another thread.
const INLINE_BYTES: usize = 256 << 10;

pub struct Extractor {
    reader: Arc<Reader>,
    threads: Arc<Semaphore>,
    script: Option<Arc<str>>,
    scripts: Arc<ScriptThreads>,
}

impl Extractor {
    pub fn new(
        spec: &Spec,
        threads: Arc<Semaphore>,
        scripts: Arc<ScriptThreads>,
    ) -> Result<Self, BoxError> {
        let reader = Reader::new(&spec.extract)?;
        Ok(Self { reader: Arc::new(reader), threads, script: spec.extract.script.clone(), scripts })
    }

    /// Whether a body that begins with `start` is one to read.
    pub fn wants(&self, content_type: Option<&str>, start: &[u8], may_be_sitemap: bool) -> bool {
        self.reader.wants(content_type, start, may_be_sitemap)
    }

    /// For a response whose body is not one to read.
    pub fn read_headers(&self, url: &Url, headers: &HeaderMap, parts: Parts) -> Page {
        self.reader.read_headers(&Document { headers, parts, ..Document::new(url, None, &[]) })
    }

    /// `body` is the document's own, in a form that another thread can take.
    pub async fn read(
        &self,
        document: &Document<'_>,
        body: &Bytes,
        may_be_sitemap: bool,
        call: Option<Call>,
    ) -> Page {
        let script = self.script.as_ref().filter(|_| call.is_some());
        if body.len() <= INLINE_BYTES && script.is_none() {
            return self.reader.read(document, may_be_sitemap);
        }
        let Document { url, content_type, headers, parts, .. } = *document;
        let (reader, url, body) = (self.reader.clone(), url.clone(), body.clone());
        let (headers, content_type) = (headers.clone(), content_type.map(str::to_owned));
        let read = move || {
            let content_type = content_type.as_deref();
            let document =
                Document { url: &url, content_type, body: &body, headers: &headers, parts };
            reader.read_and_call(&document, may_be_sitemap, call)
        };
        if let Some(script) = script {
            let failed = |why| Page { script_error: Some(format!("{why}")), ..Page::default() };
            return self.scripts.run(script, read).await.unwrap_or_else(failed);
        }
        let thread = self.threads.clone().acquire_owned().await;
        let page = tokio::task::spawn_blocking(move || {
            let _thread = thread;
            read()
        });
        match page.await.map_err(tokio::task::JoinError::try_into_panic) {
            Ok(page) => page,
            Err(Ok(panic)) => std::panic::resume_unwind(panic),
            // The runtime is shutting down, and this task goes with it.
            Err(Err(_)) => std::future::pending().await,
        }
    }
}
