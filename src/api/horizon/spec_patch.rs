//! Fields that a Horizon keeps in an annotation.
//!
//! CobaltCore's ControlPlane operator updates its Horizon whole. That erases each field of the spec
//! that it doesn't know, and keeps the annotations.

use serde_json::Value;

use crate::{
    api::{field_error::FieldError, fleet::member::FLEET, offline},
    meta::Labels,
};

/// A JSON merge patch on the spec, in YAML or JSON.
pub const SPEC_PATCH: &str = "horizon.c5c3.io/spec-patch";
const MAX_BYTES: usize = 64 * 1024;
const MAX_NESTING: usize = 40;
/// These must be known even when the patch can't be read.
const ONLY_IN_SPEC: [(&str, &str); 2] = [
    ("targetClusterRef", "it is immutable"),
    (
        "deletionPolicy",
        "set the annotation horizon.c5c3.io/keep-children=true",
    ),
];

/// The fields of CobaltCore's spec, and of each of its blocks to which we have added.
const COBALTCORE_FIELDS: [(&str, &str); 4] = [
    (
        "",
        "autoscaling cache deployment extraConfig gateway image keystoneEndpoint logging \
          multiDomain networkPolicy secretKeyRef secretStoreRef targetClusterRef websso",
    ),
    ("/cache", "backend clusterRef replicas servers"),
    (
        "/deployment",
        "affinity nodeSelector preStopSleepSeconds priorityClassName replicas resources strategy \
          terminationGracePeriodSeconds tolerations topologySpreadConstraints verticalAutoscaling",
    ),
    ("/gateway", "annotations hostname parentRef path"),
];

/// Turns a stored spec into the one that counts. The API server has not seen the result, so it is
/// held to the schema here.
pub fn apply(spec: &mut Value, annotations: &Labels) -> Result<(), FieldError> {
    let Some(text) = annotations.get(SPEC_PATCH) else {
        return Ok(());
    };
    let refuse =
        |why: String| FieldError::forbidden(format!("metadata.annotations[{SPEC_PATCH}]"), why);
    if annotations.contains_key(FLEET) {
        return Err(refuse(
            "a fleet's member has its whole spec from the fleet".into(),
        ));
    }
    json_patch::merge(spec, &parse(text).map_err(refuse)?);
    match offline::horizon::schema_errors(spec).first() {
        Some(error) => Err(refuse(format!("it gives {error}"))),
        None => Ok(()),
    }
}

fn parse(text: &str) -> Result<Value, String> {
    if text.len() > MAX_BYTES {
        return Err(format!("it is larger than {} KiB", MAX_BYTES / 1024));
    }
    let options = serde_saphyr::options! {
        with_snippet: false,
        budget: serde_saphyr::budget! { max_depth: MAX_NESTING, max_nodes: MAX_BYTES },
    };
    let patch: Value = serde_saphyr::from_str_with_options(text, options)
        .map_err(|error| format!("it is not YAML or JSON: {error}"))?;
    if !patch.is_object() {
        return Err("it must be an object with fields of the spec".into());
    }
    match ONLY_IN_SPEC
        .iter()
        .find(|(field, _)| patch.get(field).is_some())
    {
        Some((field, remedy)) => Err(format!("it can't hold {field}: {remedy}")),
        None => Ok(patch),
    }
}

/// The fields of a spec that CobaltCore's types lack.
pub fn added_fields(spec: &Value) -> Vec<String> {
    let mut added = Vec::new();
    for (block, known) in COBALTCORE_FIELDS {
        let fields = spec.pointer(block).and_then(Value::as_object);
        for (name, _) in fields.into_iter().flatten() {
            if !known.split(' ').any(|field| field == name) {
                added.push(format!("spec{}.{name}", block.replace('/', ".")));
            }
        }
    }
    added
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{fixtures::spec_json, meta::labels};

    fn patched(annotations: &Labels) -> Result<Value, String> {
        let mut spec = spec_json(json!({"extraConfig": {"A": 1}}));
        apply(&mut spec, annotations).map_err(|error| error.to_string())?;
        Ok(spec)
    }

    #[test]
    fn a_patch_is_merged_however_it_is_written() {
        for text in [
            "pathPrefix: /d\nextraConfig: {B: 2}",
            "\u{feff}# ours\r\n---\r\npathPrefix: /d\r\nextraConfig:\r\n  B: 2\r\n",
            r#"{"pathPrefix": "/d", "extraConfig": {"B": 2}}"#,
        ] {
            let spec = patched(&labels::of([(SPEC_PATCH, text)])).unwrap();
            assert_eq!(
                json!([spec["pathPrefix"], spec["extraConfig"]]),
                json!(["/d", {"A": 1, "B": 2}])
            );
        }
    }

    #[test]
    fn a_bad_patch_is_refused_with_its_cause() {
        for (text, cause) in [
            ("a: [", "not YAML or JSON"),
            ("a: 1\n---\nb: 1", "not YAML or JSON"),
            (&"[".repeat(9000), "not YAML or JSON"),
            (&" ".repeat(70_000), "larger than 64 KiB"),
            ("", "must be an object"),
            ("spec: {pathPrefix: /d}", "spec.spec"),
            ("pathPrefix: /a b", "it gives spec.pathPrefix"),
            ("image: null", "it gives spec.image"),
            ("targetClusterRef: null", "immutable"),
            ("deletionPolicy: Keep", "keep-children"),
        ] {
            let error = patched(&labels::of([(SPEC_PATCH, text)])).unwrap_err();
            assert!(
                error.contains(SPEC_PATCH) && error.contains(cause),
                "{error}"
            );
        }
        let of_a_member = labels::of([(SPEC_PATCH, "{}"), (FLEET, "dash")]);
        assert!(
            patched(&of_a_member)
                .unwrap_err()
                .contains("from the fleet")
        );
    }

    #[test]
    fn only_our_fields_count_as_added() {
        let spec = json!({"uwsgi": {}, "extraConfig": {"uwsgi": 1}, "deployment": {"replicas": 1, "podLabels": {}}});
        assert_eq!(
            added_fields(&spec_json(spec)),
            ["spec.uwsgi", "spec.deployment.podLabels"]
        );
    }
}
