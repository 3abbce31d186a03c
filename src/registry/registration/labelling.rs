//! A cluster's labels and values, from its TargetCluster and its registration. Pure.
//!
//! The registration's labels are copied to the TargetCluster. What a user has set or removed there
//! is its own, and wins. That is copied to the registration, so each outlives the other.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::origin::{HOLDER, Origin};
use crate::{
    api::{Profile, TargetClusterStatus, target_cluster::TargetClusterSpec},
    client::Change,
    meta::{Labels, Meta, Object},
    registry::migration,
};

/// On a TargetCluster: the version of the registration that it reports on.
pub const REPORTED_VERSION: &str = "horizon.c5c3.io/registration-version";
/// On a TargetCluster: its `Sources`.
pub const LABEL_SOURCES: &str = "horizon.c5c3.io/label-sources";
/// On a registration: the TargetCluster's `Own`. Also the label of the ConfigMap that holds it for an
/// inventory.
pub const OWN_COPY: &str = "horizon.c5c3.io/target-cluster";
/// A GitOps tool would take a TargetCluster with one of these for its own, and prune it.
const TRACKING_LABELS: [&str; 3] = [
    "app.kubernetes.io/instance",
    "argocd.argoproj.io/instance",
    "applyset.kubernetes.io/part-of",
];

/// A TargetCluster as the hub holds it.
#[derive(Clone)]
pub struct StoredTarget {
    pub meta: Meta,
    pub values: Labels,
    pub sources: Option<Sources>,
    pub status: TargetClusterStatus,
}

/// Where a TargetCluster's labels came from, as of the operator's last write.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Sources {
    pub registration: Labels,
    /// These are its own, even where the registration has the same.
    pub own: BTreeSet<String>,
    /// The registration's labels that are not copied. Fleets still see them.
    #[serde(skip_serializing_if = "Labels::is_empty")]
    pub tracking: Labels,
}

/// What users have put on a TargetCluster.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Own {
    /// `None` for a label of the registration that was removed.
    pub labels: BTreeMap<String, Option<String>>,
    pub values: Labels,
}

impl StoredTarget {
    pub fn of(object: &Object) -> Self {
        let sources = object.meta.annotation(LABEL_SOURCES);
        Self {
            meta: object.meta.clone(),
            values: object
                .spec::<TargetClusterSpec>()
                .unwrap_or_default()
                .values,
            sources: sources.and_then(|json| serde_json::from_str(json).ok()),
            status: object.status().unwrap_or_default(),
        }
    }

    /// As of the operator's last write, which brought the registration's labels here.
    pub fn profile(&self) -> Profile {
        Profile {
            labels: self.with_tracking(&self.meta.labels),
            values: self.values.clone(),
        }
    }

    fn with_tracking(&self, labels: &Labels) -> Labels {
        let tracking = self
            .sources
            .iter()
            .flat_map(|sources| sources.tracking.clone());
        tracking.chain(labels.clone()).collect()
    }

    /// The origin that holds its name. Without a record, only a registration Secret can have made it.
    pub fn holder(&self) -> Option<Origin> {
        match self.meta.annotation(HOLDER) {
            Some(recorded) => Origin::parse(recorded),
            None => self
                .meta
                .annotation(REPORTED_VERSION)
                .map(|_| Origin::secret(self.meta.key())),
        }
    }

    /// The holder's labels, as of the operator's last write.
    pub fn source_labels(&self) -> Labels {
        let sources = self.sources.as_ref();
        self.with_tracking(sources.map_or(&self.meta.labels, |sources| &sources.registration))
    }

    pub fn was_reached(&self) -> bool {
        self.status.cluster_id.is_some()
    }

    /// Whether it has in what fleets read: its labels and values, and whether it was reached.
    pub fn has_changed(change: &Change<Self>) -> bool {
        let (Some(old), Some(new)) = (&change.old, &change.new) else {
            return true;
        };
        old.meta.labels != new.meta.labels
            || old.meta.annotations != new.meta.annotations
            || old.values != new.values
            || old.was_reached() != new.was_reached()
    }

