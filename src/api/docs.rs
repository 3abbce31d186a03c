//! Keeps the docs in step with the code: the field reference, and the page of reasons.

use std::{collections::BTreeSet, fmt::Write};

use serde_json::Value;
use strum::VariantNames;

use super::{crds, reason::Reason};
use crate::fixtures::assert_golden;

fn type_of(schema: &Value) -> String {
    match schema["type"].as_str() {
        Some("array") => format!("list of {}", type_of(&schema["items"])),
        Some("object") if schema.get("additionalProperties").is_some() => {
            format!("map of {}", type_of(&schema["additionalProperties"]))
        }
        Some(plain) => plain.into(),
        None if schema["x-kubernetes-int-or-string"] == true => "integer or string".into(),
        None => "any".into(),
    }
}

fn rows(path: &str, schema: &Value, page: &mut String) {
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        let path = format!("{path}{name}");
        let is_required = schema["required"]
            .as_array()
            .is_some_and(|required| required.contains(&name.as_str().into()));
        let is_core = crds::CORE_FIELDS.contains(&name.as_str());
        let mut rules: Vec<_> = [
            (is_required && field.get("default").is_none(), "required"),
            (is_core, "Kubernetes' own type"),
        ]
        .into_iter()
        .filter_map(|(applies, rule)| applies.then_some(rule.to_owned()))
        .collect();
        for keyword in [
            "default",
            "enum",
            "minimum",
            "maximum",
            "maxLength",
            "maxItems",
            "maxProperties",
        ] {
            rules.extend(
                field
                    .get(keyword)
                    .map(|value| format!("{keyword} `{value}`")),
            );
        }
        let description = field["description"].as_str().unwrap_or_default();
        writeln!(
            page,
            "| `{path}` | {} | {} | {description} |",
            type_of(field),
            rules.join(", ")
        )
        .unwrap();
        for (inner, step) in [
            (field, "."),
            (&field["items"], "[]."),
            (&field["additionalProperties"], ".*."),
        ] {
            if !is_core {
                rows(&format!("{path}{step}"), inner, page);
            }
        }
    }
}

#[test]
fn the_field_reference_is_current() {
    let mut page = "# Field reference\n\nGenerated from the CRDs by `just update-golden`. Every kind is in `horizon.openstack.c5c3.io/v1alpha1`.\n".to_owned();
    for crd in crds::all() {
        let (kind, schema) = (
            crd["spec"]["names"]["kind"].as_str().unwrap(),
            crds::schema_of(&crd),
        );
        let description = schema["description"].as_str().unwrap();
        write!(page, "\n## {kind}\n\n{description}\n\n| field | type | rules | meaning |\n|---|---|---|---|\n").unwrap();
        rows("", schema, &mut page);
    }
    assert_golden("docs/reference.md", &page);
}

#[test]
fn the_conditions_page_names_every_reason_and_no_other() {
    let page = include_str!("../../docs/conditions.md");
    let quoted = regex::Regex::new(r"`([A-Z][A-Za-z]+)`").unwrap();
    let named: BTreeSet<_> = quoted
        .captures_iter(page)
        .map(|found| found.get(1).unwrap().as_str())
        .collect();
    let reasons: BTreeSet<_> = Reason::VARIANTS.iter().copied().collect();
    let undocumented: Vec<_> = reasons.difference(&named).collect();
    assert_eq!(undocumented, [&""; 0]);

    let types_and_kinds = "Available ChildrenClaimed ConfigReady Contested EndpointReachable ExtraConfigHealthy HTTPRouteReady HorizonAPIReady \
        KeystoneReachable LoginWorks PermissionsGranted Progressing Ready SecretStore SecretsReady \
        SourceReady Stalled TemplateCurrent TokenRenewing TrafficHealthy";
    let others: Vec<_> = named.difference(&reasons).copied().collect();
    assert_eq!(others.join(" "), types_and_kinds);
}
