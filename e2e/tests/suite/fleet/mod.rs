//! HorizonFleet: membership, and rollouts that go on, stop or go back.

mod adoption;
pub mod bed;
mod content;
mod controls;
mod deletion;
mod diff;
mod diff_property;
mod evidence;
mod gates;
mod labelling;
mod membership;
mod notifications;
mod page;
mod proof;
mod relabelling;
mod restore;
mod revisions;
mod rollouts;
mod second_person;
mod story;
mod templates;
mod terminal;
mod text;

use crate::prelude::*;

/// The fleet `dash` over the clusters labelled env=prod, with `spec` merged in.
pub fn fleet(spec: Value) -> Value {
    let base = json!({"clusterSelector": {"matchLabels": {"env": "prod"}}, "template": {"spec": horizon("", "", json!({}))["spec"]}});
    object("HorizonFleet", "dash", json!({"spec": merged(base, spec)}))
}

/// What the fleet keeps of a member.
pub fn record_of(member: &Value) -> Value {
    let record = &member["metadata"]["annotations"]["horizon.c5c3.io/fleet-record"];
    serde_json::from_str(text(record)).unwrap()
}
