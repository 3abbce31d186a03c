//! A reconcile of a fleet's member, for the fleet's simulation.
//!
//! The status is the real one. Only the plan is cut short, since rendering the children would take
//! most of a simulation's time; the test below holds it to the real plan.

use std::{sync::Arc, time::Duration};

use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};

use super::case::{received, report};
use crate::{
    api::{
        Finding, HorizonStatus, Reason, Step, StoredHorizon,
        horizon::{LoginResult, LoginSubject},
    },
    dashboard::{
        failure::Failure,
        live::{
            Claim, Detail, Live, OtherWriters,
            rollout::{Counts, Rollout},
        },
        observed::{ClusterView, Connected, Earlier, Existing, Listing, Observed},
        outcome::Outcome,
        ownership::Owner,
        plan::{
            login,
            tasks::{ConditionSource, Plan, Purpose, Task},
        },
        status,
    },
    meta::{ApiError, ErrorKind, kinds},
    probe::state::{Check, ProbeState},
    render::table::{CHILD_KINDS, Role},
};

pub use crate::dashboard::soak::{Soak, is_look_due};

pub const REPLICAS: i32 = 3;

/// What a Deployment's status says.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pods {
    /// Counts the Deployment's templates.
    pub rollout: u32,
    /// Counts how often it has become available, which takes all its pods.
    pub availabilities: u32,
    pub ready: i32,
    /// The ready ones are of an earlier template.
    pub are_old: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Link {
    Connecting,
    Down,
    /// The cluster refuses to list or watch Deployments.
    Refusing,
    Up(Option<Pods>),
}

/// The login check's Job.
#[derive(Clone)]
pub struct Job {
    pub uid: String,
    pub subject: LoginSubject,
    /// `None` while it runs.
    pub result: Option<Reason>,
}

pub struct Reconcile<'a> {
    pub horizon: &'a StoredHorizon,
    /// By the wall clock.
    pub now: i64,
    pub uptime: Duration,
    pub soak: Option<Soak>,
    pub unwritten_since: Option<Duration>,
    /// The link shows what the server itself has said.
    pub has_looked: bool,
    pub link: Link,
    pub has_secret_key: bool,
    /// As the pods that serve would report it.
    pub reaches_keystone: bool,
    /// Counts the passwords that the login check has been given.
    pub password: u32,
    pub job: Option<&'a Job>,
}

pub struct Done {
    /// `None` if the stored one stays.
    pub status: Option<HorizonStatus>,
    /// What to start a login check against, in place of any earlier Job.
    pub next_login: Option<LoginSubject>,
    pub recheck_in: Option<i64>,
    pub soak: Option<Soak>,
    pub unwritten_since: Option<Duration>,
}

