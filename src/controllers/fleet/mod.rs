//! One HorizonFleet: `observe`, `plan`, `apply` and `status`, which `pass` runs in that order.
//!
//! A change moves on proof that it works, never on the absence of a failure. `docs/fleets.md` has
//! the rules. All state is in the API: each member's `record`, and the rollout's `progress`.

mod apply;
mod clock;
mod content;
mod context;
mod controller;
pub mod handover;
mod listing;
mod memory;
mod metrics;
mod observe;
mod observed;
mod outcome;
mod pass;
mod plan;
mod progress;
mod record;
mod revision;
mod status;
mod stored;
mod survey;
mod targets;
pub mod undo;

#[cfg(test)]
mod tests;

pub use self::{
    content::Snapshot,
    controller::start,
    listing::{Contents, Listing},
    progress::{Chapter, Decision, Ending},
    revision::{LABEL as REVISION_LABEL, Revision, StoredRevision, take_replaced},
    stored::StoredFleet,
    survey::{MemberState, Seat, Survey, WaveSurvey},
};
