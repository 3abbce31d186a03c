//! Where in a Secret its writer has put the kubeconfig and the namespaces.

use kube::config::Kubeconfig;

use super::{argo_config, namespaces::Namespaces};
use crate::meta::{Data, Meta};

pub const KUBECONFIG_KEY: &str = "kubeconfig";
pub const NAMESPACES_KEY: &str = "namespaces";
/// An annotation that names the key of the kubeconfig.
pub const CHOSEN_KEY: &str = "horizon.c5c3.io/kubeconfig-key";
/// CobaltCore's, then Cluster API's and Flux's. The first that is there counts.
const USUAL_KEYS: [&str; 3] = [KUBECONFIG_KEY, "value", "value.yaml"];
/// Kamaji's and vcluster's. They differ in address and power, so none is preferred.
const OTHER_KEYS: [&str; 3] = ["admin.conf", "admin.svc", "config"];

pub fn kubeconfig(secret: &Meta, data: &Data) -> Result<Kubeconfig, String> {
    if is_managed_by_argo_cd(secret, data) {
        return argo_config::kubeconfig(data);
    }
    let key = kubeconfig_key(secret, data)?;
    let text = data.get(key).and_then(|bytes| str::from_utf8(bytes).ok());
    let parsed = text.and_then(|text| Kubeconfig::from_yaml(text).ok());
    parsed.ok_or_else(|| {
        format!("key {key} is not a kubeconfig in valid YAML or JSON, saved as UTF-8")
    })
}

pub fn namespaces(secret: &Meta, data: &Data) -> Result<Namespaces, String> {
    if is_managed_by_argo_cd(secret, data) {
        return argo_config::namespaces(data);
    }
    data.get(NAMESPACES_KEY)
        .map_or(Ok(Namespaces::All), Namespaces::parse)
}

fn is_managed_by_argo_cd(secret: &Meta, data: &Data) -> bool {
    secret.annotation(CHOSEN_KEY).is_none()
        && USUAL_KEYS.iter().all(|key| data.get(key).is_none())
        && data.get(argo_config::SERVER_KEY).is_some()
}

fn kubeconfig_key<'a>(secret: &'a Meta, data: &Data) -> Result<&'a str, String> {
    let is_there = |key: &&str| data.get(key).is_some();
    if let Some(chosen) = secret.annotation(CHOSEN_KEY) {
        return Some(chosen)
            .filter(is_there)
            .ok_or_else(|| format!("the annotation {CHOSEN_KEY} names none of its keys"));
    }
    if let Some(usual) = USUAL_KEYS.into_iter().find(is_there) {
        return Ok(usual);
    }
    let others: Vec<_> = OTHER_KEYS.into_iter().filter(is_there).collect();
    match others[..] {
        [only] => Ok(only),
        [] => Err(format!(
            "it has no key kubeconfig, nor Argo CD's server; name another key in the annotation {CHOSEN_KEY}"
        )),
        _ => Err(format!(
            "it has the keys {}; name the one to use in the annotation {CHOSEN_KEY}",
            others.join(" and ")
        )),
    }
}
