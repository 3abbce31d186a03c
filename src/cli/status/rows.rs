//! What `status` says of one Horizon or fleet.

use serde::Serialize;

use crate::{
    api::{conditions::READY, fleet::FleetStatus, reason::Reason},
    clusters::stored::StoredHorizon,
    k8s::client::Object,
};

#[derive(Serialize)]
pub struct HorizonRow {
    namespace: String,
    name: String,
    /// Null on the hub.
    cluster: Option<String>,
    ready: bool,
    image: String,
    endpoint: Option<String>,
    reason: Option<String>,
    message: Option<String>,
}

impl HorizonRow {
    pub fn of(object: &Object) -> Self {
        let StoredHorizon {
            key,
            placement,
            spec,
            status,
            generation,
            is_deleting,
            ..
        } = StoredHorizon::of(object);
        let is_current = status.observed_generation == Some(generation);
        let failing = status.conditions.first_failing().filter(|_| is_current);
        let reason = match failing {
            Some(condition) => Some(condition.reason.clone()),
            None if is_deleting => Some(Reason::Deleting.to_string()),
            None if !is_current => Some(Reason::NotObservedYet.to_string()),
            None => None,
        };
        Self {
            namespace: key.namespace.to_string(),
            name: key.name.to_string(),
            cluster: placement.target_name().map(Into::into),
            ready: is_current && status.conditions.is_true(READY),
            image: spec.map(|spec| spec.image.reference()).unwrap_or_default(),
            reason,
            message: failing.map(|condition| condition.message.clone()),
            endpoint: status.endpoint,
        }
    }

    pub fn cells(&self) -> Vec<String> {
        vec![
            self.namespace.clone(),
            self.name.clone(),
            self.cluster.clone().unwrap_or("(hub)".into()),
            if self.ready { "True" } else { "False" }.into(),
            self.image.clone(),
            self.endpoint.clone().unwrap_or_default(),
            self.reason.clone().unwrap_or_default(),
        ]
    }
}

#[derive(Serialize)]
pub struct FleetRow {
    namespace: String,
    name: String,
    desired: i64,
    updated: i64,
    ready: i64,
    wave: Option<String>,
    reason: String,
    message: String,
}

impl FleetRow {
    pub fn of(object: &Object) -> Self {
        let meta = object.meta.clone();
        let status: FleetStatus = object.status().unwrap_or_default();
        let ready = status
            .conditions
            .get(READY)
            .filter(|_| status.observed_generation == Some(meta.generation));
        Self {
            namespace: meta.namespace,
            name: meta.name,
            desired: status.desired_members.unwrap_or(0),
            updated: status.updated_members.unwrap_or(0),
            ready: status.ready_members.unwrap_or(0),
            reason: ready.map_or(Reason::NotObservedYet.to_string(), |ready| {
                ready.reason.clone()
            }),
            message: ready.map(|ready| ready.message.clone()).unwrap_or_default(),
            wave: status.current_wave,
        }
    }

    pub fn cells(&self) -> Vec<String> {
        let [updated, ready] =
            [self.updated, self.ready].map(|count| format!("{count}/{}", self.desired));
        let wave = self.wave.clone().unwrap_or_default();
        vec![
            self.namespace.clone(),
            self.name.clone(),
            updated,
            ready,
            wave,
            self.reason.clone(),
            self.message.clone(),
        ]
    }
}
