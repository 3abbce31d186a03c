//! One pass over one registration, and the one place where its TargetCluster's status is written.

use std::{sync::Arc, time::Duration};

use super::{
    apply,
    context::Context,
    observe,
    plan::{self, Plan, REVIEW_PERIOD_WHEN_LACKING},
    status,
};
use crate::{
    api::{self, horizon::Placement},
    k8s::{client::Result, jittered},
};

const RETRY: Duration = Duration::from_secs(10);

/// Gives the time until the next pass.
#[tracing::instrument(name = "pass", skip_all, fields(cluster = &*name))]
pub async fn run(context: Arc<Context>, name: Arc<str>) -> Option<Duration> {
    let hub = &context.hub;
    hub.registry.secrets.synced().await;
    hub.horizons.synced().await;
    if !hub.registry.is_ours(&Placement::Target(name.clone())) {
        return None;
    }
    reconcile(&context, &name).await.unwrap_or_else(|error| {
        tracing::warn!(%error, "can't write the TargetCluster");
        Some(jittered(RETRY))
    })
}

async fn reconcile(context: &Context, name: &str) -> Result<Option<Duration>> {
    let hub = &context.hub;
    let key = hub.registry.key(name)?;
    let session = hub.registry.session(name);
    let observed = observe::observe(context, &key, &session).await;
    if observed.registration.is_none() {
        context.reviewed_at.remove(name);
    }
    let (work, registration) = match (plan::plan(&observed), &observed.registration) {
        (Plan::Report(work), Some(registration)) => (work, registration),
        (Plan::Delete { uid }, _) => {
            hub.connection()?
                .delete(api::TARGET_CLUSTER, &key, &uid)
                .await?;
            return Ok(None);
        }
        _ => return Ok(None),
    };
    let outcome = apply::apply(context, registration, session.as_deref().ok(), &work).await?;

    let stored = observed.stored.clone()?;
    let status = status::status(&observed, registration, &outcome);
    let uid = outcome
        .uid
        .as_ref()
        .or(stored.as_ref().map(|stored| &stored.meta.uid));
    if let Some(uid) = uid
        && stored.as_ref().is_none_or(|stored| stored.status != status)
    {
        let connection = hub.connection()?;
        context
            .targets
            .keep(connection.set_status(api::TARGET_CLUSTER, &key, uid, status))
            .await?;
    }
    let renewal = status::next_renewal(&observed, registration, &outcome);
    Ok(Some(
        jittered(REVIEW_PERIOD_WHEN_LACKING).min(renewal.unwrap_or(Duration::MAX)),
    ))
}
