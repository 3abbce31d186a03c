//! Deleting a Horizon's children from its target, and giving up on that in bounded time.

use std::time::Duration;

use futures::future::join_all;
use tokio::time::Instant;

use super::{
    failure::Failure,
    pass::{FINALIZER, Pass},
    plan::ownership::Owner,
    steps::SECRETS,
};
use crate::{
    api::{conditions::Finding, reason::Reason, references},
    clusters::{
        Session, hub::StoredHorizon, left_behind::LeftBehind, live::Live, registry::Unavailable,
    },
    k8s::{client::ApiError, events::Event},
    meta::kinds,
    render::{Dashboard, Inputs, labels},
};

const KEEP_CHILDREN: &str = "horizon.c5c3.io/keep-children";
const WHILE_STUCK: Duration = Duration::from_secs(5);

pub fn keeps_children(horizon: &StoredHorizon) -> bool {
    horizon
        .annotations
        .get(KEEP_CHILDREN)
        .is_some_and(|value| value == "true")
}

pub async fn run(pass: &mut Pass<'_>) {
    let (controller, horizon) = (pass.controller, pass.horizon);
    controller.probes.forget(&horizon.key);
    if !horizon
        .finalizers
        .iter()
        .any(|finalizer| finalizer == FINALIZER)
    {
        return pass.withhold(Duration::MAX);
    }
    if keeps_children(horizon) {
        let message = format!(
            "the children stay on cluster {}, as {KEEP_CHILDREN} asks",
            horizon.cluster
        );
        controller
            .events
            .record(
                pass.subject(),
                Event::normal(Reason::RemoteChildrenKept, message),
            )
            .await;
    } else if let Err(obstacle) = clear(pass).await {
        let timeout = controller.options.teardown_timeout;
        let waited = controller
            .stuck_since
            .entry(horizon.key.clone())
            .or_insert_with(Instant::now)
            .elapsed();
        if waited < timeout {
            pass.again_within(WHILE_STUCK.min(timeout - waited));
            return match obstacle {
                Obstacle::Passing => pass.withhold(Duration::from_secs(1)),
                Obstacle::Lasting(reason, why) => {
                    let seconds = timeout.as_secs();
                    let way_out = format!(
                        "deletion waits up to {seconds} s, or ends now with the annotation {KEEP_CHILDREN}=true"
                    );
                    pass.alert(
                        SECRETS.condition,
                        Finding::no(reason, format!("{way_out}: {why}")),
                    );
                }
            };
        }
        if let Err(failure) = abandon(pass).await {
            return pass.fail(SECRETS, failure);
        }
    }
    for event in std::mem::take(&mut pass.announcements) {
        controller.events.record(pass.subject(), event).await;
    }
    let others = horizon
        .finalizers
        .iter()
        .map(String::as_str)
        .filter(|finalizer| *finalizer != FINALIZER);
    match pass.set_finalizers(others).await {
        Err(error) if !error.is_not_found() => {
            pass.fail(SECRETS, Failure::of_request("remove the finalizer", &error))
        }
        _ => {
            // The reply to the last finalizer's removal doesn't show it.
            let is_last = horizon.finalizers.len() == 1;
            controller
                .hub
                .horizons
                .forget(&horizon.key, |known| is_last && known.uid == horizon.uid);
            pass.withhold(Duration::MAX);
        }
    }
}

enum Obstacle {
    Passing,
    Lasting(Reason, String),
}

async fn clear(pass: &mut Pass<'_>) -> Result<(), Obstacle> {
    let (controller, horizon) = (pass.controller, pass.horizon);
    let session = controller
        .session_for(&horizon.cluster, &horizon.key)
        .map_err(|unavailable| match unavailable {
            Unavailable::Pending => Obstacle::Passing,
            Unavailable::Because { message, .. } => {
                Obstacle::Lasting(Reason::TargetClusterUnavailable, message)
            }
        })?;
    let refused = |failure: Failure| match failure.transient {
        true => Obstacle::Passing,
        false => Obstacle::Lasting(Reason::TeardownRefused, failure.message),
    };
    let hub = controller
        .hub
        .id()
        .await
        .map_err(|error| refused(Failure::of_request("read the hub's id", &error)))?;
    pass.follow_move(&session).await.map_err(refused)?;
    let deleted = delete_children(
        &session,
        Owner {
            key: &horizon.key,
            uid: &horizon.uid,
            hub: Some(hub),
        },
    )
    .await;
    deleted.map_err(|error| refused(Failure::of_request("delete the children", &error)))
}

/// Asks the server, not a cache, and doesn't wait for the objects to vanish.
pub async fn delete_children(session: &Session, owner: Owner<'_>) -> Result<(), ApiError> {
    let selector = crate::meta::labels::query(&labels::owner(owner.key));
    let served = kinds::CHILDREN
        .into_iter()
        .filter(|kind| session.serves(*kind));
    let lists = served.map(|kind| {
        let selector = &selector;
        async move {
            (
                kind,
                session
                    .connection
                    .list(kind, &owner.key.scope(), selector)
                    .await,
            )
        }
    });
    let mut outcome = Ok(());
    for (kind, list) in join_all(lists).await {
        let objects = match list {
            Ok(objects) => objects,
            // Of an optional kind that we may not list, we have made none.
            Err(error)
                if error.is_not_found()
                    || error.is_forbidden() && !kinds::ALWAYS_MADE.contains(&kind) =>
            {
                continue;
            }
            Err(error) => {
                outcome = outcome.and(Err(error));
                continue;
            }
        };
        for object in objects
            .iter()
            .filter(|object| owner.owns(&Live::of(kind, object)))
        {
            outcome = outcome.and(
                session
                    .connection
                    .delete(kind, &object.meta.key(), &object.meta.uid)
                    .await,
            );
        }
    }
    outcome
}

async fn abandon(pass: &Pass<'_>) -> Result<(), Failure> {
    let (controller, horizon) = (pass.controller, pass.horizon);
    let record = LeftBehind::new(
        &horizon.key,
        &horizon.cluster,
        horizon.status.cluster_id.as_deref().unwrap_or_default(),
    );
    let sequel = match record.record(&controller.hub).await {
        Ok(()) => "they are deleted when that cluster returns".into(),
        Err(error) if error.is_transient() => {
            return Err(Failure::of_request(
                "record the children left behind",
                &error,
            ));
        }
        Err(error) => format!("delete them by hand, as the hub can't record them ({error})"),
    };
    let mut left = Vec::new();
    if let Ok(spec) = &horizon.spec
        && let Ok(spec) = crate::api::validate::Validated::new(&horizon.key.name, spec)
    {
        let dashboard = Dashboard::new(&horizon.key, spec, &controller.options.render);
        left.extend(
            crate::render::table::children(&dashboard)
                .iter()
                .map(|child| format!("{} {}", child.kind, child.name)),
        );
    }
    left.push(format!(
        "any older settings and copies ({}*)",
        crate::render::names::copy_prefix(&horizon.key.name)
    ));
    let message = format!(
        "gave up on cluster {}; left in its namespace {}: {}; {sequel}",
        horizon.cluster,
        horizon.key.namespace,
        left.join(", ")
    );
    controller
        .events
        .record(
            pass.subject(),
            Event::warning(Reason::RemoteChildrenAbandoned, message),
        )
        .await;
    Ok(())
}
