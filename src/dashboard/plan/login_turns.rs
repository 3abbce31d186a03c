//! Keeps a login check to its turn among those that share its account.

use std::time::Duration;

use serde_json::json;
use url::Url;

use super::{
    login::{AFTER_REFUSAL_SECONDS, WHILE_RUNNING},
    tasks::{Action, Plan},
};
use crate::{
    api::{
        HorizonSpec, Reason, conditions::LOGIN_WORKS, horizon::LoginResult,
        references::OPTIONAL_LOGIN_KEYS,
    },
    dashboard::{
        accounts::{Accounts, Turn, Use},
        observed::{ClusterView, Connected, Location, Observed},
    },
    meta::{kinds, names::sha256_hex},
};

/// By then, a new process has seen the refusals that the statuses hold.
const AFTER_A_RESTART: Duration = Duration::from_secs(30);

/// Takes the start of a check out of the plan, unless it is this Horizon's turn.
pub fn keep(plan: &mut Plan, observed: &Observed, accounts: &mut Accounts) {
    let (horizon, now) = (observed.horizon, observed.now.as_second());
    let Some(mut used) = account_use(plan, observed) else {
        return;
    };
    let stored = horizon.status.conditions.get(LOGIN_WORKS);
    let was_held =
        stored.is_some_and(|it| it.status == "Unknown" && it.reason == Reason::CredentialsRefused);
    let is_too_early = used.is_starting && was_held && observed.uptime < AFTER_A_RESTART;
    used.is_starting &= !is_too_early;
    match accounts.note(&horizon.key, &used, now) {
        Turn::Go if !is_too_early => return,
        Turn::Go => plan.login.held_by = stored.map(|it| it.message.clone()),
        Turn::Wait => {}
        Turn::Refused(other) => {
            plan.login.held_by = Some(format!(
                "not tried, as Keystone may have refused the same credentials for Horizon {}; the next try follows that one's",
                other.name
            ));
        }
    }
    plan.recheck_within(WHILE_RUNNING);
    for task in plan.stages.iter_mut().flatten() {
        task.actions.retain(|action| !starts_a_check(action));
    }
}

fn starts_a_check(action: &Action) -> bool {
    matches!(action, Action::Apply(apply) if apply.kind == kinds::JOB)
}

/// `None` if the reconcile has not got as far as the check.
fn account_use(plan: &Plan, observed: &Observed) -> Option<Use> {
    let (horizon, ClusterView::Connected(cluster)) = (observed.horizon, &observed.cluster) else {
        return None;
    };
    let credentials = plan.login.credentials_hash.as_ref()?;
    let last = horizon.status.last_login_check.as_deref();
    let last = plan.login.new_result.as_ref().or(last);
    let job = cluster.login_job();
    // An edit ends this Horizon's own refusal.
    let current = last.filter(|it| {
        it.subject.credentials_hash == *credentials && it.subject.generation == horizon.generation
    });
    let time_of = |holds: fn(&LoginResult) -> bool| {
        current
            .filter(|it| holds(it))
            .map(|it| it.time.0.as_second())
    };
    Some(Use {
        account: account(horizon.spec.as_ref().ok()?, cluster)?,
        is_starting: plan
            .tasks()
            .flat_map(|task| &task.actions)
            .any(starts_a_check),
        is_running: job.is_some_and(|job| last.is_none_or(|it| *it.job_uid != *job.live.uid)),
        accepted_at: time_of(LoginResult::has_succeeded),
        refused_until: time_of(LoginResult::may_be_a_refusal).map(|at| at + AFTER_REFUSAL_SECONDS),
    })
}

/// The same for all dashboards of a namespace that send one password to one Keystone. It is never stored.
fn account(spec: &HorizonSpec, cluster: &Connected) -> Option<String> {
    let (Location::Local(data) | Location::OnlyOnHub(data)) =
        cluster.login_credentials.as_ref()?.location.as_ref().ok()?
    else {
        return None;
    };
    let keys = ["username", "password"]
        .into_iter()
        .chain(OPTIONAL_LOGIN_KEYS);
    let values: Vec<_> = keys.map(|key| data.get(key)).collect();
    // A Service's name means another Keystone on each cluster.
    let url = Url::parse(&spec.keystone_endpoint).ok()?;
    let is_a_service = |name: &str| !name.contains('.') || name.split('.').any(|it| it == "svc");
    let place = url
        .domain()
        .is_some_and(is_a_service)
        .then_some(&cluster.id);
    let keystone = json!([url.as_str(), place, spec.regions, spec.login_domain]);
    Some(sha256_hex(
        json!([cluster.owner.key.namespace, keystone, values]).to_string(),
    ))
}
