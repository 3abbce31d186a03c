//! Users' files in the container: where each one goes, and the volumes that bring them.

use serde_json::{Value, json};

use super::{Dashboard, Inputs, references::Reference};
use crate::{
    api::horizon::{HorizonSpec, SourceRef},
    meta::kinds,
};

pub const CA_BUNDLE: &str = "/etc/horizon-operator/ca.crt";
pub const TLS_KEYS: [&str; 2] = ["tls.crt", "tls.key"];

pub struct File {
    pub source: Reference,
    pub key: String,
    pub path: String,
}

pub fn own_path(name: &str) -> String {
    format!("/etc/horizon-operator/{name}")
}

pub fn policy_path(service: &str) -> String {
    own_path(&format!("policy-{service}.yaml"))
}

/// The logos that are given, by the names that Horizon's pages ask for.
pub fn logos(spec: &HorizonSpec) -> impl Iterator<Item = (&'static str, &SourceRef)> {
    let given = spec.branding.iter().flat_map(|branding| {
        [
            ("logo.svg", &branding.logo),
            ("logo-splash.svg", &branding.splash_logo),
        ]
    });
    given.filter_map(|(name, source)| Some((name, source.as_ref()?)))
}

pub fn of(spec: &HorizonSpec) -> Vec<File> {
    let sourced = (spec
        .ca_bundle_ref
        .iter()
        .map(|source| (CA_BUNDLE.into(), source)))
    .chain(
        spec.policy_files
            .iter()
            .map(|file| (policy_path(&file.service), &file.from)),
    )
    .chain(logos(spec).map(|(name, source)| (own_path(name), source)))
    .chain(
        spec.extra_files
            .iter()
            .map(|file| (file.path.clone(), &file.from)),
    )
    .map(|(path, source)| File {
        source: Reference::new(source.kind(), &source.entry.name),
        key: source.entry.key.clone(),
        path,
    });
    let pair = spec.tls.iter().flat_map(|tls| {
        TLS_KEYS.map(|key| File {
            source: Reference::new(kinds::SECRET, &tls.secret_name),
            key: key.into(),
            path: own_path(key),
        })
    });
    sourced.chain(pair).collect()
}

impl Dashboard<'_> {
    /// Each file's volume and mount. A changed file rolls the pods, so none is updated in place.
    pub(super) fn file_volumes(&self, inputs: &Inputs) -> (Vec<Value>, Vec<Value>) {
        let volumes = of(self.spec).into_iter().enumerate().map(
            |(index, File { source, key, path })| {
                let (name, object, items) = (
                    format!("file-{index}"),
                    inputs.name_of(source.kind, &source.name),
                    json!([{"key": key, "path": "file"}]),
                );
                let volume = match source.kind {
                    kinds::SECRET => {
                        json!({"name": name, "secret": {"secretName": object, "items": items}})
                    }
                    _ => json!({"name": name, "configMap": {"name": object, "items": items}}),
                };
                (
                    volume,
                    json!({"name": name, "mountPath": path, "subPath": "file", "readOnly": true}),
                )
            },
        );
        volumes.unzip()
    }
}
