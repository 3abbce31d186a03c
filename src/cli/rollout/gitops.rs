//! Which tool applies an object from a source of its own, and so would undo a change. Pure.

use serde_json::Value;

struct Tool {
    name: &'static str,
    /// The labels or annotations that it puts on its objects.
    marks: &'static [&'static str],
    field_managers: &'static [&'static str],
}

/// Helm is last, as the others may run it.
const TOOLS: [Tool; 3] = [
    Tool {
        name: "Flux",
        marks: &[
            "kustomize.toolkit.fluxcd.io/name",
            "helm.toolkit.fluxcd.io/name",
        ],
        field_managers: &["kustomize-controller", "helm-controller"],
    },
    Tool {
        name: "Argo CD",
        marks: &[
            "argocd.argoproj.io/tracking-id",
            "argocd.argoproj.io/instance",
        ],
        field_managers: &["argocd-controller", "argocd-application-controller"],
    },
    Tool {
        name: "Helm",
        marks: &["meta.helm.sh/release-name"],
        field_managers: &["helm"],
    },
];

pub fn owner(metadata: &Value) -> Option<&'static str> {
    let is_marked = |mark: &&str| {
        metadata["labels"]
            .get(mark)
            .or(metadata["annotations"].get(mark))
            .is_some()
    };
    let marker = TOOLS.iter().find(|tool| tool.marks.iter().any(is_marked));
    marker
        .map(|tool| tool.name)
        .or_else(|| owner_of_field(metadata, &[]))
}

/// `field` is a path below the spec.
pub fn owner_of_field(metadata: &Value, field: &[&str]) -> Option<&'static str> {
    let has_field = |entry: &&Value| {
        let spec = &entry["fieldsV1"]["f:spec"];
        field
            .iter()
            .fold(spec, |fields, name| &fields[format!("f:{name}")])
            .is_object()
    };
    let owners: Vec<_> = metadata["managedFields"]
        .as_array()?
        .iter()
        .filter(has_field)
        .collect();
    let owns = |manager: &&str| owners.iter().any(|entry| entry["manager"] == *manager);
    TOOLS
        .iter()
        .find(|tool| tool.field_managers.iter().any(owns))
        .map(|tool| tool.name)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn managed_by(manager: &str, fields: &Value) -> Value {
        json!({"managedFields": [{"manager": manager, "fieldsV1": fields}]})
    }

    #[test]
    fn a_tool_is_known_by_its_mark_or_by_its_fields() {
        let spec = json!({"f:spec": {"f:template": {}}});
        for (metadata, expected) in [
            (json!({}), None),
            (managed_by("kubectl", &spec), None),
            (managed_by("helm", &json!({"f:metadata": {}})), None),
            (managed_by("argocd-controller", &spec), Some("Argo CD")),
            (
                json!({"annotations": {"meta.helm.sh/release-name": "x"}}),
                Some("Helm"),
            ),
            (
                json!({"annotations": {"meta.helm.sh/release-name": "x"}, "labels": {"helm.toolkit.fluxcd.io/name": "x"}}),
                Some("Flux"),
            ),
        ] {
            assert_eq!(owner(&metadata), expected, "{metadata}");
        }
    }

    #[test]
    fn a_field_that_the_tool_leaves_out_is_not_its_own() {
        let metadata = managed_by(
            "kustomize-controller",
            &json!({"f:spec": {"f:rollout": {"f:paused": {}}}}),
        );
        assert_eq!(
            owner_of_field(&metadata, &["rollout", "paused"]),
            Some("Flux")
        );
        assert_eq!(
            owner_of_field(&metadata, &["rollout", "heldClusters"]),
            None
        );
    }
}
