//! Whom to trust.

use std::sync::{Arc, LazyLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{
    WebPkiSupportedAlgorithms, aws_lc_rs, verify_tls12_signature, verify_tls13_signature,
};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};
use url::Url;

/// The system's authorities, or Mozilla's where it has none. Reading them takes milliseconds, so
/// it waits for the first certificate.
static SYSTEM: LazyLock<RootCertStore> = LazyLock::new(|| {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    if roots.is_empty() {
        roots.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned());
    }
    roots
});

/// Judges a server's certificate as curl does.
#[derive(Debug)]
pub struct Trust {
    /// The certificates of `--ca-cert`, as they are and as authorities.
    given: Vec<CertificateDer<'static>>,
    authorities: RootCertStore,
    /// The one host whose certificate is not checked.
    unchecked: Option<ServerName<'static>>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Trust {
    /// Trusts `authorities`, which are PEM, as well as the system's.
    pub fn new(authorities: Option<&str>) -> Self {
        let pem = authorities.unwrap_or_default().as_bytes();
        let given: Vec<_> = CertificateDer::pem_slice_iter(pem).flatten().collect();
        let mut authorities = RootCertStore::empty();
        authorities.add_parsable_certificates(given.iter().cloned());
        let algorithms = aws_lc_rs::default_provider().signature_verification_algorithms;
        Self { given, authorities, unchecked: None, algorithms }
    }

    /// Takes any certificate from the host of `url`. A proxy on the way must still have a good one.
    pub fn without_checking(self, url: &Url) -> Self {
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        Self { unchecked: host.to_owned().try_into().ok(), ..self }
    }

    pub fn into_config(self, offers_http2: bool) -> ClientConfig {
        let mut config = ClientConfig::builder_with_provider(aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()
            .expect("the default provider has the default versions")
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(self))
            .with_no_client_auth();
        config.alpn_protocols.extend(offers_http2.then(|| b"h2".to_vec()));
        config.alpn_protocols.push(b"http/1.1".to_vec());
        config
    }

    /// webpki cannot read a certificate of version 1, as old devices have, and so cannot check a
    /// signature by it. Only a host that is not checked gets this far with one.
    fn excuses(&self, certificate: &CertificateDer) -> bool {
        self.unchecked.is_some() && ParsedCertificate::try_from(certificate).is_err()
    }
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.unchecked.as_ref() == Some(name) {
            return Ok(ServerCertVerified::assertion());
        }
        let parsed = ParsedCertificate::try_from(certificate)?;
        let leads_to = |roots| {
            let algorithms = self.algorithms.all;
            verify_server_cert_signed_by_trust_anchor(
                &parsed,
                roots,
                intermediates,
                now,
                algorithms,
            )
        };
        let is_users_own = match leads_to(&self.authorities) {
            Ok(()) => true,
            // webpki has checked the dates by the time that it finds either of these.
            Err(Error::InvalidCertificate(fault))
                if fault == CertificateError::UnknownIssuer || is_an_authoritys(&fault) =>
            {
                self.given.contains(certificate)
            }
            Err(_) => false,
        };
        if !is_users_own {
            leads_to(&SYSTEM)?;
        }
        match verify_server_name(&parsed, name) {
            // `openssl req -x509` names its host in the subject alone, unless it is told otherwise.
            Err(Error::InvalidCertificate(CertificateError::NotValidForNameContext {
                presented,
                ..
            })) if is_users_own && presented.is_empty() && has_common_name(certificate, name) => {}
            verdict => verdict?,
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        if self.excuses(certificate) {
            return Ok(HandshakeSignatureValid::assertion());
        }
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        if self.excuses(certificate) {
            return Ok(HandshakeSignatureValid::assertion());
        }
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

/// rustls has no variant for a server that shows an authority's certificate as its own.
fn is_an_authoritys(fault: &CertificateError) -> bool {
    matches!(fault, CertificateError::Other(other)
        if other.0.downcast_ref() == Some(&webpki::Error::CaUsedAsEndEntity))
}

fn has_common_name(certificate: &CertificateDer, name: &ServerName) -> bool {
    /// The object identifier 2.5.4.3 in DER. A string's tag, length and text follow it.
    const COMMON_NAME: &[u8] = b"\x06\x03\x55\x04\x03";
    let Ok(certificate) = webpki::EndEntityCert::try_from(certificate) else { return false };
    let (subject, name) = (certificate.subject(), name.to_str());
    (0..subject.len()).any(|start| match subject[start..].strip_prefix(COMMON_NAME) {
        Some([_tag, length, rest @ ..]) => rest
            .get(..usize::from(*length))
            .is_some_and(|text| text.eq_ignore_ascii_case(name.as_bytes())),
        _ => false,
    })
}

/// What is wrong with a server's certificate, and what would mend it.
pub fn explain(fault: &CertificateError) -> String {
    match fault {
        _ if is_an_authoritys(fault) => "the server's certificate is an authority's, as a \
            self-signed one is. To trust it, give it with --ca-cert"
            .to_owned(),
        CertificateError::UnknownIssuer | CertificateError::BadSignature => format!(
            "invalid peer certificate: {fault}. To trust an authority of your own, give it with \
             --ca-cert"
        ),
        _ => format!("invalid peer certificate: {fault}"),
    }
}
