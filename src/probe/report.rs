//! What a pod says of its dashboard, from template version 3. It sends this in place of the page
//! that a probe with the token asks for, so the report costs no request. `report.py` writes it.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use k8s_openapi::jiff::Timestamp;
use serde::Deserialize;
use url::Url;

use super::{certificate::Certificate, judge};
use crate::api::{Finding, fleet::trial::Counts};

/// A spec has no more.
const MOST_ADDRESSES: usize = 32;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PodReport {
    /// `None` until the pod's first checks have ended.
    pub checks: Option<Checks>,
    /// How long ago those began.
    pub age: Duration,
    /// Of all pods of this one's template, the newest first.
    pub traffic: Vec<Bucket>,
    pub last_error: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Checks {
    pub keystone: Finding,
    /// The main one first.
    pub addresses: Vec<Address>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Address {
    pub origin: String,
    pub outcome: Outcome,
    pub status: u16,
    pub certificate: Option<Certificate>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// A pod of this dashboard has answered.
    Ok,
    Foreign,
    /// Something in front wants a login, or limits the rate.
    Guarded,
    Unreachable,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bucket {
    /// Since its start.
    pub age_seconds: u32,
    pub counts: Counts,
}

#[derive(Deserialize)]
struct Sent {
    checked: Option<SentChecks>,
    traffic: Vec<[u32; 3]>,
    last_error: Option<String>,
}

#[derive(Deserialize)]
struct SentChecks {
    age: f64,
    keystone: SentResult<String>,
    addresses: Vec<(String, SentResult<Outcome>)>,
}

#[derive(Deserialize)]
struct SentResult<T> {
    outcome: T,
    status: Option<u16>,
    certificate: Option<String>,
}

impl PodReport {
    /// `None` if the body is no report.
    pub fn parse(body: &[u8], now: Timestamp) -> Option<Self> {
        let sent: Sent = serde_json::from_slice(body).ok()?;
        let buckets = sent.traffic.into_iter();
        let mut report = Self {
            traffic: buckets
                .map(|[age_seconds, requests, errors]| Bucket {
                    age_seconds,
                    counts: Counts { requests, errors },
                })
                .collect(),
            last_error: sent.last_error,
            ..Self::default()
        };
        if let Some(checked) = sent.checked {
            let addresses = checked.addresses.into_iter().take(MOST_ADDRESSES);
            report.age = Duration::try_from_secs_f64(checked.age).ok()?;
            report.checks = Some(Checks {
                keystone: judge::keystone_outcome(checked.keystone.outcome.as_bytes())?,
                addresses: addresses
                    .map(|(origin, result)| Address::of(origin, &result, now))
                    .collect::<Option<_>>()?,
            });
        }
        Some(report)
    }
}

impl Address {
    fn of(origin: String, result: &SentResult<Outcome>, now: Timestamp) -> Option<Self> {
        let hostname = [Url::parse(&origin).ok()?.host_str()?.to_owned()];
        let der = result
            .certificate
            .as_ref()
            .map(|text| BASE64_STANDARD.decode(text));
        Some(Self {
            origin,
            outcome: result.outcome,
            status: result.status.unwrap_or_default(),
            certificate: der
                .transpose()
                .ok()?
                .map(|der| Certificate::of_der(&der, &hostname, now)),
        })
    }
}
