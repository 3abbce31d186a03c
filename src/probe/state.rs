//! Which probes run, and what each last found.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use dashmap::DashMap;
use tokio::time::Instant;

use super::report::{Checks, PodReport};
use crate::{
    api::{
        Finding,
        conditions::{API_READY, KEYSTONE_REACHABLE},
    },
    meta::Key,
};

pub const WHILE_HEALTHY: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Check {
    LoginPage,
    Keystone,
}

impl Check {
    pub const ALL: [Self; 2] = [Self::LoginPage, Self::Keystone];

    pub fn condition(self) -> &'static str {
        match self {
            Self::LoginPage => API_READY,
            Self::Keystone => KEYSTONE_REACHABLE,
        }
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProbeId {
    pub horizon: Key,
    pub check: Check,
}

/// Whether a probe should run, and how soon for the first time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Probing {
    Off,
    AtOnce,
    /// At a random time within its period.
    InTurn,
}

/// A running probe, as a reconcile sees it.
pub enum ProbeState {
    WaitingForTurn,
    /// So long ago, with no answer yet.
    Asked(Duration),
    Answered(Finding),
}

/// Has the login page's probe fetch a pod's report.
#[derive(Clone, Debug, PartialEq)]
pub struct ReportRequest {
    pub token: Box<str>,
    /// Changes with all that the pods' checks depend on.
    pub subject: Box<str>,
    pub period: Duration,
    /// The traffic is wanted too, and a reconcile for each report.
    pub is_on_trial: bool,
}

impl ReportRequest {
    fn is_urgent(&self) -> bool {
        self.period < WHILE_HEALTHY
    }
}

#[derive(Clone, Debug)]
pub struct Received {
    pub subject: Box<str>,
    /// For how long the subject had been asked about.
    pub after: Duration,
    /// `None` if the pod has sent something else, or can't be asked.
    pub report: Option<Arc<PodReport>>,
}

#[derive(Default)]
pub struct Probes(DashMap<ProbeId, Probe>);

struct Probe {
    /// Also tells an answer to this probe from a late one to an earlier.
    started: Instant,
    first: Probing,
    finding: Option<Finding>,
    /// With the time since which its subject is the same.
    request: Option<(ReportRequest, Instant)>,
    received: Option<Received>,
}

impl Received {
    pub fn checks(&self) -> Option<&Checks> {
        self.report.as_ref()?.checks.as_ref()
    }
}

impl Probe {
    /// Gives whether the request can't wait for the probe's next run.
    fn ask_for(&mut self, request: Option<&ReportRequest>) -> bool {
        let earlier = self.request.take();
        let Some(request) = request else {
            return false;
        };
        let earlier = earlier.filter(|(earlier, _)| earlier.subject == request.subject);
        let since = earlier
            .as_ref()
            .map_or_else(Instant::now, |(_, since)| *since);
        self.request = Some((request.clone(), since));
        request.is_urgent() && !earlier.is_some_and(|(earlier, _)| earlier.is_urgent())
    }
}

impl Probes {
    pub fn states(&self, horizon: &Key) -> BTreeMap<Check, ProbeState> {
        let mut states = BTreeMap::new();
        for check in Check::ALL {
            let Some(probe) = self.0.get(&ProbeId {
                horizon: horizon.clone(),
                check,
            }) else {
                continue;
            };
            let state = match &probe.finding {
                Some(finding) => ProbeState::Answered(finding.clone()),
                None if probe.first == Probing::InTurn => ProbeState::WaitingForTurn,
                None => ProbeState::Asked(probe.started.elapsed()),
            };
            states.insert(check, state);
        }
        states
    }

    /// Gives the delay after which the probe must be scheduled, if it must.
    pub fn set(
        &self,
        id: &ProbeId,
        mut probing: Probing,
        request: Option<&ReportRequest>,
    ) -> Option<Duration> {
        if probing == Probing::Off {
            self.0.remove(id);
            return None;
        }
        if request.is_some_and(ReportRequest::is_urgent) {
            probing = Probing::AtOnce;
        }
        let mut must_start = false;
        let mut probe = self.0.entry(id.clone()).or_insert_with(|| {
            must_start = true;
            Probe {
                started: Instant::now(),
                first: probing,
                finding: None,
                request: None,
                received: None,
            }
        });
        // One that still waits for its turn starts over if an edit has made it urgent.
        must_start |=
            probe.first == Probing::InTurn && probe.finding.is_none() && probing == Probing::AtOnce;
        must_start |= probe.ask_for(request);
        if !must_start {
            return None;
        }
        (probe.started, probe.first) = (Instant::now(), probing);
        Some(match probing {
            Probing::InTurn => WHILE_HEALTHY.mul_f64(fastrand::f64()),
            Probing::AtOnce | Probing::Off => Duration::ZERO,
        })
    }

    pub fn request(&self, id: &ProbeId) -> Option<ReportRequest> {
        Some(self.0.get(id)?.request.as_ref()?.0.clone())
    }

    pub fn received(&self, horizon: &Key) -> Option<Received> {
        let id = ProbeId {
            horizon: horizon.clone(),
            check: Check::LoginPage,
        };
        self.0.get(&id)?.received.clone()
    }

    /// Gives whether a reconcile should see the report.
    pub fn receive(
        &self,
        id: &ProbeId,
        asked: &ReportRequest,
        mut report: Option<PodReport>,
    ) -> bool {
        let Some(mut probe) = self.0.get_mut(id) else {
            return false;
        };
        let Some((_, since)) = probe
            .request
            .as_ref()
            .filter(|(it, _)| it.subject == asked.subject)
        else {
            return false;
        };
        if let Some(report) = report.as_mut().filter(|_| !asked.is_on_trial) {
            (report.traffic, report.last_error) = (Vec::new(), None);
        }
        let received = Received {
            subject: asked.subject.clone(),
            after: since.elapsed(),
            report: report.map(Arc::new),
        };
        let is_the_same = probe.received.as_ref().is_some_and(|last| {
            last.subject == received.subject && last.checks() == received.checks()
        });
        probe.received = Some(received);
        !is_the_same || asked.is_urgent() || asked.is_on_trial
    }

    pub fn stop_all(&self, horizon: &Key) {
        for check in Check::ALL {
            self.0.remove(&ProbeId {
                horizon: horizon.clone(),
                check,
            });
        }
    }

    pub fn started(&self, id: &ProbeId) -> Option<Instant> {
        Some(self.0.get(id)?.started)
    }

    pub fn last(&self, id: &ProbeId) -> Option<Finding> {
        self.0.get(id)?.finding.clone()
    }

    /// Gives whether the finding is new, or `None` if the probe has been stopped meanwhile.
    pub fn record(&self, id: &ProbeId, started: Instant, finding: Finding) -> Option<bool> {
        let mut probe = self
            .0
            .get_mut(id)
            .filter(|probe| probe.started == started)?;
        let is_new = probe.finding.as_ref() != Some(&finding);
        probe.finding = Some(finding);
        Some(is_new)
    }
}
