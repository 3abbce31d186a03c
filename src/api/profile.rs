//! What a fleet knows of a cluster.

use crate::meta::Labels;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Profile {
    /// Selectors and templates read these.
    pub labels: Labels,
    /// Only templates read these.
    pub values: Labels,
}
