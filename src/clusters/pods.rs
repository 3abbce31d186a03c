//! Why a dashboard's pod doesn't come up. Only pods with a problem are kept.

use k8s_openapi::{api::core::v1::PodStatus, jiff::Timestamp};

use crate::{
    api::{conditions::Finding, reason::Reason},
    k8s::client::Object,
    render::labels,
};

/// uWSGI's exit code when `--need-app` finds none.
const APP_NOT_LOADED: i32 = 22;

#[derive(PartialEq)]
pub struct PodProblem {
    pub horizon: String,
    pub created: Option<Timestamp>,
    /// Its words stay the same from one attempt of the kubelet to the next.
    pub finding: Finding,
}

impl PodProblem {
    pub fn of(pod: &Object) -> Option<Self> {
        let finding = diagnose(
            &pod.status()
                .filter(|_| pod.meta.deletion_timestamp.is_none())?,
        )?;
        let created = pod.meta.creation_timestamp.as_ref().map(|time| time.0);
        Some(Self {
            horizon: pod.meta.label(labels::INSTANCE)?.into(),
            created,
            finding,
        })
    }
}

fn diagnose(status: &PodStatus) -> Option<Finding> {
    let unscheduled = status
        .conditions
        .iter()
        .flatten()
        .find(|condition| condition.reason.as_deref() == Some("Unschedulable"));
    if let Some(condition) = unscheduled {
        return Some(Finding::no(
            Reason::PodUnschedulable,
            format!(
                "no node takes a pod: {}",
                condition.message.as_deref().unwrap_or_default()
            ),
        ));
    }
    status.container_statuses.iter().flatten().filter(|container| !container.ready).find_map(|container| {
        let (state, name) = (container.state.as_ref()?, &container.name);
        let waiting = state.waiting.as_ref();
        let ended = state.terminated.as_ref().or(container.last_state.as_ref().and_then(|last| last.terminated.as_ref()));
        Some(match (waiting.and_then(|waiting| waiting.reason.as_deref()).unwrap_or_default(), ended) {
            (reason, _) if reason.contains("Image") => {
                Finding::no(Reason::ImagePullFailed, format!("image {} can't be pulled; check spec.image and spec.imagePullSecrets", container.image))
            }
            (reason, _) if reason.starts_with("CreateContainer") => {
                Finding::no(Reason::PodNotStarting, format!("container {name} can't be created: {}", waiting?.message.as_deref().unwrap_or(reason)))
            }
            (_, Some(ended)) if ended.reason.as_deref() == Some("OOMKilled") => {
                Finding::no(Reason::OutOfMemory, format!("container {name} ran out of memory; raise spec.deployment.resources.limits.memory"))
            }
            (_, Some(ended)) if ended.exit_code == APP_NOT_LOADED => {
                Finding::no(Reason::PodCrashing, "Horizon fails to load (exit code 22), most likely on a setting; check the last change to the spec")
            }
            (_, Some(ended)) if container.restart_count > 0 => {
                Finding::no(Reason::PodCrashing, format!("container {name} keeps exiting with code {}; check the last change to the spec", ended.exit_code))
            }
            _ => return None,
        })
    })
}
