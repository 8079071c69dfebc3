//! The batch route, as `docs/bees.md` describes it.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::{BufMut, Bytes, BytesMut};
use honeybee_core::spec::Proxies;
use honeybee_core::{Failure, HostLimits, Spec};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncReadExt};
use url::Url;

use crate::browsing::{Browsing, Rendered};
use crate::header_text::{from_text, to_text};
use crate::transport::{Render, Request, Response, Route, Upload};

pub const PATH: &str = "batch";
pub const VERSION: u32 = 1;
/// How often a Bee that is waiting for a site says that it is alive.
pub const BEAT: Duration = Duration::from_millis(500);
pub const MAX_FRAME_BYTES: usize = 1 << 20;

/// The answer to `GET`.
#[derive(Serialize, Deserialize)]
pub struct Greeting {
    pub protocol: u32,
    pub renders: bool,
    /// The keys of an [`Order`] that it knows, among those that a Bee of this protocol may lack.
    #[serde(default)]
    options: Vec<String>,
}

impl Greeting {
    pub fn new(renders: bool) -> Self {
        Self {
            protocol: VERSION,
            renders,
            options: [
                "insecure",
                "http1",
                "method",
                "login",
                "proxies",
                "scroll",
                "click",
                "screenshot",
            ]
            .map(Into::into)
            .into(),
        }
    }

    /// An option that this Bee would ignore or refuse. `only_gets` is said of the batch in hand.
    pub fn lacks(&self, spec: &Spec, only_gets: bool) -> Option<&'static str> {
        let wanted = [
            ("insecure", spec.insecure),
            ("http1", spec.http1),
            ("method", !only_gets),
            ("login", spec.login.is_some()),
            ("proxies", spec.has_proxies),
            ("scroll", spec.actions.scroll.is_some()),
            ("click", spec.actions.click.is_some()),
            ("screenshot", spec.actions.screenshot),
        ];
        let mut wanted = wanted.into_iter().filter_map(|(option, is_on)| is_on.then_some(option));
        wanted.find(|option| self.options.iter().all(|known| known != option))
    }
}

/// The body of a `POST`: one request of a batch. It has no `Debug`, because it holds secrets.
#[derive(Serialize, Deserialize)]
pub struct Order {
    #[serde(flatten)]
    target: Target,
    #[serde(default)]
    headers: Vec<(String, String)>,
    #[serde(default)]
    allow_private: bool,
    proxy: Option<Url>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    proxies: Option<Proxies>,
    authorities: Option<String>,
    #[serde(default)]
    insecure: bool,
    #[serde(default)]
    http1: bool,
    render: Option<Rendering>,
}

/// A Bee that knows only `GET` ignores a key that is new to it, but refuses an order with no `url`.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Target {
    Url(Url),
    /// The body is in Base64.
    Send {
        method: String,
        url: Url,
        body: String,
    },
}

#[derive(Serialize, Deserialize)]
struct Rendering {
    wait_for: Option<String>,
    timeout_ms: u32,
    connections: u32,
    interval_ms: u32,
    max_size: Option<u64>,
    /// A hive that sends it also knows [`Frame::Rendered`].
    browsing: Option<Browsing>,
}

#[derive(Serialize, Deserialize)]
pub struct Head {
    status: u16,
    headers: Vec<(String, String)>,
    private: bool,
}

/// A reply is a head, data and an end; a failure may take the place of any of them. Framing tells
/// a site that broke off from a Bee that did.
pub enum Frame {
    Beat,
    /// A piece of the JSON of a [`Rendered`], all of which come before the head.
    Rendered(Bytes),
    Head(Head),
    Data(Bytes),
    Failure(Failure),
    End,
}

impl Order {
    pub fn of(request: Request) -> Self {
        let millis =
            |time: Duration| time.as_micros().div_ceil(1000).try_into().unwrap_or(u32::MAX);
        Self {
            target: match request.send {
                None => Target::Url(request.url),
                Some(Upload { method, body }) => Target::Send {
                    method: method.to_string(),
                    url: request.url,
                    body: BASE64_STANDARD.encode(body),
                },
            },
            headers: to_text(&request.headers),
            allow_private: request.allow_private,
            proxy: request.route.proxy.clone(),
            proxies: request.route.proxies.clone(),
            authorities: request.route.authorities.clone(),
            insecure: request.route.insecure,
            http1: request.route.http1,
            render: request.render.map(|render| Rendering {
                wait_for: render.wait_for,
                timeout_ms: millis(render.timeout),
                connections: render.limits.connections,
                interval_ms: millis(render.limits.interval),
                max_size: render.max_size,
                browsing: Some(render.browsing),
            }),
        }
    }

