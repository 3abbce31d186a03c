//! What the status says of approvals, skips and windows.

use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};

use crate::{
    api::{
        FleetStatus, Reason,
        conditions::READY,
        fleet::{
            PendingApproval, Waiting,
            controls::{self, Verb},
            second_person::{PendingLift, Signatures},
        },
    },
    meta::Event,
    rollout::{
        observed::Observed,
        plan::{
            Phase, Plan, attempt,
            gates::Gate,
            waves::{CurrentWave, WaveState},
        },
        stored::progress::Decision,
    },
};

const DAY: i64 = 86_400;

pub fn time(seconds: i64) -> Time {
    Time(Timestamp::from_second(seconds).unwrap_or_default())
}

pub fn reason(gate: Gate) -> Reason {
    match gate {
        Gate::Approval => Reason::AwaitingApproval,
        Gate::Window { .. } => Reason::OutsideWindow,
    }
}

pub fn message(observed: &Observed, plan: &Plan, wave: &str, gate: Gate) -> String {
    match gate {
        Gate::Approval => approval_message(observed, plan, wave),
        Gate::Window { opens: Some(opens) } => format!(
            "wave {wave} waits for its window, which opens at {}",
            time(opens).0
        ),
        Gate::Window { opens: None } => {
            format!("wave {wave} waits for a window that never opens again")
        }
    }
}

fn approval_message(observed: &Observed, plan: &Plan, wave: &str) -> String {
    let awaited = PendingApproval::awaited_by(&plan.pending_approvals, wave);
    let wave = awaited.map_or(wave, |it| &it.wave);
    let whose = match awaited.and_then(|it| it.signatures.as_ref()) {
        Some(signatures) => whose_approval(observed, signatures),
        None => "an approval".into(),
    };
    format!(
        "wave {wave} waits for {whose}; run `{} --wave {wave} --revision {}`",
        controls::command("approve", &observed.fleet.key),
        plan.progress.last_number
    )
}

pub fn lift_message(observed: &Observed, lift: &PendingLift, clusters: &str) -> String {
    format!(
        "the members on {clusters} would no longer be protected by a second person, so they stay as \
         they are. Take that change back, or get {}; run `{} --token {}`",
        whose_approval(observed, &lift.signatures),
        controls::command("lift", &observed.fleet.key),
        lift.token
    )
}

fn whose_approval(observed: &Observed, signatures: &Signatures) -> String {
    let authors = &observed.fleet.authors;
    if !observed.has_webhook {
        "a second person's approval, which nobody can give while the operator runs without its webhook".into()
    } else if signatures.needed == 1 {
        format!("the approval of somebody other than {}", authors.listed())
    } else if signatures.by.is_empty() {
        "two people's approvals, as the hub doesn't know who made all of the change".into()
    } else {
        format!(
            "another person's approval, beside that of {}",
            signatures.by.join(", ")
        )
    }
}

/// `shown` is the reason of the fleet's conditions, in which a pause, say, comes first.
pub fn of(
    observed: &Observed,
    plan: &Plan,
    status: &FleetStatus,
    shown: Reason,
) -> Option<Waiting> {
    let Phase::Rolling(CurrentWave {
        state: WaveState::Gated(gate),
        ..
    }) = plan.phase
    else {
        return None;
    };
    if shown != reason(gate) {
        return None;
    }
    let before = &observed.fleet.status;
    let is_same_wait = before.revision_number == status.revision_number
        && before.current_wave == status.current_wave
        && before
            .conditions
            .get(READY)
            .is_some_and(|ready| ready.reason == shown);
    let earlier = before.waiting.as_ref().filter(|_| is_same_wait);
    let since = earlier.map_or(observed.wall_clock, |waiting| waiting.since.0.as_second());
    // A weekly window is never more than seven days off.
    let patience = if gate == Gate::Approval { DAY } else { 8 * DAY };
    Some(Waiting {
        since: time(since),
        until: gate.opens().map(time),
        too_long: observed.wall_clock - since > patience,
    })
}

pub fn overdue_event(before: &FleetStatus, status: &FleetStatus) -> Option<Event> {
    let is_too_long = |status: &FleetStatus| {
        status
            .waiting
            .as_ref()
            .is_some_and(|waiting| waiting.too_long)
    };
    let (since, ready) = (
        &status.waiting.as_ref()?.since,
        status.conditions.get(READY)?,
    );
    (is_too_long(status) && !is_too_long(before)).then(|| {
        Event::warning(
            Reason::WaitingTooLong,
            format!("since {}, {}", since.0, ready.message),
        )
    })
}

/// For the decisions that this reconcile has put on record.
pub fn decision_events(observed: &Observed, plan: &Plan) -> Vec<Event> {
    let stored = attempt::head(observed).and_then(|head| head.progress.as_ref());
    let is_new = |decision: &&Decision| {
        stored.is_none_or(|stored| !stored.attempt.details.decisions.contains(decision))
    };
    let event = |Decision { verb, wave, by, .. }: &Decision| {
        let (reason, done) = match verb {
            Verb::Approved => (Reason::WaveApproved, format!("approved wave {wave} for")),
            Verb::Skipped => (Reason::WaveSkipped, format!("skipped wave {wave} for")),
            Verb::Aborted => (Reason::RolloutAborted, "aborted".into()),
            Verb::IgnoredWindows => (Reason::WindowsIgnored, "lifted the windows for".into()),
            Verb::Lifted => (
                Reason::ProtectionLifted,
                "lifted members' protection in".into(),
            ),
        };
        let who = by.as_deref().unwrap_or("somebody");
        Event::normal(
            reason,
            format!("{who} has {done} revision {}", plan.progress.last_number),
        )
    };
    plan.progress
        .attempt
        .details
        .decisions
        .iter()
        .filter(is_new)
        .map(event)
        .collect()
}
