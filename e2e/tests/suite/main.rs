//! The end-to-end tests. One binary, so that they can share API servers.

#![expect(clippy::float_cmp, reason = "metrics give whole counts as floats")]
#![expect(clippy::needless_pass_by_value, reason = "tests pass `json!` literals")]
#![expect(
    clippy::too_many_lines,
    reason = "a world takes seconds to start, so a test tells a whole story"
)]

mod admission;
mod argo_cd;
mod chaos;
mod chart;
mod chart_values;
mod checking;
mod children;
mod client;
mod diagnosis;
mod endpoint;
mod faults;
mod fleet;
mod gateways;
mod gitops;
mod health;
mod inventories;
mod isolation;
mod joining;
mod keeping;
mod kubeconfigs;
mod leadership;
mod login;
mod migration;
mod monitoring;
mod nulls;
mod offline;
mod ownership;
mod placement;
mod plugins;
mod process;
mod production;
mod registrations;
mod restored;
mod scale;
mod schemas;
mod sites;
mod slips;
mod status;
mod stored;
mod teardown;
mod third_party;

mod prelude {
    pub use e2e::{
        api::{Api, condition, name_of, object, secret_value},
        items, merged,
        process::Signal,
        text, wait,
        world::{KEY, World, horizon},
    };
    pub use serde_json::{Value, json};

    pub const UNAVAILABLE: &str = "TargetClusterUnavailable";

    /// The children of a plain Horizon on a target, as `Api::inventory` lists them.
    pub fn children_of(name: &str) -> Vec<String> {
        let kinds = [
            "ConfigMap #-config-*",
            "Secret #-copy-*",
            "Deployment #",
            "Service #",
            "PodDisruptionBudget #",
        ];
        kinds.map(|entry| entry.replace('#', name)).into()
    }

    pub fn container(deployment: &Value) -> &Value {
        &deployment["spec"]["template"]["spec"]["containers"][0]
    }

    pub fn key_hash(deployment: &Value) -> &Value {
        &deployment["spec"]["template"]["metadata"]["annotations"]["horizon.c5c3.io/secret-key-hash"]
    }

    pub fn version(object: &Value) -> &Value {
        &object["metadata"]["resourceVersion"]
    }

    pub fn uid(object: &Value) -> &Value {
        &object["metadata"]["uid"]
    }

    #[track_caller]
    pub fn assert_contains(text: &str, part: &str) {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}
