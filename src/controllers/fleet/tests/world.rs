//! A hub, its clusters and an operator, on a virtual clock. Only the decision is the real one.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    checker::{Checker, View, Violation},
    model::{self, Condition, Event, Id, KEY_PATH, KEYS, MemberSpec, RINGS, Wish},
    store::Store,
};
use crate::{
    api::{
        conditions::READY,
        controls::{self, RETRY, Verb},
        deletion::DeletionPolicy,
        fleet::FleetStatus,
        pins::{self, Pins},
        profile::Profile,
    },
    clusters::user_objects::Content,
    controllers::fleet::{
        content::{Originals, Snapshot},
        observed::{Cluster, Health, Horizon, Observed, Tenancy},
        outcome::Outcome,
        plan::{
            self,
            removal::CONFIRM_REMOVAL,
            writes::{MemberWrite, RevisionWrite, SnapshotWrite},
        },
        record::{History, Record, Time},
        revision::StoredRevision,
        status::{self, Report},
        stored::{Spec, StoredFleet},
        survey::Survey,
        targets::Targets,
    },
    k8s::client::{ApiError, ErrorKind},
    meta::{Data, Key, Labels, kinds, labels},
};

/// How long a sound spec's pods take.
const STARTUP: i64 = 3;
const RETRY_SECONDS: i64 = 2;
const RECHECK_SECONDS: i64 = 15;

pub struct Fleet {
    pub stored: StoredFleet,
    pub wish: Wish,
}

/// A member, with what only the simulation knows of it.
#[derive(Clone)]
pub struct Dashboard {
    pub horizon: Arc<Horizon>,
    pub spec: MemberSpec,
    pub is_edited: bool,
    /// The spec that its pods have, and since when.
    pods: Option<(MemberSpec, Time)>,
}

pub struct World {
    pub now: Time,
    pub fleets: Store<Fleet>,
    pub revisions: Store<StoredRevision>,
    pub snapshots: Store<Snapshot>,
    /// Format version 1 doesn't look at the Secret.
    pub is_blind_to_the_key: bool,
    pub dashboards: Store<Dashboard>,
    pub clusters: Store<Cluster>,
    conditions: BTreeMap<String, Condition>,
    /// What the fleet has done to members, as "c1 v2" or "c1 deleted".
    pub log: Vec<String>,
    /// The reasons of those that come with the status.
    pub events: Vec<String>,
    /// Of any kind, the status included.
    pub writes: usize,
    pub checker: Checker,
    pub targets: Targets,
    random: fastrand::Rng,
    uids: usize,
    caps_replicas: bool,
    loses_one_in: u8,
    operator: Operator,
}

struct Operator {
    /// In the future while it is down.
    leading_since: Time,
    next_pass: Time,
    has_timer: bool,
    writes_to_live: Option<usize>,
}

/// What becomes of one write.
#[derive(PartialEq)]
enum Fate {
    Answered,
    ReplyLost,
    Lost,
}

impl World {
    pub fn new(wish: Wish, seed: u64, targets: Targets) -> Self {
        let now = 1_000_000;
        let mut world = Self {
            now,
            fleets: Store::new(),
            revisions: Store::new(),
            snapshots: Store::new(),
            is_blind_to_the_key: false,
            dashboards: Store::new(),
            clusters: Store::new(),
            conditions: BTreeMap::new(),
            log: Vec::new(),
            events: Vec::new(),
            writes: 0,
            checker: Checker::default(),
            targets,
            random: fastrand::Rng::with_seed(seed),
            uids: 0,
            caps_replicas: false,
            loses_one_in: 0,
            operator: Operator {
                leading_since: now,
                next_pass: now,
                has_timer: false,
                writes_to_live: None,
            },
        };
        let stored = StoredFleet {
            key: Key::new("ns", "dash"),
            uid: world.new_uid(),
            generation: 1,
            resource_version: String::new(),
            is_deleting: false,
            deletion_policy: DeletionPolicy::Delete,
            finalizers: Vec::new(),
            annotations: Labels::new(),
            change_cause: None,
            spec: Spec::new(wish.fleet_spec()).map(Arc::new),
            status: FleetStatus::default(),
        };
        world.fleets.set("dash", Some(Fleet { stored, wish }), now);
        world.fleets.list_anew();
        world
    }

