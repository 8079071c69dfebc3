//! HTTPS and HTTP/2, under an authority of the test's own.

use std::sync::Arc;
use std::time::Duration;

use axum::response::{Html, Redirect};
use axum::routing::get;
use base64::prelude::{BASE64_STANDARD, Engine};
use futures::TryStreamExt;
use honeybee_core::settings::Settings;
use honeybee_net::{HttpClient, Request, Route, Transport};
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use hyper_util::service::TowerToHyperService;
use rcgen::{BasicConstraints, Certificate, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use tokio::runtime::Runtime;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::sign::{CertifiedKey, SingleCertAndKey};
use tokio_rustls::rustls::{ALL_VERSIONS, ServerConfig, crypto};
use x509_cert::der::{Decode, Encode};

use crate::support::{Reply, Sandbox, Site};

type Authority = CertifiedIssuer<'static, KeyPair>;

fn authority() -> Authority {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(rcgen::DnType::CommonName, "Test authority");
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

type Stream = tokio_rustls::server::TlsStream<tokio::net::TcpStream>;

/// The URL of a server that hands each connection, and its number, to `handle`.
fn listen<F: Future<Output = ()> + Send + 'static>(
    runtime: &Runtime,
    (certificate, key): (Certificate, KeyPair),
    protocols: &[&str],
    handle: impl Fn(Stream, usize) -> F + Send + 'static,
) -> String {
    let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
    let mut config =
        ServerConfig::builder_with_provider(Arc::new(crypto::aws_lc_rs::default_provider()))
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![certificate.into()], key)
            .unwrap();
    config.alpn_protocols = protocols.iter().map(|&protocol| protocol.into()).collect();
    accept(runtime, config, handle)
}

fn accept<F: Future<Output = ()> + Send + 'static>(
    runtime: &Runtime,
    config: ServerConfig,
    handle: impl Fn(Stream, usize) -> F + Send + 'static,
) -> String {
    let acceptor = TlsAcceptor::from(Arc::new(config));
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("https://localhost:{}/", listener.local_addr().unwrap().port());
    runtime.spawn(async move {
        for number in 0.. {
            let Ok((socket, _)) = listener.accept().await else { return };
            let Ok(stream) = acceptor.accept(socket).await else { continue };
            tokio::spawn(handle(stream, number));
        }
    });
    url
}

async fn answer(stream: Stream, routes: axum::Router) {
    let server = auto::Builder::new(TokioExecutor::new());
    let _ = server.serve_connection(TokioIo::new(stream), TowerToHyperService::new(routes)).await;
}

/// Answers with the version of HTTP that it was asked in.
async fn tell_version(stream: Stream, _: usize) {
    let version = async |version: http::Version| format!("{version:?}");
    answer(stream, axum::Router::new().fallback(version)).await;
}

fn serve(
    runtime: &Runtime,
    authority: &Authority,
    params: CertificateParams,
    protocol: &str,
) -> String {
    let key = KeyPair::generate().unwrap();
    listen(runtime, (params.signed_by(&key, authority).unwrap(), key), &[protocol], tell_version)
}

/// As `openssl req -x509 -subj /CN=NAME` makes one.
fn self_signed(name: &str, mut params: CertificateParams) -> (Certificate, KeyPair) {
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(rcgen::DnType::CommonName, name);
    let key = KeyPair::generate().unwrap();
    (params.self_signed(&key).unwrap(), key)
}

/// A server of both versions, which only `--insecure` trusts.
fn untrusted<F: Future<Output = ()> + Send + 'static>(
    runtime: &Runtime,
    handle: impl Fn(Stream, usize) -> F + Send + 'static,
) -> String {
    listen(runtime, self_signed("other.test", Default::default()), &["h2", "http/1.1"], handle)
}

fn unchecked_request(url: &str) -> Request {
    let route = Arc::new(Route { insecure: true, ..Route::default() });
    Request::get(url.parse().unwrap(), Default::default(), true, route)
}

pub fn untrusted_version_teller(runtime: &Runtime) -> String {
    untrusted(runtime, tell_version)
}

fn for_name(name: &str) -> CertificateParams {
    CertificateParams::new([name.to_owned()]).unwrap()
}

#[test]
fn both_versions_of_http_work_under_an_added_authority() {
    let (runtime, authority, sandbox) = (Runtime::new().unwrap(), authority(), Sandbox::new());
    sandbox.write("ca.pem", authority.pem());
    for (protocol, version) in [("h2", "HTTP/2.0"), ("http/1.1", "HTTP/1.1")] {
        let url = serve(&runtime, &authority, for_name("localhost"), protocol);
        sandbox.run(&format!("get {url} --store warc --ca-cert ca.pem"), 0);
        assert_eq!(sandbox.run(&format!("cat {url}"), 0).stdout, version);
    }
}

