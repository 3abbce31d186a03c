//! What the pod template needs to know of the objects that the spec names.

use std::collections::BTreeMap;

use crate::{
    api::{
        HorizonSpec, Keys, Reference,
        references::{self, Entry},
    },
    meta::{Data, names::sha256_hex},
};

/// Empty when rendering offline.
#[derive(Default)]
pub struct Inputs {
    pub key_hash: Option<String>,
    /// Another hash of the key, which is never shown.
    salt: String,
    /// Of all else that the pods read, if there is anything.
    pub references_hash: Option<String>,
    /// In its place in template version 1, which also counted the pull Secrets.
    pub references_hash_1: Option<String>,
    /// The name of the Secret that holds the keys, under `keyRotation`.
    pub key_ring: Option<String>,
    /// The names of the copies that stand in for objects of the hub.
    pub copies: BTreeMap<Reference, String>,
    pub login_credentials: Option<Credentials>,
    /// The CobaltCore operator's pod template, as JSON, while it is in use or may be gone back to.
    pub inherited_template: Option<String>,
}

/// The Secret that the login check's pod mounts.
pub struct Credentials {
    pub secret: String,
    pub keys: Keys,
}

impl Inputs {
    /// The name under which the pods find an object.
    pub fn name_of(&self, object: &Reference) -> String {
        self.copies.get(object).unwrap_or(&object.name).clone()
    }

    /// Takes note of the key that the pods sign with.
    pub fn set_key(&mut self, key: &[u8]) {
        self.key_hash = Some(sha256_hex(key));
        self.salt = sha256_hex([b"salt\0", key].concat());
    }

    /// Whoever may view the pods can't test a guess at a password against this one.
    pub fn keyed_references_hash(&self) -> Option<String> {
        let plain = self.references_hash.as_ref()?;
        Some(sha256_hex(format!("{}{plain}", self.salt)))
    }

    /// Takes note of an object's content, so that a change of it rolls the pods. The hash depends
    /// on the order of the calls.
    pub fn digest(&mut self, spec: &HorizonSpec, object: &Reference, data: &Data) {
        let secret_key = references::secret_key(spec);
        if *object == secret_key.object
            && let Some(key) = data.get(secret_key.key)
        {
            self.set_key(key);
        }
        let add = |hash: &mut Option<String>, entry: &Entry| {
            if entry.object == *object {
                let (so_far, value) = (
                    hash.take().unwrap_or_default(),
                    data.get(entry.key).unwrap_or_default(),
                );
                *hash = Some(sha256_hex([so_far.as_bytes(), value].concat()));
            }
        };
        for entry in references::read_by_pods(spec) {
            add(&mut self.references_hash, &entry);
            add(&mut self.references_hash_1, &entry);
        }
        for entry in references::pull_secrets(spec) {
            add(&mut self.references_hash_1, &entry);
        }
    }
}
