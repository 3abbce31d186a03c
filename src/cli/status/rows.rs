//! What `status` says of one Horizon or fleet.

use k8s_openapi::jiff::Timestamp;
use serde::Serialize;

use crate::{
    api::{
        FleetStatus, Reason, StoredHorizon,
        conditions::{AVAILABLE, LOGIN_WORKS, READY},
        fleet::member,
    },
    cli::{
        output,
        rollout::status::report::tone_of_fleet,
        table::{self, Screen, Tone},
    },
    meta::Object,
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct HorizonRow {
    pub namespace: String,
    pub name: String,
    /// Null on the hub.
    cluster: Option<String>,
    pub fleet: Option<String>,
    ready: bool,
    /// Null while it is unknown.
    available: Option<bool>,
    /// Null without a login check, and while it is unknown.
    login_works: Option<bool>,
    ready_pods: Option<i32>,
    desired_pods: Option<i32>,
    image: String,
    running_image: Option<String>,
    endpoint: Option<String>,
    reason: Option<String>,
    pub message: Option<String>,
    /// Since when it has been ready, or has failed in this step.
    since: Option<Timestamp>,
}

impl HorizonRow {
    pub const HEADER: &[&str] = &[
        "NAMESPACE",
        "NAME",
        "CLUSTER",
        "READY",
        "IMAGE",
        "ENDPOINT",
        "REASON",
        "PODS",
        "SINCE",
        "MESSAGE",
    ];

    pub fn of(horizon: &StoredHorizon) -> Self {
        let (is_current, status) = (horizon.is_observed(), &horizon.status);
        let available = status.conditions.get(AVAILABLE);
        let failing = if status.reason.as_deref() == Some(Reason::NoReadyPod.as_str()) {
            available
        } else {
            status.conditions.first_failing()
        };
        let login = status
            .conditions
            .get(LOGIN_WORKS)
            .filter(|login| is_current && login.status != "Unknown");
        let failing = failing
            .or(login.filter(|login| login.status == "False"))
            .filter(|_| is_current);
        let reason = match failing {
            Some(condition) => Some(condition.reason.clone()),
            None if horizon.is_deleting => Some(Reason::Deleting.to_string()),
            None if !is_current => Some(Reason::NotObservedYet.to_string()),
            None => None,
        };
        let shown = failing.or(status.conditions.get(READY).filter(|_| is_current));
        Self {
            namespace: horizon.key.namespace.to_string(),
            name: horizon.key.name.to_string(),
            cluster: horizon.placement.target_name().map(Into::into),
            fleet: horizon.annotations.get(member::FLEET).cloned(),
            ready: is_current && status.conditions.is_true(READY),
            available: available
                .filter(|it| it.status != "Unknown")
                .map(|it| it.status == "True"),
            login_works: login.map(|login| login.status == "True"),
            ready_pods: status.ready_pods,
            desired_pods: status.desired_pods,
            image: horizon
                .spec
                .as_ref()
                .map(|spec| spec.image.reference())
                .unwrap_or_default(),
            reason,
            message: failing.map(|condition| condition.message.clone()),
            since: shown.map(|condition| condition.last_transition_time.0),
            running_image: status.image.clone(),
            endpoint: status.endpoint.clone(),
        }
    }

    pub fn is_failing(&self) -> bool {
        !self.ready || self.login_works == Some(false)
    }

    pub fn tone(&self) -> Tone {
        let is_changing = [
            Reason::NotObservedYet,
            Reason::WaitingForDeployment,
            Reason::Deleting,
        ]
        .iter()
        .any(|reason| self.reason.as_deref() == Some(reason.as_str()));
        if !self.is_failing() {
            Tone::Good
        } else if is_changing {
            Tone::Busy
        } else {
            Tone::Bad
        }
    }

    /// The word under which a summary counts it.
    pub fn state(&self) -> String {
        self.reason
            .clone()
            .filter(|_| self.is_failing())
            .unwrap_or_else(|| if self.ready { "ready" } else { "not ready" }.into())
    }

    pub fn cluster(&self) -> &str {
        self.cluster.as_deref().unwrap_or("(hub)")
    }

    pub fn cells(&self, now: Timestamp) -> Vec<String> {
        let pods = self.ready_pods.zip(self.desired_pods);
        vec![
            self.namespace.clone(),
            self.name.clone(),
            self.cluster().into(),
            if self.ready { "True" } else { "False" }.into(),
            self.image.clone(),
            self.endpoint.clone().unwrap_or_default(),
            self.reason.clone().unwrap_or_default(),
            pods.map(|(ready, desired)| format!("{ready}/{desired}"))
                .unwrap_or_default(),
            self.since
                .map(|at| output::age(at, now))
                .unwrap_or_default(),
            self.message.clone().unwrap_or_default(),
        ]
    }
}

#[derive(Serialize)]
pub struct FleetRow {
    pub namespace: String,
    pub name: String,
    desired: i64,
    updated: i64,
    ready: i64,
    wave: Option<String>,
    pub reason: String,
    message: String,
    /// Since when it has been ready, or not.
    since: Option<Timestamp>,
    #[serde(skip)]
    pub is_ready: bool,
    #[serde(skip)]
    pub tone: Tone,
}

impl FleetRow {
    pub const HEADER: &[&str] = &[
        "NAMESPACE",
        "FLEET",
        "UPDATED",
        "READY",
        "WAVE",
        "REASON",
        "SINCE",
        "MESSAGE",
    ];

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
            since: ready.map(|ready| ready.last_transition_time.0),
            is_ready: ready.is_some_and(|ready| ready.status == "True"),
            tone: ready.map_or(Tone::Busy, |_| tone_of_fleet(&status)),
            wave: status.current_wave,
        }
    }

    pub fn cells(&self, now: Timestamp, screen: Screen) -> Vec<String> {
        let [mut updated, ready] =
            [self.updated, self.ready].map(|count| format!("{count}/{}", self.desired));
        if screen.is_terminal() {
            let [done, all] = [self.updated, self.desired].map(|it| it.try_into().unwrap_or(0));
            updated = format!("{} {updated}", table::bar(done, all));
        }
        vec![
            self.namespace.clone(),
            self.name.clone(),
            updated,
            ready,
            self.wave.clone().unwrap_or_default(),
            self.reason.clone(),
            self.since
                .map(|at| output::age(at, now))
                .unwrap_or_default(),
            self.message.clone(),
        ]
    }
}
