//! From several sites' specs to one template, with an override for each site that differs.

use serde_json::{Map, Value, json};

use crate::api::fleet::placeholders;

/// The label by which a cluster says which site it is.
pub const SITE_LABEL: &str = "site";
/// A template must be valid by itself, so it has the first site's.
const REQUIRED: [&str; 4] = ["cache", "image", "keystoneEndpoint", "secretKeyRef"];
/// These are compared setting by setting, and any other field as a whole.
const MAPS_OF_SETTINGS: [&str; 2] = ["extraConfig", "horizonConfig"];

/// `sites` are the names, each with its spec.
pub fn spec(sites: &[(&str, &Value)]) -> Value {
    let specs: Vec<_> = sites.iter().map(|(_, spec)| escaped(spec)).collect();
    let mut template = Map::new();
    for (field, first) in specs.first().into_iter().flat_map(fields) {
        if REQUIRED.contains(&field.as_str()) || specs.iter().all(|spec| spec[field] == *first) {
            template.insert(field.clone(), first.clone());
        } else if MAPS_OF_SETTINGS.contains(&field.as_str()) {
            let shared = kept(first, |name, value| {
                specs.iter().all(|spec| spec[field][name] == *value)
            });
            template.extend((!shared.is_empty()).then(|| (field.clone(), shared.into())));
        }
    }
    let template = Value::from(template);
    let names: Vec<_> = sites.iter().map(|(name, _)| name).collect();
    let overrides = names
        .iter()
        .zip(&specs)
        .filter_map(|(name, spec)| to_reach(spec, &template, name));
    json!({
        "clusterSelector": {"matchExpressions": [{"key": SITE_LABEL, "operator": "In", "values": names}]},
        "overrides": overrides.collect::<Value>(),
        "template": {"spec": template},
    })
}

/// The override that makes `spec` of the template, if they differ.
fn to_reach(spec: &Value, template: &Value, site: &str) -> Option<Value> {
    let (mut patch, mut remove) = (Map::new(), Vec::new());
    for (field, value) in fields(spec).filter(|(field, value)| template[field] != **value) {
        if MAPS_OF_SETTINGS.contains(&field.as_str()) {
            let own = kept(value, |name, _| template[field].get(name).is_none());
            patch.insert(field.clone(), own.into());
        } else {
            // The patch would be merged into it.
            remove.extend(template[field].is_object().then(|| format!("/{field}")));
            patch.insert(field.clone(), value.clone());
        }
    }
    let mut entry = json!({"clusterSelector": {"matchLabels": {SITE_LABEL: site}}, "patch": patch});
    if !remove.is_empty() {
        entry["remove"] = remove.into();
    }
    (!patch.is_empty()).then_some(entry)
}

fn fields(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn kept(object: &Value, is_kept: impl Fn(&str, &Value) -> bool) -> Map<String, Value> {
    let kept = fields(object).filter(|(name, value)| is_kept(name, value));
    kept.map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}

/// A site's text that looks like a placeholder stays text.
fn escaped(value: &Value) -> Value {
    match value {
        Value::String(text) => placeholders::escape(text).into(),
        Value::Array(items) => items.iter().map(escaped).collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(name, it)| (name, escaped(it)))
            .collect(),
        other => other.clone(),
    }
}
