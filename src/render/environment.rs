//! The container's environment. Secrets reach the settings this way, and so never a ConfigMap.

use serde_json::{Value, json};

use super::{Dashboard, Inputs, key_ring};
use crate::meta::{Kind, kinds};

pub const KEY_VARIABLE: &str = "HORIZON_SECRET_KEY";
/// The keys that are accepted but not signed with, by their entry in a key ring.
pub const FALLBACK_VARIABLES: [(&str, &str); 2] = [
    (key_ring::NEXT, "HORIZON_SECRET_KEY_NEXT"),
    (key_ring::PREVIOUS, "HORIZON_SECRET_KEY_PREVIOUS"),
];

impl Dashboard<'_> {
    pub(super) fn environment(&self, inputs: &Inputs) -> Vec<Value> {
        let (spec, key) = (self.spec, &self.spec.secret_key_ref);
        let sourced = |variable: &str, kind: Kind, name: &str, key: &str| {
            let field = if kind == kinds::SECRET {
                "secretKeyRef"
            } else {
                "configMapKeyRef"
            };
            json!({"name": variable, "valueFrom": {field: {"name": inputs.name_of(kind, name), "key": key}}})
        };
        let mut variables = match &inputs.key_ring {
            Some(ring) => {
                let entries = [(key_ring::CURRENT, KEY_VARIABLE)]
                    .into_iter()
                    .chain(FALLBACK_VARIABLES);
                entries
                    .map(|(entry, variable)| sourced(variable, kinds::SECRET, ring, entry))
                    .collect()
            }
            None => vec![sourced(KEY_VARIABLE, kinds::SECRET, &key.name, key.key())],
        };
        variables.extend(spec.extra_config_from.iter().map(|setting| {
            let source = &setting.secret_key_ref;
            sourced(
                &format!("HORIZON_SECRET_SETTING_{}", setting.name),
                kinds::SECRET,
                &source.name,
                &source.key,
            )
        }));
        variables.extend(spec.deployment.extra_env.iter().map(|variable| match &variable.value_from {
            Some(source) => sourced(&variable.name, source.kind(), &source.entry.name, &source.entry.key),
            // The kubelet would expand $(NAME), and halve $$.
            None => json!({"name": variable.name, "value": variable.value.as_ref().map(|text| text.replace('$', "$$"))}),
        }));
        variables
    }
}