    pub fn fleet(&self) -> &Fleet {
        &self.fleets.truth["dash"]
    }

    pub fn status(&self) -> &FleetStatus {
        &self.fleet().stored.status
    }

    pub fn reason(&self) -> &str {
        self.status()
            .conditions
            .get(READY)
            .map_or("", |ready| &ready.reason)
    }

    pub fn play(&mut self, events: &[Event]) -> Result<(), Violation> {
        for event in events {
            if let Event::Wait(seconds) = event {
                for _ in 0..*seconds {
                    self.tick()?;
                }
            } else {
                self.checker.on_event(event, self.now);
                self.happen(event);
            }
        }
        Ok(())
    }

    /// Runs until nothing has been written for a while, and no timer is set.
    pub fn settle(&mut self) -> Result<(), Violation> {
        let mut quiet = 0;
        for _ in 0..1000 {
            let writes = self.writes;
            self.tick()?;
            let is_busy = self.writes != writes
                || self.operator.has_timer
                || !self.are_caches_current()
                || self.is_down();
            quiet = if is_busy { 0 } else { quiet + 1 };
            if quiet > RECHECK_SECONDS {
                return Ok(());
            }
        }
        Err(format!(
            "the fleet never settles; it is at {}",
            self.reason()
        ))
    }

    fn happen(&mut self, event: &Event) {
        match *event {
            Event::Wait(_) => {}
            Event::Ship(tag) => self.edit(|wish| wish.content.tag = tag),
            Event::EditKey(key) => self.update_fleet(|fleet| fleet.wish.content.key = key),
            Event::Override(id, patch) => self.edit(|wish| {
                let overrides = &mut wish.content.overrides;
                overrides.retain(|(other, _)| *other != id);
                overrides.extend(patch.map(|patch| (id, patch)));
                overrides.sort_by_key(|(id, _)| *id);
            }),
            Event::Pause(paused) => self.edit(|wish| wish.paused = paused),
            Event::RollBackOnFailure(rolls_back) => self.edit(|wish| wish.rolls_back = rolls_back),
            Event::MaxFailures(count) => self.edit(|wish| wish.max_failures = count),
            Event::Retry => {
                let value = self.new_uid();
                self.annotate(RETRY, value);
            }
            Event::ConfirmRemoval => {
                if let Some(pending) = self.status().pending_removal.clone() {
                    self.annotate(CONFIRM_REMOVAL, pending.token);
                }
            }
            Event::RequireApproval(wave, is_on) => self.edit(|wish| wish.approvals[wave] = is_on),
            Event::Window(wave, is_on) => self.edit(|wish| wish.windows[wave] = is_on),
            Event::Approve(wave) => self.approve(wave),
            Event::Skip(wave) => self.skip(wave),
            Event::WipeDecisions => self.update_fleet(|fleet| {
                fleet
                    .stored
                    .annotations
                    .retain(|name, _| controls::decided_wave(name).is_none());
            }),
            Event::Hold(id, is_held) => self.edit(|wish| {
                wish.held.remove(&model::name(id));
                wish.held.extend(is_held.then(|| model::name(id)));
            }),
            Event::HoldMember(id, is_held) => {
                self.update_dashboard(&model::name(id), |dashboard| {
                    Arc::make_mut(&mut dashboard.horizon).is_held = is_held;
                });
            }
            Event::Label(id, key, value) => self.label(id, key, value),
            Event::Register(id, ring) => self.register(id, ring),
            Event::Unregister(id) => self.clusters.set(&model::name(id), None, self.now),
            Event::Set(id, condition) => {
                self.conditions.insert(model::name(id), condition);
            }
            Event::EditByHand(id) => self.edit_by_hand(id),
            Event::DeleteByHand(id) => self.dashboards.set(&model::name(id), None, self.now),
            Event::Kill(seconds) => self.kill(seconds),
            Event::KillAfterWrites(writes) => self.operator.writes_to_live = Some(writes),
            Event::RestoreWithoutStatus => self.restore(),
            Event::RestoreWithoutRevisions => {
                self.revisions.truth.clear();
                self.restore();
            }
            Event::CapReplicas => self.caps_replicas = true,
            Event::Lag(lags) => {
                [
                    self.fleets.lag,
                    self.revisions.lag,
                    self.dashboards.lag,
                    self.clusters.lag,
                ] = lags;
                self.snapshots.lag = self.revisions.lag;
            }
            Event::LoseWrites(one_in) => self.loses_one_in = one_in,
        }
    }

