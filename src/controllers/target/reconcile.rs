//! One reconcile of one registration, and the one place where its TargetCluster's status is written.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use kube::runtime::controller::Action;
use tokio::time::Instant;

use super::{
    apply,
    context::{Context, Search},
    observe,
    observed::Observed,
    plan::{self, Plan, REVIEW_PERIOD_WHEN_LACKING},
    status,
};
use crate::{
    api::{self, Placement, TargetClusterStatus},
    client::jittered,
    meta::{ApiError, Key, Result},
};

const RETRY: Duration = Duration::from_secs(10);
const SETTLED_PERIOD: Duration = Duration::from_mins(2);

#[tracing::instrument(name = "reconcile", skip_all, fields(cluster = &*cluster.name))]
pub async fn reconcile(cluster: Arc<Key>, context: Arc<Context>) -> Result<Action> {
    let (hub, context, name) = (&context.hub, &*context, &*cluster.name);
    if !hub.registry.is_ours(&Placement::target(name)) {
        return Ok(Action::await_change());
    }
    hub.own_horizons.complete().await;
    let key = hub.registry.key(name)?;
    let session = hub.registry.session(name);
    let signs = session
        .as_ref()
        .map(|it| it.signs_of_unclaimed.load(Ordering::Relaxed));
    let observed = observe::observe(context, &key, &session).await;
    if observed.registration.is_none() {
        context.forget(name);
    }
    let (work, registration) = match (plan::plan(&observed), &observed.registration) {
        (Plan::Report(work), Some(registration)) => (work, registration),
        (Plan::Delete { version }, _) => {
            hub.client()?
                .delete_unchanged(api::TARGET_CLUSTER, &key, &version)
                .await?;
            return Ok(Action::await_change());
        }
        (Plan::ReportUnregistered, _) => {
            publish(
                context,
                &key,
                &observed,
                None,
                status::unregistered(&observed),
            )
            .await?;
            return Ok(Action::await_change());
        }
        _ => return Ok(Action::await_change()),
    };
    let outcome = apply::apply(context, registration, session.as_deref().ok(), &work).await?;

    let status = status::status(&observed, registration, &outcome);
    let is_sound = status.conditions.0.iter().all(|it| it.status == "True");
    let is_settled = session
        .as_ref()
        .is_ok_and(|session| session.client.state.is_settled());
    let period = if is_sound && is_settled {
        SETTLED_PERIOD
    } else {
        REVIEW_PERIOD_WHEN_LACKING
    };
    publish(context, &key, &observed, outcome.uid.as_ref(), status).await?;
    if let (Ok(session), Ok(signs), Some(_)) = (&session, signs, &observed.unclaimed) {
        let search = Search {
            session: Arc::downgrade(session),
            at: Instant::now(),
            signs,
            left_behind: observed.left_behind.clone(),
        };
        context.searches.insert(key.name.clone(), search);
    }
    let renewal = status::next_renewal(&observed, registration, &outcome);
    Ok(Action::requeue(
        jittered(period).min(renewal.unwrap_or(Duration::MAX)),
    ))
}

pub fn error_policy(cluster: &Key, error: &ApiError, _: &Context) -> Action {
    tracing::warn!(%cluster, %error, "trying again");
    Action::requeue(jittered(RETRY))
}

/// `written` is the TargetCluster's UID, if this reconcile has written it.
async fn publish(
    context: &Context,
    key: &Key,
    observed: &Observed,
    written: Option<&String>,
    status: TargetClusterStatus,
) -> Result<()> {
    let stored = observed.stored.clone()?;
    if let Some(uid) = written.or(stored.as_ref().map(|stored| &stored.meta.uid))
        && stored.as_ref().is_none_or(|stored| stored.status != status)
    {
        let client = context.hub.client()?;
        let _permit = context.statuses.acquire().await;
        let write = client.patch_status(api::TARGET_CLUSTER, key, uid, status);
        context.hub.targets.keep(write).await?;
    }
    Ok(())
}
