//! Horizon in, children and `local_settings.py` out. No I/O, and equal specs give equal bytes.

mod additions;
mod autoscalers;
mod container;
mod deployment;
mod environment;
mod exposure;
mod files;
mod ingress;
pub mod key_ring;
pub mod labels;
mod network_policy;
mod python;
pub mod references;
mod route;
mod service;
mod settings;

use serde_json::{Value, json};

use crate::{
    api::{self, API_VERSION, horizon::HorizonSpec},
    meta::{Key, Kind, kinds, names::short_hash},
};

pub use self::references::Inputs;

pub const PORT: u16 = 8080;
pub const LOGIN_PATH: &str = "/auth/login/";
pub const KEYSTONE_CHECK_PATH: &str = "/horizon-operator/keystone";
/// The `Host` of every probe. Django refuses a pod's or an API server's address.
pub const PROBE_HOST: &str = "localhost";

/// What the operator's flags and surroundings add to a spec.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub default_pull_policy: Option<String>,
    pub operator_namespace: Option<String>,
}

/// A Horizon that has passed `validate::renderable`.
#[derive(Clone, Copy)]
pub struct Dashboard<'a> {
    pub key: &'a Key,
    /// Unknown for a Horizon that is only a file so far.
    pub uid: Option<&'a str>,
    pub spec: &'a HorizonSpec,
    pub options: &'a Options,
}

/// One object as it should be.
#[derive(Clone, Debug)]
pub struct Child {
    pub kind: Kind,
    pub name: String,
    pub manifest: Value,
}

impl Child {
    fn annotated(mut self, annotations: &crate::meta::Labels) -> Self {
        if !annotations.is_empty() {
            self.manifest["metadata"]["annotations"] = json!(annotations);
        }
        self
    }
}

impl Dashboard<'_> {
    pub fn name(&self) -> &str {
        &self.key.name
    }

    pub fn namespace(&self) -> &str {
        &self.key.namespace
    }

    pub fn service_host(&self) -> String {
        format!("{}.{}.svc.cluster.local", self.name(), self.namespace())
    }

    /// Named by its content, so that a change of settings is a change of the pod template.
    pub fn config_map(&self) -> Child {
        let settings = self.settings();
        let name = format!(
            "{}{}",
            config_map_prefix(self.name()),
            short_hash(&settings, 8)
        );
        let body = json!({"immutable": true, "data": {"local_settings.py": settings}});
        self.child(kinds::CONFIG_MAP, name, labels::config(self.name()), body)
    }

    /// Every child but the copies of referenced objects.
    pub fn children(&self, inputs: &Inputs) -> Vec<Child> {
        let config_map = self.config_map();
        let deployment = self.deployment(&config_map.name, inputs, Some(self.spec.min_replicas()));
        let always = [
            config_map,
            deployment,
            self.service(),
            self.disruption_budget(),
        ];
        let optional = [
            self.route(),
            self.ingress(inputs),
            self.hpa(),
            self.vpa(),
            self.network_policy(),
        ];
        always
            .into_iter()
            .chain(optional.into_iter().flatten())
            .collect()
    }

    /// The usual child: of the Horizon's name, with the common labels and a `spec`.
    fn namesake(&self, kind: Kind, spec: Value) -> Child {
        self.child(
            kind,
            self.name().into(),
            labels::common(self.name()),
            with_spec(spec),
        )
    }

    fn child(
        &self,
        kind: Kind,
        name: String,
        mut labels: crate::meta::Labels,
        mut manifest: Value,
    ) -> Child {
        let mut metadata = json!({"name": name, "namespace": self.namespace()});
        if self.spec.target_cluster().is_some() {
            labels.extend(labels::owner(self.key));
        } else if let Some(uid) = self.uid {
            metadata["ownerReferences"] = json!([{
                "apiVersion": API_VERSION,
                "kind": api::HORIZON.name,
                "name": self.name(),
                "uid": uid,
                "controller": true,
                "blockOwnerDeletion": true,
            }]);
        }
        metadata["labels"] = json!(labels);
        manifest["apiVersion"] = kind.api_version.into();
        manifest["kind"] = kind.name.into();
        manifest["metadata"] = metadata;
        Child {
            kind,
            name,
            manifest,
        }
    }
}

pub fn config_map_prefix(name: &str) -> String {
    format!("{name}-config-")
}

fn with_spec(spec: Value) -> Value {
    Value::from_iter([("spec", compact(spec))])
}

/// Drops nulls and empty lists, which a server-side apply would take as values to own.
fn compact(mut value: Value) -> Value {
    fn walk(value: &mut Value) {
        match value {
            Value::Object(fields) => fields.retain(|_, field| {
                walk(field);
                !field.is_null() && field.as_array().is_none_or(|items| !items.is_empty())
            }),
            Value::Array(items) => items.iter_mut().for_each(walk),
            _ => {}
        }
    }
    walk(&mut value);
    value
}

/// A map, or null in place of an empty one.
fn unless_empty<V: serde::Serialize>(map: &std::collections::BTreeMap<String, V>) -> Value {
    if map.is_empty() {
        Value::Null
    } else {
        json!(map)
    }
}

#[cfg(test)]
mod tests;