    pub fn update_fleet(&mut self, change: impl FnOnce(&mut Fleet)) {
        let mut fleet = Fleet {
            stored: self.fleet().stored.clone(),
            wish: self.fleet().wish.clone(),
        };
        change(&mut fleet);
        self.fleets.set("dash", Some(fleet), self.now);
    }

    pub fn edit(&mut self, change: impl FnOnce(&mut Wish)) {
        self.update_fleet(|Fleet { stored, wish }| {
            change(wish);
            stored.generation += 1;
            stored.spec = Spec::new(wish.fleet_spec()).map(Arc::new);
        });
    }

    fn annotate(&mut self, name: &str, value: String) {
        self.update_fleet(|fleet| {
            fleet.stored.annotations.insert(name.into(), value);
        });
    }

    fn approve(&mut self, wave: usize) {
        let mut pending = self.status().pending_approvals.iter();
        if let Some(pending) = pending.find(|pending| pending.wave == RINGS[wave]).cloned() {
            self.checker.consent.on_approval(&pending);
            self.annotate(&Verb::Approved.annotation(&pending.wave), pending.token);
        }
    }

    fn skip(&mut self, wave: usize) {
        let status = self.status().clone();
        if let (Some(number), Some(revision)) = (status.revision_number, status.revision) {
            self.checker.on_skip(&revision, wave);
            self.annotate(
                &Verb::Skipped.annotation(RINGS[wave]),
                controls::skip_token(number, &revision),
            );
        }
    }

    fn register(&mut self, id: Id, ring: &str) {
        let name = model::name(id);
        if self.clusters.truth.contains_key(&name) {
            return;
        }
        let cluster = Cluster {
            name: name.as_str().into(),
            profile: Arc::new(Profile {
                values: Labels::new(),
                labels: labels::of([
                    ("env", "prod"),
                    ("ring", ring),
                    ("site", &name),
                    ("zone", "north"),
                ]),
            }),
            created_at: self.now,
            tenancy: Tenancy::Allowed,
            is_draining: false,
        };
        self.clusters.set(&name, Some(cluster), self.now);
    }

    fn label(&mut self, id: Id, key: &str, value: &str) {
        let name = model::name(id);
        let Some(cluster) = self.clusters.truth.get(&name) else {
            return;
        };
        let mut cluster = Cluster::clone(cluster);
        Arc::make_mut(&mut cluster.profile)
            .labels
            .insert(key.into(), value.into());
        self.clusters.set(&name, Some(cluster), self.now);
    }

    fn edit_by_hand(&mut self, id: Id) {
        let hash = self.new_uid();
        self.update_dashboard(&model::name(id), |dashboard| {
            dashboard.is_edited = true;
            let horizon = Arc::make_mut(&mut dashboard.horizon);
            horizon.spec_hash = hash;
            next_generation(horizon);
            overlook_hidden_edit(dashboard);
        });
    }

    pub fn update_dashboard(&mut self, cluster: &str, change: impl FnOnce(&mut Dashboard)) {
        let Some(stored) = self.dashboards.truth.get(cluster) else {
            return;
        };
        let mut dashboard = Dashboard::clone(stored);
        change(&mut dashboard);
        Arc::make_mut(&mut dashboard.horizon).resource_version = self.dashboards.next_version();
        self.dashboards.set(cluster, Some(dashboard), self.now);
    }

    /// A standby takes over. It has watched Horizons and registrations, and lists the rest.
    fn kill(&mut self, seconds: i64) {
        let leading_since = self.now + seconds;
        self.operator = Operator {
            leading_since,
            next_pass: leading_since,
            has_timer: false,
            writes_to_live: None,
        };
        self.dashboards.forget_replies();
        self.fleets.list_anew();
        self.revisions.list_anew();
        self.snapshots.list_anew();
    }

