//! Reading one registration Secret, for the commands that change it.

use anyhow::{Context, ensure};

use crate::{
    clusters::{access, registration::LABEL, registry},
    k8s::client::{Connection, Object},
    meta::{Key, kinds, names::is_dns_label},
};

/// The Secret of this name, if there is one. It must be a registration.
pub async fn find(hub: &Connection, key: &Key) -> anyhow::Result<Option<Object>> {
    let secret = hub
        .get(kinds::SECRET, key)
        .await
        .with_context(|| format!("can't read Secret {key} on the hub"))?;
    let is_registration = secret
        .as_ref()
        .is_none_or(|secret| secret.meta.label(LABEL.0) == Some(LABEL.1));
    ensure!(
        is_registration,
        "Secret {key} is not a registration (it lacks the label {}), so it is left alone",
        registry::selector()
    );
    Ok(secret)
}

/// The service account that `join` made for a registration.
pub fn account_of(secret: &Object) -> Option<&str> {
    let (namespace, name) = secret
        .meta
        .annotation(access::SERVICE_ACCOUNT)?
        .split_once('/')?;
    (namespace == access::NAMESPACE && is_dns_label(name)).then_some(name)
}
