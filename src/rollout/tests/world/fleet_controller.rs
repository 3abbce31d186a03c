//! The fleet controller: its real plan and status, between the hub's simulated caches and writes.

use std::sync::{Arc, OnceLock};

use k8s_openapi::jiff::Timestamp;
use serde_json::json;

use super::{
    Fate, LEASE_SECONDS, RECHECK_SECONDS, World,
    objects::{DecodedSpec, Fleet, Member, originals},
};
use crate::{
    api::{
        FleetStatus, MemberMetadata,
        fleet::{
            member::FLEET,
            pins::{self, PINS},
            soak::SOAK,
            trial::TRIAL,
        },
    },
    meta::{ApiError, ErrorKind, Labels, kinds},
    registry::shard_leases::without_a_shard,
    rollout::{
        clock::Time,
        content::Snapshot,
        members,
        observed::{Cluster, Observed},
        outcome::Outcome,
        plan::{
            self, Plan,
            writes::{MemberWrite, RevisionWrite, SnapshotWrite},
        },
        status::{self, FleetReport},
        stored::{
            StoredFleet,
            record::{METADATA, Record},
            revision::StoredRevision,
        },
        survey::Survey,
        targets::Rendered,
        tests::{
            checker::{View, Violation},
            model,
        },
    },
};

const RETRY_SECONDS: i64 = 2;

