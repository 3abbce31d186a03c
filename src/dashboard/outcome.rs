//! What came of a plan.

use std::{collections::BTreeMap, sync::Arc};

use super::{failure::Failure, live::Live, observed::Applied};
use crate::{api::Reference, meta::Kind};

#[derive(Default)]
pub struct Outcome {
    /// One for each task that ran, in the plan's order.
    pub results: Vec<Result<(), Failure>>,
    /// The last child of each kind that was written, as the server stored it.
    pub written: BTreeMap<Kind, Arc<Live>>,
    /// Each child that was applied, with the hash of its manifest.
    pub applied: Vec<(Reference, String)>,
    pub versions: Vec<Applied>,
    /// Each write to a child, in words.
    pub changes: Vec<String>,
    /// Children that could not be created, as something has their name.
    pub taken_names: Vec<Reference>,
    /// The cluster was lost meanwhile, so the failures say nothing about the children.
    pub session_ended: bool,
}
