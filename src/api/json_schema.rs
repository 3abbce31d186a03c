//! Our kinds' schemas as editors and kubeconform read them: JSON Schema, with no unknown field allowed.

use serde_json::{Map, Value, json};

use super::{API_VERSION, FLEET, crds, horizon::Horizon};

/// The CRD of a fleet leaves these parts of a Horizon's spec open, so an editor would know no field there.
const PARTIAL_SPECS: [&str; 2] = [
    "/properties/spec/properties/template/properties/spec",
    "/properties/spec/properties/overrides/items/properties/patch",
];

/// `None` if the kind is not ours. Its name may be in any case.
pub fn of(kind: &str) -> Option<Value> {
    let all = crds::all();
    let (crd, kind) = all.iter().find_map(|crd| {
        let name = crd["spec"]["names"]["kind"].as_str()?;
        name.eq_ignore_ascii_case(kind).then_some((crd, name))
    })?;
    let mut schema = converted(crds::schema_of(crd), Checks::All);
    schema["$schema"] = json!("http://json-schema.org/draft-07/schema#");
    schema["title"] = json!(kind);
    schema["required"] = json!(["apiVersion", "kind", "metadata"]);
    schema["properties"]["apiVersion"] = json!({"const": API_VERSION});
    schema["properties"]["kind"] = json!({"const": kind});
    schema["properties"]["metadata"] = json!({"type": "object"});

    if kind == FLEET.name {
        let horizon = crds::generate::<Horizon>();
        let spec = &crds::schema_of(&horizon)["properties"]["spec"];
        schema["definitions"] = json!({"partialSpec": converted(spec, Checks::FieldNames)});
        for pointer in PARTIAL_SPECS {
            schema.pointer_mut(pointer)?["allOf"] = json!([{"$ref": "#/definitions/partialSpec"}]);
        }
    }
    Some(schema)
}

#[derive(Clone, Copy, PartialEq)]
enum Checks {
    All,
    /// In a fleet, a value may be a placeholder, be left to an override, or be a null that removes.
    FieldNames,
}

fn converted(openapi: &Value, checks: Checks) -> Value {
    let mut schema = Map::new();
    for (keyword, value) in openapi.as_object().into_iter().flatten() {
        let (keyword, value) = match keyword.as_str() {
            "properties" => {
                schema.insert("additionalProperties".into(), false.into());
                let fields = value.as_object().into_iter().flatten();
                let fields = fields.map(|(name, field)| (name, converted(field, checks)));
                ("properties", fields.collect())
            }
            "items" | "additionalProperties" => (keyword.as_str(), converted(value, checks)),
            "description" => ("description", value.clone()),
            _ if checks == Checks::FieldNames => continue,
            "x-kubernetes-int-or-string" => ("type", json!(["integer", "string"])),
            // OpenAPI's own keywords, which a strict reader of JSON Schema refuses.
            "format" | "nullable" => continue,
            other if other.starts_with("x-kubernetes-") => continue,
            other => (other, value.clone()),
        };
        schema.insert(keyword.into(), value);
    }
    // The API server fills a default in before it looks for what is required.
    if let Some(Value::Array(required)) = schema.get_mut("required") {
        let has_default = |name: &str| !openapi["properties"][name]["default"].is_null();
        required.retain(|name| !name.as_str().is_some_and(has_default));
    }
    schema.into()
}
