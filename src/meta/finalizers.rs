//! The merge patches that add and remove a finalizer. Each fails if the object has another version.

use serde_json::{Value, json};

pub fn adding(name: &str, current: &[String], resource_version: &str) -> Value {
    patch(
        current.iter().map(String::as_str).chain([name]),
        resource_version,
    )
}

pub fn removing(name: &str, current: &[String], resource_version: &str) -> Value {
    let others = current.iter().map(String::as_str).filter(|it| *it != name);
    patch(others, resource_version)
}

fn patch<'a>(finalizers: impl Iterator<Item = &'a str>, resource_version: &str) -> Value {
    let finalizers: Vec<_> = finalizers.collect();
    json!({"metadata": {"resourceVersion": resource_version, "finalizers": finalizers}})
}
