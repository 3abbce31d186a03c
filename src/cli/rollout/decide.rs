//! `rollout approve`, `skip` and `lift`.

use anyhow::{Context, bail, ensure};
use serde_json::json;

use super::fleet::{Fleet, is_forbidden};
use crate::{
    api::{
        self, FleetStatus,
        decision::{Action, DecisionSpec, StoredDecision},
        fleet::{Wave, controls, second_person::Signatures},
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

#[derive(clap::Args)]
pub struct LiftArgs {
    /// From `rollout status`; it stands for the members that are named there
    #[arg(long)]
    token: String,
}

/// Stores a decision. Whoever may edit the fleet annotates it, unless that would count for nothing.
async fn send(
    fleet: &mut Fleet<'_>,
    action: Action,
    wave: &str,
    token: &str,
) -> anyhow::Result<()> {
    let rollout = fleet.spec()?.rollout;
    let needs_second_person = rollout.wave(wave).is_none_or(Wave::needs_second_person);
    if !needs_second_person {
        match fleet
            .annotate(&action.verb().annotation(wave), token.into())
            .await
        {
            Err(error) if is_forbidden(&error) => {}
            annotated => return annotated,
        }
    }
    let key = fleet.key();
    let mut manifest = DecisionSpec::new(&key.name, action, wave, token).manifest();
    let owner = json!({"apiVersion": api::API_VERSION, "kind": api::FLEET.name, "name": key.name, "uid": fleet.stored.uid});
    manifest["metadata"]["ownerReferences"] = json!([owner]);
    let created = fleet
        .hub
        .create(api::DECISION, &key.scope(), &manifest)
        .await;
    let created = created.with_context(|| format!("can't decide on fleet {key}"))?;
    let is_signed = StoredDecision::of(&created).is_some_and(|it| it.spec.by.is_some());
    ensure!(
        is_signed || !needs_second_person,
        "the hub doesn't call the operator's webhook, so nobody knows who decides, and the \
         decision counts for nothing. Install the chart with webhook.enabled"
    );
    Ok(())
}

fn print_first_of_two(signatures: &Signatures) -> anyhow::Result<()> {
    output::print(format!(
        "Signed so far by {}. The hub doesn't know who made all of this change, so another person \
         must run the same command, and one of you must not have edited the fleet.\n",
        output::one_line(&signatures.by.join(", "))
    ))
}

pub async fn lift(mut fleet: Fleet<'_>, args: &LiftArgs) -> anyhow::Result<()> {
    let pending = fleet.status().pending_lift.clone();
    let pending = pending
        .filter(|it| it.token == args.token)
        .with_context(|| {
            let see = fleet.command("status");
            format!("no lift with that token is pending, so nothing is changed; see: {see}")
        })?;
    send(&mut fleet, Action::Lift, "", &pending.token).await?;
    let has_acted = |status: &FleetStatus| status.pending_lift.as_ref() != Some(&pending);
    fleet.await_operator(has_acted).await?;
    match &fleet.status().pending_lift {
        Some(now) if now.token != pending.token => bail!(
            "other members would lose their protection by now; see: {}",
            fleet.command("status")
        ),
        Some(now) if !now.signatures.by.is_empty() => print_first_of_two(&now.signatures),
        _ => output::print(format!(
            "Lifted the protection of the members on: {}\n",
            pending.clusters.join(", ")
        )),
    }
}

pub async fn approve(mut fleet: Fleet<'_>, args: &Args) -> anyhow::Result<()> {
    let Args { wave, revision } = args;
    let survey = check(&fleet, args).await?;
    let Some(pending) = fleet.status().pending_approval(wave).cloned() else {
        return output::print(format!(
            "Wave {wave} waits for no approval of revision {revision}, so nothing is changed.\n"
        ));
    };
    send(&mut fleet, Action::Approve, wave, &pending.token).await?;
    let has_acted = |status: &FleetStatus| status.pending_approval(wave) != Some(&pending);
    fleet.await_operator(has_acted).await?;
    if let Some(now) = fleet.status().pending_approval(wave) {
        ensure!(
            now.token == pending.token,
            "the changes of wave {wave} are others by now, and need a new approval; see: {}",
            fleet.command("status")
        );
        if let Some(signatures) = now.signatures.as_ref().filter(|it| !it.by.is_empty()) {
            return print_first_of_two(signatures);
        }
    }

    let released = match &survey {
        Some(survey) => {
            let members = survey
                .members
                .iter()
                .filter(|member| member.approved_with.as_ref() == Some(wave));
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

pub async fn skip(mut fleet: Fleet<'_>, args: &Args) -> anyhow::Result<()> {
    let Args { wave, revision } = args;
    let survey = check(&fleet, args).await?;
    let status = fleet.status();
    let name = status.revision.clone().unwrap_or_default();
    let has_finished = status.has_finished();
    if status.passed_waves.contains(wave) || has_finished && status.current_wave.is_none() {
        return output::print(format!(
            "Wave {wave} has passed revision {revision} already, so nothing is changed.\n"
        ));
    }
    ensure!(
        !status.has_failed(),
        "revision {revision} has failed, and a skip ends no failure. Go back, or try it again first: {}",
        fleet.command("retry")
    );
    let pending = status.pending_approval(wave);
    let takes_two = pending
        .and_then(|it| it.signatures.as_ref())
        .is_some_and(|it| it.needed > 1);
    let token = controls::revision_token(*revision, &name);
    send(&mut fleet, Action::Skip, wave, &token).await?;
    let has_acted = |status: &FleetStatus| {
        status.current_wave.as_ref() != Some(wave) || status.passed_waves.contains(wave)
    };
    if takes_two {
        return output::print(format!(
            "Your skip of wave {wave} is stored. The hub doesn't know who made all of this change, \
             so it counts once two people have run this command; see: {}\n",
            fleet.command("status")
        ));
    }
    fleet.await_operator(has_acted).await?;

    output::print(format!(
        "Skipped wave {wave} for revision {revision}: no later wave waits for its proof.\n"
    ))?;
    if let Some((next, clusters)) = survey.as_ref().and_then(|survey| next_after(survey, wave)) {
        output::print(format!(
            "That releases wave {}: {}\n",
            next.name,
            clusters.join(", ")
        ))?;
        if fleet.status().pending_approval(&next.name).is_some() {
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
        fleet
            .stored
            .is_observed(survey.as_ref().map(|it| &it.revision)),
        "the fleet has a change that the operator has not acted on yet, so nothing is changed; see: {see}"
    );
    let current = fleet.status().revision_number.unwrap_or(0);
    ensure!(
        current == *revision,
        "the fleet's revision is {current}, not {revision}, so nothing is changed; see: {see}"
    );
    Ok(survey)
}
