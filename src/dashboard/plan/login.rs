//! When the login check runs, and what came of it.
//!
//! There is one Job at a time. It is deleted only once its result is in the status, so that no
//! restart of the operator forgets a refused password.

use std::time::Duration;

use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};
use serde_json::json;

use super::{
    references::{self, Found},
    tasks::{Action, ConditionSource, Plan, Purpose, Task},
    write,
};
use crate::{
    api::{
        Finding, Keys, Reason, Step, StoredHorizon,
        horizon::{LoginCheck, LoginResult, LoginSubject},
        references::OPTIONAL_LOGIN_KEYS,
    },
    dashboard::{
        failure::Failure,
        live::{
            Live,
            login::{ATTEMPT, Answer, Attempt, CheckJob, CheckPod, JobState},
        },
        observed::{Connected, Existing, Listing, Observed},
        soak::{self, Soak},
    },
    meta::{
        ApiError, bounded, kinds,
        names::{sha256_hex, short_hash},
    },
    registry::registration::access,
    render::{
        Child, Dashboard,
        children::{copies, login_check},
        inputs::Credentials,
    },
};

/// Keystone locks an account after a few bad passwords.
pub const AFTER_REFUSAL_SECONDS: i64 = 3600;
/// Any other fault is looked at again soon, so that a blip doesn't last a whole interval.
const AFTER_FAULT_SECONDS: i64 = 60;
/// No watch shows the check's pod.
pub const WHILE_RUNNING: Duration = Duration::from_secs(5);

/// When the next check may start, in Unix seconds.
pub fn due_at(last: Option<&LoginResult>, next: &LoginSubject, check: &LoginCheck) -> i64 {
    let Some(last) = last else { return 0 };
    let before = &last.subject;
    let is_edited =
        before.generation != next.generation || before.credentials_hash != next.credentials_hash;
    let wait = if is_edited {
        return 0;
    } else if last.may_be_a_refusal() {
        AFTER_REFUSAL_SECONDS.max(check.interval_seconds())
    } else if before.pods_hash != next.pods_hash {
        return 0;
    } else if last.has_succeeded() {
        check.interval_seconds()
    } else {
        AFTER_FAULT_SECONDS
    };
    last.time.0.as_second() + wait
}

/// The seconds until the next check may start. A soak's last look includes one, and so does a look
/// that a fleet asks for after a failed login.
pub fn seconds_to_wait(observed: &Observed, next: &LoginSubject, check: &LoginCheck) -> i64 {
    let horizon = observed.horizon;
    let last = horizon.status.last_login_check.as_deref();
    let soak = observed.earlier.soak.as_ref();
    let is_awaited = soak.is_some_and(Soak::awaits_login)
        || soak::is_look_asked_for(horizon)
            && soak::has_an_old_login_failure(&horizon.status, observed.now);
    // Then the clock has been set back.
    let is_from_the_future = last.is_some_and(|last| last.time.0 > observed.now);
    if (is_awaited || is_from_the_future) && !last.is_some_and(LoginResult::may_be_a_refusal) {
        return 0;
    }
    due_at(last, next, check) - observed.now.as_second()
}

/// Adds the check's stage. It is no gate: the dashboard never waits for its check.
pub fn add(
    plan: &mut Plan,
    observed: &Observed,
    cluster: &Connected,
    dashboard: &mut Dashboard,
    found: &[Found],
) {
    let mut task = Task {
        is_gate: false,
        ..Task::gate(
            Step::LOGIN,
            Purpose::Child(kinds::JOB),
            ConditionSource::Silent,
        )
    };
    let Some(check) = dashboard.spec.login_check.clone() else {
        if let Some(job) = cluster.login_job() {
            plan.push(vec![task.doing(vec![Action::Delete(vec![job.clone()])])]);
        }
        return;
    };
    let horizon = observed.horizon;
    let mut obstacle = None;
    match supply(&mut task, horizon, cluster, dashboard, plan, found) {
        Ok(hash) => plan.login.credentials_hash = Some(hash),
        Err(verdict) => obstacle = Some(verdict),
    }

    let last = horizon.status.last_login_check.as_deref();
    let job = cluster.login_job();
    let is_read = |job: &Existing| horizon.status.has_login_result_of(&job.live.uid);
    if let Listing::Failed(error) = cluster.listing(kinds::JOB) {
        obstacle = Some(not_listed("jobs", error, horizon));
    } else if let Some(unread) = job.filter(|job| !is_read(job)) {
        match &cluster.login_pod {
            Ok(pod) => read(plan, unread, pod.as_ref(), observed.now),
            Err(error) => obstacle = Some(not_listed("pods", error, horizon)),
        }
    } else if let Some(lost) = observed
        .earlier
        .login_job
        .as_ref()
        .filter(|seen| job.is_none() && !horizon.status.has_login_result_of(&seen.uid))
    {
        let message = "something deleted the check's Job before its result was read";
        let answer = Answer::without_a_login(Reason::ResultLost, message.into());
        plan.login.new_result = Some(result(answer, &lost.uid, &lost.subject, observed.now));
    } else {
        task.actions
            .extend(job.map(|spent| Action::Delete(vec![spent.clone()])));
        if let Some(subject) = subject(plan, horizon, cluster) {
            let wait = seconds_to_wait(observed, &subject, &check);
            if wait > 0 || job.is_some() {
                plan.recheck_within(Duration::from_secs(wait.max(1).unsigned_abs()));
            } else if let Some(job) = next_job(dashboard, subject, last) {
                write::converge(&mut task, job, cluster);
                plan.recheck_within(WHILE_RUNNING);
            }
        }
    }
    if let Some(verdict) = obstacle {
        task.verdict = verdict;
    }
    plan.push(vec![task]);
}

