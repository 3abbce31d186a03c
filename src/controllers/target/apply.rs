//! Carries a plan's work out.

use serde_json::json;
use tokio::time::Instant;

use super::{
    context::Context,
    observe::Registration,
    plan::{REPORTED_VERSION, Work},
    renewal,
};
use crate::{
    api,
    clusters::{access::Review, session::Session},
    k8s::client::{Meta, Result},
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
            outcome.renewal = Some(renewal::renew(&context.hub, &registration.meta, session).await);
        }
        if work.review_permissions {
            match context
                .access
                .review(&session.connection, &registration.namespaces)
                .await
            {
                Err(error) if error.is_transient() => return Err(error),
                review => outcome.review = Some(review),
            }
            context
                .reviewed_at
                .insert(registration.meta.key().name, Instant::now());
        }
    }
    if work.write_metadata {
        outcome.uid = Some(write_metadata(context, &registration.meta).await?);
    }
    Ok(outcome)
}

async fn write_metadata(context: &Context, secret: &Meta) -> Result<String> {
    let manifest = json!({
        "apiVersion": api::TARGET_CLUSTER.api_version,
        "kind": api::TARGET_CLUSTER.name,
        "metadata": {
            "name": secret.name,
            "labels": secret.labels,
            "annotations": {REPORTED_VERSION: secret.resource_version},
            "ownerReferences": [{"apiVersion": "v1", "kind": "Secret", "name": secret.name, "uid": secret.uid}],
        },
        "spec": {},
    });
    let (hub, key) = (context.hub.connection()?, secret.key());
    let written = context
        .targets
        .keep(hub.apply(api::TARGET_CLUSTER, &key, &manifest))
        .await?;
    Ok(written.meta.uid)
}
