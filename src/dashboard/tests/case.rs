//! One Horizon and what its reconcile observes, built as a chain of adjectives.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use crate::{
    api::{Finding, HorizonStatus, Reason, Reference, StoredHorizon, references},
    dashboard::{
        failure::Failure,
        live::{
            Live,
            login::{CheckPod, SeenJob},
        },
        observed::{
            ClusterView, Connected, Earlier, Existing, FleetState, Listing, Location, Observed,
            Referenced, Store, StoreState,
        },
        options::Options,
        outcome::Outcome,
        ownership::{FINALIZER, Owner},
        plan::{
            self, pruning,
            tasks::{Action, Plan, Purpose, Remedy},
        },
        rewrites::Rewrites,
        status::{self, HorizonReport},
    },
    fixtures::{merged, object, spec_json},
    meta::{ApiError, Data, ErrorKind, Key, Kind, Scope, kinds},
    probe::{
        judge,
        report::{Address, Bucket, Checks, PodReport},
        state::{Check, ProbeState, Received},
    },
    registry::{HubIdentity, hub::identity_store::Current},
    render::{self, table::CHILD_KINDS},
};

pub const HUB_ID: &str = "this-hub";
pub const TIMEOUT: Duration = Duration::from_mins(5);

#[derive(Clone, Copy)]
pub enum Link {
    Up,
    Pending,
    Down,
}

#[derive(Clone, Copy)]
pub enum Place {
    Hub,
    Target,
    Nowhere,
}

#[derive(Clone)]
pub struct Case {
    horizon: Value,
    children: Vec<Value>,
    unlisted: BTreeMap<Kind, Option<ErrorKind>>,
    pub link: Link,
    pub is_namespace_allowed: bool,
    /// Where every named object is, and the value under each of its keys.
    pub place: Place,
    pub value: &'static str,
    /// In place of that under `tls.crt`.
    pub certificate: Option<String>,
    pub store: Option<StoreState>,
    /// The login check's Secret, and the status of its pod.
    pub credentials: Option<&'static [(&'static str, &'static str)]>,
    pub login_pod: Result<Option<Value>, ApiError>,
    pub login_job: Option<Box<SeenJob>>,
    /// What the probes have found.
    pub answer: Option<Finding>,
    /// The pods' report, and how long after the last change it came.
    pub pod_report: Option<(PodReport, Duration)>,
    pub traffic_before: Option<Vec<Bucket>>,
    pub lacks_ingress_class: bool,
    pub has_looked: bool,
    pub fleet: Option<Result<FleetState, ApiError>>,
    pub hub: Current,
    pub rewrites: Rewrites,
    pub failures: u32,
    pub deleting_for: Duration,
    /// For so long the stored status has been behind.
    pub unwritten_for: Duration,
    pub now: i64,
}

impl Case {
    /// A Horizon for the cluster `edge` that no reconcile has seen, with a patch of its spec.
    pub fn new(spec: Value) -> Self {
        let spec = merged(
            spec_json(json!({"targetClusterRef": {"name": "edge"}})),
            spec,
        );
        let metadata = json!({"namespace": "ns", "name": "dash", "uid": "uid", "generation": 1});
        Self {
            horizon: json!({"metadata": metadata, "spec": spec}),
            children: Vec::new(),
            unlisted: BTreeMap::new(),
            link: Link::Up,
            is_namespace_allowed: true,
            place: Place::Hub,
            value: "a value",
            credentials: Some(&[("username", "probe"), ("password", "hunter2")]),
            login_pod: Ok(None),
            login_job: None,
            certificate: None,
            store: None,
            answer: Some(Finding::yes(Reason::APIHealthy, "the login page answers")),
            pod_report: Some((report("ok", Vec::new()), Duration::from_secs(10))),
            traffic_before: None,
            lacks_ingress_class: false,
            has_looked: false,
            fleet: None,
            hub: Current {
                identity: HubIdentity::first(HUB_ID, "hub-cluster", "salt"),
                is_stored: true,
            },
            rewrites: Rewrites::default(),
            failures: 0,
            deleting_for: Duration::ZERO,
            unwritten_for: Duration::ZERO,
            now: 1000,
        }
    }

    /// The same once its children are there, its pods are up, and its status is written.
    pub fn serving(spec: Value) -> Self {
        Self::new(spec).applied().with_pods(3, 3, 3).reported(&[])
    }

    pub fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    pub fn patched(mut self, patch: Value) -> Self {
        self.horizon = merged(self.horizon, patch);
        self
    }

