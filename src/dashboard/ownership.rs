//! Whether an object is a Horizon's to change or delete.

use super::{
    failure::Failure,
    live::{HUB_ID, Live},
};
use crate::{
    api::{DeletionPolicy, Reason, StoredHorizon},
    meta::{Key, Kind},
    registry::hub::identity_store::Current,
};

/// On a Horizon whose children are on a target, where no garbage collector would find them.
pub const FINALIZER: &str = "openstack.c5c3.io/remote-children";

pub fn has_finalizer(horizon: &StoredHorizon) -> bool {
    horizon.finalizers.iter().any(|name| name == FINALIZER)
}

pub fn keeps_children(horizon: &StoredHorizon) -> bool {
    horizon.deletion_policy == DeletionPolicy::Keep
}

pub struct Owner<'a> {
    pub key: &'a Key,
    /// `None` once the Horizon has gone.
    pub uid: Option<&'a str>,
    /// `None` for a Horizon on the hub.
    pub hub: Option<Current>,
}

impl Owner<'_> {
    pub fn hub_id(&self) -> Option<&str> {
        Some(&self.hub.as_ref()?.identity.id)
    }

    pub fn owns(&self, live: &Live) -> bool {
        let (claim, name) = (&live.claim, &*self.key.name);
        if claim
            .controller
            .as_ref()
            .is_some_and(|controller| Some(&*controller.uid) == self.uid)
        {
            return true;
        }
        if let Some(labelled) = &claim.labelled {
            // Without a hub id it is the CobaltCore operator's, and ours to take over.
            return &**labelled == name && self.other_hub(live).is_none();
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

    /// Fails unless the object that has a child's name is ours, and is staying.
    pub fn check(&self, kind: Kind, key: &Key, live: &Live) -> Result<(), Failure> {
        if self.owns(live) && live.terminating {
            return Err(Failure::transient(format!(
                "{kind} {key} is being deleted; it is made anew once its finalizers let it go"
            )));
        }
        if self.owns(live) {
            return Ok(());
        }
        Err(match self.other_hub(live) {
            Some(hub) => Failure::lasting(
                Reason::OwnedByAnotherHub,
                format!(
                    "{kind} {key} belongs to another hub ({hub}) and is left alone; if this hub \
                     replaces that one, run `horizon-operator hub takeover --id ID` with that id; \
                     otherwise delete one of the two Horizons, or remove the annotation {HUB_ID} to \
                     hand the object over"
                ),
            ),
            None => Failure::lasting(
                Reason::ObjectNotOwned,
                format!(
                    "{kind} {key} exists, is not owned by this Horizon and is left alone; delete \
                     it, or name the Horizon differently"
                ),
            ),
        })
    }

    fn other_hub<'l>(&self, live: &'l Live) -> Option<&'l str> {
        live.claim
            .hub
            .as_deref()
            .filter(|hub| Some(*hub) != self.hub_id())
    }
}
