//! Loads pages in Chromium.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;

use super::{Request, Response, Web};
use crate::Failure;

/// How many pages a process renders at once.
pub const TABS: usize = 4;

pub struct Renderer {
    inner: Arc<dyn Web>,
}

pub fn find_browser() -> Result<PathBuf, String> {
    Err("there is no browser".to_owned())
}

impl Renderer {
    pub fn new(inner: Arc<dyn Web>) -> Self {
        Self { inner }
    }

    pub async fn close(&self) {}
}

#[async_trait]
impl Web for Renderer {
    async fn send(&self, request: Request) -> Result<Response, Failure> {
        self.inner.send(request).await
    }
}
