//! The recent Events about some objects.

use k8s_openapi::{api::core::v1, jiff::Timestamp};
use serde::Deserialize;

use super::site::Site;
use crate::{
    cli::output,
    meta::{Scope, kinds},
    render::{names, table::CHILD_KINDS},
};

const MOST_SHOWN: usize = 15;

pub struct Event {
    pub kind: String,
    pub name: String,
    time: Option<Timestamp>,
    is_warning: bool,
    reason: String,
    message: String,
}

/// The oldest first.
pub async fn recent(
    site: &Site,
    scope: &Scope,
    is_wanted: impl Fn(&Event) -> bool,
) -> anyhow::Result<Vec<Event>> {
    let listed = site.client.list(kinds::EVENT, scope, "").await;
    let listed = listed.map_err(|error| site.failure("list the Events", &error))?;
    let all = listed.iter().map(|it| v1::Event::deserialize(it.json()));
    let mut events: Vec<_> = all.flatten().map(Event::of).filter(is_wanted).collect();
    events.sort_by_key(|event| event.time);
    Ok(events.split_off(events.len().saturating_sub(MOST_SHOWN)))
}

impl Event {
    pub const HEADER: &[&str] = &["AGE", "TYPE", "REASON", "OBJECT", "MESSAGE"];

    fn of(event: v1::Event) -> Self {
        let times = [
            event.metadata.creation_timestamp.map(|time| time.0),
            event.last_timestamp.map(|time| time.0),
            event.series.and_then(|it| Some(it.last_observed_time?.0)),
        ];
        Self {
            kind: event.involved_object.kind.unwrap_or_default(),
            name: event.involved_object.name.unwrap_or_default(),
            time: times.into_iter().flatten().max(),
            is_warning: event.type_.as_deref() == Some("Warning"),
            reason: event.reason.unwrap_or_default(),
            message: event.message.unwrap_or_default(),
        }
    }

    /// The match goes by names, as the pod that an Event is about may be gone.
    pub fn is_about_children_of(&self, horizon: &str) -> bool {
        let job = names::login_check(horizon);
        let generated_parts = |stem: &str| {
            let rest = self.name.strip_prefix(stem)?.strip_prefix('-')?;
            Some(rest.split('-').count())
        };
        match self.kind.as_str() {
            // A check that goes well has half a dozen Events, every few minutes.
            "Job" => self.is_warning && self.name == job,
            "Pod" if generated_parts(&job) == Some(1) => self.is_warning,
            "Pod" => generated_parts(horizon) == Some(2),
            "ReplicaSet" => generated_parts(horizon) == Some(1),
            kind => self.name == horizon && CHILD_KINDS.iter().any(|row| row.kind.name == kind),
        }
    }

    pub fn cells(&self, now: Timestamp) -> Vec<String> {
        vec![
            self.time.map(|at| output::age(at, now)).unwrap_or_default(),
            if self.is_warning { "Warning" } else { "Normal" }.into(),
            self.reason.clone(),
            format!("{}/{}", self.kind, self.name),
            self.message.clone(),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dashboard_s_events_are_told_from_those_of_one_with_a_longer_name() {
        for (kind, name, is_warning, expected) in [
            ("Deployment", "dash", false, true),
            ("Deployment", "dash-a", false, false),
            ("Horizon", "dash", false, false),
            ("ReplicaSet", "dash-5d9c", false, true),
            ("ReplicaSet", "dash-a-5d9c", false, false),
            ("Pod", "dash-5d9c-x2x7k", false, true),
            ("Pod", "dash-a-5d9c-x2x7k", true, false),
            ("Pod", "dash-login-check-x2x7k", true, true),
            ("Pod", "dash-login-check-x2x7k", false, false),
            ("Job", "dash-login-check", true, true),
            ("Job", "dash-a-login-check", true, false),
        ] {
            let event = Event {
                kind: kind.into(),
                name: name.into(),
                is_warning,
                ..Event::of(v1::Event::default())
            };
            assert_eq!(event.is_about_children_of("dash"), expected, "{name}");
        }
    }
}