    pub fn edited(self, spec: Value) -> Self {
        let generation = self.horizon["metadata"]["generation"].as_i64().unwrap() + 1;
        self.patched(json!({"metadata": {"generation": generation}, "spec": spec}))
    }

    pub fn deleted(self) -> Self {
        self.patched(json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}}))
    }

    /// `None` for a kind that the cluster doesn't serve.
    pub fn unlisted(mut self, kind: Kind, error: Option<ErrorKind>) -> Self {
        self.unlisted.insert(kind, error);
        self
    }

    /// Patches the newest child of a kind.
    pub fn tampered(mut self, kind: Kind, patch: Value) -> Self {
        let child = self
            .children
            .iter_mut()
            .rfind(|child| child["kind"] == kind.name)
            .unwrap();
        *child = merged(child.take(), patch);
        self
    }

    pub fn without(mut self, kind: Kind) -> Self {
        self.children.retain(|child| child["kind"] != kind.name);
        self
    }

    pub fn with_stranger(self, kind: Kind) -> Self {
        let stranger = json!({"kind": kind.name, "metadata": {"namespace": "ns", "name": "dash"}});
        self.without(kind).with(|case| case.children.push(stranger))
    }

    pub fn with_pods(self, all: i32, updated: i32, ready: i32) -> Self {
        let status = json!({
            "observedGeneration": 1,
            "replicas": all,
            "updatedReplicas": updated,
            "readyReplicas": ready,
            "conditions": [{"type": "Available", "status": "True"}],
        });
        self.tampered(kinds::DEPLOYMENT, json!({"status": status}))
    }

    /// With what the plan applies, and its finalizer, in place a second later.
    pub fn applied(mut self) -> Self {
        let plan = self.plan();
        self.now += 1;
        for action in plan.tasks().flat_map(|task| &task.actions) {
            match action {
                Action::AddFinalizer => self.horizon["metadata"]["finalizers"] = json!([FINALIZER]),
                Action::Apply(apply) => {
                    let child = stored(&apply.manifest().to_string(), self.now);
                    let is_same = |other: &Value| {
                        other["kind"] == child["kind"]
                            && other["metadata"]["name"] == child["metadata"]["name"]
                    };
                    self.children.retain(|other| !is_same(other));
                    self.children.push(child);
                }
                _ => {}
            }
        }
        self
    }

    /// As if what the plan applies had been applied and undone so many times.
    pub fn undone(mut self, times: usize) -> Self {
        for action in self.plan().tasks().flat_map(|task| &task.actions) {
            let (kind, key, hash) = match action {
                Action::Apply(apply) => (apply.kind, &apply.key, apply.hash.clone()),
                Action::Mark(child, mark) => (child.kind, &child.key, mark.to_string()),
                _ => continue,
            };
            for _ in 0..times {
                self.rewrites
                    .note(Reference::new(kind, &key.name), hash.clone(), self.now);
            }
        }
        self
    }

    /// With the status of one more reconcile.
    pub fn reported(mut self, failing: &[(Purpose, ErrorKind)]) -> Self {
        if let Some(status) = self.report(failing).status {
            self.horizon["status"] = json!(status);
        }
        self.now += 1;
        self
    }

    pub fn stored(&self) -> StoredHorizon {
        StoredHorizon::of(&object(&self.horizon))
    }

    pub fn status(&self) -> HorizonStatus {
        self.stored().status
    }

    pub fn plan(&self) -> Plan {
        self.observe(|observed| plan::plan(observed, &options()))
    }

    /// The plan's actions in words: stages apart by `|`, and names without their hashes.
    pub fn actions(&self) -> String {
        let plan = self.plan();
        let stages = plan.stages.iter().map(|stage| {
            let actions = stage.iter().flat_map(|task| {
                task.actions.iter().map(|action| match task.purpose {
                    Purpose::Pruning => describe(action).replace("delete", "prune"),
                    _ => describe(action),
                })
            });
            actions.collect::<Vec<_>>().join(", ")
        });
        stages
            .filter(|stage| !stage.is_empty())
            .collect::<Vec<_>>()
            .join(" | ")
    }

    /// What the plan applies of a kind.
    pub fn manifest(&self, kind: Kind) -> Value {
        let plan = self.plan();
        let found = plan
            .tasks()
            .flat_map(|task| &task.actions)
            .find_map(|action| match action {
                Action::Apply(apply) if apply.kind == kind => Some(apply.manifest()),
                _ => None,
            });
        found.unwrap_or_default()
    }

    /// The report of a reconcile in which the tasks of these purposes fail, and all others succeed.
    pub fn report(&self, failing: &[(Purpose, ErrorKind)]) -> HorizonReport {
        self.observe(|observed| {
            let plan = plan::plan(observed, &options());
            status::report(observed, &plan, &outcome(&plan, failing))
        })
    }

    fn observe<T>(&self, read: impl FnOnce(&Observed) -> T) -> T {
        let horizon = self.stored();
        read(&Observed {
            horizon: &horizon,
            fleet: self.fleet.clone(),
            is_namespace_allowed: self.is_namespace_allowed,
            now: Timestamp::from_second(self.now).unwrap(),
            uptime: self.unwritten_for,
            earlier: Earlier {
                applied: Vec::new(),
                failures: self.failures,
                deleting_for: self.deleting_for,
                taken_names: Vec::new(),
                rewrites: self.rewrites.clone(),
                soak: None,
                login_job: self.login_job.clone(),
                unwritten_since: Some(Duration::ZERO),
            },
            cluster: match self.link {
                Link::Up => ClusterView::Connected(Box::new(self.connected(&horizon))),
                Link::Pending => ClusterView::Pending,
                Link::Down => ClusterView::Unavailable("cluster edge is unreachable".into()),
            },
        })
    }

    fn connected<'a>(&self, horizon: &'a StoredHorizon) -> Connected<'a> {
        let is_target = horizon.placement.target_name().is_some();
        let owner = Owner {
            key: &horizon.key,
            uid: Some(&horizon.uid),
            hub: is_target.then(|| self.hub.clone()),
        };
        let mut cluster = Connected::new("edge-id", owner);
        cluster.has_looked = self.has_looked;
        for row in CHILD_KINDS {
            cluster.children.insert(row.kind, self.listing(row.kind));
        }
        cluster.store = self.store.clone().map(|state| Store {
            kind: kinds::SECRET_STORE,
            key: Key::new("ns", "vault"),
            state,
        });
        for (object, keys) in horizon.spec.iter().flat_map(references::needed_by) {
            let value = |key: &str| match &self.certificate {
                Some(pem) if key == "tls.crt" => pem.as_str(),
                _ => self.value,
            };
            let data = Arc::new(keys.iter().map(|key| (key, value(key))).collect::<Data>());
            let location = match self.place {
                Place::Hub if is_target => Location::OnlyOnHub(data),
                Place::Hub | Place::Target => Location::Local(data),
                Place::Nowhere => Location::Nowhere,
            };
            cluster.references.push(Referenced {
                object,
                keys,
                location: Ok(location),
            });
        }
        if let Some((object, keys)) = horizon.spec.iter().find_map(references::login_credentials) {
            let location = match self.credentials {
                Some(values) => {
                    let data = Arc::new(values.iter().copied().collect::<Data>());
                    match self.place {
                        Place::Hub if is_target => Location::OnlyOnHub(data),
                        _ => Location::Local(data),
                    }
                }
                None => Location::Nowhere,
            };
            cluster.login_credentials = Some(Referenced {
                object,
                keys,
                location: Ok(location),
            });
        }
        cluster.replica_sets = pruning::may_have_unused(&cluster).then(|| Ok(Vec::new()));
        cluster.login_pod = self
            .login_pod
            .clone()
            .map(|pod| pod.map(|status| CheckPod::of(&object(&json!({"status": status})))));
        if let Some(answer) = &self.answer {
            cluster.probes = Check::ALL
                .map(|check| (check, ProbeState::Answered(answer.clone())))
                .into();
        }
        cluster.received = self.pod_report.clone().map(|(report, after)| Received {
            after,
            ..received(horizon, &cluster, report)
        });
        cluster.traffic_before.clone_from(&self.traffic_before);
        cluster.lacks_ingress_class = self.lacks_ingress_class;
        cluster
    }

    fn listing(&self, kind: Kind) -> Listing {
        match self.unlisted.get(&kind) {
            Some(Some(error)) => Listing::Failed(ApiError::new(*error, "it failed")),
            Some(None) => Listing::NotServed,
            None => {
                let children = self
                    .children
                    .iter()
                    .filter(|child| child["kind"] == kind.name);
                Listing::Listed(children.map(|child| existing(kind, child)).collect())
            }
        }
    }
}

