//! HTTP calls signed with SigV4, for the stack's own API and for the few calls to Lambda, whose SDK
//! crate is too large to be worth building.

use std::net::{Ipv4Addr, SocketAddr};
use std::time::{Duration, SystemTime};

use aws_config::SdkConfig;
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use bytes::Bytes;
use http::{Request, Response};
use tokio::sync::Mutex;

use crate::fault::{Fault, Kind};
use crate::sdk;

/// A little over the 30 s after which API Gateway answers by itself.
const TIMEOUT: Duration = Duration::from_secs(40);
/// Credentials are renewed this long before they expire.
const MARGIN: Duration = Duration::from_secs(60);

/// One service at one address.
pub struct Signed {
    config: SdkConfig,
    service: &'static str,
    endpoint: String,
    pub client: reqwest::Client,
    /// The SDK's cache is its clients' own, and a provider may call STS each time that it is asked.
    credentials: Mutex<Option<Credentials>>,
}

impl Signed {
    /// `service` is the name that the signature is for, such as `lambda`.
    pub fn new(config: &SdkConfig, service: &'static str, endpoint: &str) -> Result<Self, Fault> {
        let url =
            reqwest::Url::parse(endpoint).map_err(|error| Fault::of(Kind::Invalid, &error))?;
        let mut client = reqwest::Client::builder()
            .connect_timeout(sdk::PATIENCE)
            .redirect(reqwest::redirect::Policy::none());
        // Emulators use such names. RFC 6761 makes them loopback, which not every resolver knows.
        if let Some(host) = url.domain().filter(|host| host.ends_with(".localhost")) {
            client = client.resolve(host, SocketAddr::from((Ipv4Addr::LOCALHOST, 0)));
        }
        Ok(Self {
            config: config.clone(),
            service,
            endpoint: endpoint.trim_end_matches('/').to_owned(),
            client: client.build().map_err(|error| Fault::of(Kind::Invalid, &error))?,
            credentials: Mutex::default(),
        })
    }

    /// Makes one try at `request`, whose URI is a path and a query. Any status is an answer.
    pub async fn send(&self, request: Request<Bytes>) -> Result<Response<Bytes>, Fault> {
        let mut request = self.sign(request).await?;
        *request.timeout_mut() = Some(TIMEOUT);
        let unanswered = |error| Fault::of(Kind::Passing, &error);
        let answer = self.client.execute(request).await.map_err(unanswered)?;
        let mut head = Response::new(());
        (*head.status_mut(), *head.headers_mut()) = (answer.status(), answer.headers().clone());
        let body = answer.bytes().await.map_err(unanswered)?;
        Ok(head.map(|()| body))
    }

    async fn sign(&self, request: Request<Bytes>) -> Result<reqwest::Request, Fault> {
        fn invalid(error: impl std::error::Error + 'static) -> Fault {
            Fault::of(Kind::Invalid, &error)
        }
        // The signature is of the URL as it is sent, which is in its normal form.
        let url = format!("{}{}", self.endpoint, request.uri());
        let url = reqwest::Url::parse(&url).map_err(invalid)?;
        let (head, body) = request.into_parts();
        let identity = self.credentials().await?.into();
        let params = SigningParams::builder()
            .identity(&identity)
            .region(self.config.region().map_or("", AsRef::as_ref))
            .name(self.service)
            .time(SystemTime::now())
            .settings(SigningSettings::default());
        let params = params.build().map_err(invalid)?.into();
        let headers = head.headers.iter();
        let headers = headers.filter_map(|(name, text)| Some((name.as_str(), text.to_str().ok()?)));
        let payload = SignableBody::Bytes(&body);
        let signable = SignableRequest::new(head.method.as_str(), url.as_str(), headers, payload);
        let signed = sign(signable.map_err(invalid)?, &params).map_err(invalid)?;

        let mut request = self.client.request(head.method, url).headers(head.headers);
        for (name, value) in signed.output().headers() {
            request = request.header(name, value);
        }
        request.body(body).build().map_err(invalid)
    }

    async fn credentials(&self) -> Result<Credentials, Fault> {
        let mut cached = self.credentials.lock().await;
        let is_fresh = |known: &Credentials| {
            known.expiry().is_none_or(|expiry| expiry > SystemTime::now() + MARGIN)
        };
        if let Some(known) = cached.clone().filter(is_fresh) {
            return Ok(known);
        }
        let provider = self.config.credentials_provider().expect("`configure` has found one");
        let renewed = provider.provide_credentials().await;
        let renewed = renewed.map_err(|error| Fault::of(Kind::BadCredentials, &error))?;
        Ok(cached.insert(renewed).clone())
    }
}
