//! A portable Bee, as the transport of one step.

use std::io;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures::{StreamExt, stream};
use honeybee_core::Failure;
use honeybee_core::bees::Access;
use http::Method;
use tokio::io::AsyncReadExt;
use tokio_util::sync::CancellationToken;
use url::Url;

use super::link::{Link, Reply, over_http};
use super::wire::{self, Frame, Greeting, Order, nonsense};
use crate::transport::{Request, Response, Transport};

/// A Bee that has said nothing for this long has hung. It is half of `--timeout` where that is
/// shorter, so that the Bee is blamed before the site would be.
const MAX_SILENCE: Duration = Duration::from_secs(10);
const MIN_SILENCE: Duration = Duration::from_secs(2);
/// A page's requests and its screenshot fit, in Base64.
const MAX_RENDERED_BYTES: usize = 192 << 20;
const MAX_GREETING_BYTES: u64 = 4096;

#[derive(Clone)]
pub struct Remote {
    link: Arc<dyn Link>,
    url: Url,
    silence: Duration,
    /// Cancelled when the Bee fails.
    wind_down: CancellationToken,
    pub tally: Arc<Tally>,
}

#[derive(Default)]
pub struct Tally {
    pub requests: AtomicU64,
    pub bytes: AtomicU64,
    /// The first thing that went wrong with the Bee itself.
    pub fault: OnceLock<String>,
}

/// Whether the Bee at `url` has a browser; or what is wrong with it.
pub async fn greet(url: &Url, access: &Access) -> io::Result<bool> {
    let remote = Remote::new(url, over_http(url, access)?, Duration::MAX, CancellationToken::new());
    Ok(remote.greet().await?.renders)
}

impl Remote {
    pub fn new(
        url: &Url,
        link: Arc<dyn Link>,
        timeout: Duration,
        wind_down: CancellationToken,
    ) -> Self {
        Self {
            link,
            url: url.clone(),
            silence: (timeout / 2).clamp(MIN_SILENCE, MAX_SILENCE),
            wind_down,
            tally: Arc::default(),
        }
    }

    pub async fn greet(&self) -> io::Result<Greeting> {
        let mut text = Vec::new();
        let reply = self.call(Method::GET, Vec::new()).await?;
        self.in_time(reply.take(MAX_GREETING_BYTES).read_to_end(&mut text)).await?;
        match serde_json::from_slice(&text).map_err(|_| nonsense())? {
            greeting @ Greeting { protocol: wire::VERSION, .. } => Ok(greeting),
            _ => Err(io::Error::other("it speaks a later protocol. Upgrade the hive")),
        }
    }

    async fn in_time<T>(&self, work: impl Future<Output = io::Result<T>>) -> io::Result<T> {
        let hung = |_| io::Error::other(format!("it said nothing for {:?}", self.silence));
        tokio::time::timeout(self.silence, work).await.map_err(hung)?
    }

    async fn call(&self, method: Method, body: Vec<u8>) -> io::Result<Reply> {
        self.in_time(self.link.call(method, body)).await
    }

    async fn next_frame(&self, reply: &mut Reply) -> io::Result<Frame> {
        loop {
            match self.in_time(Frame::read(reply)).await? {
                Frame::Beat => {}
                frame => return Ok(frame),
            }
        }
    }

    /// A Bee's fault is not the URL's. So its request never ends: the step winds down and stops it,
    /// and the URL is left as any other would be that was under way at the time.
    async fn or_wind_down<T>(&self, result: io::Result<T>) -> T {
        let error = match result {
            Ok(value) => return value,
            Err(error) => error,
        };
        self.tally.fault.get_or_init(|| error.to_string());
        self.wind_down.cancel();
        std::future::pending().await
    }

    async fn exchange(&self, request: Request) -> io::Result<Result<Response, Failure>> {
        let asks_to_render = request.render.is_some();
        let order = serde_json::to_vec(&Order::of(request))?;
        let (mut reply, mut rendered) = (self.call(Method::POST, order).await?, Vec::new());
        let mut frame = self.next_frame(&mut reply).await?;
        while let Frame::Rendered(piece) = &frame
            && rendered.len() < MAX_RENDERED_BYTES
        {
            rendered.extend_from_slice(piece);
            frame = self.next_frame(&mut reply).await?;
        }
        let head = match frame {
            Frame::Head(head) => head,
            // Bees differ in what they can reach, so the user needs to know which one this was.
            Frame::Failure(failure) => {
                let bee = self.url.origin().ascii_serialization();
                return Ok(Err(Failure {
                    error: format!("{} (Bee {bee})", failure.error),
                    ..failure
                }));
            }
            _ => return Err(nonsense()),
        };
        let body = stream::try_unfold((self.clone(), reply), |(remote, mut reply)| async {
            let piece = remote.or_wind_down(remote.next_piece(&mut reply).await).await?;
            Ok(piece.map(|piece| (piece, (remote, reply))))
        });
        let rendered = (!rendered.is_empty()).then(|| serde_json::from_slice(&rendered));
        let rendered = rendered.transpose().map_err(|_| nonsense())?;
        let mut response = head.into_response(body.boxed(), rendered).ok_or_else(nonsense)?;
        // An older Bee renders a page, and says nothing of that.
        if asks_to_render && crate::render::is_page(&response) {
            response.rendered.get_or_insert_default();
        }
        Ok(Ok(response))
    }

    async fn next_piece(&self, reply: &mut Reply) -> io::Result<Result<Option<Bytes>, Failure>> {
        match self.next_frame(reply).await? {
            Frame::Data(piece) => {
                self.tally.bytes.fetch_add(piece.len() as u64, Relaxed);
                Ok(Ok(Some(piece)))
            }
            Frame::Failure(failure) => Ok(Err(failure)),
            // Only a reply that is read to its end leaves its connection for the next.
            Frame::End if self.in_time(reply.read(&mut [0])).await? == 0 => Ok(Ok(None)),
            _ => Err(nonsense()),
        }
    }
}

#[async_trait]
impl Transport for Remote {
    async fn send(&self, request: Request) -> Result<Response, Failure> {
        self.tally.requests.fetch_add(1, Relaxed);
        self.or_wind_down(self.exchange(request).await).await
    }
}
