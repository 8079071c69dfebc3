//! HTTPS and HTTP/2, under an authority of the test's own.

use std::sync::Arc;

use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use hyper_util::service::TowerToHyperService;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use tokio::runtime::Runtime;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::PrivateKeyDer;
use tokio_rustls::rustls::{ServerConfig, crypto};

use crate::support::{Reply, Sandbox, Site};

type Authority = CertifiedIssuer<'static, KeyPair>;

fn authority() -> Authority {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(rcgen::DnType::CommonName, "Test authority");
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

/// The URL of a server that answers with the version of HTTP that it was asked in.
fn serve(
    runtime: &Runtime,
    authority: &Authority,
    params: CertificateParams,
    protocol: &str,
) -> String {
    let key = KeyPair::generate().unwrap();
    let certificate = params.signed_by(&key, authority).unwrap();
    let mut config =
        ServerConfig::builder_with_provider(Arc::new(crypto::aws_lc_rs::default_provider()))
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(
                vec![certificate.into()],
                PrivateKeyDer::Pkcs8(key.serialize_der().into()),
            )
            .unwrap();
    config.alpn_protocols = vec![protocol.into()];
    let acceptor = TlsAcceptor::from(Arc::new(config));
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("https://localhost:{}/", listener.local_addr().unwrap().port());
    runtime.spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            let Ok(stream) = acceptor.accept(socket).await else { continue };
            let routes =
                axum::Router::new().fallback(async |version: http::Version| format!("{version:?}"));
            let server = auto::Builder::new(TokioExecutor::new());
            tokio::spawn(
                server
                    .serve_connection(TokioIo::new(stream), TowerToHyperService::new(routes))
                    .into_owned(),
            );
        }
    });
    url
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
    assert!(records[&urls[0]]["error"].as_str().unwrap().contains("CA:FALSE"));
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
