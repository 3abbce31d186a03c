//! A Horizon as the hub holds it.

use k8s_openapi::jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::{HorizonSpec, HorizonStatus, NameRef, Placement, spec_patch};
use crate::{
    api::{
        self, defaults,
        deletion::{DeletionPolicy, KEEP_CHILDREN},
        field_error::FieldError,
        fleet::{member, pins},
    },
    meta::{Key, Labels, Object, names::short_hash},
};

#[derive(Clone)]
pub struct StoredHorizon {
    pub key: Key,
    pub uid: String,
    pub resource_version: String,
    pub generation: i64,
    pub created_at: Option<Timestamp>,
    pub is_deleting: bool,
    pub deletion_policy: DeletionPolicy,
    pub finalizers: Vec<String>,
    /// Only ours.
    pub annotations: Labels,
    pub has_fleet_label: bool,
    /// The UID of its controller, such as a fleet.
    pub controller: Option<String>,
    /// The name of that controller, if it is a fleet.
    pub owning_fleet: Option<Box<str>>,
    /// Known even of a spec that doesn't decode.
    pub placement: Placement,
    /// With its defaults, or why it doesn't decode.
    pub spec: Result<HorizonSpec, String>,
    /// Of the spec as the server stored it. Only a fleet's member has one.
    pub spec_hash: Option<String>,
    pub status: HorizonStatus,
}

impl StoredHorizon {
    pub fn of(object: &Object) -> Self {
        let meta = &object.meta;
        let spec = effective_spec(object)
            .and_then(defaults::decode)
            .map_err(|error| error.to_string());
        let mut status: HorizonStatus = object.status().unwrap_or_default();
        status.conditions.0.shrink_to_fit();
        Self {
            key: meta.key(),
            uid: meta.uid.clone(),
            resource_version: meta.resource_version.clone(),
            generation: meta.generation,
            created_at: meta.created_at(),
            is_deleting: meta.deletion_timestamp.is_some(),
            deletion_policy: deletion_policy(object),
            finalizers: meta.finalizers.clone(),
            annotations: our_annotations(&meta.annotations),
            has_fleet_label: meta.label(member::FLEET).is_some(),
            controller: meta.controller().map(|owner| owner.uid.clone()),
            owning_fleet: meta
                .controller()
                .filter(|owner| {
                    owner.kind == api::FLEET.name && owner.api_version == api::API_VERSION
                })
                .map(|owner| owner.name.as_str().into()),
            placement: match &spec {
                Ok(spec) => spec.placement(),
                Err(_) => placement_alone(object),
            },
            spec,
            spec_hash: meta
                .annotation(member::FLEET)
                .and_then(|_| hash_of_spec(object)),
            status,
        }
    }

    /// Whether it is being deleted with `--cascade=orphan`. This shows only for a moment.
    pub fn is_orphaning(&self) -> bool {
        self.is_deleting && self.finalizers.iter().any(|name| name == "orphan")
    }

    /// Whether the status is about the current spec and pins.
    pub fn is_observed(&self) -> bool {
        self.status.observed_generation == Some(self.generation)
            && self.status.observed_pins == self.pins_stamp()
    }

    /// Under which its pods serve. Before the operator has said which template they have, the first.
    pub fn path_prefix(&self) -> String {
        let version = self.status.template_version.unwrap_or(1);
        self.spec
            .as_ref()
            .map(|spec| spec.path_prefix(version))
            .unwrap_or_default()
    }

    pub fn pins_stamp(&self) -> Option<String> {
        pins::stamp(&pins::of(&self.annotations))
    }

    pub fn is_pinned_to(&self, snapshot: &str) -> bool {
        let digest = snapshot.rsplit_once("-snapshot-").map(|(_, digest)| digest);
        digest.is_some_and(|digest| {
            pins::of(&self.annotations)
                .values()
                .any(|pinned| pinned == digest)
        })
    }
}

/// A Horizon's spec, with what its annotation adds.
pub fn effective_spec(horizon: &Object) -> Result<Value, FieldError> {
    let mut spec = horizon
        .spec()
        .map_err(|error| FieldError::forbidden("spec", format!("can't be read: {error}")))?;
    spec_patch::apply(&mut spec, &horizon.meta.annotations)?;
    Ok(spec)
}

/// The others are not worth their memory, and kubectl's holds the whole object, secrets included.
pub fn our_annotations(all: &Labels) -> Labels {
    let ours = all
        .iter()
        .filter(|(name, _)| name.starts_with("horizon.c5c3.io/"));
    ours.map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}

/// Of a Horizon or a fleet. It holds even if the rest of the spec doesn't decode.
pub fn deletion_policy(object: &Object) -> DeletionPolicy {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Spec {
        deletion_policy: Option<DeletionPolicy>,
    }
    if object.meta.annotation(KEEP_CHILDREN) == Some("true") {
        return DeletionPolicy::Keep;
    }
    let given = object
        .spec::<Spec>()
        .ok()
        .and_then(|spec| spec.deletion_policy);
    given.unwrap_or(DeletionPolicy::Delete)
}

pub fn hash_of_spec(object: &Object) -> Option<String> {
    Some(short_hash(object.raw("spec")?, 16))
}

fn placement_alone(object: &Object) -> Placement {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Spec {
        target_cluster_ref: NameRef,
    }
    match object.spec::<Spec>() {
        Ok(spec) => Placement::target(&spec.target_cluster_ref.name),
        Err(_) => Placement::Hub,
    }
}