impl Reconcile<'_> {
    pub fn run(&self) -> Done {
        let observed = Observed {
            horizon: self.horizon,
            now: Timestamp::from_second(self.now).unwrap(),
            uptime: self.uptime,
            earlier: Earlier {
                soak: self.soak.clone(),
                unwritten_since: self.unwritten_since,
                ..Earlier::default()
            },
            cluster: self.cluster(),
            is_namespace_allowed: true,
            fleet: None,
        };
        let mut plan = Plan::default();
        plan.stages.push(self.tasks());
        let next_login = self.check_login(&observed, &mut plan);
        let outcome = Outcome {
            results: plan.tasks().map(|_| Ok(())).collect(),
            ..Outcome::default()
        };
        let report = status::report(&observed, &plan, &outcome);
        Done {
            status: report.status,
            next_login,
            recheck_in: report.recheck.map(|wait| wait.as_secs().cast_signed()),
            soak: report.soak,
            unwritten_since: report.unwritten_since,
        }
    }

    fn is_suspended(&self) -> bool {
        self.horizon.spec.as_ref().unwrap().is_suspended()
    }

    fn cluster(&self) -> ClusterView<'_> {
        let key = &self.horizon.key;
        let deployments = match self.link {
            Link::Connecting => return ClusterView::Pending,
            Link::Down => return ClusterView::Unavailable("it is unreachable".into()),
            Link::Refusing => Listing::Failed(refusal()),
            Link::Up(pods) => Listing::Listed(Vec::from_iter(pods.map(|pods| Existing {
                kind: kinds::DEPLOYMENT,
                key: key.clone(),
                live: Arc::new(deployment(&key.name, pods)),
            }))),
        };
        let owner = Owner {
            key,
            uid: Some(&self.horizon.uid),
            hub: None,
        };
        let mut cluster = Connected::new("id", owner);
        cluster.children.insert(kinds::DEPLOYMENT, deployments);
        if let Some(job) = self.job {
            let live = Live {
                uid: job.uid.as_str().into(),
                ..child(&key.name, Detail::None)
            };
            let job = Existing {
                kind: kinds::JOB,
                key: key.clone(),
                live: live.into(),
            };
            cluster
                .children
                .insert(kinds::JOB, Listing::Listed(vec![job]));
        }
        cluster.has_looked = self.has_looked;
        let answer = Finding::yes(Reason::APIHealthy, "");
        cluster.probes = [(Check::LoginPage, ProbeState::Answered(answer))].into();
        let keystone = if self.reaches_keystone {
            "ok"
        } else {
            "unreachable"
        };
        cluster.received = Some(received(
            self.horizon,
            &cluster,
            report(keystone, Vec::new()),
        ));
        ClusterView::Connected(Box::new(cluster))
    }

    fn tasks(&self) -> Vec<Task> {
        let task = |step, purpose, verdict| Task {
            step,
            purpose,
            actions: Vec::new(),
            verdict,
            is_gate: true,
        };
        let secrets = |verdict| task(Step::SECRETS, Purpose::References, verdict);
        let pods = |verdict| task(Step::DEPLOYMENT, Purpose::Child(kinds::DEPLOYMENT), verdict);
        let blocked = |reason| ConditionSource::Blocked(Finding::no(reason, ""));
        let found = |reason| ConditionSource::Found(Finding::yes(reason, ""));
        let refused =
            || ConditionSource::Failed(Failure::of_request("list deployments", &refusal()));

        match self.link {
            Link::Connecting => vec![secrets(ConditionSource::NotYet)],
            Link::Down => vec![secrets(blocked(Reason::TargetClusterUnavailable))],
            link if self.is_suspended() => {
                let is_back = self.horizon.status.conditions.is_cluster_unavailable();
                let mut tasks =
                    Vec::from_iter(is_back.then(|| secrets(found(Reason::SecretsAvailable))));
                tasks.push(pods(match link {
                    Link::Up(Some(_)) => ConditionSource::ChildStatus,
                    Link::Up(None) => blocked(Reason::Suspended),
                    _ => refused(),
                }));
                tasks
            }
            Link::Refusing => vec![secrets(refused())],
            Link::Up(_) if !self.has_secret_key => {
                vec![secrets(blocked(Reason::WaitingForSecretKey))]
            }
            Link::Up(_) => {
                let mut tasks = vec![secrets(found(Reason::SecretsAvailable))];
                for row in CHILD_KINDS {
                    let verdict = match (&row.role, row.kind) {
                        (Role::Optional(optional), _) => found(optional.not_required),
                        (_, kinds::CONFIG_MAP) => found(Reason::ConfigRendered),
                        (_, kinds::DEPLOYMENT) => ConditionSource::ChildStatus,
                        _ => ConditionSource::Silent,
                    };
                    tasks.push(task(row.step, Purpose::Child(row.kind), verdict));
                }
                tasks
            }
        }
    }

    /// Gives what a new check should run against, if one is due.
    fn check_login(&self, observed: &Observed, plan: &mut Plan) -> Option<LoginSubject> {
        let check = self.horizon.spec.as_ref().unwrap().login_check.as_ref()?;
        let Link::Up(Some(pods)) = self.link else {
            return None;
        };
        if self.is_suspended() || !self.has_secret_key {
            return None;
        }
        plan.login.credentials_hash = Some(self.password.to_string());
        let status = &self.horizon.status;
        if let Some(job) = self.job.filter(|job| !status.has_login_result_of(&job.uid)) {
            plan.login.new_result = job.result.map(|reason| LoginResult {
                time: Time(observed.now),
                reason: reason.to_string(),
                message: String::new(),
                duration_milliseconds: None,
                job_uid: job.uid.clone(),
                subject: job.subject.clone(),
            });
            return None;
        }
        if pods.ready == 0 || pods.are_old {
            return None;
        }
        let subject = LoginSubject {
            pods_hash: pods.rollout.to_string(),
            credentials_hash: self.password.to_string(),
            generation: self.horizon.generation,
        };
        let wait = login::seconds_to_wait(observed, &subject, check);
        if wait > 0 {
            plan.recheck = Some(Duration::from_secs(wait.unsigned_abs()));
            return None;
        }
        Some(subject)
    }
}

