//! How an object, or a collection of them, is addressed.

use std::{
    fmt::{self, Display},
    sync::Arc,
};

/// An object's namespace and name. As in its metadata, a cluster-scoped one has an empty namespace.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub namespace: Arc<str>,
    pub name: Arc<str>,
}

impl Key {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self {
            namespace: namespace.into(),
            name: name.into(),
        }
    }

    pub fn cluster_scoped(name: &str) -> Self {
        Self::new("", name)
    }

    /// Another object of the same namespace.
    pub fn sibling(&self, name: &str) -> Self {
        Self {
            namespace: self.namespace.clone(),
            name: name.into(),
        }
    }

    pub fn scope(&self) -> Scope {
        if self.namespace.is_empty() {
            Scope::Cluster
        } else {
            Scope::Namespace(self.namespace.clone())
        }
    }
}

impl Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = if self.namespace.is_empty() { "" } else { "/" };
        write!(f, "{}{separator}{}", self.namespace, self.name)
    }
}

/// What a request covers.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Scope {
    /// Every namespace, or a kind that has none.
    Cluster,
    Namespace(Arc<str>),
}

impl Scope {
    pub fn namespace(name: &str) -> Self {
        Self::Namespace(name.into())
    }

    /// The namespace's name.
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Cluster => None,
            Self::Namespace(name) => Some(name),
        }
    }

    pub fn contains(&self, key: &Key) -> bool {
        match self {
            Self::Cluster => true,
            Self::Namespace(name) => *name == key.namespace,
        }
    }
}
