//! The labels of children. Users select by them, and ownership on a target rests on them.

use crate::meta::{Key, Labels, labels::of, names::MAX_LABEL_BYTES};
pub use crate::meta::{OWNER_KIND, OWNER_NAME, OWNER_NAMESPACE};

pub const NAME: &str = "app.kubernetes.io/name";
/// The values of `NAME`. The Service and the budget must not select the check's pod.
pub const DASHBOARD: &str = "horizon";
pub const LOGIN_CHECK: &str = "horizon-login-check";
pub const INSTANCE: &str = "app.kubernetes.io/instance";
pub const MANAGED_BY: (&str, &str) = ("app.kubernetes.io/managed-by", "horizon-operator");
pub const CONFIG_BASE: &str = "cobaltcore.c5c3.io/config-base";

pub fn selector(name: &str) -> Labels {
    of([(NAME, DASHBOARD), (INSTANCE, name)])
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

/// Of the login check's Job and its pod.
pub fn login_check(name: &str) -> Labels {
    of([(NAME, LOGIN_CHECK), (INSTANCE, name), MANAGED_BY])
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
