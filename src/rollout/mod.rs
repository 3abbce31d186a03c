//! The model of a fleet's rollout. Pure: the controller and the commands both use it.
//!
//! A change moves on proof that it works, never on the absence of a failure. `docs/fleets.md` has
//! the rules. All state is in the API: each member's `record`, and the rollout's `progress`.

pub mod clock;
pub mod content;
pub mod focus;
pub mod handover;
pub mod members;
pub mod memory;
pub mod migration;
pub mod observed;
pub mod outcome;
pub mod plan;
pub mod status;
pub mod stored;
pub mod survey;
pub mod targets;
pub mod undo;

#[cfg(test)]
mod tests;

pub use self::{
    content::Snapshot,
    stored::{StoredFleet, revision::StoredRevision},
    survey::Survey,
};
