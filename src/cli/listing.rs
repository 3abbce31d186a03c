//! What a command has listed in place of the operator's caches, so that it can run the same decision.

use std::{cell::RefCell, collections::BTreeSet, sync::Arc};

use crate::{
    api::{Contents, Reference, StoredHorizon, fleet::pins},
    meta,
    registry::{
        StoredTarget,
        shard_leases::{self, ShardLease},
    },
    rollout::{
        StoredFleet, StoredRevision, Survey,
        content::Originals,
        members::{self, Readings},
        memory::Memory,
        observed::{Cluster, Observed, Tenancy},
        plan::{self, pinning},
        targets::Targets,
    },
};

/// One namespace of the hub, and the clusters. Each list is in the order of names.
pub struct Listing {
    pub horizons: Vec<StoredHorizon>,
    pub revisions: Vec<Arc<StoredRevision>>,
    pub clusters: Vec<StoredTarget>,
    /// None if the command can't tell which shards run.
    pub leases: Vec<ShardLease>,
    /// Rendering is most of a command's work, so it is done once.
    targets: RefCell<Targets>,
}

impl Listing {
    pub fn new(
        horizons: Vec<StoredHorizon>,
        revisions: Vec<Arc<StoredRevision>>,
        clusters: Vec<StoredTarget>,
    ) -> Self {
        Self {
            horizons,
            revisions,
            clusters,
            leases: Vec::new(),
            targets: RefCell::default(),
        }
    }

    /// Renders nothing again that `earlier` has.
    pub fn after(self, earlier: Self) -> Self {
        let mut targets = earlier.targets;
        targets.get_mut().forget_unused();
        Self { targets, ..self }
    }

    /// The objects whose content `survey` needs.
    pub fn objects_read_by(&self, fleet: &StoredFleet) -> BTreeSet<Reference> {
        let Ok(observed) = self.observe(fleet) else {
            return BTreeSet::new();
        };
        let paths = pinning::paths_to_read(&observed, &mut self.targets.borrow_mut());
        pins::objects_of(&paths)
    }

    /// Or why no rollout can be planned from the fleet's spec.
    pub fn survey(&self, fleet: &StoredFleet, contents: &Contents) -> Result<Survey, String> {
        let mut observed = self.observe(fleet)?;
        let (mut originals, mut targets) = (Originals::default(), self.targets.borrow_mut());
        for path in pinning::paths_to_read(&observed, &mut targets) {
            if let Some((object, key)) = pins::parse_path(&path)
                && let Some(content) = contents.get(&object)
            {
                originals.add(&path, key, content.clone());
            }
        }
        observed.learn(originals);
        Ok(Survey::of(&observed, &plan::plan(&observed, &mut targets)))
    }

    fn observe<'a>(&self, fleet: &'a StoredFleet) -> Result<Observed<'a>, String> {
        let spec = fleet.spec.as_ref()?;
        let (members, neighbours) =
            members::sort_out(self.horizons.iter(), fleet, spec, &mut Readings::default());
        let revisions = self
            .revisions
            .iter()
            .filter(|stored| stored.fleet == *fleet.key.name);
        // A Lease that had lapsed before the fleet was there is another installation's.
        let mut leases = self.leases.clone();
        leases.retain(|lease| lease.is_running || lease.renewed_at > fleet.created_at);
        let clusters = self
            .clusters
            .iter()
            .map(|target| Arc::new(cluster(target, &fleet.key.namespace, &leases)));
        Ok(Observed {
            members,
            neighbours,
            clusters: clusters.collect(),
            memory: Memory {
                is_of_a_command: true,
                ..Memory::default()
            },
            ..Observed::new(
                fleet,
                spec,
                revisions.cloned().collect(),
                meta::now().as_second(),
            )
        })
    }
}

/// From the TargetCluster, so that a command needs no access to the registration's credentials.
fn cluster(target: &StoredTarget, namespace: &str, leases: &[ShardLease]) -> Cluster {
    Cluster {
        name: target.meta.name.as_str().into(),
        profile: Arc::new(target.profile()),
        unlisted_labels: None,
        is_unschedulable: target.status.unschedulable,
        without_a_shard: shard_leases::without_a_shard(leases, &target.source_labels())
            .filter(|_| !leases.is_empty()),
        tenancy: match &target.status.namespaces {
            Some(allowed) if allowed.iter().all(|name| name != namespace) => Tenancy::Forbidden,
            _ => Tenancy::Allowed,
        },
    }
}
