//! Kubernetes Events.

use std::{sync::Arc, time::Duration};

use k8s_openapi::{
    api::core::v1::{self as core, EventSource, ObjectReference},
    apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time},
};
use kube::{Api, api::PostParams};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::{cluster_client::ClusterClient, pace::Pace, task::spawn_until};
use crate::{
    meta::{self, Event, Key, Kind, Result, event::WARNING},
    telemetry::metrics::METRICS,
};

/// Normal Events are paced, and one that would be half a minute late is dropped.
const NORMAL_PER_SECOND: u32 = 5;
const NORMAL_BACKLOG: usize = 150;
/// Warnings go one after the other, as fast as the hub takes them.
const WARNING_BACKLOG: usize = 10_000;

/// The object that an Event is about.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub kind: Kind,
    pub key: &'a Key,
    pub uid: &'a str,
}

#[derive(Clone)]
pub struct Events {
    component: &'static str,
    client: Arc<dyn Fn() -> Result<ClusterClient> + Send + Sync>,
    /// Boxed, as a channel holds room for many items even while it is empty.
    normal: mpsc::Sender<Box<core::Event>>,
    warnings: mpsc::Sender<Box<core::Event>>,
}

impl Events {
    pub fn start(
        component: &'static str,
        client: impl Fn() -> Result<ClusterClient> + Send + Sync + 'static,
        stop: &CancellationToken,
    ) -> Self {
        let (normal, mut waiting_normal) = mpsc::channel(NORMAL_BACKLOG);
        let (warnings, mut waiting_warnings) = mpsc::channel(WARNING_BACKLOG);
        let events = Self {
            component,
            client: Arc::new(client),
            normal,
            warnings,
        };
        let writer = events.clone();
        spawn_until(stop, async move {
            let pace = Pace::new(NORMAL_PER_SECOND, Duration::from_secs(1));
            while let Some(event) = waiting_normal.recv().await {
                tokio::time::sleep(pace.book()).await;
                writer.create(&event).await;
            }
        });
        let writer = events.clone();
        spawn_until(stop, async move {
            while let Some(event) = waiting_warnings.recv().await {
                writer.create(&event).await;
            }
        });
        events
    }

    /// For an Event that says what a status says too. It may be late, or dropped in a flood of its
    /// type.
    pub fn post(&self, subject: Subject<'_>, event: Event) {
        let backlog = if event.type_ == WARNING {
            &self.warnings
        } else {
            &self.normal
        };
        if backlog
            .try_send(self.log_and_stamp(subject, event))
            .is_err()
        {
            METRICS.events_dropped.inc();
        }
    }

    /// For an Event that users rely on.
    pub async fn record(&self, subject: Subject<'_>, event: Event) {
        self.create(&self.log_and_stamp(subject, event)).await;
    }

    fn log_and_stamp(&self, subject: Subject<'_>, event: Event) -> Box<core::Event> {
        let Subject { kind, key, uid } = subject;
        tracing::info!(kind = kind.name, object = %key, reason = event.reason, "{}", event.message);
        let now = Time(meta::now());
        Box::new(core::Event {
            metadata: ObjectMeta {
                namespace: Some(key.namespace.to_string()),
                generate_name: Some(format!("{}-", key.name)),
                ..Default::default()
            },
            involved_object: ObjectReference {
                api_version: Some(kind.api_version.into()),
                kind: Some(kind.name.into()),
                namespace: Some(key.namespace.to_string()),
                name: Some(key.name.to_string()),
                uid: Some(uid.into()),
                ..Default::default()
            },
            type_: Some(event.type_.into()),
            reason: Some(event.reason),
            message: Some(event.message),
            source: Some(EventSource {
                component: Some(self.component.into()),
                host: None,
            }),
            reporting_component: Some(self.component.into()),
            first_timestamp: Some(now.clone()),
            last_timestamp: Some(now),
            count: Some(1),
            ..Default::default()
        })
    }

    async fn create(&self, event: &core::Event) {
        let namespace = event.metadata.namespace.as_deref().unwrap_or_default();
        let create = async {
            let api = Api::namespaced((self.client)()?.kube, namespace);
            Result::Ok(api.create(&PostParams::default(), event).await?)
        };
        if let Err(error) = create.await {
            METRICS.events_dropped.inc();
            tracing::warn!(namespace, %error, "can't record an Event");
        }
    }
}
