//! The annotations by which people steer a rollout. They are outside the spec, so that a GitOps
//! sync leaves them alone.

use serde::{Deserialize, Serialize};

use crate::meta::Labels;

/// On a fleet: why its revision was made, for the history.
pub const CHANGE_CAUSE: &str = "kubernetes.io/change-cause";
/// On a member, with the value `true`: it stays as it is.
pub const HOLD: &str = "horizon.c5c3.io/hold";
/// In the template's `deployment.podAnnotations`: when the pods were last asked to restart.
pub const RESTARTED_AT: &str = "kubectl.kubernetes.io/restartedAt";
/// On a fleet: any new value ends a failure, and tries the revision again.
pub const RETRY: &str = "horizon.c5c3.io/retry";
/// On a fleet: who set each decision's annotation, as JSON. Only the webhook writes it.
pub const SIGNATURES: &str = "horizon.c5c3.io/signatures";

/// What a person decides for one wave, in an annotation of the fleet.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, strum::Display)]
pub enum Verb {
    Approved,
    Skipped,
}

impl Verb {
    fn prefix(self) -> &'static str {
        match self {
            Self::Approved => "approve.horizon.c5c3.io/",
            Self::Skipped => "skip.horizon.c5c3.io/",
        }
    }

    pub fn annotation(self, wave: &str) -> String {
        format!("{}{wave}", self.prefix())
    }
}

/// The wave that an annotation decides on, if it is a decision.
pub fn decided_wave(annotation: &str) -> Option<&str> {
    [Verb::Approved, Verb::Skipped]
        .into_iter()
        .find_map(|verb| annotation.strip_prefix(verb.prefix()))
}

/// The number alone could come again after a restore, and the name alone after an undo.
pub fn skip_token(number: i64, revision: &str) -> String {
    format!("{number}-{revision}")
}

/// By the name of the decision's annotation.
pub fn signatures(annotations: &Labels) -> Labels {
    let json = annotations.get(SIGNATURES);
    json.and_then(|json| serde_json::from_str(json).ok())
        .unwrap_or_default()
}
