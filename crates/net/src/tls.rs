//! Whom to trust.

use std::sync::{Arc, LazyLock};

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{CertificateError, ClientConfig, RootCertStore};

/// The system's authorities, or Mozilla's where it has none. Reading them takes milliseconds, so
/// it waits for the first `https` URL.
static SYSTEM: LazyLock<Arc<RootCertStore>> = LazyLock::new(|| {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    if roots.is_empty() {
        roots.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned());
    }
    Arc::new(roots)
});

/// For a client that may speak TLS, trusting `authorities` as well as the system's.
pub fn trusting(authorities: Option<&str>) -> ClientConfig {
    let mut roots = SYSTEM.clone();
    if let Some(pem) = authorities {
        let certificates = CertificateDer::pem_slice_iter(pem.as_bytes()).flatten();
        Arc::make_mut(&mut roots).add_parsable_certificates(certificates);
    }
    config(roots)
}

/// For a client that never will.
pub fn unused() -> ClientConfig {
    config(Arc::new(RootCertStore::empty()))
}

/// What is wrong with a server's certificate, and what would mend it.
pub fn explain(error: &CertificateError) -> String {
    // rustls has no variant for this, and it is what `openssl req -x509` makes by default.
    if let CertificateError::Other(other) = error
        && other.0.downcast_ref() == Some(&webpki::Error::CaUsedAsEndEntity)
    {
        return "the server's certificate is an authority's. Make it again with \
                `-addext basicConstraints=CA:FALSE`, and give that to --ca-cert"
            .to_owned();
    }
    let cure = match error {
        CertificateError::UnknownIssuer | CertificateError::BadSignature => {
            ". To trust an authority of your own, give it with --ca-cert"
        }
        _ => "",
    };
    format!("invalid peer certificate: {error}{cure}")
}

fn config(roots: Arc<RootCertStore>) -> ClientConfig {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let mut config = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .expect("the default provider has the default versions")
        .with_root_certificates(roots)
        .with_no_client_auth();
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    config
}
