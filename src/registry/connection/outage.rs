//! Why a cluster doesn't answer, and what to do about it. Pure.

use crate::{
    api::{Finding, Reason},
    meta::{ApiError, ErrorKind},
    registry::registration::registered::Registered,
};

/// The message follows the cluster's name.
pub fn diagnose(error: &ApiError, registered: &Registered) -> Finding {
    let is_explanation = |notice: &&Finding| {
        matches!(
            notice.reason,
            Reason::SourceNotReady | Reason::SourceDeleting
        )
    };
    if error.kind == ErrorKind::NoAnswer
        && let Some(notice) = registered.notice.as_ref().filter(is_explanation)
    {
        return Finding::no(
            notice.reason,
            format!("is unreachable ({error}), and {}", notice.message),
        );
    }
    let source = registered.origin.describe();
    let replace = if registered.is_joined() {
        format!(
            "run `horizon-operator cluster join {}` again, or put a new one in {source}",
            registered.meta.name
        )
    } else {
        format!("put a new one in {source}")
    };
    if let Some(validity) = registered
        .validity()
        .filter(|validity| validity.has_ended())
    {
        return Finding::no(
            Reason::CredentialExpired,
            format!(
                "has a credential that expired at {}; {replace}",
                validity.until
            ),
        );
    }
    let has_plugin = registered
        .registration
        .as_ref()
        .is_ok_and(|it| it.plugin.is_some());
    let (reason, message) = match error.kind {
        ErrorKind::Unauthorized if has_plugin => (
            Reason::CredentialRejected,
            "rejects the plugin's credential as unauthorized; let the identity that the plugin \
             acts as into the cluster"
                .into(),
        ),
        ErrorKind::Unauthorized => (
            Reason::CredentialRejected,
            format!("rejects the credential as unauthorized, so it may be revoked; {replace}"),
        ),
        ErrorKind::NoCredential => (
            Reason::PluginFailed,
            format!("has no credential: {error}; the operator's log has the plugin's own words"),
        ),
        ErrorKind::Excessive => (
            Reason::LimitExceeded,
            format!(
                "sends more than the operator takes: {error}; check that the address in {source} \
                 is its API server's"
            ),
        ),
        ErrorKind::OutOfFiles => (
            Reason::TooManyOpenFiles,
            format!(
                "can't be connected to, as {error}; raise the hard limit in its container \
                 runtime, or add shards"
            ),
        ),
        ErrorKind::Forbidden => (
            Reason::Forbidden,
            format!("refuses the credential in {source} ({error}); grant it access"),
        ),
        ErrorKind::UnsupportedTls => (
            Reason::CertificateUntrusted,
            format!("fails the TLS check: {error}"),
        ),
        ErrorKind::Untrusted => (
            Reason::CertificateUntrusted,
            format!(
                "fails the TLS check ({error}); certificate-authority-data in {source} must hold the CA that \
                 signed the server's certificate, not that certificate, and the server's name must be in it"
            ),
        ),
        _ => (
            Reason::Unreachable,
            format!("is unreachable ({error}); check its API server, and the address in {source}"),
        ),
    };
    Finding::no(reason, message)
}
