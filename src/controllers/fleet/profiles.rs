//! Each cluster's labels and values, worked out once for all fleets and reconciles.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::{
    api::Profile,
    registry::{Hub, Registered},
};

pub struct ClusterProfile {
    pub name: Arc<str>,
    pub registered: Arc<Registered>,
    pub profile: Arc<Profile>,
    pub takes_new_members: bool,
}

/// `None` after any change of a registration or a TargetCluster.
#[derive(Clone, Default)]
pub struct Profiles(Arc<Mutex<Option<Arc<[ClusterProfile]>>>>);

impl Profiles {
    pub fn follow(hub: &Hub) -> Self {
        let profiles = Self::default();
        let [for_registrations, for_targets] = [profiles.clone(), profiles.clone()];
        hub.registry
            .entries
            .subscribe(move |_| *for_registrations.0.lock() = None);
        hub.targets.subscribe(move |_| *for_targets.0.lock() = None);
        profiles
    }

    /// In the order of the clusters' names.
    pub fn all(&self, hub: &Hub) -> Arc<[ClusterProfile]> {
        let of = |registered: Arc<Registered>| ClusterProfile {
            name: registered.meta.name.as_str().into(),
            profile: Arc::new(hub.profile(&registered)),
            takes_new_members: hub.takes_new_members(&registered),
            registered,
        };
        let work_out = || hub.registry.entries.values().into_iter().map(of).collect();
        self.0.lock().get_or_insert_with(work_out).clone()
    }
}
