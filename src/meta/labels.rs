//! Labels, and the same shape for annotations.

use std::collections::BTreeMap;

pub type Labels = BTreeMap<String, String>;

pub fn of<const N: usize>(pairs: [(&str, &str); N]) -> Labels {
    pairs
        .into_iter()
        .map(|(key, value)| (key.into(), value.into()))
        .collect()
}

/// As the `labelSelector` of a request.
pub fn query(labels: &Labels) -> String {
    let terms: Vec<_> = labels
        .iter()
        .map(|(key, value)| format!("{key}={value}"))
        .collect();
    terms.join(",")
}

/// As a merge patch that sets `wanted`, and removes the rest of `earlier`.
pub fn patch<'a>(
    earlier: impl IntoIterator<Item = &'a String>,
    wanted: &'a Labels,
) -> BTreeMap<&'a String, Option<&'a String>> {
    let keys = earlier.into_iter().chain(wanted.keys());
    keys.map(|key| (key, wanted.get(key))).collect()
}
