//! Which probes run, and what each last found.

use std::{collections::BTreeMap, time::Duration};

use dashmap::DashMap;
use tokio::time::Instant;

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

#[derive(Default)]
pub struct Probes(DashMap<ProbeId, Probe>);

struct Probe {
    /// Also tells an answer to this probe from a late one to an earlier.
    started: Instant,
    first: Probing,
    finding: Option<Finding>,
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
    pub fn set(&self, id: &ProbeId, probing: Probing) -> Option<Duration> {
        let delay = match probing {
            Probing::Off => {
                self.0.remove(id);
                return None;
            }
            Probing::AtOnce => Duration::ZERO,
            Probing::InTurn => WHILE_HEALTHY.mul_f64(fastrand::f64()),
        };
        // One that still waits for its turn starts over if an edit has made it urgent.
        let is_overtaken = |probe: &Probe| {
            probe.first == Probing::InTurn && probe.finding.is_none() && probing == Probing::AtOnce
        };
        if self.0.get(id).is_some_and(|probe| !is_overtaken(&probe)) {
            return None;
        }
        let probe = Probe {
            started: Instant::now(),
            first: probing,
            finding: None,
        };
        self.0.insert(id.clone(), probe);
        Some(delay)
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
