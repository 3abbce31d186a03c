//! Which values each target is pinned to, and the snapshots that keep them.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{
    history::UNUSED_SECONDS,
    writes::{BATCH, MemberWrite, SnapshotWrite},
};
use crate::{
    api::{
        Pins,
        fleet::{member, pins},
    },
    rollout::{
        content::Snapshot,
        memory::{Timer, Timers},
        observed::{Horizon, Observed},
        stored::{progress::Progress, record::Record, revision::Revision},
        targets::{Problem, Recipient, Rendered, Targets},
    },
};

/// By then every cache shows the write that a snapshot was taken for.
const FRESH_SECONDS: i64 = 120;
/// A restore may bring a snapshot long before the members and revisions that need it.
const RESTORED_SECONDS: i64 = 3600;

/// The values that `plan` must know, whose originals are read before it runs.
pub fn paths_to_read(observed: &Observed, targets: &mut Targets) -> BTreeSet<String> {
    let mut paths = observed.spec.shared_paths.clone();
    let mut add = |more: &[String]| {
        for path in more {
            // Most are known, and need no copy.
            if !paths.contains(path) {
                paths.insert(path.clone());
            }
        }
    };
    for horizon in &observed.members {
        add(&horizon.paths);
    }
    for recipient in recipients(observed) {
        if let Ok(rendered) = targets.render(&observed.spec.blueprint, &recipient) {
            add(&rendered.paths);
        }
    }
    paths
}

/// One for each cluster that the fleet selects.
pub fn recipients(observed: &Observed) -> Vec<Recipient> {
    let mut names: BTreeMap<_, _> = observed
        .members
        .iter()
        .map(|horizon| (&horizon.cluster, horizon.name.clone()))
        .collect();
    let mut recipients = Vec::new();
    for cluster in &observed.clusters {
        if observed.spec.selects(&cluster.profile.labels) {
            let new_name = || member::name(&observed.fleet.key.name, &cluster.name).into();
            recipients.push(Recipient {
                member: names.remove(&cluster.name).unwrap_or_else(new_name),
                cluster: cluster.name.clone(),
                profile: cluster.profile.clone(),
            });
        }
    }
    recipients
}

/// Each value is as the revision has it, or else as the hub has it now.
pub fn render(
    observed: &Observed,
    revision: &Revision,
    recipient: &Recipient,
    horizon: Option<&Horizon>,
    targets: &mut Targets,
) -> Result<Arc<Rendered>, Problem> {
    targets.render_pinned(revision, recipient, |path| {
        let digest = revision.pins.get(path).or(observed.originals.digest(path));
        digest.filter(|_| !is_exempt(observed, horizon, path))
    })
}

/// A member whose cluster holds the object itself never tries the hub's, so it must not prove it.
fn is_exempt(observed: &Observed, horizon: Option<&Horizon>, path: &str) -> bool {
    observed.originals.is_immediate(path)
        || horizon.is_some_and(|horizon| pins::is_held_by(&horizon.held_by_target, path))
}

/// Pins each value that the member still takes from the original, as after an upgrade. It runs
/// that value already, so this is no change.
pub fn complete(observed: &Observed, horizon: &Horizon, record: &mut Record) {
    // A member that the fleet had let go of has followed the originals meanwhile.
    if !observed.owns(horizon) {
        record.target.pins.clone_from(&horizon.pins);
    }
    let unpinned = horizon
        .paths
        .iter()
        .filter(|path| !record.target.pins.contains_key(*path));
    let missing = observed.originals.pins(unpinned);
    for target in record.last_good.iter_mut().chain([&mut record.target]) {
        let is_kept = |path: &String| !is_exempt(observed, Some(horizon), path);
        if !missing.is_empty() || !target.pins.keys().all(is_kept) {
            let mut pins = missing.clone();
            pins.extend(Pins::clone(&target.pins));
            pins.retain(|path, _| is_kept(path));
            target.pins = pins.into();
        }
    }
}

/// Takes the snapshots that are missing. If nothing else is going on, deletes those that nothing needs.
pub fn snapshots(
    observed: &Observed,
    progress: &Progress,
    writes: &[MemberWrite],
    is_quiet: bool,
    timers: &mut Timers,
) -> Vec<SnapshotWrite> {
    let stored = observed
        .members
        .iter()
        .filter_map(|horizon| horizon.history.record());
    let records = stored.chain(writes.iter().filter_map(MemberWrite::record));
    let of_members = records
        .flat_map(|record| record.targets_in_use(progress.is_over()))
        .map(|target| &*target.pins);
    let of_revisions = observed
        .revisions
        .iter()
        .map(|stored| &stored.pins)
        .chain([&observed.revision.pins]);
    // By digest, which is of the path too.
    let mut needed: BTreeMap<_, _> = of_revisions
        .chain(of_members)
        .flatten()
        .map(|(path, digest)| (digest, path))
        .collect();

    let mut snapshot_writes = Vec::new();
    for snapshot in &observed.snapshots {
        if needed.remove(&snapshot.digest).is_none()
            // A member that a step leaves out may need it.
            && observed.whole.is_none()
            && timers.has_lasted(Timer::Unused(snapshot.uid.clone()), UNUSED_SECONDS)
            && is_old(observed, snapshot)
            && is_quiet
            && snapshot_writes.len() < BATCH
        {
            snapshot_writes.push(SnapshotWrite::Delete(snapshot.clone()));
        }
    }
    for (digest, path) in needed {
        if let Some(holder) = observed.originals.holder(path, digest) {
            snapshot_writes.push(SnapshotWrite::Take {
                path: path.clone(),
                digest: digest.clone(),
                holder: holder.clone(),
            });
        }
    }
    snapshot_writes
}

fn is_old(observed: &Observed, snapshot: &Snapshot) -> bool {
    let is_restored = snapshot.taken_by.as_ref() != Some(&observed.fleet.uid);
    observed.wall_clock - snapshot.created_at
        > if is_restored {
            RESTORED_SECONDS
        } else {
            FRESH_SECONDS
        }
}