impl World {
    pub fn observe<'a>(&self, fleet: &'a Fleet) -> Observed<'a> {
        let leader = &self.leader;
        let spec = fleet.stored.spec.as_ref().unwrap();
        let (mut members, others): (Vec<_>, Vec<_>) =
            (self.members.cached().into_iter()).partition(|member| member.belongs_to(fleet));
        members.sort_by(|left, right| left.stored.key.cmp(&right.stored.key));
        let others = others.iter().map(|other| &*other.stored);
        let mut observed = Observed {
            snapshots: self.snapshots.cached(),
            members: members.iter().map(|member| member.read(spec)).collect(),
            neighbours: members::sort_out(
                others,
                &fleet.stored,
                spec,
                &mut members::Readings::default(),
            )
            .1,
            clusters: self.clusters_as_read(),
            wall_clock: self.wall_clock(),
            leading_since: leader.started_by_the_wall_clock,
            leader: leader.name.clone(),
            memory: leader.memory.clone(),
            ..Observed::new(
                &fleet.stored,
                spec,
                self.revisions.cached(),
                leader.started_by_the_wall_clock + (self.now - leader.started),
            )
        };
        if !self.is_blind_to_the_key {
            observed.learn(originals(fleet.wish.content.key));
        }
        observed
    }

    fn clusters_as_read(&self) -> Vec<Arc<Cluster>> {
        let mut clusters = self.clusters.cached();
        let has_lapsed = self
            .shard_stopped_at
            .is_some_and(|at| self.now - at >= LEASE_SECONDS);
        for cluster in &mut clusters {
            if has_lapsed && model::is_sharded(&cluster.name) {
                Arc::make_mut(cluster).without_a_shard = without_a_shard(&[], &Labels::new());
            }
            if self.are_target_clusters_hidden {
                let cluster = Arc::make_mut(cluster);
                Arc::make_mut(&mut cluster.profile).labels.remove("env");
                cluster.unlisted_labels = Some("it is forbidden".into());
            }
        }
        clusters
    }

    pub fn survey(&mut self) -> Survey {
        let fleet = self.fleets.cached().remove(0);
        let observed = self.observe(&fleet);
        let plan = plan::plan(&observed, &mut self.renderings.targets);
        Survey::of(&observed, &plan)
    }

    pub(super) fn run_fleet_controller(&mut self) -> Result<(), Violation> {
        let Some(cached) = self.fleets.cached().pop() else {
            return Ok(());
        };
        let (fleet, observed) = (&cached.stored, self.observe(&cached));
        let view = self.view(cached.clone(), &observed.revision.name);
        let plan = plan::plan(&observed, &mut self.renderings.targets);
        self.check_a_step(&cached, &observed, &plan)?;
        self.checker.on_pass(&view)?;
        let outcome = self.carry_out(&plan, &view)?;
        if outcome.needs_retry || outcome.revision_error.is_some() {
            self.checker.on_failed_write();
        }

        let FleetReport { status, events } = status::report(&observed, &plan, &outcome);
        self.events
            .extend(events.into_iter().map(|event| event.reason));
        self.checker.on_status(&view, &status);
        let is_reported = status == fleet.status || self.write_status(status);
        if self.is_down() {
            return Ok(());
        }
        self.leader.memory = plan.memory_after(&outcome);
        let needs_retry = outcome.needs_retry || outcome.revision_error.is_some() || !is_reported;
        let has_written = !plan.revision_writes.is_empty() || !plan.member_writes.is_empty();
        let wait = match (has_written, needs_retry) {
            (true, false) => 1,
            (_, true) => RETRY_SECONDS,
            (false, false) => RECHECK_SECONDS,
        };
        let timer = plan.recheck_at.map(|time| time - observed.now);
        self.leader.next_pass = self.now + wait.min(timer.unwrap_or(Time::MAX));
        self.leader.has_timer = timer.is_some();
        Ok(())
    }

    fn carry_out(&mut self, plan: &Plan, view: &View) -> Result<Outcome, Violation> {
        let fleet = &view.fleet.stored;
        let mut snapshot_writes = plan.snapshot_writes.iter();
        let snapshot_error =
            snapshot_writes.find_map(|write| self.write_snapshot(write, fleet).err());
        let mut revision_writes = plan.revision_writes.iter();
        let mut outcome = Outcome {
            revision_error: snapshot_error.or_else(|| {
                revision_writes.find_map(|write| self.write_revision(write, fleet).err())
            }),
            ..Outcome::default()
        };
        // It may be stored even though the operator saw an error.
        let mut stored = self.revisions.truth.values();
        if stored.any(|it| it.name == view.revision && it.progress.as_ref() == Some(&plan.progress))
        {
            self.checker.on_stored(view, &plan.progress)?;
        }
        if outcome.revision_error.is_some() {
            return Ok(outcome);
        }
        for write in &plan.member_writes {
            match (self.write_member(write, view)?, write) {
                (Some(ErrorKind::Conflict), _) => outcome.needs_retry = true,
                (Some(_), _) => {
                    outcome.needs_retry = true;
                    break;
                }
                (None, MemberWrite::Create { record, .. } | MemberWrite::Change { record, .. }) => {
                    let reply = &self.members.truth[write.cluster()].stored;
                    let written = record.written.sealed(reply);
                    outcome.replies.push((write.name().into(), written));
                }
                (None, _) => {}
            }
        }
        Ok(outcome)
    }

    /// Of a write of the fleet controller, which may be its last.
    fn fate(&mut self) -> Fate {
        if self.leader.writes_to_live == Some(0) {
            self.kill(1);
        }
        if self.is_down() {
            return Fate::Lost;
        }
        self.writes += 1;
        self.leader.writes_to_live = self.leader.writes_to_live.map(|writes| writes - 1);
        self.chance()
    }

    fn write_status(&mut self, status: FleetStatus) -> bool {
        let fate = self.fate();
        if fate != Fate::Lost {
            self.update_fleet(|fleet| fleet.stored.status = status);
        }
        if fate == Fate::Answered {
            self.fleets.keep_reply("fleet");
        }
        fate == Fate::Answered
    }

    pub(super) fn put_snapshot(&mut self, fleet: &StoredFleet, digest: &str) {
        let name = pins::snapshot_name(&fleet.key.name, digest);
        let snapshot = Snapshot {
            kind: kinds::SECRET,
            key: fleet.key.sibling(&name),
            uid: self.new_uid(),
            fleet: fleet.key.name.to_string(),
            taken_by: Some(fleet.uid.clone()),
            digest: digest.into(),
            created_at: self.wall_clock(),
        };
        self.snapshots.set(&name, Some(snapshot), self.now);
    }

    fn write_snapshot(
        &mut self,
        write: &SnapshotWrite,
        fleet: &StoredFleet,
    ) -> Result<(), ApiError> {
        let fate = self.fate();
        let digest = match write {
            SnapshotWrite::Delete(snapshot) => &snapshot.digest,
            SnapshotWrite::Take { digest, .. } => digest,
        };
        let name = pins::snapshot_name(&fleet.key.name, digest);
        match write {
            _ if fate == Fate::Lost => {}
            SnapshotWrite::Take { .. } => self.put_snapshot(fleet, digest),
            SnapshotWrite::Delete(_) => {
                self.deleted_snapshots.push(digest.clone());
                self.snapshots.set(&name, None, self.now);
            }
        }
        if fate != Fate::Answered {
            return Err(ApiError::no_answer(""));
        }
        self.snapshots.keep_reply(&name);
        Ok(())
    }

    fn write_revision(
        &mut self,
        write: &RevisionWrite,
        fleet: &StoredFleet,
    ) -> Result<(), ApiError> {
        let fate = self.fate();
        let (resource_version, owner) = (self.revisions.next_version(), Some(fleet.uid.clone()));
        let (key, read, stored) = match write {
            RevisionWrite::Create {
                revision,
                number,
                progress,
            } => {
                let created = StoredRevision {
                    key: fleet.key.sibling(&revision.name),
                    uid: self.new_uid(),
                    resource_version,
                    fleet: fleet.key.name.to_string(),
                    owner,
                    name: revision.name.clone(),
                    number: *number,
                    copy: 0,
                    progress: progress.clone(),
                    pins: revision.pins.clone(),
                    data: revision.blueprint.clone().into(),
                };
                (created.key.clone(), None, Some(created))
            }
            RevisionWrite::Update {
                stored,
                number,
                pins,
                progress,
            } => {
                let mut updated = StoredRevision {
                    pins: pins.clone(),
                    resource_version,
                    owner,
                    number: *number,
                    progress: progress.clone(),
                    ..StoredRevision::clone(stored)
                };
                let exists = self.revisions.truth.contains_key(&*stored.key.name);
                let is_replaced = exists && self.unpatchable.contains(&stored.uid);
                if is_replaced {
                    updated.copy += 1;
                    updated.uid = self.new_uid();
                    updated.key = fleet
                        .key
                        .sibling(&format!("{}-{}", stored.name, updated.copy));
                }
                let read = (!is_replaced).then_some(&stored.resource_version);
                (updated.key.clone(), read, Some(updated))
            }
            RevisionWrite::Delete(stored) => {
                (stored.key.clone(), Some(&stored.resource_version), None)
            }
        };
        let present = self.revisions.truth.get(&*key.name);
        let is_behind =
            matches!(write, RevisionWrite::Create { .. }) && !self.revisions.knows_all();
        if fate == Fate::Lost || is_behind || present.map(|it| &it.resource_version) != read {
            return Err(ApiError::new(ErrorKind::Conflict, ""));
        }
        self.revisions.set(&key.name, stored, self.now);
        if fate == Fate::ReplyLost {
            return Err(ApiError::no_answer(""));
        }
        self.revisions.keep_reply(&key.name);
        Ok(())
    }

    /// Gives the error that the operator sees, if there is one.
    fn write_member(
        &mut self,
        write: &MemberWrite,
        view: &View,
    ) -> Result<Option<ErrorKind>, Violation> {
        let (fate, cluster, fleet) = (self.fate(), write.cluster(), &view.fleet.stored);
        self.member_writes.push(cluster.into());
        let before = self.members.truth.get(cluster).cloned();
        let read = match write {
            MemberWrite::Create { .. } => None,
            MemberWrite::Delete(read)
            | MemberWrite::Release(read)
            | MemberWrite::Change { horizon: read, .. }
            | MemberWrite::Note { horizon: read, .. }
            | MemberWrite::Label { horizon: read, .. } => Some(&read.resource_version),
        };
        if fate == Fate::Lost {
            return Ok(Some(ErrorKind::NoAnswer));
        }
        if before.as_ref().map(|it| &it.stored.resource_version) != read {
            return Ok(Some(ErrorKind::Conflict));
        }

        match write {
            MemberWrite::Delete(_) => {
                self.checker.on_removal(view, cluster)?;
                self.log.push(format!("{cluster} deleted"));
                self.delete_member(cluster);
            }
            MemberWrite::Release(_) => {
                self.checker.on_release(view, cluster)?;
                self.log.push(format!("{cluster} released"));
                self.update_member(cluster, |member| {
                    let stored = Arc::make_mut(&mut member.stored);
                    stored.controller = None;
                    stored.annotations.remove(PINS);
                    stored.annotations.remove(SOAK);
                    stored.annotations.remove(TRIAL);
                });
            }
            MemberWrite::Note { record, .. } => {
                self.update_member(cluster, |member| note(member, record.as_ref(), fleet));
            }
            MemberWrite::Label { metadata, .. } => {
                self.update_member(cluster, |member| label(member, metadata));
            }
            MemberWrite::Create { target, record, .. }
            | MemberWrite::Change { target, record, .. } => {
                let spec = self.admit(target);
                let mut member = match &before {
                    Some(before) => Member::clone(before),
                    None => self.new_member(write, fleet, &spec),
                };
                member.set_spec(spec);
                note(&mut member, Some(record), fleet);
                self.put_member(cluster, member);

                let key = self.fleet().wish.content.key;
                let had = before.map(|it| it.wanted(key));
                let wanted = self.members.truth[cluster].wanted(key);
                self.checker
                    .on_write(view, cluster, had.as_ref(), &wanted)?;
                if had.as_ref() != Some(&wanted) {
                    self.log.push(format!("{cluster} {wanted}"));
                }
            }
        }
        if fate == Fate::ReplyLost {
            return Ok(Some(ErrorKind::NoAnswer));
        }
        self.members.keep_reply(cluster);
        Ok(None)
    }

    /// The spec as the API server stores it.
    fn admit(&mut self, target: &Rendered) -> Arc<DecodedSpec> {
        let key = (target.target.spec_hash().to_owned(), self.caps_replicas);
        let entry = self.renderings.specs.entry(key).or_insert_with(|| {
            let mut spec = target.spec();
            if self.caps_replicas {
                spec["deployment"]["replicas"] = 2.into();
            }
            DecodedSpec::new(spec)
        });
        entry.clone()
    }

    fn new_member(
        &mut self,
        write: &MemberWrite,
        fleet: &StoredFleet,
        spec: &Arc<DecodedSpec>,
    ) -> Member {
        let mut stored = spec.horizon.clone();
        stored.key = fleet.key.sibling(write.name());
        stored.uid = self.new_uid();
        stored.generation = 1;
        stored.created_at = Timestamp::from_second(self.wall_clock()).ok();
        stored
            .annotations
            .insert(FLEET.into(), fleet.key.name.to_string());
        let mut member = Member {
            stored: stored.into(),
            spec: spec.clone(),
            was_away: false,
            pinned_key: None,
            reading: OnceLock::new(),
        };
        if let MemberWrite::Create { metadata, .. } = write {
            label(&mut member, metadata);
        }
        member
    }
}

fn note(member: &mut Member, record: Option<&Record>, fleet: &StoredFleet) {
    let stored = Arc::make_mut(&mut member.stored);
    stored.controller = Some(fleet.uid.clone());
    for (name, value) in record.map(Record::annotations).into_iter().flatten() {
        match value {
            Some(value) => stored.annotations.insert(name.into(), value),
            None => stored.annotations.remove(name),
        };
    }
}

fn label(member: &mut Member, metadata: &MemberMetadata) {
    let stored = Arc::make_mut(&mut member.stored);
    stored.has_fleet_label = true;
    stored
        .annotations
        .insert(METADATA.into(), json!(metadata).to_string());
}
