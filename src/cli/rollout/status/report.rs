//! What `rollout status` and the page say of a rollout. The verdict is the operator's, from the fleet's status.

use k8s_openapi::jiff::Timestamp;
use serde::Serialize;

use crate::{
    api::{
        FleetStatus, Reason,
        conditions::{PROGRESSING, READY, STALLED},
        fleet::controls,
    },
    cli::{output, table::Tone},
    rollout::{
        StoredFleet, Survey,
        plan::membership::removal::CONFIRM_REMOVAL,
        survey::{MemberState, MemberSurvey, WaveProgress, WaveSurvey},
    },
};

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Conclusion {
    Finished,
    Failed,
    InProgress,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RolloutReport {
    pub namespace: String,
    pub name: String,
    /// `None` until the operator has acted on the last change.
    pub revision: Option<i64>,
    pub outcome: Conclusion,
    pub reason: String,
    pub message: String,
    current_wave: Option<String>,
    waiting_since: Option<Timestamp>,
    /// When the window opens, or the last soak or deadline that is running ends.
    waiting_until: Option<Timestamp>,
    pub waves: Option<Vec<WaveSurvey>>,
    pub members: Option<Vec<MemberSurvey>>,
    /// Those that move it on.
    pub commands: Vec<String>,
    #[serde(skip)]
    pub tone: Tone,
}

impl RolloutReport {
    pub fn of(fleet: &StoredFleet, survey: Option<Survey>) -> Self {
        let status = &fleet.status;
        let ready = status
            .conditions
            .get(READY)
            .filter(|_| fleet.is_observed(survey.as_ref().map(|it| &it.revision)));
        let is_return = survey.as_ref().is_some_and(|survey| survey.is_return);
        let (waves, members) = survey.map(|survey| (survey.waves, survey.members)).unzip();
        let mut report = Self {
            namespace: fleet.key.namespace.to_string(),
            name: fleet.key.name.to_string(),
            revision: None,
            outcome: Conclusion::InProgress,
            reason: Reason::NotObservedYet.to_string(),
            message: "the operator has not acted on the last change yet".into(),
            current_wave: None,
            waiting_since: None,
            waiting_until: None,
            waves,
            members,
            commands: Vec::new(),
            tone: Tone::Waiting,
        };
        let Some(ready) = ready else {
            return report;
        };
        report.revision = status.revision_number;
        report.outcome = verdict(status);
        report.tone = tone_of_fleet(status);
        report.reason.clone_from(&ready.reason);
        report.message.clone_from(&ready.message);
        report.current_wave.clone_from(&status.current_wave);
        report.waiting_since = status.waiting.as_ref().map(|waiting| waiting.since.0);
        report.waiting_until = match &status.waiting {
            Some(waiting) => waiting.until.as_ref().map(|until| until.0),
            None => report
                .members
                .iter()
                .flatten()
                .filter_map(|member| member.until)
                .max(),
        };
        let waves = report.waves.iter().flatten();
        let mut members = report.members.iter().flatten();
        let situation = Situation {
            is_return,
            has_windows: fleet
                .spec
                .as_ref()
                .is_ok_and(|spec| spec.rollout.waves.iter().any(|wave| wave.window.is_some())),
            waits_for_a_window: waves.clone().any(|wave| wave.window_opens.is_some()),
            is_in_trouble: members.any(MemberSurvey::is_in_trouble_on_its_target),
        };
        let mut commands = commands(status);
        commands.splice(0..0, way_back(status, &situation));
        report.commands = commands
            .into_iter()
            .map(|(verb, flags)| controls::command(verb, &fleet.key) + &flags)
            .collect();
        report
            .commands
            .extend(status.pending_removal.iter().map(|removal| {
                format!(
                    "kubectl annotate horizonfleet {} -n {} --overwrite {CONFIRM_REMOVAL}={}",
                    fleet.key.name,
                    fleet.key.namespace,
                    output::one_line(&removal.token)
                )
            }));
        report
    }

    /// The command that a message ends with is among `commands`.
    pub fn message_without_command(&self) -> &str {
        self.message.split("; run `").next().unwrap_or_default()
    }
}

pub fn tone_of_fleet(status: &FleetStatus) -> Tone {
    let conditions = &status.conditions;
    if conditions.is_true(READY) {
        Tone::Good
    } else if conditions.is_true(STALLED) || has_reason(status, Reason::MembersNotReady) {
        Tone::Bad
    } else if conditions.is_true(PROGRESSING) && status.waiting.is_none() {
        Tone::Busy
    } else {
        Tone::Waiting
    }
}

pub fn tone_of_wave(wave: &WaveSurvey) -> Tone {
    match wave.state {
        WaveProgress::Failed => Tone::Bad,
        WaveProgress::InProgress if !waits_for(wave).is_empty() => Tone::Waiting,
        WaveProgress::InProgress => Tone::Busy,
        WaveProgress::Pending | WaveProgress::Skipped | WaveProgress::Empty => Tone::Plain,
        WaveProgress::Passed => Tone::Good,
    }
}

pub fn tone_of_member(member: &MemberSurvey) -> Tone {
    match member.state {
        MemberState::Failed
        | MemberState::RolledBack
        | MemberState::Invalid
        | MemberState::NotReady => Tone::Bad,
        // No rollout blames it, but its users are no better off for that.
        MemberState::Pending | MemberState::Updated if member.fails_a_check => Tone::Bad,
        MemberState::Pending if member.health == Some("Unhealthy") => Tone::Bad,
        MemberState::Updating if member.is_in_trouble_on_its_target() => Tone::Bad,
        MemberState::Unreachable
        | MemberState::Unknown
        | MemberState::Held
        | MemberState::Suspended => Tone::Waiting,
        MemberState::Updating | MemberState::Soaking => Tone::Busy,
        MemberState::Pending => Tone::Plain,
        MemberState::Updated => Tone::Good,
    }
}

fn has_reason(status: &FleetStatus, reason: Reason) -> bool {
    status
        .conditions
        .get(READY)
        .is_some_and(|ready| ready.reason == reason)
}

fn verdict(status: &FleetStatus) -> Conclusion {
    if status.conditions.is_true(STALLED) {
        Conclusion::Failed
    } else if status.has_finished()
        && !status.conditions.is_true(PROGRESSING)
        && !has_reason(status, Reason::Paused)
    {
        Conclusion::Finished
    } else {
        Conclusion::InProgress
    }
}

/// What `way_back` goes by, beside the status.
#[expect(clippy::struct_excessive_bools, reason = "each fact is independent")]
struct Situation {
    /// The revision has finished once before.
    is_return: bool,
    has_windows: bool,
    waits_for_a_window: bool,
    /// A member that has the revision is seen to fail.
    is_in_trouble: bool,
}

/// The quickest way out of a revision that hurts, if there is cause to take one.
fn way_back(status: &FleetStatus, situation: &Situation) -> Option<(&'static str, String)> {
    let is_hurting = situation.is_in_trouble || status.has_failed();
    if status.failed_revision.is_some() || status.last_good.is_none() {
        None
    } else if status.has_finished() && !status.has_failed() {
        let has_an_earlier_one = status.revision_number > Some(1);
        let flags = if situation.has_windows { " --now" } else { "" };
        (is_hurting && has_an_earlier_one).then(|| ("undo", flags.into()))
    } else if situation.is_return && situation.waits_for_a_window && !is_hurting {
        Some(("undo", " --now".into()))
    } else {
        is_hurting.then(|| ("abort", String::new()))
    }
}

/// Each as a verb and its flags.
fn commands(status: &FleetStatus) -> Vec<(&'static str, String)> {
    let for_wave = |wave: &str| {
        format!(
            " --wave {} --revision {}",
            output::one_line(wave),
            status.revision_number.unwrap_or(0)
        )
    };
    let mut commands = Vec::new();
    if has_reason(status, Reason::Paused) {
        commands.push(("resume", String::new()));
    }
    let lift = status.pending_lift.iter();
    commands.extend(lift.map(|lift| ("lift", format!(" --token {}", lift.token))));
    if status.has_failed() {
        commands.extend([("undo", String::new()), ("retry", String::new())]);
        return commands;
    }
    if has_reason(status, Reason::WaveUnavailable) {
        commands.extend(
            status
                .current_wave
                .iter()
                .map(|wave| ("skip", for_wave(wave))),
        );
    }
    if has_reason(status, Reason::MembersHeld) || has_reason(status, Reason::WaveUnavailable) {
        let held = status.held_clusters.iter();
        commands.extend(held.map(|cluster| ("release", format!(" --cluster {cluster}"))));
    }
    let pending = status.pending_approvals.iter();
    commands.extend(pending.map(|pending| ("approve", for_wave(&pending.wave))));
    commands
}

/// Its gates that are closed.
pub fn waits_for(wave: &WaveSurvey) -> Vec<String> {
    let approval = wave.needs_approval.then(|| "an approval".to_owned());
    let window = wave
        .window_opens
        .map(|opens| format!("its window, at {opens}"));
    approval.into_iter().chain(window).collect()
}

pub fn detail_of(member: &MemberSurvey) -> String {
    let until = member.until.map(|time| match member.state {
        MemberState::Soaking => format!("until {time}"),
        _ => format!("deadline {time}"),
    });
    let trouble = member.reason.as_ref().zip(member.message.as_ref());
    let trouble = trouble.map(|(reason, message)| format!("{reason}: {message}"));
    let mut detail: Vec<_> = trouble.into_iter().chain(until).collect();
    let figures = member.traffic.as_ref().map(ToString::to_string);
    let checks = member.checks.iter();
    let checks = checks.filter(|(_, reason)| member.reason.as_ref() != Some(reason));
    // The trouble's own message may have the figures.
    detail.extend(figures.filter(|figures| !detail.concat().contains(figures)));
    detail.extend(checks.map(|(condition, reason)| format!("{condition}: {reason}")));
    detail.join("; ")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_way_back_is_offered_only_where_it_helps() {
        for (case, last_good, facts, expected) in [
            ("a sound rollout", "old", "", ""),
            ("the canary fails", "old", "trouble", "abort"),
            ("nothing to go back to", "", "trouble", ""),
            ("it is rolled back", "old", "trouble rolled-back", ""),
            ("finished, and well", "new", "windows", ""),
            ("finished, and failing", "new", "trouble", "undo"),
            (
                "the same with windows",
                "new",
                "trouble windows",
                "undo --now",
            ),
            ("a change waits for its window", "old", "windows waits", ""),
            ("an undo does", "old", "windows waits return", "undo --now"),
        ] {
            let status = json!({
                "revision": "new", "revisionNumber": 2,
                "lastGood": (!last_good.is_empty()).then(|| json!({"name": last_good})),
                "failedRevision": facts.contains("rolled-back").then_some("new"),
            });
            let situation = Situation {
                is_return: facts.contains("return"),
                has_windows: facts.contains("windows"),
                waits_for_a_window: facts.contains("waits"),
                is_in_trouble: facts.contains("trouble"),
            };
            let offered = way_back(&serde_json::from_value(status).unwrap(), &situation);
            let offered = offered.map(|(verb, flags)| verb.to_owned() + &flags);
            assert_eq!(offered.unwrap_or_default(), expected, "{case}");
        }
    }

    #[test]
    fn each_state_has_its_verdict_and_its_commands() {
        use Conclusion::{Failed, Finished, InProgress};
        for (reason, true_one, last_good, expected, verbs) in [
            ("AllMembersReady", READY, "new", Finished, ""),
            ("MembersNotReady", "", "new", Finished, ""),
            ("MembersHeld", "", "new", Finished, "release"),
            ("NoClusters", "", "old", InProgress, ""),
            ("RollingOut", PROGRESSING, "new", InProgress, ""),
            ("OutsideWindow", PROGRESSING, "old", InProgress, ""),
            ("Paused", "", "new", InProgress, "resume"),
            (
                "ProgressDeadlineExceeded",
                STALLED,
                "old",
                Failed,
                "undo retry",
            ),
            ("WaveUnavailable", STALLED, "old", Failed, "skip release"),
        ] {
            let conditions = [READY, PROGRESSING, STALLED].map(|type_| {
                let status = if type_ == true_one { "True" } else { "False" };
                json!({"type": type_, "status": status, "reason": reason, "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"})
            });
            let status = json!({
                "conditions": conditions, "revision": "new", "lastGood": {"name": last_good},
                "currentWave": "canary", "heldClusters": ["c1"],
            });
            let status = serde_json::from_value(status).unwrap();
            let given: Vec<_> = commands(&status)
                .into_iter()
                .map(|(verb, _)| verb)
                .collect();
            assert_eq!(
                (verdict(&status), given.join(" ").as_str()),
                (expected, verbs),
                "{reason}"
            );
        }
    }
}
