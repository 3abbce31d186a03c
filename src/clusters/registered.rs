//! A cluster that something has registered, usable or not.

use std::sync::Arc;

use super::{
    namespaces::Namespaces, registration::Registration, secret_keys, stored::our_annotations,
};
use crate::k8s::{
    client::{Meta, Object},
    credential::Validity,
};

#[derive(Clone)]
pub struct Registered {
    pub meta: Meta,
    /// `None` if they can't be read, which makes the registration unusable.
    pub namespaces: Option<Namespaces>,
    pub registration: Result<Arc<Registration>, String>,
}

impl Registered {
    /// From a registration Secret.
    pub fn of(secret: &Object) -> Self {
        let mut meta = secret.meta.clone();
        meta.annotations = our_annotations(&meta.annotations);
        let data = secret.secret_data();
        let namespaces = secret_keys::namespaces(&meta, &data);
        let registration = namespaces
            .clone()
            .and_then(|_| secret_keys::kubeconfig(&meta, &data))
            .and_then(Registration::of);
        Self {
            meta,
            namespaces: namespaces.ok(),
            registration: registration.map(Arc::new),
        }
    }

    pub fn fingerprint(&self) -> Option<&String> {
        Some(&self.registration.as_ref().ok()?.fingerprint)
    }

    pub fn validity(&self) -> Option<Validity> {
        self.registration.as_ref().ok()?.validity
    }
}
