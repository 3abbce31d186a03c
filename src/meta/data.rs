//! The values of a Secret or a ConfigMap.

use std::{collections::BTreeMap, sync::Arc};

use secrecy::{ExposeSecret, SecretSlice};

/// The data can't be printed. Each value is held once, however many share it, and its memory is wiped
/// when the last of them is dropped.
#[derive(Clone, Default)]
pub struct Data(BTreeMap<String, Arc<SecretSlice<u8>>>);

impl Data {
    pub fn get(&self, key: &str) -> Option<&[u8]> {
        self.0.get(key).map(|value| value.expose_secret())
    }

    /// Takes the value that `other` has under `its_key`, if it has one.
    pub fn share(&mut self, key: &str, other: &Self, its_key: &str) {
        if let Some(value) = other.0.get(its_key) {
            self.0.insert(key.into(), value.clone());
        }
    }

    pub fn entries(&self) -> impl Iterator<Item = (&String, &[u8])> {
        self.0
            .iter()
            .map(|(key, value)| (key, value.expose_secret()))
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }
}

impl<K: Into<String>, V: Into<Vec<u8>>> FromIterator<(K, V)> for Data {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let entries = entries
            .into_iter()
            .map(|(key, value)| (key.into(), Arc::new(value.into().into())));
        Self(entries.collect())
    }
}
