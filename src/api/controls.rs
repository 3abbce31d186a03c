//! The annotations by which people steer a rollout. They are outside the spec, so that a GitOps
//! sync leaves them alone.

/// On a fleet: why its revision was made, for the history.
pub const CHANGE_CAUSE: &str = "kubernetes.io/change-cause";
/// On a member, with the value `true`: it stays as it is.
pub const HOLD: &str = "horizon.c5c3.io/hold";
/// On a fleet: any new value ends a failure, and tries the revision again.
pub const RETRY: &str = "horizon.c5c3.io/retry";
