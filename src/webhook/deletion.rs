//! The webhook that lets a Horizon be deleted only once its dashboard is sure to stay, where that was
//! asked for.
//!
//! The chart sends it only those deletions, so that any other goes through while the operator is down.

use std::time::Duration;

use serde_json::json;
use tokio::time::{sleep, timeout};

use super::review::{Answer, Request};
use crate::{
    api::{self, DeletionPolicy, FieldError, Placement, StoredHorizon, deletion::KEEP_CHILDREN},
    client::ClusterClient,
    meta::{Key, Result},
};

/// Within the API server's ten seconds for a webhook.
const DEADLINE: Duration = Duration::from_secs(8);
const POLL: Duration = Duration::from_millis(100);

/// `hub` may write though this replica is not the leader.
pub async fn validate(hub: &ClusterClient, request: &Request) -> Answer {
    let horizon = StoredHorizon::of(&request.object);
    let has_policy = horizon.deletion_policy == DeletionPolicy::Keep;
    let prepare = async {
        match horizon.placement {
            _ if request.is_dry_run => Ok(()),
            Placement::Hub if has_policy && !request.orphans() => {
                await_release(hub, &horizon.key).await
            }
            Placement::Target(_) if request.orphans() && !has_policy => {
                note_keep(hub, &horizon).await
            }
            _ => Ok(()),
        }
    };
    let problem = match timeout(DEADLINE, prepare).await {
        Ok(Ok(())) => return Answer::default(),
        Ok(Err(error)) => error.to_string(),
        Err(_) => "the operator has not prepared for that in time".into(),
    };
    let detail =
        format!("it is not deleted, as its dashboard is not sure to stay: {problem}; try again");
    FieldError::forbidden("metadata.deletionTimestamp", detail).into()
}

/// Until then, the garbage collector would delete the children.
async fn await_release(hub: &ClusterClient, key: &Key) -> Result<()> {
    while let Some(object) = hub.get(api::HORIZON, key).await? {
        let horizon = StoredHorizon::of(&object);
        if horizon.status.released_generation == Some(horizon.generation) {
            break;
        }
        sleep(POLL).await;
    }
    Ok(())
}

/// The garbage collector ends an orphaning at once, and leaves no trace for a leader that was away.
async fn note_keep(hub: &ClusterClient, horizon: &StoredHorizon) -> Result<()> {
    let patch = json!({"metadata": {"uid": horizon.uid, "annotations": {KEEP_CHILDREN: "true"}}});
    hub.merge_patch(api::HORIZON, &horizon.key, &patch)
        .await
        .map(drop)
}
