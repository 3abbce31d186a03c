//! What the deletion of a fleet does to its members.

use crate::{
    api::DeletionPolicy,
    rollout::{
        observed::Horizon,
        plan::writes::{BATCH, MemberWrite},
        stored::StoredFleet,
    },
};

/// The garbage collector's finalizer, while it carries `--cascade=orphan` out.
const ORPHANING: &str = "orphan";

pub enum Teardown<'a> {
    /// Members are left. The writes may be none, if each has had its own.
    UnderWay(Vec<MemberWrite<'a>>),
    Done,
}

/// `owned` are the Horizons whose controller the fleet is, and the orphans that it has pinned.
pub fn plan<'a>(fleet: &StoredFleet, owned: &'a [Horizon]) -> Teardown<'a> {
    if owned.is_empty() {
        return Teardown::Done;
    }
    let keeps = fleet.deletion_policy == DeletionPolicy::Keep || fleet.has_finalizer(ORPHANING);
    let staying = owned.iter().filter(|horizon| !horizon.is_deleting);
    let writes = staying.map(|horizon| {
        if keeps || horizon.owner.is_none() {
            MemberWrite::Release(horizon)
        } else {
            MemberWrite::Delete(horizon)
        }
    });
    Teardown::UnderWay(writes.take(BATCH).collect())
}