    /// A private address takes the leave of both the hive and the Bee's operator. `None` if
    /// the order is no HTTP request.
    pub fn into_request(self, operator_allows_private: bool) -> Option<Request> {
        let time = |millis: u32| Duration::from_millis(millis.into());
        let render = self.render.map(|render| Render {
            wait_for: render.wait_for,
            timeout: time(render.timeout_ms),
            limits: HostLimits {
                connections: render.connections.max(1),
                interval: time(render.interval_ms),
            },
            max_size: render.max_size,
            browsing: render.browsing.unwrap_or_default(),
        });
        let Self { proxy, proxies, authorities, insecure, http1, .. } = self;
        let route = Arc::new(Route { proxy, proxies, authorities, insecure, http1 });
        let allow_private = self.allow_private && operator_allows_private;
        let (url, send) = match self.target {
            Target::Url(url) => (url, None),
            Target::Send { method, url, body } => {
                let (method, body) = (method.parse().ok()?, BASE64_STANDARD.decode(body).ok()?);
                (url, Some(Upload { method, body: body.into() }))
            }
        };
        let headers = from_text(self.headers)?;
        matches!(url.scheme(), "http" | "https").then_some(Request {
            url,
            headers,
            allow_private,
            route,
            send,
            render,
        })
    }
}

impl Head {
    pub fn of(response: &Response) -> Self {
        let (status, private) = (response.status.as_u16(), response.private);
        Self { status, headers: to_text(&response.headers), private }
    }

    /// `None` if the status or a header is not one.
    pub fn into_response(
        self,
        body: crate::Pieces,
        rendered: Option<Box<Rendered>>,
    ) -> Option<Response> {
        let (status, headers) = (self.status.try_into().ok()?, from_text(self.headers)?);
        Some(Response { status, headers, private: self.private, body, rendered })
    }
}

impl Frame {
    /// A letter, a length of four bytes, and the content.
    pub fn encode(self) -> Bytes {
        fn json(value: &impl Serialize) -> Bytes {
            serde_json::to_vec(value).expect("frames are plain data").into()
        }
        let (letter, content) = match self {
            Self::Beat => (b'B', Bytes::new()),
            Self::Rendered(piece) => (b'R', piece),
            Self::Head(head) => (b'H', json(&head)),
            Self::Data(data) => (b'D', data),
            Self::Failure(failure) => (b'F', json(&failure)),
            Self::End => (b'E', Bytes::new()),
        };
        let mut frame = BytesMut::with_capacity(5 + content.len());
        frame.put_u8(letter);
        frame.put_u32(content.len() as u32);
        frame.put(content);
        frame.freeze()
    }

    pub async fn read(from: &mut (impl AsyncRead + Unpin)) -> io::Result<Self> {
        let (letter, length) = (from.read_u8().await?, from.read_u32().await? as usize);
        if length > MAX_FRAME_BYTES {
            return Err(nonsense());
        }
        let mut content = vec![0; length];
        from.read_exact(&mut content).await?;
        Ok(match letter {
            b'B' => Self::Beat,
            b'H' => Self::Head(serde_json::from_slice(&content).map_err(|_| nonsense())?),
            b'R' => Self::Rendered(content.into()),
            b'D' => Self::Data(content.into()),
            b'F' => Self::Failure(serde_json::from_slice(&content).map_err(|_| nonsense())?),
            b'E' => Self::End,
            _ => return Err(nonsense()),
        })
    }
}

pub fn nonsense() -> io::Error {
    io::Error::other("its answer is not a Bee's")
}

#[cfg(test)]
mod tests {
    use http::Method;

    use super::*;

    fn order(send: Option<Upload>) -> String {
        let url = "http://a.test/".parse().unwrap();
        let request =
            Request { send, ..Request::get(url, http::HeaderMap::new(), false, Arc::default()) };
        serde_json::to_string(&Order::of(request)).unwrap()
    }

    #[test]
    fn a_bee_of_the_first_release_can_read_a_get_and_nothing_else() {
        /// The one key that such a Bee insists on.
        #[derive(Deserialize)]
        struct FirstOrder {
            url: Url,
        }
        let read = |text: &str| serde_json::from_str(text).map(|FirstOrder { url }| url);
        assert_eq!(read(&order(None)).unwrap().as_str(), "http://a.test/");

        let post = order(Some(Upload { method: Method::POST, body: vec![0xff, 0].into() }));
        assert!(read(&post).is_err());
        let sent = serde_json::from_str::<Order>(&post).unwrap().into_request(false).unwrap().send;
        let Upload { method, body } = sent.unwrap();
        assert_eq!((method, &body[..]), (Method::POST, &[0xff, 0][..]));
    }
}
