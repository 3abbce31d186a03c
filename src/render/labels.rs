//! The labels of children. Users select by them, and ownership on a target rests on them.

use crate::meta::{Key, Labels, labels::of, names::MAX_LABEL_BYTES};

pub const INSTANCE: &str = "app.kubernetes.io/instance";
pub const MANAGED_BY: (&str, &str) = ("app.kubernetes.io/managed-by", "horizon-operator");
pub const CONFIG_BASE: &str = "cobaltcore.c5c3.io/config-base";
pub const OWNER_KIND: &str = "openstack.c5c3.io/owner-kind";
pub const OWNER_NAME: &str = "openstack.c5c3.io/owner-name";
pub const OWNER_NAMESPACE: &str = "openstack.c5c3.io/owner-namespace";

pub fn selector(name: &str) -> Labels {
    of([("app.kubernetes.io/name", "horizon"), (INSTANCE, name)])
}

pub fn common(name: &str) -> Labels {
    selector(name).into_iter().chain(of([MANAGED_BY])).collect()
}

/// Of the Deployment and its pods.
pub fn workload(name: &str) -> Labels {
    common(name)
        .into_iter()
        .chain(of([("app.kubernetes.io/component", "api")]))
        .collect()
}

pub fn config(name: &str) -> Labels {
    let base: String = format!("{name}-config")
        .chars()
        .take(MAX_LABEL_BYTES)
        .collect();
    of([(CONFIG_BASE, base.trim_end_matches('-'))])
}

pub fn owner(horizon: &Key) -> Labels {
    of([
        (OWNER_KIND, "Horizon"),
        (OWNER_NAME, &horizon.name),
        (OWNER_NAMESPACE, &horizon.namespace),
    ])
}