    /// Every object is made anew, with another UID and without its status.
    fn restore(&mut self) {
        let uid = self.new_uid();
        self.update_fleet(|Fleet { stored, .. }| {
            stored.uid = uid;
            stored.generation = 1;
            stored.status = FleetStatus::default();
        });
        for cluster in self.dashboards.names() {
            let uid = self.new_uid();
            self.update_dashboard(&cluster, |dashboard| {
                let horizon = Arc::make_mut(&mut dashboard.horizon);
                horizon.uid = uid;
                horizon.generation = 0;
                horizon.away_since = None;
                next_generation(horizon);
                overlook_hidden_edit(dashboard);
            });
        }
        self.dashboards.list_anew();
        self.clusters.list_anew();
        self.kill(1);
    }

    fn new_uid(&mut self) -> String {
        self.uids += 1;
        format!("uid-{}", self.uids)
    }

    fn is_down(&self) -> bool {
        self.now < self.operator.leading_since
    }

    fn are_caches_current(&self) -> bool {
        self.fleets.is_current()
            && self.revisions.is_current()
            && self.snapshots.is_current()
            && self.dashboards.is_current()
            && self.clusters.is_current()
    }

    fn tick(&mut self) -> Result<(), Violation> {
        self.now += 1;
        // The Horizon controller is part of the operator, and may be slower than the fleet's.
        if self.now > self.operator.leading_since {
            for cluster in self.dashboards.names() {
                self.reconcile_dashboard(&cluster);
            }
        }
        self.checker.on_tick(self.now, &self.dashboards.truth);
        let now = self.now;
        let changes = [
            self.fleets.deliver(now),
            self.revisions.deliver(now),
            self.snapshots.deliver(now),
            self.dashboards.deliver(now),
            self.clusters.deliver(now),
        ];
        if !self.is_down() && (changes.contains(&true) || now >= self.operator.next_pass) {
            self.pass()?;
        }
        Ok(())
    }

    /// What the Horizon controller and the cluster do for one member.
    fn reconcile_dashboard(&mut self, cluster: &str) {
        let (now, dashboard) = (self.now, &self.dashboards.truth[cluster]);
        let condition = self
            .conditions
            .get(cluster)
            .copied()
            .unwrap_or(Condition::Fine);
        let is_away = condition == Condition::Away || !self.clusters.truth.contains_key(cluster);
        let mut pods = dashboard.pods.clone();
        if !is_away
            && !dashboard.spec.suspended
            && pods
                .as_ref()
                .is_none_or(|(spec, _)| *spec != dashboard.spec)
        {
            pods = Some((dashboard.spec.clone(), now));
        }
        let are_pods_up = pods
            .as_ref()
            .is_some_and(|(spec, since)| !spec.is_bad() && now >= since + STARTUP);
        let is_healthy = are_pods_up
            && !is_away
            && (condition == Condition::Fine || condition == Condition::Flapping && now % 4 < 2);

        let horizon = &dashboard.horizon;
        let was = (
            horizon.healthy_since().is_some(),
            horizon.away_since.is_some(),
        );
        if horizon.is_observed && was == (is_healthy, is_away) && pods == dashboard.pods {
            return;
        }
        self.update_dashboard(cluster, |dashboard| {
            dashboard.pods = pods;
            let horizon = Arc::make_mut(&mut dashboard.horizon);
            horizon.is_observed = true;
            horizon.away_since = is_away.then(|| horizon.away_since.unwrap_or(now));
            horizon.health = match (is_healthy, is_away) {
                (true, _) => Health::Healthy {
                    since: horizon.healthy_since().unwrap_or(now),
                },
                (false, true) => unhealthy("TargetClusterUnavailable"),
                (false, false) => unhealthy("WaitingForDeployment"),
            };
        });
    }

