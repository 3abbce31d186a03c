//! Renews a joined cluster's token, with that token, and stores the new one in its registration.

use base64::{Engine, prelude::BASE64_STANDARD};
use secrecy::ExposeSecret;
use serde_json::json;

use crate::{
    client::Validity,
    meta::{self, ApiError, ErrorKind, Key, Meta, Result, kinds, names},
    registry::{
        Hub, Session,
        registration::{
            access,
            secret_keys::{self, CHOSEN_KEY, KUBECONFIG_KEY},
        },
    },
};

pub async fn renew(hub: &Hub, secret: &Meta, session: &Session) -> Result<()> {
    let invalid = |message: String| ApiError::new(ErrorKind::Invalid, message);
    let Some(account) = account(secret) else {
        return Err(invalid(format!(
            "{} must be namespace/name",
            access::SERVICE_ACCOUNT
        )));
    };

    let (hub, key) = (hub.client()?, secret.key());
    let Some(stored) = hub.get(kinds::SECRET, &key).await? else {
        return Ok(());
    };
    let mut kubeconfig =
        secret_keys::kubeconfig(&stored.meta, &stored.secret_data()).map_err(invalid)?;
    let [user] = &mut kubeconfig.auth_infos[..] else {
        return Err(invalid(
            "a renewed kubeconfig must have exactly one user".into(),
        ));
    };
    let seconds = access::chosen_token_seconds(secret).unwrap_or(access::DEFAULT_TOKEN_SECONDS);
    let token = access::request_token(&session.client, &account, seconds).await?;
    let lead = Validity::of_token(token.expose_secret())
        .and_then(|validity| validity.clock_lead(meta::now()));
    user.auth_info.get_or_insert_default().token = Some(token);

    // The version is that of the registration that `session` was made from.
    let patch = json!({
        "metadata": {"resourceVersion": secret.resource_version, "annotations": {access::CLOCK_LEAD: lead.map(|it| it.to_string())}},
        "data": {secret.annotation(CHOSEN_KEY).unwrap_or(KUBECONFIG_KEY): BASE64_STANDARD.encode(json!(kubeconfig).to_string())},
    });
    hub.merge_patch(kinds::SECRET, &key, &patch).await?;
    tracing::info!("renewed the token");
    Ok(())
}

fn account(secret: &Meta) -> Option<Key> {
    let (namespace, name) = secret
        .annotation(access::SERVICE_ACCOUNT)?
        .split_once('/')?;
    (names::is_dns_label(namespace) && names::is_subdomain(name)).then(|| Key::new(namespace, name))
}
