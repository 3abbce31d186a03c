//! Pods that the CobaltCore operator made. Their template counts as version 0.
//!
//! We can't render it, so a copy is kept in an annotation of the Deployment. That lets a reconcile
//! repair it, and go back to it when a change is undone.

use serde_json::Value;

use crate::{
    api::{StoredHorizon, conditions::DEPLOYMENT_READY, horizon::spec_patch::SPEC_PATCH},
    meta::Meta,
    render::{self, Dashboard},
};

pub const VERSION: i32 = 0;

pub struct Inherited {
    /// The pod template, as JSON.
    pub template: Box<str>,
    /// The ConfigMap that it mounts.
    pub settings: Box<str>,
    /// Whether the annotation has it yet.
    pub is_saved: bool,
    image: Box<str>,
    key_hash: Option<Box<str>>,
}

impl Inherited {
    /// While the CobaltCore operator is among a Deployment's managers, the `live` template is its own.
    pub fn of(deployment: &Meta, live: &Value, is_still_theirs: bool) -> Option<Self> {
        let saved = deployment.annotation(render::INHERITED_TEMPLATE);
        let mut template = if is_still_theirs {
            live.clone()
        } else {
            serde_json::from_str(saved?).ok()?
        };
        // An older server prints it as null, which nobody can own.
        template
            .get_mut("metadata")?
            .as_object_mut()?
            .remove("creationTimestamp");
        let text = template.to_string();
        Some(Self {
            settings: settings_of(&template)?.into(),
            image: template["spec"]["containers"][0]["image"].as_str()?.into(),
            key_hash: template["metadata"]["annotations"][render::KEY_HASH]
                .as_str()
                .map(Into::into),
            is_saved: saved == Some(&text),
            template: text.into(),
        })
    }

    /// No settings of ours have the name of theirs.
    pub fn is_what_runs(&self, live: &Value) -> bool {
        settings_of(live) == Some(&self.settings)
    }

    /// Why these pods are not what the Horizon asks for now, if they are not.
    pub fn lag(&self, horizon: &StoredHorizon, dashboard: &Dashboard) -> Option<&'static str> {
        let step = horizon.status.conditions.get(DEPLOYMENT_READY);
        let applied = step.and_then(|condition| condition.observed_generation);
        let key_hash = self.key_hash.as_deref();
        if *self.image != dashboard.spec.image.reference() {
            Some("they run another image than the spec names")
        } else if key_hash.is_some() && key_hash != dashboard.inputs.key_hash.as_deref() {
            Some("the secret key has changed since they started")
        } else if applied.is_some_and(|generation| generation < horizon.generation) {
            Some("the CobaltCore operator has not applied the last change of the spec")
        } else if horizon.annotations.contains_key(SPEC_PATCH) {
            Some("the spec has a patch that the CobaltCore operator doesn't read")
        } else {
            None
        }
    }
}

fn settings_of(template: &Value) -> Option<&str> {
    let volumes = template["spec"]["volumes"].as_array()?;
    let settings = volumes
        .iter()
        .find(|volume| volume["name"] == render::SETTINGS_VOLUME)?;
    settings["configMap"]["name"].as_str()
}
