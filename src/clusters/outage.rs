//! Why a cluster doesn't answer, and what to do about it. Pure.

use super::registration::Registration;
use crate::{
    api::reason::Reason,
    k8s::client::{ApiError, ErrorKind},
    meta::Key,
};

pub fn diagnose(error: &ApiError, registration: &Registration, secret: &Key) -> (Reason, String) {
    let replace = format!(
        "run `horizon-operator cluster join {}` again, or put a new one in Secret {secret}",
        secret.name
    );
    match registration
        .validity
        .filter(|validity| validity.has_ended())
    {
        Some(validity) => (
            Reason::CredentialExpired,
            format!(
                "has a credential that expired at {}; {replace}",
                validity.until
            ),
        ),
        None if error.kind == ErrorKind::Unauthorized => (
            Reason::CredentialRejected,
            format!("rejects the credential as unauthorized, so it may be revoked; {replace}"),
        ),
        None if error.kind == ErrorKind::NoCredential => (
            Reason::PluginFailed,
            format!("has no credential: {error}; the operator's log has the plugin's own words"),
        ),
        None if error.is_forbidden() => (
            Reason::Forbidden,
            format!("refuses the credential in Secret {secret} ({error}); grant it access"),
        ),
        None if error.kind == ErrorKind::UnsupportedTls => (
            Reason::CertificateUntrusted,
            format!("fails the TLS check: {error}"),
        ),
        None if error.kind == ErrorKind::Untrusted => (
            Reason::CertificateUntrusted,
            format!(
                "fails the TLS check ({error}); certificate-authority-data in Secret {secret} must hold the CA that \
                 signed the server's certificate, not that certificate, and the server's name must be in it"
            ),
        ),
        None => (
            Reason::Unreachable,
            format!(
                "is unreachable ({error}); check its API server, and the address in Secret {secret}"
            ),
        ),
    }
}
