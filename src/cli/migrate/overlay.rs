//! What a server-side apply would make of an object, without asking for the right to write. Pure.

use serde_json::{Value, json};

/// `live` with `applied` laid over it. Of the rest, what `owned` lists goes, and the server's defaults
/// and other people's fields stay. `owned` is an entry's `fieldsV1`.
pub fn overlay(live: &Value, applied: &Value, owned: &Value) -> Value {
    match (live, applied) {
        (Value::Object(had), Value::Object(given)) => {
            // An object that is owned without its fields is atomic.
            if *owned == json!({}) {
                return applied.clone();
            }
            let mut result = had.clone();
            result.retain(|name, _| owned.get(format!("f:{name}")).is_none());
            for (name, field) in given {
                result.insert(
                    name.clone(),
                    overlay(&live[name], field, &owned[format!("f:{name}")]),
                );
            }
            result.into()
        }
        // Both operators render each list in the same order.
        (Value::Array(_), Value::Array(given)) => {
            let items = given.iter().enumerate();
            items
                .map(|(index, item)| overlay(&live[index], item, &Value::Null))
                .collect()
        }
        _ => applied.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::yaml;

    #[test]
    fn what_was_owned_goes_and_defaults_stay() {
        for (live, applied, owned, expected) in [
            (
                "{a: 1, b: 1, c: 1}",
                "{a: 2}",
                "{'f:a': {}, 'f:b': {}}",
                "{a: 2, c: 1}",
            ),
            (
                "{s: {a: 1, b: 1}}",
                "{s: {a: 1}}",
                "{'f:s': {}}",
                "{s: {a: 1}}",
            ),
            (
                "{l: [{a: 1, d: 1}]}",
                "{l: [{a: 2}, {a: 3}]}",
                "{'f:l': {}}",
                "{l: [{a: 2, d: 1}, {a: 3}]}",
            ),
            ("{l: [1, 2]}", "{l: [1]}", "null", "{l: [1]}"),
        ] {
            assert_eq!(
                overlay(&yaml(live), &yaml(applied), &yaml(owned)),
                yaml(expected)
            );
        }
    }
}
