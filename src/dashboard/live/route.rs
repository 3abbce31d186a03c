//! Whether a Gateway has accepted an HTTPRoute as it is now.

use serde::Deserialize;

use super::rollout::StatusCondition;
use crate::meta::Object;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    parent_refs: Vec<ParentRef>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    parents: Vec<Parent>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Parent {
    parent_ref: ParentRef,
    conditions: Vec<StatusCondition>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ParentRef {
    name: String,
    namespace: Option<String>,
    section_name: Option<String>,
}

impl ParentRef {
    /// A controller may fill in the route's namespace, and leave the section out.
    fn is_about(&self, wanted: &Self, route_namespace: &str) -> bool {
        self.name == wanted.name
            && self.namespace.as_deref().unwrap_or(route_namespace)
                == wanted.namespace.as_deref().unwrap_or(route_namespace)
            && (self.section_name.is_none() || self.section_name == wanted.section_name)
    }
}

/// Fails with the first refusal, unless some parent accepts the route.
pub fn acceptance(route: &Object) -> Result<(), String> {
    let spec: Spec = route.spec().unwrap_or_default();
    let status: Status = route.status().unwrap_or_default();
    let mut first_refusal = None;
    for parent in &status.parents {
        // An entry stays until its controller removes it, which one that has gone never does.
        let is_wanted = |wanted| parent.parent_ref.is_about(wanted, &route.meta.namespace);
        if !spec.parent_refs.iter().any(is_wanted) {
            continue;
        }
        match answer(parent, route.meta.generation) {
            Some(Ok(())) => return Ok(()),
            Some(Err(why)) => first_refusal = first_refusal.or(Some(why)),
            None => {}
        }
    }
    Err(first_refusal.unwrap_or_else(|| "no gateway controller has answered".into()))
}

fn answer(parent: &Parent, generation: i64) -> Option<Result<(), String>> {
    let current = |type_: &str| {
        parent.conditions.iter().find(|condition| {
            condition.type_ == type_
                && condition
                    .observed_generation
                    .is_none_or(|seen| seen >= generation)
        })
    };
    let accepted = current("Accepted")?;
    Some(match current("ResolvedRefs") {
        _ if accepted.status != "True" => Err(accepted.explanation()),
        Some(resolved) if resolved.status == "False" => Err(resolved.explanation()),
        _ => Ok(()),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::fixtures::{object, yaml};

    #[test]
    fn only_the_current_parent_s_word_on_the_current_generation_counts() {
        let cases = yaml(
            r#"
- [{name: g, sectionName: https}, [[Accepted, "True", 2], [ResolvedRefs, "True", 2]], accepted]
- [{name: g, namespace: ns}, [[Accepted, "True", null]], accepted]
- [{name: g}, [[Accepted, "True", 2], [ResolvedRefs, "False", 1]], accepted]
- [{name: g}, [[Accepted, "True", 2], [ResolvedRefs, "False", 2]], "ResolvedRefs: why"]
- [{name: g}, [[Accepted, "False", 2]], "Accepted: why"]
- [{name: g}, [[Accepted, "True", 1]], no gateway controller has answered]
- [{name: earlier}, [[Accepted, "True", 2]], no gateway controller has answered]
- [{name: g, namespace: other}, [[Accepted, "True", 2]], no gateway controller has answered]
- [{name: g, sectionName: http}, [[Accepted, "True", 2]], no gateway controller has answered]
"#,
        );
        for case in cases.as_array().unwrap() {
            let conditions: Vec<_> = case[1].as_array().unwrap().iter()
                .map(|it| json!({"type": it[0], "status": it[1], "observedGeneration": it[2], "reason": it[0], "message": "why"}))
                .collect();
            let route = object(&json!({
                "metadata": {"namespace": "ns", "generation": 2},
                "spec": {"parentRefs": [{"name": "g", "sectionName": "https"}]},
                "status": {"parents": [{"parentRef": case[0], "conditions": conditions}]},
            }));
            let found = acceptance(&route).err().unwrap_or("accepted".into());
            assert_eq!(found, case[2], "{case}");
        }
    }
}