    fn observe<'a>(&mut self, fleet: &'a Fleet, dashboards: &[Arc<Dashboard>]) -> Observed<'a> {
        let spec = fleet.stored.spec.as_ref().unwrap();
        let mut observed = Observed {
            snapshots: self.snapshots.cached(),
            members: dashboards
                .iter()
                .map(|dashboard| dashboard.horizon.clone())
                .collect(),
            clusters: self.clusters.cached(),
            leading_since: self.operator.leading_since,
            ..Observed::new(&fleet.stored, spec, self.revisions.cached(), self.now)
        };
        if !self.is_blind_to_the_key {
            observed.learn(originals(fleet.wish.content.key));
        }
        observed
    }

    pub fn survey(&mut self) -> Survey {
        let (fleet, dashboards) = (self.fleets.cached().remove(0), self.dashboards.cached());
        let observed = self.observe(&fleet, &dashboards);
        Survey::of(&observed, &plan::plan(&observed, &mut self.targets))
    }

    fn pass(&mut self) -> Result<(), Violation> {
        let cached = self.fleets.cached().remove(0);
        let (fleet, dashboards) = (&cached.stored, self.dashboards.cached());
        let observed = self.observe(&cached, &dashboards);
        let view = View {
            revision: observed.revision.name.clone(),
            fleet: cached.clone(),
            dashboards,
            clusters: observed.clusters.clone(),
        };
        let plan = plan::plan(&observed, &mut self.targets);
        self.checker.on_pass(&view)?;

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
        let stored = self.revisions.truth.get(&observed.revision.name);
        if stored.is_some_and(|stored| stored.progress.as_ref() == Some(&plan.progress)) {
            self.checker.on_stored(&view, &plan.progress)?;
        }
        if outcome.revision_error.is_none() {
            for write in &plan.member_writes {
                if let Some(error) = self.write_member(write, &view)? {
                    outcome.needs_retry = true;
                    if error != ErrorKind::Conflict {
                        break;
                    }
                }
            }
        }
        self.check_snapshots()?;
        let Report { status, events } = status::report(&observed, &plan, &outcome);
        self.events
            .extend(events.into_iter().map(|event| event.reason));
        for pending in &status.pending_approvals {
            self.checker.on_request(&view, pending);
        }
        let is_reported = status == fleet.status || self.write_status(status);
        if self.is_down() {
            return Ok(());
        }
        let needs_retry = outcome.needs_retry || outcome.revision_error.is_some() || !is_reported;
        let has_written = !plan.revision_writes.is_empty() || !plan.member_writes.is_empty();
        let wait = match (has_written, needs_retry) {
            (true, false) => 1,
            (_, true) => RETRY_SECONDS,
            (false, false) => RECHECK_SECONDS,
        };
        self.operator.next_pass = (self.now + wait).min(plan.recheck_at.unwrap_or(Time::MAX));
        self.operator.has_timer = plan.recheck_at.is_some();
        Ok(())
    }

    fn fate(&mut self) -> Fate {
        if self.operator.writes_to_live == Some(0) {
            self.kill(1);
        }
        if self.is_down() {
            return Fate::Lost;
        }
        self.writes += 1;
        self.operator.writes_to_live = self.operator.writes_to_live.map(|writes| writes - 1);
        match (
            self.loses_one_in > 0 && self.random.u8(..self.loses_one_in) == 0,
            self.random.bool(),
        ) {
            (false, _) => Fate::Answered,
            (true, true) => Fate::ReplyLost,
            (true, false) => Fate::Lost,
        }
    }

    fn write_status(&mut self, status: FleetStatus) -> bool {
        let fate = self.fate();
        if fate != Fate::Lost {
            self.update_fleet(|fleet| fleet.stored.status = status);
        }
        if fate == Fate::Answered {
            self.fleets.keep_reply("dash");
        }
        fate == Fate::Answered
    }

    fn write_snapshot(
        &mut self,
        write: &SnapshotWrite,
        fleet: &StoredFleet,
    ) -> Result<(), ApiError> {
        let fate = self.fate();
        let (digest, snapshot) = match write {
            SnapshotWrite::Delete(snapshot) => (&snapshot.digest, None),
            SnapshotWrite::Take { digest, .. } => (
                digest,
                Some(Snapshot {
                    kind: kinds::SECRET,
                    key: fleet.key.sibling(digest),
                    uid: self.new_uid(),
                    fleet: "dash".into(),
                    taken_by: Some(fleet.uid.clone()),
                    digest: digest.clone(),
                    created_at: self.now,
                }),
            ),
        };
        if fate != Fate::Lost {
            self.snapshots.set(digest, snapshot, self.now);
        }
        if fate != Fate::Answered {
            return Err(ApiError::no_answer(""));
        }
        self.snapshots.keep_reply(digest);
        Ok(())
    }

    /// Whatever a member runs, or may be rolled back to, is still there.
    fn check_snapshots(&self) -> Result<(), Violation> {
        let records = self
            .dashboards
            .truth
            .values()
            .filter_map(|dashboard| dashboard.horizon.history.record());
        let targets = records.flat_map(|record| record.last_good.iter().chain([&record.target]));
        let mut digests = targets.flat_map(|target| target.pins.values());
        match digests.find(|digest| !self.snapshots.truth.contains_key(*digest)) {
            Some(digest) => Err(format!("the snapshot of {} is missing", key_of(digest))),
            None => Ok(()),
        }
    }

    fn write_revision(
        &mut self,
        write: &RevisionWrite,
        fleet: &StoredFleet,
    ) -> Result<(), ApiError> {
        let fate = self.fate();
        let (name, read_version) = match write {
            RevisionWrite::Create { revision, .. } => (&revision.name, None),
            RevisionWrite::Update { stored, .. } | RevisionWrite::Delete(stored) => {
                (&stored.name, Some(&stored.resource_version))
            }
        };
        if fate == Fate::Lost
            || self
                .revisions
                .truth
                .get(name)
                .map(|stored| &stored.resource_version)
                != read_version
        {
            return Err(ApiError::new(ErrorKind::Conflict, ""));
        }
        let (resource_version, owner) = (self.revisions.next_version(), Some(fleet.uid.clone()));
        let stored = match write {
            RevisionWrite::Create {
                revision,
                number,
                progress,
            } => Some(StoredRevision {
                key: fleet.key.sibling(name),
                uid: self.new_uid(),
                resource_version,
                fleet: "dash".into(),
                owner,
                name: name.clone(),
                number: *number,
                copy: 0,
                progress: progress.clone(),
                pins: revision.pins.clone(),
                data: revision.blueprint.clone().into(),
            }),
            RevisionWrite::Update {
                stored,
                number,
                pins,
                progress,
            } => Some(StoredRevision {
                pins: pins.clone(),
                resource_version,
                owner,
                number: *number,
                progress: progress.clone(),
                ..StoredRevision::clone(stored)
            }),
            RevisionWrite::Delete(_) => None,
        };
        self.revisions.set(name, stored, self.now);
        if fate == Fate::ReplyLost {
            return Err(ApiError::no_answer(""));
        }
        self.revisions.keep_reply(name);
        Ok(())
    }

    /// Gives the error that the operator sees, if there is one.
    fn write_member(
        &mut self,
        write: &MemberWrite,
        view: &View,
    ) -> Result<Option<ErrorKind>, Violation> {
        let (fate, cluster) = (self.fate(), write.cluster());
        let before = self.dashboards.truth.get(cluster).cloned();
        let stored = before.as_ref().map(|dashboard| &dashboard.horizon);
        let holds = match write {
            MemberWrite::Create { .. } => stored.is_none(),
            MemberWrite::Delete(read)
            | MemberWrite::Release(read)
            | MemberWrite::Change { horizon: read, .. }
            | MemberWrite::Note { horizon: read, .. }
            | MemberWrite::Label { horizon: read, .. } => {
                stored.is_some_and(|stored| stored.resource_version == read.resource_version)
            }
        };
        if fate == Fate::Lost {
            return Ok(Some(ErrorKind::NoAnswer));
        }
        if !holds {
            return Ok(Some(ErrorKind::Conflict));
        }

        match write {
            MemberWrite::Delete(_) => {
                self.checker.on_delete(view, cluster, self.now)?;
                self.log.push(format!("{cluster} deleted"));
                self.dashboards.set(cluster, None, self.now);
            }
            MemberWrite::Release(_) => {
                self.log.push(format!("{cluster} released"));
                self.update_dashboard(cluster, |dashboard| {
                    Arc::make_mut(&mut dashboard.horizon).owner = None;
                });
            }
            MemberWrite::Note { record, .. } => self.store_record(cluster, record.as_ref()),
            MemberWrite::Label { metadata, .. } => self.update_dashboard(cluster, |dashboard| {
                Arc::make_mut(&mut dashboard.horizon).metadata = Some(metadata.clone());
            }),
            MemberWrite::Create { target, record, .. }
            | MemberWrite::Change { target, record, .. } => {
                let pinned = record.target.pins.get(KEY_PATH);
                let spec = MemberSpec::of(
                    &target.spec(),
                    pinned.map_or(self.fleet().wish.content.key, |digest| key_of(digest)),
                );
                self.checker
                    .on_write(view, cluster, before.as_deref(), &spec, self.now)?;
                self.log.push(format!("{cluster} {spec}"));
                self.store_spec(write, spec);
                self.store_record(cluster, Some(record));
            }
        }
        if fate == Fate::ReplyLost {
            return Ok(Some(ErrorKind::NoAnswer));
        }
        self.dashboards.keep_reply(cluster);
        Ok(None)
    }

    fn store_spec(&mut self, write: &MemberWrite, spec: MemberSpec) {
        let cluster = write.cluster();
        if let MemberWrite::Create { name, metadata, .. } = write {
            let horizon = Horizon {
                name: name.clone(),
                cluster: cluster.into(),
                uid: self.new_uid(),
                resource_version: String::new(),
                generation: 0,
                created_at: self.now,
                owner: None,
                spec_hash: String::new(),
                history: History::None,
                paths: vec![KEY_PATH.into()],
                held_by_target: Vec::new(),
                metadata: Some(metadata.clone()),
                is_deleting: false,
                is_suspended: false,
                is_held: false,
                is_observed: false,
                away_since: None,
                health: unhealthy("NotObservedYet"),
            };
            let dashboard = Dashboard {
                horizon: Arc::new(horizon),
                spec: spec.clone(),
                is_edited: false,
                pods: None,
            };
            self.dashboards
                .truth
                .insert(cluster.into(), Arc::new(dashboard));
        }
        let but_for_key = |spec: &MemberSpec| MemberSpec {
            key: "",
            ..spec.clone()
        };
        let hash = format!("{:?} {}", but_for_key(&spec), self.caps_replicas);
        let dashboard = Arc::make_mut(self.dashboards.truth.get_mut(cluster).unwrap());
        let horizon = Arc::make_mut(&mut dashboard.horizon);
        let is_same_spec =
            horizon.generation > 0 && but_for_key(&dashboard.spec) == but_for_key(&spec);
        // A new webhook that changes the spec in a write of pins alone can't be told from a person.
        dashboard.is_edited = is_same_spec && !dashboard.is_edited && horizon.spec_hash != hash;
        if horizon.spec_hash != hash {
            horizon.spec_hash = hash;
            next_generation(horizon);
        }
        horizon.is_suspended = spec.suspended;
        dashboard.spec = spec;
    }

    fn store_record(&mut self, cluster: &str, record: Option<&Record>) {
        let owner = self.fleet().stored.uid.clone();
        self.update_dashboard(cluster, |dashboard| {
            let horizon = Arc::make_mut(&mut dashboard.horizon);
            horizon.owner = Some(owner);
            if let Some(record) = record {
                if horizon
                    .history
                    .record()
                    .map_or(&Pins::new(), |old| &old.target.pins)
                    != &record.target.pins
                {
                    lose_sight(horizon);
                }
                horizon.history = History::Recorded(Box::new(record.clone()));
            }
        });
    }
}

