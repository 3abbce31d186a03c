//! Argo CD's cluster Secrets.

use super::inventory::{Entry, InventoryKind, State};
use crate::{
    meta::{
        Object, kinds,
        names::{self, MAX_LABEL_BYTES},
    },
    registry::registration::{Registration, argo_config},
};

pub const KIND: InventoryKind = InventoryKind {
    name: "argocd",
    objects: kinds::SECRET,
    other_versions: &[],
    selector: "argocd.argoproj.io/secret-type=cluster",
    secret_suffix: None,
    read: |secret, _| read(secret),
};

/// Without a credential, Argo CD uses its own service account there. We don't lend ours.
const IN_CLUSTER: &str = "https://kubernetes.default.svc";
const IS_THE_HUB: &str = "it is the hub itself, where a Horizon without targetClusterRef runs";
const HASH_DIGITS: usize = 6;

fn read(secret: &Object) -> Entry {
    let data = secret.secret_data();
    let server = argo_config::server(&data);
    let given = String::from_utf8_lossy(data.get("name").unwrap_or_default());
    let registration = argo_config::kubeconfig(&data).and_then(Registration::of);
    let (registration, state) = match registration {
        Ok(read) if server == IN_CLUSTER && read.is_anonymous() => {
            (Err(IS_THE_HUB.into()), State::NotReady(IS_THE_HUB.into()))
        }
        other => (other, State::Sound),
    };
    Entry {
        name: match given.trim() {
            "" => secret.meta.name.clone(),
            given => valid_name(given),
        },
        registration: Some(registration),
        namespaces: argo_config::namespaces(&data),
        state,
    }
}

/// Argo CD's names are often a context's, such as an ARN. The hash keeps two that differ apart.
pub fn valid_name(given: &str) -> String {
    if names::is_subdomain(given) {
        return given.into();
    }
    let lowercase = given.to_ascii_lowercase();
    let words = lowercase.split(|c: char| !c.is_ascii_alphanumeric());
    let stem = words
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join("-");
    // The end tells clusters apart: an ARN starts with what they share.
    let stem = &stem[stem.len().saturating_sub(MAX_LABEL_BYTES - HASH_DIGITS - 1)..];
    format!("{stem}-{}", names::short_hash(given, HASH_DIGITS))
        .trim_start_matches('-')
        .into()
}
