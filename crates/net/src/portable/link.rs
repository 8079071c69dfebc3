//! The connection to a portable Bee's batch route. A simulation puts one of its own here.

use std::io;
use std::sync::Arc;

use async_trait::async_trait;
use futures::{StreamExt, TryStreamExt};
use honeybee_core::bees::Access;
use http::{Method, StatusCode};
use tokio::io::AsyncRead;
use tokio_util::io::StreamReader;
use url::Url;

use super::wire;
use crate::client::classify;
use crate::tls::Trust;

pub type Reply = Box<dyn AsyncRead + Send + Unpin>;
pub type Dial = Arc<dyn Fn(&Url, &Access) -> io::Result<Arc<dyn Link>> + Send + Sync>;

#[async_trait]
pub trait Link: Send + Sync {
    async fn call(&self, method: Method, body: Vec<u8>) -> io::Result<Reply>;
}

struct HttpLink {
    client: reqwest::Client,
    url: Url,
    token: String,
}

pub fn over_http(url: &Url, access: &Access) -> io::Result<Arc<dyn Link>> {
    // Under HTTP/2, a body that we are slow to store would hold up the others' beats.
    let tls = Trust::new(access.authorities.as_deref()).into_config(false);
    let client = reqwest::Client::builder()
        .tls_backend_preconfigured(tls)
        .redirect(reqwest::redirect::Policy::none())
        .no_proxy();
    Ok(Arc::new(HttpLink {
        client: client.build().map_err(io::Error::other)?,
        url: url.join(wire::PATH).map_err(io::Error::other)?,
        token: access.token.clone(),
    }))
}

#[async_trait]
impl Link for HttpLink {
    async fn call(&self, method: Method, body: Vec<u8>) -> io::Result<Reply> {
        let request = self.client.request(method, self.url.clone()).bearer_auth(&self.token);
        let reply = request.body(body).send().await.map_err(cause)?;
        match reply.status() {
            StatusCode::OK => {
                Ok(Box::new(StreamReader::new(reply.bytes_stream().map_err(cause).boxed())))
            }
            StatusCode::UNAUTHORIZED => {
                Err(io::Error::new(io::ErrorKind::PermissionDenied, "it refuses the token"))
            }
            status => Err(io::Error::other(format!("it answers HTTP {status}"))),
        }
    }
}

fn cause(error: reqwest::Error) -> io::Error {
    io::Error::other(classify(error))
}