pub fn report(keystone: &str, addresses: Vec<Address>) -> PodReport {
    let keystone = judge::keystone_outcome(keystone.as_bytes()).unwrap();
    PodReport {
        checks: Some(Checks {
            keystone,
            addresses,
        }),
        ..PodReport::default()
    }
}

/// For the children as they are, long after their last change.
pub fn received(horizon: &StoredHorizon, cluster: &Connected, report: PodReport) -> Received {
    Received {
        subject: status::reported::subject(horizon, cluster, &Outcome::default()).into(),
        after: Duration::from_hours(1),
        report: Some(report.into()),
    }
}

pub fn existing(kind: Kind, child: &Value) -> Existing {
    let child = object(child);
    Existing {
        kind,
        key: child.meta.key(),
        live: Arc::new(Live::of(kind, &child)),
    }
}

fn options() -> Options {
    Options {
        render: render::Options::default(),
        scope: Scope::Cluster,
        default_secret_store: None,
        workers_per_cluster: 1,
        sync_period: Duration::MAX,
        teardown_timeout: TIMEOUT,
        takeover_wait: TIMEOUT,
        in_cluster: true,
    }
}

/// A manifest with the metadata that a server adds, and with every field ours.
fn stored(manifest: &str, now: i64) -> Value {
    let manifest: Value = serde_json::from_str(manifest).unwrap();
    let parts = manifest.as_object().unwrap().keys();
    let mut fields: Value = parts.map(|part| (format!("f:{part}"), json!({}))).collect();
    for (part, value) in manifest.as_object().unwrap() {
        for field in value
            .as_object()
            .into_iter()
            .flat_map(|fields| fields.keys())
        {
            fields[format!("f:{part}")][format!("f:{field}")] = json!({});
        }
    }
    let metadata = json!({
        "uid": "child-uid",
        "resourceVersion": "7",
        "generation": 1,
        "creationTimestamp": Timestamp::from_second(now).unwrap().to_string(),
        "managedFields": [{"manager": "horizon-operator", "operation": "Apply", "fieldsV1": fields}],
    });
    merged(manifest, json!({"metadata": metadata}))
}

