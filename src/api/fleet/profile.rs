//! What a fleet knows of a cluster.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::meta::Labels;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Profile {
    /// Selectors and templates read these.
    pub labels: Labels,
    /// Only templates read these.
    pub values: Labels,
}

/// The keys of a profile's labels and values.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(default)]
pub struct ProfileKeys {
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub labels: BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub values: BTreeSet<String>,
}

impl ProfileKeys {
    pub fn of(profile: &Profile) -> Self {
        Self {
            labels: profile.labels.keys().cloned().collect(),
            values: profile.values.keys().cloned().collect(),
        }
    }

    pub fn are_those_of(&self, profile: &Profile) -> bool {
        self.labels.iter().eq(profile.labels.keys()) && self.values.iter().eq(profile.values.keys())
    }

    pub fn is_empty(&self) -> bool {
        self.labels.is_empty() && self.values.is_empty()
    }

    pub fn with(mut self, more: Self) -> Self {
        self.labels.extend(more.labels);
        self.values.extend(more.values);
        self
    }

    pub fn without(&self, others: &Self) -> Self {
        Self {
            labels: &self.labels - &others.labels,
            values: &self.values - &others.values,
        }
    }

    /// In words, such as "label ring".
    pub fn first_among(&self, others: &Self) -> Option<String> {
        let label = self.labels.intersection(&others.labels).next();
        let value = self.values.intersection(&others.values).next();
        label
            .map(|key| format!("label {key}"))
            .or(value.map(|key| format!("value {key}")))
    }
}
