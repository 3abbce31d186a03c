//! The clusters among the input of `validate` and `render`. Their credentials are not needed.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    api::{self, Profile},
    meta::{Data, Labels, Meta, kinds},
    registry::{
        Namespaces,
        registration::{
            LABEL,
            secret_keys::{self, NAMESPACES_KEY},
        },
    },
};

#[derive(Default)]
pub struct InputCluster {
    pub profile: Profile,
    /// `None` if nothing says which.
    namespaces: Option<Result<Namespaces, String>>,
}

impl InputCluster {
    pub fn admits(&self, namespace: &str) -> bool {
        self.namespaces.as_ref().is_none_or(|read| {
            read.as_ref()
                .is_ok_and(|allowed| allowed.contains(namespace))
        })
    }
}

/// By name. A registration Secret and a TargetCluster of one name are one cluster.
pub fn clusters(objects: &[&Value]) -> BTreeMap<String, InputCluster> {
    let texts = |map: &Value| Labels::deserialize(map).unwrap_or_default();
    let is_registration = |object: &Value| {
        object["kind"] == kinds::SECRET.name && object["metadata"]["labels"][LABEL.0] == LABEL.1
    };
    let registrations = objects.iter().filter(|object| is_registration(object));
    let targets = objects
        .iter()
        .filter(|object| object["kind"] == api::TARGET_CLUSTER.name);

    let mut clusters = BTreeMap::<String, InputCluster>::new();
    for object in registrations.chain(targets) {
        let Some(name) = object["metadata"]["name"].as_str() else {
            continue;
        };
        let cluster = clusters.entry(name.into()).or_default();
        cluster
            .profile
            .labels
            .extend(texts(&object["metadata"]["labels"]));
        cluster
            .profile
            .values
            .extend(texts(&object["spec"]["values"]));
        cluster.namespaces = cluster.namespaces.take().or_else(|| namespaces(object));
    }
    clusters
}

fn namespaces(object: &Value) -> Option<Result<Namespaces, String>> {
    if let Ok(reported) = Deserialize::deserialize(&object["status"]["namespaces"]) {
        return Some(Ok(Namespaces::Only(reported)));
    }
    let entries = |part: &str| Labels::deserialize(&object[part]).unwrap_or_default();
    let encoded = entries("data")
        .into_iter()
        .map(|(key, value)| (key, BASE64_STANDARD.decode(value).unwrap_or_default()));
    let plain = entries("stringData")
        .into_iter()
        .map(|(key, value)| (key, value.into_bytes()));
    let data: Data = encoded.chain(plain).collect();
    data.get(NAMESPACES_KEY)?;
    let meta = Meta::deserialize(&object["metadata"]).unwrap_or_default();
    Some(secret_keys::namespaces(&meta, &data))
}
