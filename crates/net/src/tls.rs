//! Whom to trust.

use std::sync::{Arc, LazyLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{
    WebPkiSupportedAlgorithms, aws_lc_rs, verify_tls12_signature, verify_tls13_signature,
    verify_tls13_signature_with_raw_key,
};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, SubjectPublicKeyInfoDer, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};
use url::Url;
use webpki::Error::{CaUsedAsEndEntity, UnsupportedCertVersion};
use x509_cert::Certificate;
use x509_cert::der::oid::db::rfc4519::COMMON_NAME;
use x509_cert::der::{Decode, Encode};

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
        let parsed = match ParsedCertificate::try_from(certificate) {
            Err(_) if self.given.contains(certificate) => {
                return Ok(check_version_1(certificate, name, now)?);
            }
            parsed => parsed?,
        };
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
                if fault == CertificateError::UnknownIssuer || is(&fault, CaUsedAsEndEntity) =>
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
        let Some(key) = key_of_version_1(certificate) else {
            return verify_tls12_signature(message, certificate, signature, &self.algorithms);
        };
        // rustls takes a bare key only under TLS 1.3.
        let key = webpki::RawPublicKeyEntity::try_from(&key);
        let key = key.map_err(|_| CertificateError::BadEncoding)?;
        let schemes = self.algorithms.mapping.iter().filter(|it| it.0 == signature.scheme);
        let is_valid = schemes.flat_map(|it| it.1).any(|&algorithm| {
            key.verify_signature(algorithm, message, signature.signature()).is_ok()
        });
        is_valid
            .then(HandshakeSignatureValid::assertion)
            .ok_or(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        match key_of_version_1(certificate) {
            Some(key) => {
                verify_tls13_signature_with_raw_key(message, &key, signature, &self.algorithms)
            }
            None => verify_tls13_signature(message, certificate, signature, &self.algorithms),
        }
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

/// For the errors of webpki that rustls has no variant for.
fn is(fault: &CertificateError, error: webpki::Error) -> bool {
    matches!(fault, CertificateError::Other(other) if other.0.downcast_ref() == Some(&error))
}

fn has_common_name(certificate: &CertificateDer, name: &ServerName) -> bool {
    let Ok(certificate) = Certificate::from_der(certificate) else { return false };
    let attributes = certificate.tbs_certificate.subject.0.iter().flat_map(|part| part.0.iter());
    let mut names = attributes.filter(|attribute| attribute.oid == COMMON_NAME);
    names.any(|common| common.value.value().eq_ignore_ascii_case(name.to_str().as_bytes()))
}

/// webpki cannot read a certificate of version 1, which old devices have and the `openssl` of
/// macOS makes. It has only dates and a subject to check.
fn check_version_1(
    certificate: &CertificateDer,
    name: &ServerName,
    now: UnixTime,
) -> Result<ServerCertVerified, CertificateError> {
    let parsed = Certificate::from_der(certificate).ok().map(|parsed| parsed.tbs_certificate);
    let parsed = parsed.filter(|parsed| parsed.extensions.is_none());
    let validity = parsed.ok_or(CertificateError::BadEncoding)?.validity;
    if now.as_secs() < validity.not_before.to_unix_duration().as_secs() {
        Err(CertificateError::NotValidYet)
    } else if now.as_secs() > validity.not_after.to_unix_duration().as_secs() {
        Err(CertificateError::Expired)
    } else if !has_common_name(certificate, name) {
        Err(CertificateError::NotValidForName)
    } else {
        Ok(ServerCertVerified::assertion())
    }
}

/// `None` for a certificate that webpki can read itself.
fn key_of_version_1(certificate: &CertificateDer) -> Option<SubjectPublicKeyInfoDer<'static>> {
    ParsedCertificate::try_from(certificate).err()?;
    let key = Certificate::from_der(certificate).ok()?.tbs_certificate.subject_public_key_info;
    Some(key.to_der().ok()?.into())
}

/// What is wrong with a server's certificate, and what would mend it.
pub fn explain(fault: &CertificateError) -> String {
    match fault {
        _ if is(fault, CaUsedAsEndEntity) => "the server's certificate is an authority's, as a \
            self-signed one is. To trust it, give it with --ca-cert"
            .to_owned(),
        _ if is(fault, UnsupportedCertVersion) => "the server's certificate is of \
            version 1. To trust it, give that very certificate with --ca-cert"
            .to_owned(),
        CertificateError::UnknownIssuer | CertificateError::BadSignature => format!(
            "invalid peer certificate: {fault}. To trust an authority of your own, give it with \
             --ca-cert"
        ),
        _ => format!("invalid peer certificate: {fault}"),
    }
}
