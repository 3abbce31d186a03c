//! The commands that change a fleet's state, with their real decisions, and restores.

use std::sync::Arc;

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    World,
    objects::{Fleet, Member, contents, key_of},
};
use crate::{
    api::{
        self, FleetStatus,
        fleet::{controls::IGNORE_WINDOWS, member::FLEET, pins},
    },
    cli::backup::{self, Item, Role},
    fixtures::{merged, object},
    meta::kinds,
    rollout::{
        handover,
        stored::revision::{self, StoredRevision},
        tests::model::Content,
        undo,
    },
};

impl World {
    pub(super) fn detach(&mut self, cluster: &str) {
        let Some(member) = self.members.truth.get(cluster) else {
            return;
        };
        let contents = contents(self.fleet().wish.content.key);
        if member.belongs_to(self.fleet())
            && handover::outdated_values(&member.pins(), &contents).is_empty()
        {
            self.patch_member(cluster, &handover::detachment(&object(&member.json())));
            self.checker.forget(cluster);
        }
    }

    /// With --allow-changes.
    pub(super) fn adopt(&mut self, cluster: &str) {
        let fleet = self.fleet().clone();
        let Some(member) = self.members.truth.get(cluster) else {
            return;
        };
        if member.belongs_to(&fleet) {
            return;
        }
        let (horizon, key) = (object(&member.json()), fleet.wish.content.key);
        self.checker.on_adoption(cluster, member.wanted(key));
        let pins = handover::running_pins(&horizon, &contents(key));
        for digest in pins.values() {
            let mut snapshots = self.snapshots.truth.values();
            if key_of(digest) == key || snapshots.any(|it| it.digest == *digest) {
                self.put_snapshot(&fleet.stored, digest);
            }
        }
        self.patch_member(cluster, &handover::adoption(&horizon, fleet.name(), pins));
    }

    fn patch_member(&mut self, cluster: &str, patch: &Value) {
        self.update_member(cluster, |member| {
            member.set_json(&merged(member.json(), patch.clone()));
        });
    }

    /// By the recipe of `docs/fleets.md`.
    pub(super) fn rename(&mut self) {
        let (uid, old) = (self.new_uid(), self.fleet().clone());
        let name = if old.name() == "dash" {
            "portal"
        } else {
            "dash"
        };
        let fleet = Fleet::new(name, uid, old.wish);
        self.fleets.set("fleet", Some(fleet), self.now);
        self.checker.on_new_history();
        for cluster in self.members.names() {
            self.adopt(&cluster);
        }
        self.revisions.truth.clear();
        self.snapshots.truth.retain(|_, it| it.fleet == name);
        self.list_everything_anew();
    }

    pub(super) fn undo(&mut self, now: bool) {
        let fleet = self.fleet().clone();
        let mut history: Vec<_> = self.revisions.truth.values().cloned().collect();
        revision::take_replaced(&mut history);
        let blueprint = fleet.stored.spec.as_ref().unwrap().blueprint.clone();
        let current = undo::current(blueprint, &history, &contents(fleet.wish.content.key));
        let waiting = undo::under_way(&history, &current).filter(|_| now);
        let Some(number) = waiting.or(undo::last_finished(&history, &current)) else {
            return;
        };
        let mut stored = history.iter();
        let stored = stored.find(|it| it.history_entries().iter().any(|it| it.number == number));
        let wanted = stored.unwrap().revision().unwrap();

        let mut key = fleet.wish.content.key;
        for (_, digest) in undo::values_to_restore(&wanted, &current) {
            let snapshot = pins::snapshot_name(fleet.name(), digest);
            if !self.snapshots.truth.contains_key(&snapshot) {
                return;
            }
            key = key_of(digest);
        }
        if now {
            self.checker.on_undo_now(&wanted.name);
            let request = format!("{}/{}", wanted.name, self.new_uid());
            self.annotate(IGNORE_WINDOWS, request);
        }
        self.edit(|wish| wish.content = Content::of(&wanted.blueprint, key));
    }

