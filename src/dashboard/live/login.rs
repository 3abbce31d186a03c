//! What a reconcile reads of the login check's Job and of its pod.

use k8s_openapi::api::core::v1::{ContainerStateTerminated, PodStatus};
use serde::{Deserialize, Serialize};

use super::{pods, rollout::StatusCondition};
use crate::{
    api::{
        Reason,
        horizon::{LoginResult, LoginSubject},
    },
    meta::Object,
    render::children::login_check,
};

/// On the Job: its `Attempt`, as JSON.
pub const ATTEMPT: &str = "horizon.c5c3.io/login-check";

/// The reasons that the script gives. A pod can't put any other into a status.
const SCRIPT_REASONS: [Reason; 15] = [
    Reason::LoggedIn,
    Reason::ConnectionFailed,
    Reason::NoLoginForm,
    Reason::WrongDomain,
    Reason::UnknownRegion,
    Reason::CredentialsRefused,
    Reason::KeystoneUnreachable,
    Reason::KeystoneUntrusted,
    Reason::KeystoneFailing,
    Reason::NotKeystone,
    Reason::NoProject,
    Reason::LoginFailed,
    Reason::SessionNotKept,
    Reason::PageFailed,
    Reason::LogoutFailed,
];

#[derive(Default, Deserialize, Serialize)]
pub struct Attempt {
    #[serde(flatten)]
    pub subject: LoginSubject,
    /// The UID of the last Job that gave a result. So a Job's manifest repeats only if somebody
    /// deletes it unread.
    pub after: Option<String>,
}

/// What the plan tells the status of the check.
#[derive(Default)]
pub struct Progress {
    /// Of the credentials that a check would get now.
    pub credentials_hash: Option<String>,
    /// The result is not in the status yet.
    pub new_result: Option<LoginResult>,
    /// What keeps the running check's pod from starting.
    pub hindrance: Option<String>,
    /// Says whose refusal keeps the check from starting.
    pub held_by: Option<String>,
}

/// A Job that has been seen, so that its loss shows.
#[derive(Clone)]
pub struct SeenJob {
    pub uid: Box<str>,
    pub subject: LoginSubject,
}

pub struct CheckJob {
    pub subject: LoginSubject,
    pub state: JobState,
}

pub enum JobState {
    Running,
    Complete,
    Failed(String),
}

impl CheckJob {
    pub fn of(job: &Object) -> Self {
        #[derive(Default, Deserialize)]
        struct Status {
            conditions: Vec<StatusCondition>,
        }
        let status: Status = job.status().unwrap_or_default();
        let find = |type_| status.conditions.iter().find(|one| one.is(type_, "True"));
        let attempt = job.meta.annotation(ATTEMPT);
        let attempt = attempt.and_then(|json| serde_json::from_str::<Attempt>(json).ok());
        Self {
            subject: attempt.unwrap_or_default().subject,
            state: match (find("Complete"), find("Failed")) {
                (Some(_), _) => JobState::Complete,
                (None, Some(failed)) => JobState::Failed(failed.explanation()),
                (None, None) => JobState::Running,
            },
        }
    }
}

pub enum CheckPod {
    /// With what keeps it from starting, if that is known.
    Underway(Option<String>),
    Ended(Answer),
}

#[derive(Clone)]
pub struct Answer {
    pub reason: Reason,
    pub message: String,
    pub milliseconds: Option<u32>,
}

impl CheckPod {
    /// The result goes by the container, as a mesh's sidecar may keep the pod and the Job running.
    pub fn of(pod: &Object) -> Self {
        let status: PodStatus = pod.status().unwrap_or_default();
        let mut containers = status.container_statuses.iter().flatten();
        let script = containers.find(|container| container.name == login_check::CONTAINER);
        match script.and_then(|script| script.state.as_ref()?.terminated.as_ref()) {
            Some(end) => Self::Ended(Answer::of(end)),
            None => Self::Underway(pods::diagnose(&status).map(|problem| problem.message)),
        }
    }
}

impl Answer {
    pub fn without_a_login(reason: Reason, message: String) -> Self {
        Self {
            reason,
            message,
            milliseconds: None,
        }
    }

    fn of(end: &ContainerStateTerminated) -> Self {
        if let Some(answer) = end.message.as_deref().and_then(Self::parse) {
            return answer;
        }
        if end.reason.as_deref() == Some("StartError") {
            let why = end.message.as_deref().unwrap_or_default();
            let message = format!("the check can't start, and needs python3 in the image: {why}");
            return Self::without_a_login(Reason::LoginCheckFailed, message);
        }
        let message = format!(
            "the check ended without a result ({}, exit code {})",
            end.reason.as_deref().unwrap_or("Error"),
            end.exit_code
        );
        Self::without_a_login(Reason::ResultLost, message)
    }

    fn parse(json: &str) -> Option<Self> {
        #[derive(Deserialize)]
        struct Written {
            reason: String,
            message: String,
            milliseconds: u32,
        }
        let written: Written = serde_json::from_str(json).ok()?;
        let mut known = SCRIPT_REASONS.into_iter();
        Some(Self {
            reason: known.find(|reason| written.reason == *reason)?,
            message: written.message,
            milliseconds: Some(written.milliseconds),
        })
    }
}
