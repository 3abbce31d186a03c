//! A hub, its clusters and an operator, on a virtual clock.
//!
//! The world keeps the truth, in each `Site`. The operator learns of it only from the statuses that
//! its shards write, which may be late, missing or blind.

mod commands;
mod events;
mod fleet_controller;
pub mod objects;
mod shard;
mod site;
mod steps;
mod trace;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, OnceLock},
};

pub use self::trace::Trace;
use self::{
    objects::{Fleet, Member, Renderings, key_of},
    shard::Process,
    site::Site,
};
use super::{
    checker::{Checker, Truth, View, Violation},
    model::{self, Condition, Event, KEY_PATH, Watch, Wish},
    store::Store,
};
use crate::{
    api::{FleetStatus, conditions::READY, fleet::pins},
    rollout::{
        clock::Time,
        content::Snapshot,
        memory::Memory,
        observed::Cluster,
        stored::{
            record::{Record, WriteHistory},
            revision::StoredRevision,
        },
    },
};

const RECHECK_SECONDS: i64 = 15;
const LEASE_SECONDS: i64 = 15;
const MOST_LOST_IN_A_ROW: u8 = 3;

#[expect(clippy::struct_excessive_bools, reason = "each fault is independent")]
pub struct World {
    /// It never steps.
    pub now: Time,
    pub fleets: Store<Fleet>,
    pub revisions: Store<StoredRevision>,
    pub snapshots: Store<Snapshot>,
    /// By the name of the cluster, as are the next three.
    pub members: Store<Member>,
    pub clusters: Store<Cluster>,
    sites: BTreeMap<String, Site>,
    processes: BTreeMap<String, Process>,
    /// Format version 1 doesn't look at the Secret.
    pub is_blind_to_the_key: bool,
    /// What the fleet has done to members, as "c1 v2" or "c1 deleted".
    pub log: Vec<String>,
    /// The reasons of those that come with the status.
    pub events: Vec<String>,
    /// The fleet controller's, of any kind.
    pub writes: usize,
    /// The cluster of each member that it has tried to write.
    pub member_writes: Vec<String>,
    /// Counts the members that steps have not looked at.
    pub left_out_by_steps: usize,
    /// Each event, and each change of what the fleet or a member reports, if that is wanted.
    pub trace: Option<Trace>,
    pub checker: Checker,
    pub renderings: Renderings,
    leader: Leader,
    /// Of the shard that has the clusters with even numbers.
    shard_stopped_at: Option<Time>,
    wall_clock_offset: i64,
    password: u32,
    is_password_right: bool,
    are_target_clusters_hidden: bool,
    caps_replicas: bool,
    /// The UIDs of revisions whose data the API server would encode in other bytes.
    unpatchable: BTreeSet<String>,
    /// The digests of those that the fleet has deleted.
    deleted_snapshots: Vec<String>,
    loses_one_in: u8,
    lost_in_a_row: u8,
    random: fastrand::Rng,
    uids: usize,
}

/// The default shard's process, which runs the fleet controller too.
#[derive(Default)]
struct Leader {
    /// In the future while it is down.
    started: Time,
    started_by_the_wall_clock: Time,
    name: Arc<str>,
    memory: Memory,
    stepping: Option<steps::Stepping>,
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
    pub fn new(wish: Wish, seed: u64, renderings: Renderings) -> Self {
        let mut world = Self {
            now: 1_000_000,
            fleets: Store::new(),
            revisions: Store::new(),
            snapshots: Store::new(),
            members: Store::new(),
            clusters: Store::new(),
            sites: BTreeMap::new(),
            processes: BTreeMap::new(),
            is_blind_to_the_key: false,
            log: Vec::new(),
            events: Vec::new(),
            writes: 0,
            left_out_by_steps: 0,
            member_writes: Vec::new(),
            trace: None,
            checker: Checker::default(),
            renderings,
            leader: Leader::default(),
            shard_stopped_at: None,
            wall_clock_offset: 0,
            password: 0,
            is_password_right: true,
            are_target_clusters_hidden: false,
            caps_replicas: false,
            unpatchable: BTreeSet::new(),
            deleted_snapshots: Vec::new(),
            loses_one_in: 0,
            lost_in_a_row: 0,
            random: fastrand::Rng::with_seed(seed),
            uids: 0,
        };
        let fleet = Fleet::new("dash", world.new_uid(), wish);
        world.fleets.set("fleet", Some(fleet), world.now);
        world.kill(0);
        world
    }

