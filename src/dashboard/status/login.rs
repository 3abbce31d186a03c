//! `LoginWorks`: True or False only on a result for the pods that serve now, and else Unknown.

use k8s_openapi::jiff::Timestamp;

use crate::{
    api::{
        Finding, Reason,
        conditions::Verdict,
        horizon::{LoginCheck, LoginResult, LoginSubject},
    },
    dashboard::{
        live::{
            login::{Progress, SeenJob},
            rollout::Rollout,
        },
        observed::{ClusterView, Observed},
        outcome::Outcome,
        plan::login,
    },
    meta::kinds,
    render::children::login_check::DEADLINE_SECONDS,
};

pub struct Evidence<'a> {
    pub check: &'a LoginCheck,
    pub last: Option<&'a LoginResult>,
    pub progress: &'a Progress,
    pub rollout: Option<&'a Rollout>,
    pub generation: i64,
    pub now: Timestamp,
}

pub fn judge(evidence: &Evidence) -> Verdict {
    let Some(rollout) = evidence.rollout.filter(|it| it.counts.ready_replicas > 0) else {
        return Verdict::unknown(Reason::WaitingForPods, "checked once a pod is ready");
    };
    if let Some(why) = &evidence.progress.held_by {
        return Verdict::unknown(Reason::CredentialsRefused, why);
    }
    let Some(last) = evidence.last else {
        return waiting(evidence, rollout);
    };
    let credentials_hash = evidence.progress.credentials_hash.as_ref();
    let current = LoginSubject {
        pods_hash: rollout.pods_hash.to_string(),
        credentials_hash: credentials_hash
            .unwrap_or(&last.subject.credentials_hash)
            .clone(),
        generation: evidence.generation,
    };
    let due_at = login::due_at(Some(last), &current, evidence.check);
    let is_held = last.may_be_a_refusal() && due_at > evidence.now.as_second();
    let hold = match Timestamp::from_second(due_at) {
        Ok(end) if is_held => format!(
            ". So that the account isn't locked, the next try is at {end}, or when the Secret or \
             the spec changes"
        ),
        _ => String::new(),
    };

    let is_overdue = evidence.now.as_second() > due_at + 2 * DEADLINE_SECONDS;
    if last.subject == current && !is_overdue {
        of_result(last, &hold)
    } else if is_held {
        let message = format!("these pods are unchecked; before them, {}", last.message);
        Verdict::unknown(Reason::WaitingForCheck, message + &hold)
    } else {
        waiting(evidence, rollout)
    }
}

fn of_result(result: &LoginResult, hold: &str) -> Verdict {
    let reason = result.reason.parse().unwrap_or(Reason::LoginCheckFailed);
    let message = format!("{}{hold}", result.message);
    match reason {
        Reason::LoggedIn => Verdict::Known(Finding::yes(reason, message)),
        // These say nothing of the dashboard.
        Reason::LoginCheckFailed | Reason::ResultLost => Verdict::unknown(reason, message),
        _ => Verdict::Known(Finding::no(reason, message)),
    }
}

fn waiting(evidence: &Evidence, rollout: &Rollout) -> Verdict {
    if !rollout.serves_only_its_template() {
        return Verdict::unknown(
            Reason::WaitingForPods,
            "checked once the rollout is complete",
        );
    }
    match &evidence.progress.hindrance {
        Some(why) => Verdict::unknown(
            Reason::WaitingForCheck,
            format!("the check's pod doesn't start: {why}"),
        ),
        None => Verdict::unknown(Reason::WaitingForCheck, "no check has ended yet"),
    }
}

/// The newest Job that this process has seen, for as long as the spec has a check.
pub fn last_job(observed: &Observed, outcome: &Outcome) -> Option<Box<SeenJob>> {
    observed.horizon.spec.as_ref().ok()?.login_check.as_ref()?;
    let listed = match &observed.cluster {
        ClusterView::Connected(cluster) => cluster.login_job().map(|job| &job.live),
        _ => None,
    };
    let Some(job) = outcome.written.get(&kinds::JOB).or(listed) else {
        return observed.earlier.login_job.clone();
    };
    Some(Box::new(SeenJob {
        uid: job.uid.clone(),
        subject: job.check_job()?.subject.clone(),
    }))
}