#[test]
fn a_bad_certificate_fails_at_once_with_its_own_reason() {
    let (runtime, trusted, sandbox) = (Runtime::new().unwrap(), authority(), Sandbox::new());
    sandbox.write("ca.pem", trusted.pem());
    let mut expired = for_name("localhost");
    expired.not_after = rcgen::date_time_ymd(2001, 1, 1);
    let mut an_authoritys = for_name("localhost");
    an_authoritys.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    let urls = [
        serve(&runtime, &trusted, an_authoritys, "h2"),
        serve(&runtime, &authority(), for_name("localhost"), "h2"),
        serve(&runtime, &trusted, for_name("other.test"), "h2"),
        serve(&runtime, &trusted, expired, "h2"),
    ];
    sandbox.run(&format!("get {} --ca-cert ca.pem", urls.join(" ")), 1);
    let records = sandbox.records();
    assert!(records[&urls[0]]["error"].as_str().unwrap().contains("--ca-cert"));
    for url in urls {
        assert_eq!(
            (&records[&url]["reason"], &records[&url]["attempts"]),
            (&"certificate".into(), &1.into())
        );
    }

    let plain = Site::new(|_| Reply::text(""));
    sandbox.write("not.pem", "hello");
    sandbox.run(&format!("get {} --ca-cert not.pem", plain.url("/")), 2).says("no certificate");
}

#[test]
fn a_servers_own_certificate_is_trusted_for_its_name_and_its_time() {
    let (runtime, sandbox) = (Runtime::new().unwrap(), Sandbox::new());
    let mut expired = CertificateParams::default();
    expired.not_after = rcgen::date_time_ymd(2001, 1, 1);
    for (name, params, code) in [
        ("LocalHost", CertificateParams::default(), 0),
        ("other.test", for_name("localhost"), 0),
        ("localhost", for_name("other.test"), 1),
        ("localhost.test", CertificateParams::default(), 1),
        ("localhost", expired, 1),
    ] {
        let (certificate, key) = self_signed(name, params);
        sandbox.write("own.pem", certificate.pem());
        let url = listen(&runtime, (certificate, key), &["h2"], tell_version);
        sandbox.run(&format!("get {url} --store none --ca-cert own.pem"), code);
    }
    let twin =
        listen(&runtime, self_signed("localhost", Default::default()), &["h2"], tell_version);
    sandbox.run(&format!("get {twin} --store none --ca-cert own.pem"), 1);
}

#[test]
fn insecure_takes_any_certificate_and_says_so_and_http1_is_obeyed() {
    let (runtime, sandbox) = (Runtime::new().unwrap(), Sandbox::new());
    let url = untrusted_version_teller(&runtime);
    sandbox.run(&format!("get {url} --store none"), 1);
    for (flags, version) in
        [("", "HTTP/2.0"), ("--http1", "HTTP/1.1"), ("-H Host:a.test", "HTTP/1.1")]
    {
        sandbox.run(&format!("get {url} --store warc --insecure {flags}"), 0).says("--insecure");
        assert_eq!(sandbox.run(&format!("cat {url}"), 0).stdout, version);
    }
    sandbox.run(&format!("try {url} -k"), 0);
}

#[test]
fn a_request_that_http2_turns_away_goes_over_http1_at_once() {
    let (runtime, sandbox) = (Runtime::new().unwrap(), Sandbox::new());
    for reason in [h2::Reason::HTTP_1_1_REQUIRED, h2::Reason::REFUSED_STREAM] {
        let url = untrusted(&runtime, move |stream: Stream, number| async move {
            if stream.get_ref().1.alpn_protocol() != Some(b"h2") {
                return tell_version(stream, number).await;
            }
            let mut connection = h2::server::handshake(stream).await.unwrap();
            while let Some(Ok((_, mut response))) = connection.accept().await {
                response.send_reset(reason);
            }
        });
        sandbox.run(&format!("get {url} --store warc -k --retries 0"), 0);
        assert_eq!(sandbox.run(&format!("cat {url}"), 0).stdout, "HTTP/1.1");
    }
}

#[test]
fn a_retry_does_not_use_a_connection_that_has_gone_silent() {
    let (runtime, sandbox) = (Runtime::new().unwrap(), Sandbox::new());
    for starts_the_body in [false, true] {
        let url = untrusted(&runtime, move |stream, number| async move {
            if number > 0 {
                return tell_version(stream, number).await;
            }
            let mut connection = h2::server::handshake(stream).await.unwrap();
            let mut open = Vec::new();
            while let Some(Ok((_, mut response))) = connection.accept().await {
                let head = http::Response::new(());
                open.push((starts_the_body.then(|| response.send_response(head, false)), response));
            }
        });
        sandbox.run(&format!("get {url} --store none -k --timeout 2s"), 0);
    }
}

