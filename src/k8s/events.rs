//! Events on the hub.

use std::{fmt::Display, sync::Arc};

use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::{Pace, spawn_until};
use crate::{
    api::conditions::{bounded, now},
    clusters::hub::Hub,
    meta::kinds::{self, Key, Kind},
    telemetry::metrics::METRICS,
};

const SOURCE: &str = "horizon-controller";
const BACKLOG: usize = 256;

pub struct Event(Value);

/// The object that an Event is about.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub kind: Kind,
    pub key: &'a Key,
    pub uid: &'a str,
}

impl Subject<'_> {
    pub fn normal(self, reason: impl Display, message: impl Into<String>) -> Event {
        self.event("Normal", &reason.to_string(), message.into())
    }

    pub fn warning(self, reason: impl Display, message: impl Into<String>) -> Event {
        self.event("Warning", &reason.to_string(), message.into())
    }

    fn event(self, type_: &str, reason: &str, message: String) -> Event {
        let (Key { namespace, name }, time) = (self.key, now().to_string());
        tracing::info!(kind = self.kind.name, object = %self.key, reason, "{message}");
        Event(json!({
            "metadata": {"namespace": namespace, "generateName": format!("{name}-")},
            "involvedObject": {
                "apiVersion": self.kind.api_version,
                "kind": self.kind.name,
                "namespace": namespace,
                "name": name,
                "uid": self.uid,
            },
            "type": type_,
            "reason": reason,
            "message": bounded(message),
            "source": {"component": SOURCE},
            "reportingComponent": SOURCE,
            "firstTimestamp": time,
            "lastTimestamp": time,
            "count": 1,
        }))
    }
}

#[derive(Clone)]
pub struct Events {
    hub: Arc<Hub>,
    backlog: mpsc::Sender<Event>,
}

impl Events {
    pub fn start(hub: Arc<Hub>, stop: &CancellationToken) -> Self {
        let (backlog, mut waiting) = mpsc::channel(BACKLOG);
        let events = Self { hub, backlog };
        let writer = events.clone();
        spawn_until(stop, async move {
            let pace = Pace::new();
            while let Some(event) = waiting.recv().await {
                tokio::time::sleep(pace.book()).await;
                writer.record(event).await;
            }
        });
        events
    }

    /// For an Event that says what a status says too. It may be late, or dropped in a flood.
    pub fn post(&self, event: Event) {
        if self.backlog.try_send(event).is_err() {
            METRICS.events_dropped.inc();
        }
    }

    /// For an Event that users rely on.
    pub async fn record(&self, Event(event): Event) {
        let namespace = event["metadata"]["namespace"].as_str().unwrap_or_default();
        let create = async {
            self.hub
                .connection()?
                .create(kinds::EVENT, namespace, &event)
                .await
        };
        if let Err(error) = create.await {
            METRICS.events_dropped.inc();
            tracing::warn!(namespace, %error, "can't record an Event");
        }
    }
}
