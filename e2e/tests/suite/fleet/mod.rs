//! HorizonFleet: membership, and rollouts that go on, stop or go back.

mod adoption;
mod bed;
mod content;
mod controls;
mod deletion;
mod diff;
mod labelling;
mod membership;
mod proof;
mod restore;
mod revisions;
mod rollouts;
mod story;
mod templates;
mod text;

use crate::prelude::*;

/// The fleet `dash` over the clusters labelled env=prod, with `spec` merged in.
pub fn fleet(spec: Value) -> Value {
    let base = json!({"clusterSelector": {"matchLabels": {"env": "prod"}}, "template": {"spec": horizon("", "", json!({}))["spec"]}});
    object("HorizonFleet", "dash", json!({"spec": merged(base, spec)}))
}
