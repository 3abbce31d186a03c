//! Why a dashboard's pod doesn't come up. Only pods with a problem are kept.

use k8s_openapi::{
    api::core::v1::{ContainerStatus, PodStatus},
    jiff::Timestamp,
};

use crate::{
    api::{Finding, Reason},
    meta::{Object, bounded},
    render::labels,
};

/// uWSGI's exit code when `--need-app` finds none.
const APP_NOT_LOADED: i32 = 22;
/// Those that `failure.py` starts a pod's termination message with.
const OWN_REASONS: [Reason; 6] = [
    Reason::ImageUnfit,
    Reason::PluginNotLoaded,
    Reason::ThemeInvalid,
    Reason::SnippetFailed,
    Reason::OutOfMemory,
    Reason::PodCrashing,
];

#[derive(PartialEq)]
pub struct PodProblem {
    pub horizon: String,
    pub created: Option<Timestamp>,
    /// The finding's words stay the same from one attempt of the kubelet to the next.
    pub finding: Finding,
}

impl PodProblem {
    pub fn of(pod: &Object) -> Option<Self> {
        let is_a_check = pod.meta.label(labels::NAME) == Some(labels::LOGIN_CHECK);
        if is_a_check || pod.meta.deletion_timestamp.is_some() {
            return None;
        }
        Some(Self {
            finding: diagnose(&pod.status()?)?,
            horizon: pod.meta.label(labels::INSTANCE)?.into(),
            created: pod.meta.created_at(),
        })
    }
}

pub fn diagnose(status: &PodStatus) -> Option<Finding> {
    for condition in status.conditions.iter().flatten() {
        if condition.reason.as_deref() == Some("Unschedulable") {
            let why = condition.message.as_deref().unwrap_or_default();
            return Some(Finding::no(
                Reason::PodUnschedulable,
                format!("no node takes a pod: {why}"),
            ));
        }
    }
    let containers = status.container_statuses.iter().flatten();
    containers
        .filter(|container| !container.ready)
        .find_map(|container| not_started(container).or_else(|| ended(container)))
}

fn not_started(container: &ContainerStatus) -> Option<Finding> {
    let waiting = container.state.as_ref()?.waiting.as_ref()?;
    let reason = waiting.reason.as_deref()?;
    if reason.contains("Image") {
        let message = format!(
            "image {} can't be pulled; check spec.image and spec.imagePullSecrets",
            container.image
        );
        Some(Finding::no(Reason::ImagePullFailed, message))
    } else if reason.starts_with("CreateContainer") {
        let why = waiting.message.as_deref().unwrap_or(reason);
        Some(Finding::no(
            Reason::PodNotStarting,
            format!("container {} can't be created: {why}", container.name),
        ))
    } else {
        None
    }
}

fn ended(container: &ContainerStatus) -> Option<Finding> {
    let mut states = [&container.state, &container.last_state]
        .into_iter()
        .flatten();
    let ended = states.find_map(|state| state.terminated.as_ref())?;
    let (name, code) = (&container.name, ended.exit_code);
    let last_words = ended.message.as_deref().unwrap_or_default();
    if let Some(finding) = own_account(last_words) {
        Some(finding)
    } else if last_words.contains(r#""uwsgi": executable file not found"#)
        || last_words.contains("executable file `uwsgi` not found")
    {
        let message = format!("image {} has no uwsgi on its PATH", container.image);
        Some(Finding::no(Reason::ImageUnfit, message))
    } else if ended.reason.as_deref() == Some("OOMKilled") {
        let message = format!(
            "container {name} ran out of memory; raise spec.deployment.resources.limits.memory"
        );
        Some(Finding::no(Reason::OutOfMemory, message))
    } else if code == APP_NOT_LOADED {
        let message = "Horizon fails to load (exit code 22), most likely on a setting; check the \
            last change to the spec";
        Some(Finding::no(Reason::PodCrashing, message))
    } else if container.restart_count > 0 {
        let message = format!(
            "container {name} keeps exiting with code {code}; check the last change to the spec"
        );
        Some(Finding::no(Reason::PodCrashing, message))
    } else {
        None
    }
}

fn own_account(termination_message: &str) -> Option<Finding> {
    let (name, message) = termination_message.split_once(": ")?;
    let reason = OWN_REASONS
        .into_iter()
        .find(|reason| reason.as_str() == name)?;
    Some(Finding::no(reason, bounded(message.to_owned())))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_pod_s_last_words_give_the_reason_if_they_are_ours_or_the_runtime_s() {
        let runc = r#"unable to start container process: exec: "uwsgi": executable file not found in $PATH"#;
        for (last_words, reason, message) in [
            (
                "ThemeInvalid: theme acme: is cut",
                Reason::ThemeInvalid,
                "theme acme: is cut",
            ),
            (runc, Reason::ImageUnfit, "image horizon:1 has no uwsgi"),
            (
                "AllReady: trust me",
                Reason::PodCrashing,
                "Horizon fails to load",
            ),
            ("", Reason::PodCrashing, "Horizon fails to load"),
        ] {
            let ended = json!({"terminated": {"exitCode": 22, "message": last_words}});
            let status = json!({"containerStatuses": [{"image": "horizon:1", "lastState": ended}]});
            let found = diagnose(&serde_json::from_value(status).unwrap()).unwrap();
            assert_eq!(found.reason, reason);
            assert!(found.message.starts_with(message), "{}", found.message);
        }
    }
}