    pub fn fleet(&self) -> &Fleet {
        &self.fleets.truth["fleet"]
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
                self.trace_event(event);
                self.checker.on_event(event);
                self.happen(event);
            }
        }
        Ok(())
    }

    /// Runs until nothing has been written for a while, and no timer or soak is running.
    pub fn settle(&mut self) -> Result<(), Violation> {
        let mut quiet = 0;
        for _ in 0..2000 {
            let writes = self.writes;
            self.tick()?;
            let is_busy = self.writes != writes
                || self.leader.has_timer
                || self.is_any_soaking()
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

    fn site(&mut self, cluster: &str) -> &mut Site {
        if !self.sites.contains_key(cluster) {
            self.sites.insert(cluster.into(), Site::default());
        }
        self.sites.get_mut(cluster).unwrap()
    }

    pub fn update_member(&mut self, cluster: &str, change: impl FnOnce(&mut Member)) {
        if let Some(stored) = self.members.truth.get(cluster) {
            let mut member = Member::clone(stored);
            change(&mut member);
            self.put_member(cluster, member);
        }
    }

    fn put_member(&mut self, cluster: &str, mut member: Member) {
        Arc::make_mut(&mut member.stored).resource_version = self.members.next_version();
        member.pinned_key = member.pins().get(KEY_PATH).map(|it| key_of(it));
        member.reading = OnceLock::new();
        self.members.set(cluster, Some(member), self.now);
    }

    fn delete_member(&mut self, cluster: &str) {
        self.members.set(cluster, None, self.now);
        self.processes.remove(cluster);
        self.checker.forget(cluster);
        let site = self.site(cluster);
        (site.deployment, site.job) = (None, None);
    }

    /// A standby takes over. It has watched Horizons and registrations, and lists the rest.
    fn kill(&mut self, seconds: i64) {
        self.leader = Leader {
            started: self.now + seconds,
            started_by_the_wall_clock: self.wall_clock() + seconds,
            name: self.new_uid().into(),
            ..Leader::default()
        };
        self.processes.retain(|name, _| model::is_sharded(name));
        self.checker.on_restart(|name| !model::is_sharded(name));
        self.checker.on_new_leader(self.leader.started);
        self.members.forget_replies();
        self.fleets.list_anew();
        self.revisions.list_anew();
        self.snapshots.list_anew();
    }

    fn stop_shard(&mut self, is_stopped: bool) {
        if is_stopped {
            self.shard_stopped_at.get_or_insert(self.now);
            self.processes.retain(|name, _| !model::is_sharded(name));
            self.checker.on_restart(model::is_sharded);
        } else {
            self.shard_stopped_at = None;
            self.leader.next_pass = self.now;
        }
    }

    fn new_uid(&mut self) -> String {
        self.uids += 1;
        format!("uid-{}", self.uids)
    }

    pub fn wall_clock(&self) -> Time {
        self.now + self.wall_clock_offset
    }

    fn is_down(&self) -> bool {
        self.now < self.leader.started
    }

    fn is_away(&self, cluster: &str) -> bool {
        self.sites[cluster].condition == Condition::Away
            || !self.clusters.truth.contains_key(cluster)
    }

    /// The default shard's Horizon controller may start later than its fleet controller.
    fn has_shard(&self, cluster: &str) -> bool {
        if model::is_sharded(cluster) {
            self.shard_stopped_at.is_none()
        } else {
            self.now > self.leader.started
        }
    }

    fn is_any_soaking(&self) -> bool {
        let members = self.members.truth.values();
        let mut soaks = members.filter_map(|member| member.stored.status.soak.as_ref());
        soaks.any(|soak| soak.watched_seconds.is_none())
    }

    fn are_caches_current(&self) -> bool {
        self.fleets.is_current()
            && self.revisions.is_current()
            && self.snapshots.is_current()
            && self.members.is_current()
            && self.clusters.is_current()
    }

    fn chance(&mut self) -> Fate {
        let is_lost = self.loses_one_in > 0
            && self.random.u8(..self.loses_one_in) == 0
            && self.lost_in_a_row < MOST_LOST_IN_A_ROW;
        self.lost_in_a_row = if is_lost { self.lost_in_a_row + 1 } else { 0 };
        match (is_lost, self.random.bool()) {
            (false, _) => Fate::Answered,
            (true, true) => Fate::ReplyLost,
            (true, false) => Fate::Lost,
        }
    }

    fn tick(&mut self) -> Result<(), Violation> {
        self.now += 1;
        let now = self.now;
        for site in self.sites.values_mut() {
            site.run_pods(now);
        }
        self.checker.now = now;
        for cluster in self.members.names() {
            if self.has_shard(&cluster) {
                self.run_shard_for(&cluster)?;
            }
            self.show_the_checker(&cluster);
        }
        let changes = [
            self.fleets.deliver(now),
            self.revisions.deliver(now),
            self.snapshots.deliver(now),
            self.members.deliver(now),
            self.clusters.deliver(now),
        ];
        if self.shard_stopped_at == Some(now - LEASE_SECONDS) {
            self.leader.next_pass = now;
        }
        self.trace_reports();
        if !self.is_down() && (changes.contains(&true) || now >= self.leader.next_pass) {
            self.run_fleet_controller()?;
            self.check_deleted_snapshots()?;
        }
        Ok(())
    }

    fn show_the_checker(&mut self, cluster: &str) {
        let (site, member) = (&self.sites[cluster], &self.members.truth[cluster]);
        let wish = &self.fleets.truth["fleet"].wish;
        let is_in_sight = self.has_shard(cluster) && !self.is_away(cluster);
        let truth = Truth {
            runs: &|spec| site.runs(spec),
            has_come_up: site.runs(&member.wanted(wish.content.key)),
            is_serving: site.is_serving(),
            has_a_ready_pod: site.pods().is_some_and(|pods| pods.ready > 0),
            // The leader's process is the default shard, also before that has reported.
            has_shard: self.has_shard(cluster) || !model::is_sharded(cluster) && !self.is_down(),
            is_in_sight: is_in_sight && site.watch != Watch::Refused,
            is_connected: self.now >= site.reconnects_at,
            is_watch_deaf: site.watch == Watch::Deaf,
            is_edited: member.spec.model.is_edited,
            is_login_required: wish.requires_login,
        };
        self.checker.on_tick(cluster, &truth);
    }

    fn view(&self, fleet: Arc<Fleet>, revision: &str) -> View {
        View {
            revision: revision.into(),
            fleet,
            members: self.members.cached(),
            clusters: self.clusters.cached(),
            are_labels_hidden: self.are_target_clusters_hidden,
            is_window_open: self.wall_clock() % 120 < 60,
        }
    }

    /// The fleet deletes no value that a member runs, or may be rolled back to.
    fn check_deleted_snapshots(&mut self) -> Result<(), Violation> {
        for digest in std::mem::take(&mut self.deleted_snapshots) {
            for member in self.members.truth.values() {
                let history = WriteHistory::of(&member.stored.annotations);
                let may_go_back = |it: &&Record| !(it.proven && self.checker.has_finished());
                let good = history
                    .record()
                    .filter(may_go_back)
                    .and_then(|it| it.last_good.as_ref());
                let needs = |pins: &pins::Pins| pins.values().any(|it| *it == digest);
                if needs(&member.pins()) || good.is_some_and(|good| needs(&good.pins)) {
                    return Err(format!("the snapshot of {} is deleted", key_of(&digest)));
                }
            }
        }
        Ok(())
    }
}
