//! What each event does to the world.

use std::sync::Arc;

use super::{
    World,
    objects::{DecodedSpec, Fleet},
};
use crate::{
    api::{
        Profile,
        fleet::controls::{self, ABORT, HOLD, RETRY, Verb},
    },
    meta::{Labels, labels},
    rollout::{
        observed::{Cluster, Tenancy},
        plan::membership::removal::CONFIRM_REMOVAL,
        stored::Spec,
        tests::model::{self, Event, Id, RINGS, Wish},
    },
};

impl World {
    #[expect(clippy::too_many_lines, reason = "one arm for each event")]
    pub(super) fn happen(&mut self, event: &Event) {
        let (now, name) = (self.now, model::name);
        match *event {
            Event::Wait(_) => {}
            Event::Ship(tag) => self.edit(|wish| wish.content.tag = tag.into()),
            Event::EditText(text) => self.edit(|wish| wish.content.text = text.into()),
            Event::EditKey(key) => self.update_fleet(|fleet| fleet.wish.content.key = key),
            Event::Override(id, patch) => self.edit(|wish| wish.content.set_override(id, patch)),
            Event::Select(env) => self.edit(|wish| wish.env = env),
            Event::Pause(paused) => self.edit(|wish| wish.paused = paused),
            Event::RollBackOnFailure(rolls_back) => self.edit(|wish| wish.rolls_back = rolls_back),
            Event::MaxFailures(count) => self.edit(|wish| wish.max_failures = count),
            Event::MaxUnavailable(count) => self.edit(|wish| wish.max_unavailable = count),
            Event::Retry => {
                let value = self.new_uid();
                self.annotate(RETRY, value);
            }
            Event::Abort => self.abort(),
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
                let annotations = &mut fleet.stored.annotations;
                annotations.retain(|name, _| !controls::is_decision(name));
            }),
            Event::Hold(id, is_held) => self.edit(|wish| {
                wish.held.remove(&name(id));
                wish.held.extend(is_held.then(|| name(id)));
            }),
            Event::HoldMember(id, is_held) => self.update_member(&name(id), |member| {
                let annotations = &mut Arc::make_mut(&mut member.stored).annotations;
                annotations.insert(HOLD.into(), is_held.to_string());
            }),
            Event::Label(id, key, value) => self.relabel(id, |labels| {
                labels.insert(key.into(), value.into());
            }),
            Event::Unlabel(id, key) => self.relabel(id, |labels| drop(labels.remove(key))),
            Event::Register(id, ring) => {
                let site = name(id);
                let all = [
                    ("env", "prod"),
                    ("ring", ring),
                    ("site", &site),
                    ("zone", "north"),
                ];
                self.register(id, labels::of(all));
            }
            Event::RegisterBare(id) => self.register(id, Labels::new()),
            Event::Unregister(id) => self.clusters.set(&name(id), None, now),
            Event::HideTargetClusters(are_hidden) => {
                self.are_target_clusters_hidden = are_hidden;
                self.leader.next_pass = now;
            }
            Event::Set(id, condition) => self.site(&name(id)).condition = condition,
            Event::SetWatch(id, watch) => self.site(&name(id)).watch = watch,
            Event::Reconnect(id) => self.site(&name(id)).reconnects_at = now + 4,
            Event::NewPassword(is_right) => {
                self.password += 1;
                self.is_password_right = is_right;
            }
            Event::EditByHand(id) => self.update_member(&name(id), |member| {
                let mut json = member.spec.json.clone();
                json["extraConfig"]["BY_HAND"] = true.into();
                member.set_spec(DecodedSpec::new(json));
            }),
            Event::DeleteByHand(id) => self.delete_member(&name(id)),
            Event::LoseSnapshots => {
                for snapshot in self.snapshots.names() {
                    self.snapshots.set(&snapshot, None, now);
                }
            }
            Event::Kill(seconds) => self.kill(seconds),
            Event::KillAfterWrites(writes) => self.leader.writes_to_live = Some(writes),
            Event::StopShard(is_stopped) => self.stop_shard(is_stopped),
            Event::StepClock(seconds) => self.wall_clock_offset += seconds,
            Event::Detach(id) => self.detach(&name(id)),
            Event::Adopt(id) => self.adopt(&name(id)),
            Event::Rename => self.rename(),
            Event::Undo => self.undo(false),
            Event::UndoNow => self.undo(true),
            Event::Import => self.import(),
            Event::RestoreWithoutStatus => self.restore(),
            Event::RestoreWithoutRevisions => {
                self.revisions.truth.clear();
                self.checker.on_new_history();
                self.restore();
            }
            Event::RestoreWithOtherBytes => {
                let uids = self.revisions.truth.values().map(|it| it.uid.clone());
                self.unpatchable.extend(uids);
                self.restore();
            }
            Event::CapReplicas => self.caps_replicas = true,
            Event::Lag(lags) => {
                [
                    self.fleets.lag,
                    self.revisions.lag,
                    self.members.lag,
                    self.clusters.lag,
                ] = lags;
                self.snapshots.lag = self.revisions.lag;
            }
            Event::LoseWrites(one_in) => self.loses_one_in = one_in,
        }
    }

    pub fn update_fleet(&mut self, change: impl FnOnce(&mut Fleet)) {
        let mut fleet = self.fleet().clone();
        change(&mut fleet);
        self.fleets.set("fleet", Some(fleet), self.now);
    }

    pub fn edit(&mut self, change: impl FnOnce(&mut Wish)) {
        let mut wish = self.fleet().wish.clone();
        change(&mut wish);
        if wish != self.fleet().wish {
            self.update_fleet(|fleet| {
                fleet.stored.generation += 1;
                fleet.stored.spec = Spec::new(wish.fleet_spec()).map(Arc::new);
                fleet.wish = wish;
            });
        }
    }

    pub(super) fn annotate(&mut self, name: &str, value: String) {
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

    fn abort(&mut self) {
        let status = self.status().clone();
        if let (Some(number), Some(revision)) = (status.revision_number, status.revision) {
            self.checker.on_abort(&revision);
            let token = controls::revision_token(number, &revision);
            let request = format!("{token}/{}", self.new_uid());
            self.annotate(ABORT, request);
        }
    }

    fn skip(&mut self, wave: usize) {
        let status = self.status().clone();
        if let (Some(number), Some(revision)) = (status.revision_number, status.revision) {
            self.checker.on_skip(&revision, wave);
            self.annotate(
                &Verb::Skipped.annotation(RINGS[wave]),
                controls::revision_token(number, &revision),
            );
        }
    }

    fn register(&mut self, id: Id, labels: Labels) {
        let name = model::name(id);
        if self.clusters.truth.contains_key(&name) {
            return;
        }
        let cluster = Cluster {
            name: name.as_str().into(),
            profile: Arc::new(Profile {
                labels,
                values: Labels::new(),
            }),
            unlisted_labels: None,
            tenancy: Tenancy::Allowed,
            is_unschedulable: false,
            without_a_shard: None,
        };
        self.site(&name);
        self.clusters.set(&name, Some(cluster), self.now);
    }

    fn relabel(&mut self, id: Id, change: impl FnOnce(&mut Labels)) {
        let name = model::name(id);
        if let Some(cluster) = self.clusters.truth.get(&name) {
            let mut cluster = Cluster::clone(cluster);
            change(&mut Arc::make_mut(&mut cluster.profile).labels);
            self.clusters.set(&name, Some(cluster), self.now);
        }
    }
}
