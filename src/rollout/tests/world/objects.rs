//! The objects of the simulated hub, as the operator's caches hold them.

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
};

use serde_json::{Value, json};

use crate::{
    api::{
        self, Content, Contents, DeletionPolicy, FleetStatus, Pins, StoredHorizon,
        fleet::{member::FLEET, pins, second_person::Authors},
    },
    fixtures::object,
    meta::{Data, Key, Labels, controller_reference},
    rollout::{
        content::Originals,
        members,
        observed::Horizon,
        stored::{Spec, StoredFleet},
        targets::Targets,
        tests::model::{KEY_PATH, KEYS, MemberSpec, Wish},
    },
};

#[derive(Clone)]
pub struct Fleet {
    pub stored: StoredFleet,
    pub wish: Wish,
}

impl Fleet {
    pub fn new(name: &str, uid: String, wish: Wish) -> Self {
        let stored = StoredFleet {
            key: Key::new("ns", name),
            uid,
            generation: 1,
            resource_version: String::new(),
            created_at: None,
            is_deleting: false,
            deletion_policy: DeletionPolicy::Delete,
            finalizers: Vec::new(),
            annotations: Labels::new(),
            change_cause: None,
            authors: Authors::default(),
            spec: Spec::new(wish.fleet_spec()).map(Arc::new),
            status: FleetStatus::default(),
        };
        Self { stored, wish }
    }

    pub fn name(&self) -> &str {
        &self.stored.key.name
    }
}

/// A Horizon, with what only the simulation knows of it.
#[derive(Clone)]
pub struct Member {
    pub stored: Arc<StoredHorizon>,
    pub spec: Arc<DecodedSpec>,
    /// Its cluster was really away when its status was written.
    pub was_away: bool,
    /// The value that it is pinned to. Like the next, it is renewed when the member is stored.
    pub pinned_key: Option<&'static str>,
    pub reading: OnceLock<Arc<Horizon>>,
}

/// A Horizon's spec in each form that the simulation needs.
pub struct DecodedSpec {
    pub json: Value,
    /// Without its key.
    pub model: MemberSpec,
    /// With nothing but the spec.
    pub horizon: StoredHorizon,
}

impl DecodedSpec {
    pub fn new(json: Value) -> Arc<Self> {
        let horizon = json!({"metadata": {"annotations": {FLEET: ""}}, "spec": json});
        Arc::new(Self {
            model: MemberSpec::of(&json),
            horizon: StoredHorizon::of(&object(&horizon)),
            json,
        })
    }
}

impl Member {
    /// As the fleet reads it.
    pub fn read(&self, spec: &Spec) -> Arc<Horizon> {
        let read = || members::horizon(&self.stored, &spec.rollout.required_conditions()).into();
        self.reading.get_or_init(read).clone()
    }

    pub fn belongs_to(&self, fleet: &Fleet) -> bool {
        self.stored.annotations.get(FLEET).map(String::as_str) == Some(fleet.name())
    }

    pub fn pins(&self) -> Pins {
        pins::of(&self.stored.annotations)
    }

    /// What it is told to run, while the hub's Secret holds `original`.
    pub fn wanted(&self, original: &'static str) -> MemberSpec {
        MemberSpec {
            key: self.pinned_key.unwrap_or(original),
            ..self.spec.model.clone()
        }
    }

    /// The API server gives a new generation only if the spec differs.
    pub fn set_spec(&mut self, spec: Arc<DecodedSpec>) {
        let stored = Arc::make_mut(&mut self.stored);
        if stored.spec_hash != spec.horizon.spec_hash {
            stored.generation += 1;
            stored.spec.clone_from(&spec.horizon.spec);
            stored.spec_hash.clone_from(&spec.horizon.spec_hash);
        }
        self.spec = spec;
    }

    pub fn json(&self) -> Value {
        let stored = &self.stored;
        let owners = stored.controller.iter();
        let owners: Vec<_> = owners
            .map(|uid| controller_reference(api::FLEET, "fleet", uid))
            .collect();
        let metadata = json!({
            "namespace": stored.key.namespace,
            "name": stored.key.name,
            "uid": stored.uid,
            "generation": stored.generation,
            "creationTimestamp": stored.created_at,
            "annotations": stored.annotations,
            "labels": Value::from_iter(stored.has_fleet_label.then_some((FLEET, ""))),
            "ownerReferences": owners,
        });
        json!({"metadata": metadata, "spec": self.spec.json, "status": stored.status})
    }

    pub fn set_json(&mut self, json: &Value) {
        let mut stored = StoredHorizon::of(&object(json));
        stored.spec_hash.clone_from(&self.stored.spec_hash);
        self.stored = stored.into();
    }
}

/// What many seeds share, as it takes longer to make than their decisions do.
#[derive(Default)]
pub struct Renderings {
    pub targets: Targets,
    /// By the hash of the target's spec, and by whether a webhook has changed it.
    pub specs: HashMap<(String, bool), Arc<DecodedSpec>>,
}

pub fn contents(key: &str) -> Contents {
    let content = Content {
        charge: None,
        data: Arc::new(Data::from_iter([("k", key)])),
        is_immediate: false,
    };
    [(pins::parse_path(KEY_PATH).unwrap().0, content)].into()
}

pub fn originals(key: &'static str) -> Originals {
    static ALL: OnceLock<[Originals; KEYS.len()]> = OnceLock::new();
    let all = ALL.get_or_init(|| {
        KEYS.map(|key| {
            let mut originals = Originals::default();
            originals.add(KEY_PATH, "k", contents(key).into_values().next().unwrap());
            originals
        })
    });
    all[KEYS.iter().position(|it| *it == key).unwrap()].clone()
}

pub fn key_of(digest: &str) -> &'static str {
    static DIGESTS: OnceLock<[String; KEYS.len()]> = OnceLock::new();
    let digests = DIGESTS.get_or_init(|| KEYS.map(|key| pins::digest(KEY_PATH, key.as_bytes())));
    KEYS[digests.iter().position(|it| it == digest).unwrap()]
}
