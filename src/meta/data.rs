//! The values of a Secret or a ConfigMap.

use std::collections::BTreeMap;

use secrecy::{ExposeSecret, SecretSlice};

/// The data can't be printed, and its memory is wiped when it is dropped.
#[derive(Default)]
pub struct Data(BTreeMap<String, SecretSlice<u8>>);

impl Data {
    pub fn get(&self, key: &str) -> Option<&[u8]> {
        self.0.get(key).map(ExposeSecret::expose_secret)
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }
}

impl<K: Into<String>, V: Into<Vec<u8>>> FromIterator<(K, V)> for Data {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let entries = entries
            .into_iter()
            .map(|(key, value)| (key.into(), value.into().into()));
        Self(entries.collect())
    }
}
