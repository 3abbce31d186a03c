//! Carries a plan's work out.

use tokio::time::Instant;

use super::{
    context::Context,
    observed::Registration,
    plan::{Saving, TargetWrite, Work},
    renewal,
    saved::Saved,
};
use crate::{
    api,
    meta::{ErrorKind, Result, kinds},
    registry::{Session, registration::access::Review},
};

/// Each is `None` if the plan did not ask for it.
#[derive(Default)]
pub struct Outcome {
    pub renewal: Option<Result<()>>,
    pub review: Option<Result<Review>>,
    /// Of the TargetCluster.
    pub uid: Option<String>,
}

pub async fn apply(
    context: &Context,
    registration: &Registration,
    session: Option<&Session>,
    work: &Work,
) -> Result<Outcome> {
    let mut outcome = Outcome::default();
    if let Some(session) = session {
        if work.renew_token {
            let renewal = renewal::renew(&context.hub, &registration.meta, session).await;
            if renewal.is_ok() {
                context
                    .renewed_at
                    .insert(registration.meta.key().name, Instant::now());
            }
            outcome.renewal = Some(renewal);
        }
        if work.review_permissions {
            match context
                .access
                .review(&session.client, &registration.namespaces)
                .await
            {
                // The rest of the report doesn't wait for it.
                Err(error) if error.kind == ErrorKind::Throttled => {}
                Err(error) if error.is_transient() => return Err(error),
                review => {
                    outcome.review = Some(review);
                    context
                        .reviewed_at
                        .insert(registration.meta.key().name, Instant::now());
                }
            }
        }
    }
    let (hub, key) = (context.hub.client()?, registration.meta.key());
    if let Some(write) = &work.target {
        let request = async {
            match write {
                TargetWrite::Create(manifest) => {
                    hub.create(api::TARGET_CLUSTER, &key.scope(), manifest)
                        .await
                }
                TargetWrite::Patch(patch) => {
                    hub.merge_patch(api::TARGET_CLUSTER, &key, patch).await
                }
            }
        };
        outcome.uid = Some(context.hub.targets.keep(request).await?.meta.uid);
    }
    // The status doesn't depend on the copy, and the next reconcile tries again.
    if let Some(patch) = &work.copy
        && let Err(error) = hub.merge_patch(kinds::SECRET, &key, patch).await
    {
        tracing::warn!(%error, "can't copy the TargetCluster's labels and values to the registration");
    }
    let key = Saved::key(&key);
    match &work.saving {
        Some(Saving::Apply(manifest)) => drop(
            context
                .saved
                .keep(hub.apply(kinds::CONFIG_MAP, &key, manifest))
                .await?,
        ),
        Some(Saving::Delete { uid }) => hub.delete(kinds::CONFIG_MAP, &key, uid).await?,
        None => {}
    }
    Ok(outcome)
}