    /// Exports the hub, and imports that on a new one whose operator is running.
    pub(super) fn import(&mut self) {
        let (fleet, members) = (self.fleet().clone(), self.members.truth.clone());
        let snapshots = std::mem::take(&mut self.snapshots.truth);
        let metadata = json!({"metadata": {"namespace": "ns", "name": fleet.name()}});
        let mut items = vec![(api::FLEET, metadata)];
        items.extend(members.values().map(|it| (api::HORIZON, it.json())));
        let revisions = self.revisions.truth.values();
        items.extend(revisions.map(|it| (kinds::CONTROLLER_REVISION, revision_json(it))));
        let items = items.iter();
        let mut items = items
            .map(|(kind, json)| Item::listed(*kind, &object(json)).unwrap())
            .collect();
        backup::put_in_order(&mut items);

        self.fleets.truth.clear();
        self.members.truth.clear();
        self.revisions.truth.clear();
        self.list_everything_anew();
        self.replace_the_operator();
        for (name, snapshot) in snapshots {
            let snapshot = Arc::unwrap_or_clone(snapshot);
            self.snapshots.set(&name, Some(snapshot), self.now);
        }
        for item in items {
            let created = json!({
                "uid": self.new_uid(),
                "generation": 1,
                "resourceVersion": self.revisions.next_version(),
                "creationTimestamp": Timestamp::from_second(self.wall_clock()).unwrap(),
            });
            let json = merged(item.object.json(), json!({"metadata": created}));
            match item.role() {
                Role::Revision => {
                    let stored = StoredRevision::of(&object(&json));
                    self.revisions.set(&item.object.meta.name, stored, self.now);
                }
                Role::Horizon => {
                    let cluster = json["spec"]["targetClusterRef"]["name"].as_str().unwrap();
                    let mut member = Member::clone(&members[cluster]);
                    member.set_json(&json);
                    member.was_away = false;
                    self.put_member(cluster, member);
                }
                _ => {
                    let restored = self.as_restored(&fleet);
                    self.fleets.set("fleet", Some(restored), self.now);
                }
            }
        }
    }

    /// As Velero does: every object is made anew, with its old owner and without its status.
    pub(super) fn restore(&mut self) {
        let restored = self.as_restored(&self.fleet().clone());
        self.fleets.set("fleet", Some(restored), self.now);
        for cluster in self.members.names() {
            let uid = self.new_uid();
            self.update_member(&cluster, |member| {
                let stored = Arc::make_mut(&mut member.stored);
                (stored.uid, stored.generation) = (uid, 1);
                stored.status = api::horizon::HorizonStatus::default();
                member.was_away = false;
            });
        }
        self.list_everything_anew();
        self.replace_the_operator();
    }

    fn as_restored(&mut self, fleet: &Fleet) -> Fleet {
        let mut restored = fleet.clone();
        restored.stored.uid = self.new_uid();
        restored.stored.generation = 1;
        restored.stored.status = FleetStatus::default();
        restored
    }

    fn list_everything_anew(&mut self) {
        self.fleets.list_anew();
        self.revisions.list_anew();
        self.snapshots.list_anew();
        self.members.list_anew();
        self.clusters.list_anew();
    }

    fn replace_the_operator(&mut self) {
        self.processes.clear();
        self.checker.on_restart(|_| true);
        self.kill(1);
    }
}

fn revision_json(stored: &StoredRevision) -> Value {
    let mut annotations = revision::annotations(&stored.pins, stored.progress.as_ref());
    annotations.insert(FLEET.into(), stored.fleet.clone());
    annotations.insert(revision::COPY.into(), stored.copy.to_string());
    let metadata = json!({
        "namespace": "ns",
        "name": stored.key.name,
        "labels": {revision::REVISION_LABEL: stored.name},
        "annotations": annotations,
    });
    let data = revision::data(&stored.revision().unwrap());
    json!({"metadata": metadata, "revision": stored.number, "data": data})
}
