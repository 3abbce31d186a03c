//! Whether an object is a Horizon's to change or delete.

use crate::{
    api::reason::Reason,
    clusters::live::{HUB_ID, Live},
    controllers::horizon::failure::Failure,
    meta::{Key, Kind},
};

#[derive(Clone, Copy)]
pub struct Owner<'a> {
    pub key: &'a Key,
    pub uid: &'a str,
    /// The hub's id, for a Horizon on a target.
    pub hub: Option<&'a str>,
}

impl Owner<'_> {
    pub fn owns(self, live: &Live) -> bool {
        let (claim, name) = (&live.claim, &*self.key.name);
        if claim
            .controller
            .as_ref()
            .is_some_and(|controller| &*controller.uid == self.uid)
        {
            return true;
        }
        if let Some(labelled) = &claim.labelled {
            // Without a hub id it is the CobaltCore operator's, and ours to take over.
            return &**labelled == name
                && claim.hub.as_deref().is_none_or(|hub| Some(hub) == self.hub);
        }
        // On the hub, what we made for an earlier Horizon of this name, as before a restore.
        self.hub.is_none()
            && claim.hub.is_none()
            && live.applied_hash.is_some()
            && claim.horizon() == Some(name)
            && claim
                .controller
                .as_ref()
                .is_none_or(|controller| controller.is_horizon)
    }

    pub fn check(self, kind: Kind, key: &Key, live: &Live) -> Result<(), Failure> {
        match live
            .claim
            .hub
            .as_deref()
            .filter(|hub| Some(*hub) != self.hub)
        {
            _ if self.owns(live) => Ok(()),
            Some(hub) => Err(Failure::lasting(
                Reason::OwnedByAnotherHub,
                format!(
                    "{kind} {key} belongs to another hub ({hub}) and is left alone; delete one of the two Horizons, \
                     or remove the annotation {HUB_ID} to hand the object over"
                ),
            )),
            None => Err(Failure::lasting(
                Reason::ObjectNotOwned,
                format!(
                    "{kind} {key} exists, is not owned by this Horizon and is left alone; delete it, or name the Horizon differently"
                ),
            )),
        }
    }
}
