//! The object on the hub that registers a cluster.

use std::fmt::{self, Display};

use crate::meta::{Key, names};

/// On a TargetCluster: the origin that holds its name, or `NOBODY`.
pub const HOLDER: &str = "horizon.c5c3.io/source";
pub const NOBODY: &str = "none";
const SECRET: &str = "secret";

/// Written as kind/namespace/name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Origin {
    /// As in `--cluster-source`, or `secret` for a registration Secret.
    pub kind: String,
    pub object: Key,
}

impl Origin {
    pub fn secret(object: Key) -> Self {
        Self {
            kind: SECRET.into(),
            object,
        }
    }

    pub fn parse(text: &str) -> Option<Self> {
        let (kind, object) = text.split_once('/')?;
        let (namespace, name) = object.split_once('/')?;
        let is_valid = names::is_dns_label(kind)
            && names::is_dns_label(namespace)
            && names::is_subdomain(name);
        is_valid.then(|| Self {
            kind: kind.into(),
            object: Key::new(namespace, name),
        })
    }

    /// An inventory is somebody else's, and is never written.
    pub fn is_inventory(&self) -> bool {
        self.kind != SECRET
    }

    /// For a sentence.
    pub fn describe(&self) -> String {
        if self.is_inventory() {
            format!("source {self}")
        } else {
            format!("Secret {}", self.object)
        }
    }
}

impl Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind, self.object)
    }
}