fn refusal() -> ApiError {
    ApiError::new(ErrorKind::Forbidden, "it is forbidden")
}

fn deployment(horizon: &str, pods: Pods) -> Live {
    let updated = if pods.are_old { 1 } else { REPLICAS };
    let rollout = Rollout {
        observed: true,
        desired: REPLICAS,
        counts: Counts {
            replicas: REPLICAS + i32::from(pods.are_old),
            updated_replicas: updated,
            ready_replicas: pods.ready,
        },
        available: pods.ready == REPLICAS,
        available_since: Some(pods.availabilities.to_string().into()),
        pods_hash: pods.rollout.to_string().into(),
        report_token: Some("token".into()),
        ..Rollout::default()
    };
    child(horizon, Detail::Deployment(Box::new(rollout)))
}

fn child(horizon: &str, detail: Detail) -> Live {
    Live {
        uid: "uid".into(),
        resource_version: "1".into(),
        created: None,
        terminating: false,
        claim: Claim {
            labelled: Some(horizon.into()),
            ..Claim::default()
        },
        applied_hash: None,
        owned_fields: None,
        other_writers: OtherWriters {
            exist: false,
            wrote_spec: false,
            include_cobaltcore: false,
            obscure_ours: false,
        },
        detail,
    }
}

#[test]
fn the_short_plan_gives_the_conditions_of_the_real_one() {
    use serde_json::json;

    use super::case::{self, Case, Place};

    let up = |ready, are_old| {
        Link::Up(Some(Pods {
            rollout: 1,
            availabilities: 1,
            ready,
            are_old,
        }))
    };
    let conditions = |status: HorizonStatus| {
        let all = status.conditions.0.into_iter();
        let mut lines: Vec<_> = all.map(|it| [it.type_, it.status, it.reason]).collect();
        lines.sort();
        lines
    };
    for spec in [json!({}), json!({"suspend": true})] {
        let serving = Case::serving(json!({})).edited(spec);
        let refusing = Some(ErrorKind::Forbidden);
        let with = |change: fn(&mut Case)| serving.clone().with(change);
        for (real, link, has_secret_key) in [
            (serving.clone(), up(3, false), true),
            (serving.clone().with_pods(3, 3, 0), up(0, false), true),
            (serving.clone().with_pods(4, 1, 3), up(3, true), true),
            (with(|it| it.place = Place::Nowhere), up(3, false), false),
            (with(|it| it.link = case::Link::Down), Link::Down, true),
            (
                with(|it| it.link = case::Link::Pending),
                Link::Connecting,
                true,
            ),
            (
                serving.clone().unlisted(kinds::DEPLOYMENT, refusing),
                Link::Refusing,
                true,
            ),
        ] {
            let pass = Reconcile {
                horizon: &real.stored(),
                now: real.now,
                uptime: Duration::ZERO,
                soak: None,
                unwritten_since: None,
                has_looked: false,
                link,
                has_secret_key,
                reaches_keystone: true,
                password: 0,
                job: None,
            };
            assert_eq!(
                pass.run().status.map(conditions),
                real.report(&[]).status.map(conditions),
                "{link:?}"
            );
        }
    }
}
