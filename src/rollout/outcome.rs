//! What came of a plan.

use super::stored::record::Written;
use crate::meta::{ApiError, Event};

#[derive(Default)]
pub struct Outcome {
    /// Why the progress was not stored. No member has been written then.
    pub revision_error: Option<ApiError>,
    /// Writes that the API server will go on refusing.
    pub refused: Vec<Refusal>,
    /// A write failed in passing, so the reconcile should be tried again.
    pub needs_retry: bool,
    /// By member: each write of a spec, as the API server answered it.
    pub replies: Vec<(String, Written)>,
    /// One for each member that was created, changed or removed.
    pub events: Vec<Event>,
}

pub struct Refusal {
    pub member: String,
    pub cluster: String,
    pub message: String,
}
