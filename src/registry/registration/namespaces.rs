//! The tenancy boundary: whose Horizons may use a cluster.

use std::collections::BTreeSet;

use crate::meta::{Scope, names::is_dns_label};

/// So many namespaces are asked about at a time. A connection has room for about 100 requests.
pub const SCOPES_AT_ONCE: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub enum Namespaces {
    All,
    Only(BTreeSet<String>),
}

impl Namespaces {
    /// From a comma-separated list.
    pub fn parse(list: &[u8]) -> Result<Self, String> {
        let mut names = BTreeSet::new();
        for (index, name) in String::from_utf8_lossy(list).split(',').enumerate() {
            if !is_dns_label(name.trim()) {
                return Err(format!(
                    "entry {} of key namespaces is not a namespace name; give a comma-separated list",
                    index + 1
                ));
            }
            names.insert(name.trim().into());
        }
        Ok(Self::Only(names))
    }

    pub fn contains(&self, namespace: &str) -> bool {
        match self {
            Self::All => true,
            Self::Only(names) => names.contains(namespace),
        }
    }

    /// Those that `other` has too.
    pub fn within(self, other: &Self) -> Self {
        match self {
            Self::All => other.clone(),
            Self::Only(names) => Self::Only(
                names
                    .into_iter()
                    .filter(|name| other.contains(name))
                    .collect(),
            ),
        }
    }

    pub fn scopes(&self) -> Vec<Scope> {
        match self {
            Self::All => vec![Scope::Cluster],
            Self::Only(names) => names.iter().map(|name| Scope::namespace(name)).collect(),
        }
    }

    /// `None` for all.
    pub fn names(&self) -> Option<Vec<String>> {
        match self {
            Self::All => None,
            Self::Only(names) => Some(Vec::from_iter(names.clone())),
        }
    }

    /// The comma-separated list, if there is one.
    pub fn list(&self) -> Option<String> {
        Some(self.names()?.join(","))
    }
}
