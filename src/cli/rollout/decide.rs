//! `rollout approve` and `rollout skip`.

use anyhow::{Context, bail, ensure};

use super::fleet::{Fleet, is_forbidden};
use crate::{
    api::{
        FleetStatus,
        fleet::{
            PendingApproval,
            controls::{self, Verb},
        },
        validate::likely_mistakes,
    },
    cli::{leaders::Leaders, output},
    rollout::{Survey, survey::WaveSurvey},
};

#[derive(clap::Args)]
pub struct Args {
    /// The wave's name
    #[arg(long)]
    wave: String,
    /// The revision that you have looked at, as `rollout status` numbers it
    #[arg(long, value_name = "N")]
    revision: i64,
}

pub async fn approve(mut fleet: Fleet<'_>, args: &Args) -> anyhow::Result<()> {
    let Args { wave, revision } = args;
    let survey = check(&fleet, args).await?;
    let Some(pending) = pending(fleet.status(), wave).cloned() else {
        return output::print(format!(
            "Wave {wave} waits for no approval of revision {revision}, so nothing is changed.\n"
        ));
    };
    fleet
        .annotate(
            &Verb::Approved.annotation(wave),
            pending.token.as_str().into(),
        )
        .await?;
    let is_used = |status: &FleetStatus| self::pending(status, wave) != Some(&pending);
    if fleet.await_operator(is_used).await? && self::pending(fleet.status(), wave).is_some() {
        bail!(
            "the changes of wave {wave} are others by now, and need a new approval; see: {}",
            fleet.command("status")
        );
    }

    let released = match &survey {
        Some(survey) => {
            let members = survey
                .members
                .iter()
                .filter(|member| member.wave == *wave && member.needs_approval);
            members
                .map(|member| &*member.cluster)
                .collect::<Vec<_>>()
                .join(", ")
        }
        None => format!("{} members", pending.members),
    };
    output::print(format!(
        "Approved wave {wave} for revision {revision}. That releases: {released}\n"
    ))?;
    let mut waves = survey.iter().flat_map(|survey| &survey.waves);
    if let Some(approved) = waves.find(|it| it.name == *wave) {
        print_window(approved)?;
    }
    fleet.note_if_paused();
    Ok(())
}

fn print_window(wave: &WaveSurvey) -> anyhow::Result<()> {
    match wave.window_opens {
        Some(opens) => output::print(format!(
            "They wait for the wave's window, which opens at {opens}.\n"
        )),
        None => Ok(()),
    }
}

fn pending<'a>(status: &'a FleetStatus, wave: &str) -> Option<&'a PendingApproval> {
    status
        .pending_approvals
        .iter()
        .find(|pending| pending.wave == wave)
}

pub async fn skip(mut fleet: Fleet<'_>, args: &Args) -> anyhow::Result<()> {
    let Args { wave, revision } = args;
    let survey = check(&fleet, args).await?;
    let status = fleet.status();
    let name = status.revision.clone().unwrap_or_default();
    let has_finished = super::steer::has_finished(status);
    if status.passed_waves.contains(wave) || has_finished && status.current_wave.is_none() {
        return output::print(format!(
            "Wave {wave} has passed revision {revision} already, so nothing is changed.\n"
        ));
    }
    ensure!(
        !super::steer::has_failed(status),
        "revision {revision} has failed, and a skip ends no failure. Go back, or try it again first: {}",
        fleet.command("retry")
    );
    fleet
        .annotate(
            &Verb::Skipped.annotation(wave),
            controls::revision_token(*revision, &name).into(),
        )
        .await?;
    fleet
        .await_operator(|status| {
            status.current_wave.as_ref() != Some(wave) || status.passed_waves.contains(wave)
        })
        .await?;

    output::print(format!(
        "Skipped wave {wave} for revision {revision}: no later wave waits for its proof.\n"
    ))?;
    if let Some((next, clusters)) = survey.as_ref().and_then(|survey| next_after(survey, wave)) {
        output::print(format!(
            "That releases wave {}: {}\n",
            next.name,
            clusters.join(", ")
        ))?;
        if pending(fleet.status(), &next.name).is_some() {
            output::print("They wait for the wave's approval.\n")?;
        }
        print_window(next)?;
    }
    fleet.note_if_paused();
    Ok(())
}

/// The first later wave that has members to change, and their clusters.
fn next_after<'a>(survey: &'a Survey, wave: &str) -> Option<(&'a WaveSurvey, Vec<&'a str>)> {
    let mut later = survey.waves.iter().skip_while(|it| it.name != wave).skip(1);
    later.find_map(|next| {
        let members = survey
            .members
            .iter()
            .filter(|member| member.wave == next.name && member.is_waiting());
        let clusters: Vec<_> = members.map(|member| &*member.cluster).collect();
        (!clusters.is_empty()).then_some((next, clusters))
    })
}

/// Makes sure that the decision is about what the person has seen. Gives the survey, if they may
/// read all that it takes.
async fn check(
    fleet: &Fleet<'_>,
    Args { wave, revision }: &Args,
) -> anyhow::Result<Option<Survey>> {
    let rollout = fleet.spec()?.rollout;
    rollout.wave_named(wave).with_context(|| {
        let nearest =
            likely_mistakes::did_you_mean(wave, rollout.waves.iter().map(|wave| &wave.name));
        format!(
            "spec.rollout.waves of fleet {} has no wave {wave:?}{nearest}",
            fleet.key()
        )
    })?;
    let survey = match fleet.survey(&Leaders::default()).await {
        Err(error) if is_forbidden(&error) => None,
        survey => Some(survey?),
    };
    let see = fleet.command("status");
    ensure!(
        fleet.is_observed(survey.as_ref()),
        "the fleet has a change that the operator has not acted on yet, so nothing is changed; see: {see}"
    );
    let current = fleet.status().revision_number.unwrap_or(0);
    ensure!(
        current == *revision,
        "the fleet's revision is {current}, not {revision}, so nothing is changed; see: {see}"
    );
    Ok(survey)
}