/// Until a member is sealed, only a generation above the one that the fleet expects tells an edit
/// from a webhook's change. What the API doesn't show can't be asked of the operator.
fn overlook_hidden_edit(dashboard: &mut Dashboard) {
    let horizon = &dashboard.horizon;
    if let Some(record) = horizon.history.record()
        && record.written.seal.is_none()
        && horizon.generation <= record.written.generation
    {
        dashboard.is_edited = false;
    }
}

fn next_generation(horizon: &mut Horizon) {
    horizon.generation += 1;
    lose_sight(horizon);
}

fn lose_sight(horizon: &mut Horizon) {
    horizon.is_observed = false;
    horizon.health = unhealthy("NotObservedYet");
}

fn unhealthy(reason: &str) -> Health {
    Health::Unhealthy {
        reason: reason.into(),
        message: String::new(),
    }
}

fn originals(key: &str) -> Originals {
    let content = Content {
        charge: None,
        data: Arc::new(Data::from_iter([("k", key)])),
        is_immediate: false,
    };
    let mut originals = Originals::default();
    originals.add(KEY_PATH, "k", content);
    originals
}

fn key_of(digest: &str) -> &'static str {
    let mut keys = KEYS.into_iter();
    keys.find(|key| pins::digest(KEY_PATH, key.as_bytes()) == digest)
        .unwrap()
}
