//! What every renderer is given.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};
use serde_json::{Value, json};

use super::{child::unless_empty, inputs::Inputs, labels, names, pod::package, settings};
use crate::{
    api::{self, Placement, Validated},
    meta::{Key, Labels, controller_reference, names::short_hash},
};

/// What the operator's flags and surroundings add to a spec.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub default_pull_policy: Option<String>,
    pub operator_namespace: Option<String>,
}

pub struct Dashboard<'a> {
    pub key: &'a Key,
    pub spec: Validated<'a>,
    pub options: &'a Options,
    /// The UID for the owner references of children on the hub. Without it they get none.
    pub owner_uid: Option<&'a str>,
    pub inputs: Inputs,
    /// The text of `local_settings.py`.
    pub settings: String,
    /// The text of the pod's `spec.json`, from template version 3.
    pub pod_spec: Option<String>,
    /// Named by its content, so that a change of settings is a change of the pod template.
    pub settings_name: String,
}

impl<'a> Dashboard<'a> {
    pub fn new(key: &'a Key, spec: Validated<'a>, options: &'a Options) -> Self {
        let mut dashboard = Self {
            key,
            spec,
            options,
            owner_uid: None,
            inputs: Inputs::default(),
            settings: String::new(),
            pod_spec: None,
            settings_name: String::new(),
        };
        dashboard.render_settings();
        dashboard
    }

    pub fn set_template_version(&mut self, version: i32) {
        if std::mem::replace(&mut self.spec.template_version, version) != version {
            self.render_settings();
        }
    }

    /// Then `settings_name` is the CobaltCore operator's ConfigMap, and ours is not made.
    pub fn keeps_inherited_pods(&self) -> bool {
        self.spec.template_version == 0 && self.inputs.inherited_template.is_some()
    }

    fn render_settings(&mut self) {
        self.settings = settings::render(self.key, &self.spec);
        self.pod_spec = (self.spec.template_version >= 3)
            .then(|| settings::pod_spec::render(self.key, &self.spec));
        let hash = match &self.pod_spec {
            Some(pod_spec) => short_hash(
                [&self.settings, pod_spec, &package::DIGEST]
                    .map(String::as_str)
                    .concat(),
                8,
            ),
            None => short_hash(&self.settings, 8),
        };
        self.settings_name = names::settings_prefix(&self.key.name) + &hash;
    }

    pub fn name(&self) -> &str {
        &self.key.name
    }

    pub fn setting_values(&self) -> Value {
        json!(settings::values(self.key, &self.spec))
    }

    pub(super) fn pod_selector(&self) -> LabelSelector {
        LabelSelector {
            match_labels: Some(labels::selector(self.name())),
            match_expressions: None,
        }
    }

    /// Of the usual child: the Horizon's name, and the common labels.
    pub(super) fn metadata(&self) -> ObjectMeta {
        self.metadata_of(self.name(), labels::common(self.name()))
    }

    pub(super) fn annotated_metadata(&self, annotations: Labels) -> ObjectMeta {
        let mut all = self.spec.common_annotations.clone();
        all.extend(annotations);
        ObjectMeta {
            annotations: unless_empty(all),
            ..self.metadata()
        }
    }

    /// An owner reference can't cross clusters, so labels name the owner on a target.
    pub(super) fn metadata_of(&self, name: &str, mut labels: Labels) -> ObjectMeta {
        labels.extend(self.spec.common_labels.clone());
        let mut owner_references = None;
        match self.spec.placement() {
            Placement::Target(_) => labels.extend(labels::owner(self.key)),
            Placement::Hub => {
                owner_references = self
                    .owner_uid
                    .map(|uid| vec![controller_reference(api::HORIZON, self.name(), uid)]);
            }
        }
        ObjectMeta {
            name: Some(name.into()),
            namespace: Some(self.key.namespace.to_string()),
            labels: Some(labels),
            annotations: unless_empty(self.spec.common_annotations.clone()),
            owner_references,
            ..Default::default()
        }
    }
}
