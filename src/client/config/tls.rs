//! A client's TLS settings, for the certificates that clusters really hand out.

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_STANDARD};
use kube::{Config, client::ConfigExt, config::AuthInfo};
use rustls::{
    ClientConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    sign::{CertifiedKey, SingleCertAndKey},
};
use secrecy::ExposeSecret;
use x509_parser::{
    certificate::X509Certificate, oid_registry::OID_NIST_EC_P521, public_key::PublicKey,
    x509::X509Version,
};

use crate::meta::{ApiError, ErrorKind, Result};

const LEAST_RSA_BITS: usize = 2048;
const OTHER_KEYS: &str = "P-256, P-384, Ed25519 or RSA of at least 2048 bits";

pub fn settings(config: &Config) -> Result<ClientConfig> {
    let unsupported = |message: String| ApiError::new(ErrorKind::UnsupportedTls, message);
    if let Some(roots) = &config.root_cert
        && let Some(key) = the_unsupported_key_of_all(roots)
    {
        return Err(unsupported(format!(
            "the cluster's CA has {key}, which the operator can't verify; reach the cluster through \
             an address whose certificates use {OTHER_KEYS}"
        )));
    }
    let chain = client_chain(&config.auth_info);
    let leaf = chain.first().and_then(|der| parse(der));
    if let Some(key) = leaf.as_ref().and_then(unsupported_key) {
        return Err(unsupported(format!(
            "the client certificate has {key}, which the operator can't sign with; use a token, or \
             a certificate with {OTHER_KEYS}"
        )));
    }
    match leaf.filter(|leaf| leaf.version == X509Version::V1) {
        None => Ok(config.rustls_client_config()?),
        Some(leaf) => with_version_1(config, &chain, &leaf),
    }
}

/// MicroK8s issues these. Servers accept them; only rustls's check of the key can't read them.
fn with_version_1(
    config: &Config,
    chain: &[CertificateDer<'static>],
    leaf: &X509Certificate,
) -> Result<ClientConfig> {
    let mut anonymous = config.clone();
    anonymous.auth_info = AuthInfo::default();
    let mut settings = anonymous.rustls_client_config()?;
    let user = &config.auth_info;
    let inline = user
        .client_key_data
        .as_ref()
        .map(ExposeSecret::expose_secret);
    let key = pem(inline, user.client_key.as_deref())
        .and_then(|pem| PrivateKeyDer::from_pem_slice(&pem).ok())
        .and_then(|der| {
            settings
                .crypto_provider()
                .key_provider
                .load_private_key(der)
                .ok()
        })
        .filter(|key| {
            key.public_key()
                .is_some_and(|public| *public == *leaf.public_key().raw)
        })
        .ok_or_else(|| {
            ApiError::new(
                ErrorKind::Invalid,
                "the client key is not that of the client certificate",
            )
        })?;
    let identity = CertifiedKey::new(chain.into(), key);
    settings.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(identity));
    Ok(settings)
}

fn client_chain(user: &AuthInfo) -> Vec<CertificateDer<'static>> {
    let pem = pem(
        user.client_certificate_data.as_deref(),
        user.client_certificate.as_deref(),
    );
    CertificateDer::pem_slice_iter(&pem.unwrap_or_default())
        .flatten()
        .collect()
}

fn pem(inline: Option<&str>, file: Option<&str>) -> Option<Vec<u8>> {
    match inline {
        Some(encoded) => BASE64_STANDARD.decode(encoded).ok(),
        None => std::fs::read(file?).ok(),
    }
}

fn parse(der: &[u8]) -> Option<X509Certificate<'_>> {
    let (_, certificate) = x509_parser::parse_x509_certificate(der).ok()?;
    Some(certificate)
}

fn the_unsupported_key_of_all(roots: &[Vec<u8>]) -> Option<&'static str> {
    let keys: Option<Vec<_>> = roots
        .iter()
        .map(|der| unsupported_key(&parse(der)?))
        .collect();
    keys?.first().copied()
}

fn unsupported_key(certificate: &X509Certificate) -> Option<&'static str> {
    let key = certificate.public_key();
    let curve = key
        .algorithm
        .parameters
        .as_ref()
        .and_then(|parameters| parameters.as_oid().ok());
    match key.parsed() {
        Ok(PublicKey::RSA(rsa)) if (1..LEAST_RSA_BITS).contains(&rsa.key_size()) => {
            Some("a short RSA key")
        }
        _ => (curve == Some(OID_NIST_EC_P521)).then_some("a P-521 key"),
    }
}
