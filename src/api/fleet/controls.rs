//! The annotations by which people steer a rollout. They are outside the spec, so that a GitOps
//! sync leaves them alone.

use k8s_openapi::jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::meta::{Key, Labels};

/// On a fleet: why its revision was made, for the history.
pub const CHANGE_CAUSE: &str = "kubernetes.io/change-cause";
/// On a member, with the value `true`: it stays as it is.
pub const HOLD: &str = "horizon.c5c3.io/hold";
/// In the template's `deployment.podAnnotations`: when the pods were last asked to restart.
pub const RESTARTED_AT: &str = "kubectl.kubernetes.io/restartedAt";
/// On a fleet: any new value ends a failure, and tries the revision again.
pub const RETRY: &str = "horizon.c5c3.io/retry";
/// On a fleet: fails a revision and rolls it back. The value is a `request` for its `revision_token`.
pub const ABORT: &str = "horizon.c5c3.io/abort";
/// On a fleet: a revision waits for no window. The value is a `request` for its name.
pub const IGNORE_WINDOWS: &str = "horizon.c5c3.io/ignore-windows";
/// On a fleet: who set each decision's annotation, as JSON. Only the webhook writes it.
pub const SIGNATURES: &str = "horizon.c5c3.io/signatures";

/// What a person has decided. The first two are for one wave.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
pub enum Verb {
    Approved,
    Skipped,
    Aborted,
    IgnoredWindows,
    Lifted,
}

impl Verb {
    fn prefix(self) -> &'static str {
        match self {
            Self::Approved => "approve.horizon.c5c3.io/",
            Self::Skipped => "skip.horizon.c5c3.io/",
            Self::Aborted => ABORT,
            Self::IgnoredWindows => IGNORE_WINDOWS,
            // Only a RolloutDecision lifts a protection, and no annotation has this name.
            Self::Lifted => "",
        }
    }

    /// `wave` is empty for a decision on the whole revision.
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

pub fn is_decision(annotation: &str) -> bool {
    decided_wave(annotation).is_some() || [ABORT, IGNORE_WINDOWS].contains(&annotation)
}

/// A `rollout` command for this fleet, for a person to run.
pub fn command(verb: &str, Key { namespace, name }: &Key) -> String {
    format!("horizon-operator rollout {verb} {name} -n {namespace}")
}

/// The number alone could come again after a restore, and the name alone after an undo.
pub fn revision_token(number: i64, revision: &str) -> String {
    format!("{number}-{revision}")
}

/// A value that is acted on once. The time lets a person ask for the same again.
pub fn request(subject: &str, time: Timestamp) -> String {
    format!("{subject}/{time:.3}")
}

pub fn is_request_for(value: &str, subject: &str) -> bool {
    value.split('/').next() == Some(subject)
}

/// By the name of the decision's annotation.
pub fn signatures(annotations: &Labels) -> Labels {
    let json = annotations.get(SIGNATURES);
    json.and_then(|json| serde_json::from_str(json).ok())
        .unwrap_or_default()
}
