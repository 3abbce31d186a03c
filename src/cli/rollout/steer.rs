//! `rollout abort`, `pause`, `resume`, `retry` and `restart`.

use anyhow::{bail, ensure};
use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::{fleet::Fleet, gitops};
use crate::{
    api::{
        FleetStatus,
        fleet::controls::{self, ABORT, CHANGE_CAUSE, RESTARTED_AT, RETRY},
    },
    cli::output,
};

pub async fn abort(mut fleet: Fleet<'_>) -> anyhow::Result<()> {
    // The status names the revision, and may be about to name a newer one.
    fleet.await_operator(|_| true).await?;
    let (key, status) = (fleet.key().clone(), fleet.status());
    let (Some(number), Some(revision)) = (status.revision_number, &status.revision) else {
        bail!("the operator has not acted on fleet {key} yet, so there is nothing to abort");
    };
    if status.failed_revision.is_some() {
        return output::print(format!(
            "Revision {number} of fleet {key} is rolled back already.\n"
        ));
    }
    ensure!(
        status.last_good.is_some(),
        "no revision of fleet {key} has finished, so there is nothing to go back to. To stop it, run: {}",
        fleet.command("pause")
    );
    let too_late = format!(
        "revision {number} of fleet {key} has finished, so there is nothing to abort. To go back, run: {} --now",
        fleet.command("undo")
    );
    ensure!(!is_over(status), too_late);

    let request = controls::request(
        &controls::revision_token(number, revision),
        Timestamp::now(),
    );
    fleet.annotate(ABORT, request.into()).await?;
    let has_acted = |status: &FleetStatus| status.failed_revision.is_some() || is_over(status);
    fleet.await_operator(has_acted).await?;
    ensure!(!is_over(fleet.status()), too_late);
    fleet.note_if_paused();
    output::print(format!(
        "Aborted revision {number} of fleet {key}. Each member goes back to what it ran before, whatever its window.\n\
         The fleet's spec still has the change; to take that back too, run: {}\n",
        fleet.command("undo")
    ))
}

/// The revision has finished, and no member is taking it late.
fn is_over(status: &FleetStatus) -> bool {
    status.has_finished() && status.current_wave.is_none() && !status.has_failed()
}

pub async fn pause(mut fleet: Fleet<'_>) -> anyhow::Result<()> {
    let key = fleet.key().clone();
    if fleet.spec()?.rollout.is_paused() {
        return output::print(format!("Fleet {key} is paused already.\n"));
    }
    fleet.warn_if_synced(&["rollout", "paused"]);
    fleet
        .merge(json!({"spec": {"rollout": {"paused": true}}}))
        .await?;
    output::print(format!(
        "Paused fleet {key}. A change that is under way runs on, and no other begins.\n"
    ))
}

pub async fn resume(mut fleet: Fleet<'_>) -> anyhow::Result<()> {
    let key = fleet.key().clone();
    if !fleet.spec()?.rollout.is_paused() {
        return output::print(format!("Fleet {key} is not paused.\n"));
    }
    fleet.warn_if_synced(&["rollout", "paused"]);
    fleet
        .merge(json!({"spec": {"rollout": {"paused": null}}}))
        .await?;
    output::print(format!("Resumed fleet {key}.\n"))
}

pub async fn retry(mut fleet: Fleet<'_>) -> anyhow::Result<()> {
    let (key, number) = (
        fleet.key().clone(),
        fleet.status().revision_number.unwrap_or(0),
    );
    ensure!(
        fleet.status().has_failed(),
        "the rollout of fleet {key} has not failed, so there is nothing to retry"
    );
    fleet.annotate(RETRY, now()).await?;
    fleet.await_operator(|status| !status.has_failed()).await?;
    fleet.note_if_paused();
    output::print(format!("Trying revision {number} of fleet {key} again.\n"))
}

pub async fn restart(mut fleet: Fleet<'_>) -> anyhow::Result<()> {
    let key = fleet.key().clone();
    ensure!(
        !fleet.status().has_failed(),
        "the rollout of fleet {key} has failed, and a restart would bring that change to its \
         members again. Mend it, or run: {}",
        fleet.command("undo")
    );
    let restart = json!({"deployment": {"podAnnotations": {RESTARTED_AT: now()}}});
    for (index, entry) in fleet.spec()?.overrides.iter().enumerate() {
        let mut overridden = restart.clone();
        entry.apply_to(&mut overridden);
        let stamp = |spec: &Value| spec["deployment"]["podAnnotations"][RESTARTED_AT].clone();
        if stamp(&overridden) != stamp(&restart) {
            output::note(format!(
                "warning: spec.overrides[{index}] replaces {RESTARTED_AT}, so its clusters keep their pods"
            ));
        }
    }
    if let Some(tool) = gitops::owner(&fleet.object.json()["metadata"]) {
        output::note(format!(
            "note: {tool} applies this fleet. If it removes the pod annotation {RESTARTED_AT}, the pods restart once more"
        ));
    }
    // The cause of the last change would otherwise be taken for this one's.
    let metadata = json!({"annotations": {CHANGE_CAUSE: null}});
    fleet
        .merge(json!({"metadata": metadata, "spec": {"template": {"spec": restart}}}))
        .await?;
    fleet.note_if_paused();
    output::print(format!(
        "Restarting the pods of fleet {key}, wave by wave.\n"
    ))
}

fn now() -> Value {
    format!("{:.3}", Timestamp::now()).into()
}
