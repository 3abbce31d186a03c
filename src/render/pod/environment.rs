//! The container's environment. Secrets reach the settings this way, and so never a ConfigMap.

use k8s_openapi::api::core::v1::{
    ConfigMapKeySelector, EnvVar, EnvVarSource, ObjectFieldSelector, SecretKeySelector,
};

use super::key_ring;
use crate::{
    api::{
        references::{self, Entry},
        validate::EnvValue,
    },
    meta::kinds,
    render::{
        dashboard::Dashboard,
        inputs::Inputs,
        settings::{
            KEY_VARIABLE,
            additions::{NEXT_KEY_VARIABLE, PREVIOUS_KEY_VARIABLE},
        },
    },
};

pub fn render(dashboard: &Dashboard) -> Vec<EnvVar> {
    let Dashboard { spec, inputs, .. } = dashboard;
    let mut variables = match &inputs.key_ring {
        Some(ring) => vec![
            sourced(
                KEY_VARIABLE,
                &Entry::in_secret(ring, key_ring::CURRENT),
                inputs,
            ),
            sourced(
                NEXT_KEY_VARIABLE,
                &Entry::in_secret(ring, key_ring::NEXT),
                inputs,
            ),
            sourced(
                PREVIOUS_KEY_VARIABLE,
                &Entry::in_secret(ring, key_ring::PREVIOUS),
                inputs,
            ),
        ],
        None => vec![sourced(KEY_VARIABLE, &references::secret_key(spec), inputs)],
    };
    if spec.template_version >= 3 {
        variables.push(pod_template());
    }
    for setting in &spec.extra_config_from {
        let source = &setting.secret_key_ref;
        variables.push(sourced(
            &format!("HORIZON_SECRET_SETTING_{}", setting.name),
            &Entry::in_secret(&source.name, &source.key),
            inputs,
        ));
    }
    for variable in &spec.variables {
        variables.push(match variable.value {
            EnvValue::From(source) => sourced(variable.name, &source.into(), inputs),
            EnvValue::Text(text) => EnvVar {
                name: variable.name.into(),
                // The kubelet would expand $(NAME), and halve $$.
                value: Some(text.replace('$', "$$")),
                value_from: None,
            },
        });
    }
    variables
}

/// The pods of one template add up their users' errors under it.
fn pod_template() -> EnvVar {
    EnvVar {
        name: "HORIZON_POD_TEMPLATE".into(),
        value: None,
        value_from: Some(EnvVarSource {
            field_ref: Some(ObjectFieldSelector {
                api_version: Some("v1".into()),
                field_path: "metadata.labels['pod-template-hash']".into(),
            }),
            ..Default::default()
        }),
    }
}

fn sourced(variable: &str, entry: &Entry, inputs: &Inputs) -> EnvVar {
    let name = inputs.name_of(&entry.object);
    let key = entry.key.into();
    let mut source = EnvVarSource::default();
    if entry.object.kind == kinds::SECRET {
        source.secret_key_ref = Some(SecretKeySelector {
            name,
            key,
            optional: None,
        });
    } else {
        source.config_map_key_ref = Some(ConfigMapKeySelector {
            name,
            key,
            optional: None,
        });
    }
    EnvVar {
        name: variable.into(),
        value: None,
        value_from: Some(source),
    }
}