    /// `registered` are the registration's labels now.
    pub fn own(&self, registered: &Labels) -> Own {
        let mut labels = BTreeMap::new();
        for (key, value) in &self.meta.labels {
            let is_copy = if let Some(sources) = &self.sources {
                sources.registration.get(key) == Some(value) && !sources.own.contains(key)
            } else {
                let was_written_by_us = self.meta.annotation(REPORTED_VERSION).is_some();
                migration::is_a_copied_label(key, registered, was_written_by_us)
            };
            if !is_copy {
                labels.insert(key.clone(), Some(value.clone()));
            }
        }
        for key in self
            .sources
            .iter()
            .flat_map(|sources| sources.registration.keys())
        {
            if !self.meta.labels.contains_key(key) {
                labels.insert(key.clone(), None);
            }
        }
        Own {
            labels,
            values: self.values.clone(),
        }
    }
}

impl Own {
    /// From the TargetCluster or, while there is none, from the registration's copy.
    pub fn of(registration: &Meta, target: Option<&StoredTarget>) -> Self {
        let mut own = match target {
            Some(target) => target.own(&registration.labels),
            None => Self::copy_on(registration),
        };
        own.labels
            .retain(|key, value| value.is_some() || registration.labels.contains_key(key));
        own
    }

    pub fn copy_on(registration: &Meta) -> Self {
        let copy = registration.annotation(OWN_COPY);
        copy.and_then(|json| serde_json::from_str(json).ok())
            .unwrap_or_default()
    }

    pub fn is_empty(&self) -> bool {
        self.labels.is_empty() && self.values.is_empty()
    }

    pub fn over(self, registered: &Labels) -> Profile {
        let mut labels = registered.clone();
        for (key, value) in self.labels {
            match value {
                Some(value) => labels.insert(key, value),
                None => labels.remove(&key),
            };
        }
        Profile {
            labels,
            values: self.values,
        }
    }

    pub fn sources(&self, registered: &Labels) -> Sources {
        let set = self.labels.iter().filter(|(_, value)| value.is_some());
        let (registration, tracking) = split_off_tracking(registered);
        Sources {
            registration,
            own: set.map(|(key, _)| key.clone()).collect(),
            tracking,
        }
    }
}

/// The labels that may be copied to a TargetCluster, and the others.
pub fn split_off_tracking(labels: &Labels) -> (Labels, Labels) {
    let all = labels.clone().into_iter();
    all.partition(|(key, _)| !TRACKING_LABELS.contains(&key.as_str()))
}

pub fn profile(registration: &Meta, target: Option<&StoredTarget>) -> Profile {
    Own::of(registration, target).over(&registration.labels)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{fixtures::object, meta::labels};

    fn ring(value: &str) -> Labels {
        if value.is_empty() {
            Labels::new()
        } else {
            labels::of([("ring", value)])
        }
    }

    #[test]
    fn the_target_cluster_s_own_label_wins_and_any_other_follows_the_registration() {
        // The label on the registration at the last write and now, and on the TargetCluster.
        for (copied, is_own, registered, on_target, expected) in [
            ("a", false, "b", "a", "b"),
            ("a", false, "", "a", ""),
            ("", false, "a", "", "a"),
            ("", false, "", "x", "x"),
            ("a", false, "b", "x", "x"),
            ("a", false, "a", "", ""),
            ("a", true, "", "a", "a"),
        ] {
            let own = if is_own { json!(["ring"]) } else { json!([]) };
            let sources = json!({"registration": ring(copied), "own": own}).to_string();
            let metadata =
                json!({"labels": ring(on_target), "annotations": {LABEL_SOURCES: sources}});
            let target = StoredTarget::of(&object(&json!({"metadata": metadata})));
            let mut secret = Meta {
                labels: ring(registered),
                ..Meta::default()
            };
            assert_eq!(profile(&secret, Some(&target)).labels, ring(expected));

            let copy = json!(Own::of(&secret, Some(&target))).to_string();
            secret.annotations.insert(OWN_COPY.into(), copy);
            assert_eq!(profile(&secret, None).labels, ring(expected));
        }
    }

    #[test]
    fn without_a_record_the_labels_are_version_1_s_copies_or_a_user_s() {
        let secret = Meta {
            labels: ring("a"),
            ..Meta::default()
        };
        for (annotations, expected) in [(json!({REPORTED_VERSION: "1"}), "a"), (json!({}), "x")] {
            let metadata = json!({"labels": ring("x"), "annotations": annotations});
            let target = StoredTarget::of(&object(&json!({"metadata": metadata})));
            assert_eq!(profile(&secret, Some(&target)).labels, ring(expected));
        }
    }
}
