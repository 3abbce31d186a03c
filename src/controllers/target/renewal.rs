//! Renews a joined cluster's token, with that token, and stores the new one in its registration.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::json;

use crate::{
    clusters::{
        Session, access,
        hub::Hub,
        registration::{self, KUBECONFIG_KEY},
        registry::Registered,
    },
    k8s::client::{ApiError, ErrorKind, Result},
    meta::{Key, kinds, names},
};

/// The time until the token is due for renewal; `None` if it is not ours to renew.
pub fn due_in(secret: &Registered) -> Option<Duration> {
    secret.meta.annotation(access::SERVICE_ACCOUNT)?;
    let validity = secret.registration.as_ref().ok()?.validity?;
    Some(Duration::from_secs(
        validity.seconds_to_renewal().try_into().unwrap_or(0),
    ))
}

pub async fn renew(hub: &Hub, secret: &Registered, session: &Session) -> Result<()> {
    let invalid = |message: String| ApiError {
        kind: ErrorKind::Invalid,
        message,
    };
    let account = secret
        .meta
        .annotation(access::SERVICE_ACCOUNT)
        .and_then(|account| account.split_once('/'));
    let account = account
        .filter(|(namespace, name)| names::is_dns_label(namespace) && names::is_subdomain(name));
    let (namespace, name) = account.ok_or_else(|| {
        invalid(format!(
            "{} must be namespace/name",
            access::SERVICE_ACCOUNT
        ))
    })?;
    let seconds = secret
        .meta
        .annotation(access::TOKEN_SECONDS)
        .and_then(|seconds| seconds.parse().ok());

    let (hub, key) = (hub.connection()?, secret.meta.key());
    let Some(stored) = hub.get(kinds::SECRET, &key).await? else {
        return Ok(());
    };
    let mut kubeconfig = registration::kubeconfig(&stored.secret_data()).map_err(invalid)?;
    let [user] = &mut kubeconfig.auth_infos[..] else {
        return Err(invalid(
            "a renewed kubeconfig must have exactly one user".into(),
        ));
    };
    let seconds = seconds.unwrap_or(access::DEFAULT_TOKEN_SECONDS);
    let token =
        access::request_token(&session.connection, &Key::new(namespace, name), seconds).await?;
    user.auth_info.get_or_insert_default().token = Some(token);

    // The version is that of the registration that `session` was made from.
    let patch = json!({
        "metadata": {"resourceVersion": secret.meta.resource_version},
        "data": {KUBECONFIG_KEY: BASE64_STANDARD.encode(json!(kubeconfig).to_string())},
    });
    hub.merge(kinds::SECRET, &key, &patch).await?;
    tracing::info!(cluster = &*key.name, "renewed the token");
    Ok(())
}