/// Has the credentials put where the pod finds them. Gives a hash of them, keyed with the
/// dashboard's secret key, as it goes into a status.
fn supply(
    task: &mut Task,
    horizon: &StoredHorizon,
    cluster: &Connected,
    dashboard: &mut Dashboard,
    plan: &Plan,
    all: &[Found],
) -> Result<String, ConditionSource> {
    let named = cluster
        .login_credentials
        .as_ref()
        .ok_or(ConditionSource::Silent)?;
    let mut held = plan.held_by_target.iter().flatten();
    let was_local = held.any(|entry| *entry == named.object.to_string());
    let found = references::find(horizon, &dashboard.spec, named, was_local)?;

    let mut keys: Keys = found.keys.clone();
    let given = OPTIONAL_LOGIN_KEYS.into_iter();
    keys.extend(
        given
            .filter(|key| found.data.get(key).is_some())
            .map(String::from),
    );
    // The pod annotations show the secret key's plain hash, so the key itself goes in each round.
    let secret_key = references::secret_key(&dashboard.spec, all);
    let mut hash = String::new();
    for key in &keys {
        let value = found.data.get(key).unwrap_or_default();
        hash = sha256_hex([hash.as_bytes(), key.as_bytes(), value, secret_key].concat());
    }

    let mut secret = named.object.name.clone();
    if found.needs_copy {
        let copy = copies::render(dashboard, found.object, &keys, found.data);
        secret.clone_from(&copy.name);
        write::converge(task, copy, cluster);
    }
    dashboard.inputs.login_credentials = Some(Credentials { secret, keys });
    match &task.verdict {
        ConditionSource::Silent => Ok(short_hash(hash, 16)),
        obstacle => Err(obstacle.clone()),
    }
}

fn not_listed(plural: &str, error: &ApiError, horizon: &StoredHorizon) -> ConditionSource {
    match horizon.placement.target_name() {
        Some(cluster) if error.is_forbidden() => {
            let message = format!(
                "the operator may not list {plural} on cluster {cluster}, so no login is tried; \
                 `{}` grants that",
                access::mending_command(cluster)
            );
            ConditionSource::Blocked(Finding::no(Reason::MissingPermissions, message))
        }
        _ => ConditionSource::Failed(Failure::of_request(format!("list {plural}"), error)),
    }
}

/// What a check would run against now. `None` while a result might be of other pods.
fn subject(plan: &Plan, horizon: &StoredHorizon, cluster: &Connected) -> Option<LoginSubject> {
    let is_changing = plan
        .tasks()
        .any(|task| task.purpose == Purpose::Child(kinds::DEPLOYMENT) && !task.actions.is_empty());
    let rollout = cluster
        .main_child(kinds::DEPLOYMENT)
        .and_then(Live::rollout);
    let rollout = rollout.filter(|rollout| rollout.serves_only_its_template() && !is_changing)?;
    Some(LoginSubject {
        pods_hash: rollout.pods_hash.to_string(),
        credentials_hash: plan.login.credentials_hash.clone()?,
        generation: horizon.generation,
    })
}

fn next_job(
    dashboard: &Dashboard,
    subject: LoginSubject,
    last: Option<&LoginResult>,
) -> Option<Child> {
    let mut job = login_check::render(dashboard)?;
    let after = last.map(|last| last.job_uid.clone());
    let attempt = json!(Attempt { subject, after });
    job.manifest["metadata"]["annotations"][ATTEMPT] = attempt.to_string().into();
    Some(job)
}

fn read(plan: &mut Plan, job: &Existing, pod: Option<&CheckPod>, now: Timestamp) {
    let Some(CheckJob { subject, state }) = job.live.check_job() else {
        return;
    };
    let answer = match (pod, state) {
        (Some(CheckPod::Ended(answer)), _) => answer.clone(),
        (_, JobState::Complete) => Answer::without_a_login(
            Reason::ResultLost,
            "something deleted the check's pod before its result was read".into(),
        ),
        (_, JobState::Failed(why)) => Answer::without_a_login(
            Reason::LoginCheckFailed,
            format!(
                "Job {} failed ({why}); `horizon-operator describe horizon` shows its Events",
                job.key.name
            ),
        ),
        (pod, JobState::Running) => {
            if let Some(CheckPod::Underway(hindrance)) = pod {
                plan.login.hindrance.clone_from(hindrance);
            }
            plan.recheck_within(WHILE_RUNNING);
            return;
        }
    };
    plan.login.new_result = Some(result(answer, &job.live.uid, subject, now));
}

fn result(answer: Answer, job_uid: &str, subject: &LoginSubject, now: Timestamp) -> LoginResult {
    LoginResult {
        time: Time(now),
        reason: answer.reason.to_string(),
        message: bounded(answer.message),
        duration_milliseconds: answer.milliseconds,
        job_uid: job_uid.into(),
        subject: subject.clone(),
    }
}
