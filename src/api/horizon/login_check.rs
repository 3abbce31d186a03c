//! A real login as a check of the dashboard, and its last result.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::files::NameRef;
use crate::api::reason::Reason;

pub const LEAST_LOGIN_INTERVAL: i32 = 60;
pub const MOST_LOGIN_INTERVAL: i32 = 86_400;
pub const MOST_LOGIN_PAGES: usize = 16;
const DEFAULT_INTERVAL: i32 = 300;

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LoginCheck {
    /// The Secret with the keys username and password, and optionally domain and region. A target's own Secret of this name is used if it has one; otherwise it is copied from the hub.
    pub credentials_secret_ref: NameRef,
    /// The time between two checks. Default: 300.
    #[schemars(range(min = LEAST_LOGIN_INTERVAL, max = MOST_LOGIN_INTERVAL))]
    pub interval_seconds: Option<i32>,
    /// The paths to open after the login, such as /project/api_access/. Each must answer 200.
    #[serde(default)]
    #[schemars(length(max = MOST_LOGIN_PAGES), inner(length(max = 256)))]
    pub pages: Vec<String>,
}

impl LoginCheck {
    pub fn interval_seconds(&self) -> i64 {
        self.interval_seconds.unwrap_or(DEFAULT_INTERVAL).into()
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LoginResult {
    /// When the operator read the result.
    pub time: Time,
    /// LoggedIn, or what failed.
    pub reason: String,
    /// The same in words.
    pub message: String,
    /// From the request for the form to the logout. Absent if the check did not run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_milliseconds: Option<u32>,
    /// The Job that ran the check.
    #[serde(rename = "jobUID")]
    pub job_uid: String,
    #[serde(flatten)]
    pub subject: LoginSubject,
}

impl LoginResult {
    pub fn has_succeeded(&self) -> bool {
        self.reason == Reason::LoggedIn
    }

    /// Whether Keystone may have counted a bad password.
    pub fn may_be_a_refusal(&self) -> bool {
        self.reason == Reason::CredentialsRefused || self.reason == Reason::ResultLost
    }
}

/// What a check ran against.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LoginSubject {
    /// Names the rollout of the pods that were checked.
    pub pods_hash: String,
    /// Changes with the credentials. It is keyed with the dashboard's secret key, so it gives no password away.
    pub credentials_hash: String,
    /// The Horizon's generation at the time.
    pub generation: i64,
}
