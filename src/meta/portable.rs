//! An object without what ties it to the API server that stored it.

use serde_json::{Value, json};

/// What can be created anew, here or on another cluster. An owner would have another UID there, and
/// the garbage collector deletes an object that names one which doesn't exist.
pub fn portable(mut object: Value) -> Value {
    let mut metadata = json!({});
    for field in ["name", "namespace", "labels", "annotations"] {
        if let Some(value) = object["metadata"].get(field) {
            metadata[field] = value.clone();
        }
    }
    if let Some(fields) = object.as_object_mut() {
        fields.remove("status");
        fields.insert("metadata".into(), metadata);
    }
    object
}
