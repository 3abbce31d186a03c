//! Which cluster runs a dashboard.

use std::{
    fmt::{self, Display},
    sync::Arc,
};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Placement {
    Hub,
    /// The name of a registration.
    Target(Arc<str>),
}

impl Placement {
    pub fn target(name: &str) -> Self {
        Self::Target(name.into())
    }

    pub fn target_name(&self) -> Option<&str> {
        match self {
            Self::Hub => None,
            Self::Target(name) => Some(name),
        }
    }

    /// As metrics, logs and tables name it. No registration can be called `(hub)`.
    pub fn label(&self) -> &str {
        self.target_name().unwrap_or("(hub)")
    }
}

/// As a sentence names it.
impl Display for Placement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hub => f.write_str("the hub"),
            Self::Target(name) => write!(f, "cluster {name}"),
        }
    }
}