fn outcome(plan: &Plan, failing: &[(Purpose, ErrorKind)]) -> Outcome {
    let mut outcome = Outcome::default();
    for stage in &plan.stages {
        let mut is_stopped = false;
        for task in stage {
            let error = failing.iter().find(|(purpose, _)| *purpose == task.purpose);
            if let Some((purpose, error)) = error {
                if let (Purpose::Child(kind), ErrorKind::Conflict) = (purpose, error) {
                    outcome.taken_names.push(Reference::new(*kind, "dash"));
                }
                outcome.results.push(Err(Failure::of_request(
                    "write",
                    &ApiError::new(*error, "it failed"),
                )));
                is_stopped |= task.is_gate;
                continue;
            }
            outcome.results.push(Ok(()));
            for action in &task.actions {
                if let Action::Apply(apply) = action {
                    let child = existing(apply.kind, &stored(&apply.manifest().to_string(), 0));
                    outcome.written.insert(apply.kind, child.live);
                }
            }
        }
        if is_stopped {
            break;
        }
    }
    outcome
}

fn describe(action: &Action) -> String {
    let kinds = |children: &[Existing]| {
        children
            .iter()
            .map(|child| child.kind.name)
            .collect::<Vec<_>>()
            .join(" ")
    };
    match action {
        Action::AddFinalizer => "add finalizer".into(),
        Action::RemoveFinalizer => "remove finalizer".into(),
        Action::StoreIdentity(_) => "store identity".into(),
        Action::Yield(term) => format!("yield to {term}"),
        Action::Mark(child, _) => format!("mark {}", child.kind),
        Action::Release(child) => format!("release {}", child.kind),
        Action::Object(_, mark) => format!("object to {mark}"),
        Action::Rescue => "rescue".into(),
        Action::RecordLeftBehind(_) => "record left behind".into(),
        Action::Abandon { .. } => "abandon".into(),
        Action::Announce(event) => format!("announce {}", event.reason),
        Action::TakeOver(child, _) => format!("take over {}", child.kind),
        Action::Delete(children) => format!("delete {}", kinds(children)),
        Action::Apply(apply) => {
            let remedy = match apply.if_invalid {
                Some(Remedy::Recreate(_)) => " or recreate",
                Some(Remedy::TakeOverSpec(_)) => " or take over",
                None => "",
            };
            format!("{:?} {}{remedy}", apply.change, apply.kind)
        }
    }
}