#[test]
fn streams_that_are_not_read_do_not_block_their_connection() {
    let runtime = Runtime::new().unwrap();
    let url = untrusted(&runtime, async |stream, _| {
        answer(stream, axum::Router::new().fallback(async || vec![0_u8; 3 << 20])).await;
    });
    let client = HttpClient::new(&Settings::local());
    runtime.block_on(async {
        let mut responses = Vec::new();
        for _ in 0..8 {
            responses.push(client.send(unchecked_request(&url)).await.unwrap());
        }
        let last = responses.pop().unwrap().body.map_ok(|piece| piece.len());
        let sizes = tokio::time::timeout(Duration::from_secs(600), last.try_collect::<Vec<_>>());
        assert_eq!(sizes.await.unwrap().unwrap().iter().sum::<usize>(), 3 << 20);
    });
}

#[test]
fn a_credential_stays_off_other_ports_and_out_of_the_clear_unless_they_are_named() {
    let plain =
        Site::new(|hit| Reply::html(if hit.path == "/later" { "" } else { "<img src=/later>" }));
    let clear = plain.url("").replace("127.0.0.1", "localhost");
    let (runtime, target) = (Runtime::new().unwrap(), clear.clone());
    let url = untrusted(&runtime, move |stream, _| {
        let page = Html(format!("<img src={target}/image><img src=/away>"));
        let away = Redirect::temporary(&format!("{target}/redirected"));
        let routes = axum::Router::new().route("/", get(page));
        answer(stream, routes.fallback(move || std::future::ready(away.clone())))
    });
    for (named, expected) in [("localhost", None), (&clear, Some("secret"))] {
        let before = plain.all_hits().len();
        let crawl = format!("crawl {url} -k --assets --sitemaps --rate 0");
        Sandbox::new().run(&format!("{crawl} --header-for {named} Authorization:secret"), 0);
        let hits = plain.all_hits().split_off(before);
        for path in ["/robots.txt", "/image", "/redirected", "/later"] {
            assert!(hits.iter().any(|hit| hit.path == path), "{path}");
        }
        assert!(hits.iter().all(|hit| hit.header("authorization") == expected), "{hits:?}");
    }
}

#[test]
fn requests_that_a_server_kept_in_line_get_connections_of_their_own() {
    let runtime = Runtime::new().unwrap();
    // It takes one request at a time on a connection, and never ends its body.
    let url = untrusted(&runtime, async |stream, _| {
        let handshake = h2::server::Builder::new().max_concurrent_streams(1).handshake(stream);
        let mut connection: h2::server::Connection<_, bytes::Bytes> = handshake.await.unwrap();
        let mut bodies = Vec::new();
        while let Some(Ok((_, mut response))) = connection.accept().await {
            bodies.push(response.send_response(http::Response::new(()), false));
        }
    });
    let client = HttpClient::new(&Settings::local());
    let send = |seconds| {
        let response = client.send(unchecked_request(&url));
        runtime
            .block_on(async { tokio::time::timeout(Duration::from_secs(seconds), response).await })
    };
    let responses = [600, 1, 600, 600].map(send);
    assert_eq!(responses.map(|it| matches!(it, Ok(Ok(_)))), [true, false, true, true]);
}

/// A certificate for `localhost` without its version or extensions, as PEM. Its own signature is
/// void, which does not matter to one who trusts these very bytes.
fn version_1() -> (String, KeyPair) {
    let (certificate, key) = self_signed("localhost", Default::default());
    let mut certificate = x509_cert::Certificate::from_der(certificate.der()).unwrap();
    certificate.tbs_certificate.version = x509_cert::Version::V1;
    certificate.tbs_certificate.extensions = None;
    let base64 = BASE64_STANDARD.encode(certificate.to_der().unwrap());
    (format!("-----BEGIN CERTIFICATE-----\n{base64}\n-----END CERTIFICATE-----\n"), key)
}

#[test]
fn a_certificate_of_version_1_is_trusted_only_if_it_is_given() {
    let (runtime, sandbox) = (Runtime::new().unwrap(), Sandbox::new());
    let (pem, key) = version_1();
    sandbox.write("own.pem", &pem);
    let provider = Arc::new(crypto::aws_lc_rs::default_provider());
    let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
    let certificate = CertificateDer::from_pem_slice(pem.as_bytes()).unwrap();
    let key =
        CertifiedKey::new(vec![certificate], provider.key_provider.load_private_key(key).unwrap());
    let resolver = Arc::new(SingleCertAndKey::from(key));
    for version in ALL_VERSIONS {
        let config = ServerConfig::builder_with_provider(provider.clone())
            .with_protocol_versions(&[version]);
        let config = config.unwrap().with_no_client_auth().with_cert_resolver(resolver.clone());
        let url = accept(&runtime, config, tell_version);
        for flags in ["--ca-cert own.pem", "--insecure"] {
            sandbox.run(&format!("get {url} --store none {flags}"), 0);
        }
        sandbox.run(&format!("get {url} --store none"), 1).says("See --ca-cert. --insecure");
        let by_address = url.replace("localhost", "127.0.0.1");
        sandbox.run(&format!("get {by_address} --store none --ca-cert own.pem"), 1);
    }
}
