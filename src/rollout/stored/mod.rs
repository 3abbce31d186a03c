//! A HorizonFleet as the hub holds it.

pub mod progress;
pub mod record;
pub mod revision;

use std::{collections::BTreeSet, sync::Arc};

use k8s_openapi::{apimachinery::pkg::apis::meta::v1::LabelSelector, jiff::Timestamp};
use kube::core::{Selector, SelectorExt};
use serde_json::json;

use crate::{
    api::{
        Blueprint, DeletionPolicy, FleetSpec, FleetStatus, MemberMetadata, ProfileKeys,
        RemovalPolicy, field_error,
        fleet::{
            Rollout, Wave,
            controls::{self, CHANGE_CAUSE},
            member, pins,
            second_person::Authors,
            window::Calendar,
        },
        horizon::stored::{deletion_policy, our_annotations},
        last_applied, validate,
    },
    meta::{Key, Labels, Object, bounded, names::short_hash},
};

#[derive(Clone)]
pub struct StoredFleet {
    pub key: Key,
    pub uid: String,
    pub generation: i64,
    pub resource_version: String,
    pub created_at: Option<Timestamp>,
    pub is_deleting: bool,
    pub deletion_policy: DeletionPolicy,
    pub finalizers: Vec<String>,
    /// Only ours.
    pub annotations: Labels,
    pub change_cause: Option<String>,
    pub authors: Authors,
    /// Or why no rollout can be planned from it.
    pub spec: Result<Arc<Spec>, String>,
    pub status: FleetStatus,
}

/// A valid spec, with its selectors parsed.
pub struct Spec {
    pub blueprint: Arc<Blueprint>,
    /// The values of the hub that are part of its revisions.
    pub shared_paths: BTreeSet<String>,
    pub keys_read: ProfileKeys,
    pub metadata: MemberMetadata,
    pub rollout: Rollout,
    pub removal: RemovalPolicy,
    pub held: BTreeSet<String>,
    /// Of what admission would refuse in a new fleet.
    pub warnings: Vec<String>,
    /// Of all in the spec that decides which members are protected.
    pub selectors_hash: String,
    clusters: Selector,
    waves: Vec<Selector>,
    windows: Vec<Option<Calendar>>,
}

impl StoredFleet {
    pub fn has_finalizer(&self, name: &str) -> bool {
        self.finalizers.iter().any(|finalizer| finalizer == name)
    }

    /// Whether the status is about the fleet's spec and about `revision`, if that is known.
    pub fn is_observed(&self, revision: Option<&String>) -> bool {
        self.status.observed_generation == Some(self.generation)
            && revision.is_none_or(|revision| self.status.revision.as_ref() == Some(revision))
    }

    pub fn of(object: &Object) -> Self {
        let spec = match object.spec() {
            Ok(json) => FleetSpec::from_json(&json).map_err(|error| error.to_string()),
            Err(error) => Err(error.to_string()),
        };
        let spec = spec.and_then(|spec| {
            last_applied::check_overrides(&spec, &object.meta.annotations)
                .map_err(|error| error.to_string())?;
            Ok(spec)
        });
        let mut annotations = object.meta.annotations.clone();
        annotations.retain(|name, _| controls::decided_wave(name).is_some());
        annotations.extend(our_annotations(&object.meta.annotations));
        Self {
            key: object.meta.key(),
            uid: object.meta.uid.clone(),
            generation: object.meta.generation,
            created_at: object.meta.created_at(),
            is_deleting: object.meta.deletion_timestamp.is_some(),
            resource_version: object.meta.resource_version.clone(),
            deletion_policy: deletion_policy(object),
            finalizers: object.meta.finalizers.clone(),
            authors: Authors::of(&annotations, object.meta.generation),
            annotations,
            change_cause: object
                .meta
                .annotation(CHANGE_CAUSE)
                .map(|cause| bounded(cause.into())),
            spec: spec.and_then(Spec::new).map(Arc::new),
            status: object.status().unwrap_or_default(),
        }
    }
}

impl Spec {
    pub fn new(spec: FleetSpec) -> Result<Self, String> {
        let errors = validate::fleet::plannable(&spec);
        if !errors.is_empty() {
            return Err(field_error::summary(&errors));
        }
        let parse = |selector: LabelSelector| {
            Selector::try_from(selector).map_err(|error| error.to_string())
        };
        let waves = spec.rollout.waves.iter();
        let blueprint = Arc::new(spec.blueprint());
        let windows = waves
            .clone()
            .map(|wave| wave.window.as_ref()?.calendar("").ok());
        let gates: Vec<_> = waves
            .clone()
            .map(|wave| (&wave.cluster_selector, wave.needs_second_person()))
            .collect();
        Ok(Self {
            selectors_hash: short_hash(json!([spec.cluster_selector, gates]).to_string(), 10),
            keys_read: member::keys_read(&spec),
            warnings: validate::fleet::misleading_windows(&spec, Some(&spec)).warnings,
            windows: windows.collect(),
            waves: waves
                .map(|wave| parse(wave.cluster_selector.clone()))
                .collect::<Result<_, _>>()?,
            shared_paths: pins::shared_paths(&blueprint),
            blueprint,
            clusters: parse(spec.cluster_selector)?,
            metadata: spec.template.metadata,
            held: spec.rollout.held_clusters.iter().cloned().collect(),
            rollout: spec.rollout,
            removal: spec.removal.unwrap_or_default(),
        })
    }

    pub fn selects(&self, labels: &Labels) -> bool {
        self.clusters.matches(labels)
    }

    pub fn wave_of(&self, labels: &Labels) -> usize {
        let matching = self.waves.iter().position(|wave| wave.matches(labels));
        matching.unwrap_or(self.last_wave())
    }

    /// The wave of the clusters that match no other. It is not in the spec.
    pub fn last_wave(&self) -> usize {
        self.waves.len()
    }

    /// `None` for the last wave.
    pub fn wave_name(&self, wave: usize) -> Option<&str> {
        Some(&self.rollout.waves.get(wave)?.name)
    }

    /// The last wave up to this one that has `requireSecondPerson`. Its approval covers this wave too.
    pub fn second_person_wave(&self, wave: usize) -> Option<usize> {
        let mut so_far = self.rollout.waves.iter().take(wave + 1);
        so_far.rposition(Wave::needs_second_person)
    }

    /// What marks this wave's members as protected, if they are.
    pub fn protection(&self, wave: usize) -> Option<String> {
        self.second_person_wave(wave)?;
        Some(self.selectors_hash.clone())
    }

    pub fn window(&self, wave: usize) -> Option<&Calendar> {
        self.windows.get(wave)?.as_ref()
    }

    pub fn max_unavailable(&self, members: usize) -> usize {
        self.rollout.max_unavailable(members).unwrap_or(1)
    }
}
