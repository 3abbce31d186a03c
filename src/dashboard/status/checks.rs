//! The conditions that rest on the pods' report, and how soon the next report is wanted.

use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use super::{
    Draft, endpoint,
    reported::{Heard, Reported},
    traffic,
};
use crate::{
    api::{
        HorizonSpec,
        conditions::{ENDPOINT_REACHABLE, KEYSTONE_REACHABLE, TRAFFIC_HEALTHY, Verdict},
        fleet::trial::{self, Trial},
    },
    dashboard::{
        certificates::{self, Named},
        observed::Connected,
        outcome::Outcome,
    },
    meta::Event,
    probe::state::{ReportRequest, WHILE_HEALTHY},
    render::exposure,
};

const WHILE_AWAITED: Duration = Duration::from_secs(2);
const EARLY_IN_A_TRIAL: Duration = Duration::from_secs(5);
const EARLY_SECONDS: i64 = 180;
/// No watch shows IngressClasses.
const WHILE_THE_CLASS_IS_MISSING: Duration = Duration::from_secs(30);

impl Draft<'_> {
    pub(super) fn note_checks(
        &mut self,
        spec: &HorizonSpec,
        cluster: &Connected,
        outcome: &Outcome,
    ) {
        let horizon = self.observed.horizon;
        let reported = Reported::of(horizon, spec, cluster, outcome, &self.status.conditions);
        if reported.rollout.is_some_and(|it| it.report_token.is_some()) {
            self.note_check(KEYSTONE_REACHABLE, reported.keystone());
        }
        self.note_endpoint(spec, cluster, &reported);
        self.note_traffic(cluster, &reported);
        self.report.report_request = self.report_request(&reported);
    }

    fn note_endpoint(&mut self, spec: &HorizonSpec, cluster: &Connected, reported: &Reported) {
        let certificates = certificates::named(spec, cluster, self.observed.now);
        let heard = reported.for_condition(ENDPOINT_REACHABLE);
        let mut expiries: Vec<_> = certificates.iter().filter_map(Named::expiry).collect();
        match &heard {
            Heard::Report(fresh) => {
                let served = fresh.checks.addresses.iter();
                expiries.extend(served.filter_map(|it| it.certificate.as_ref()?.expiry));
            }
            // What the pods last saw stands until they have looked again.
            Heard::NoNews | Heard::Waiting(_) if expiries.is_empty() => {
                expiries.extend(self.status.certificate_expiry.as_ref().map(|it| it.0));
            }
            _ => {}
        }
        self.status.certificate_expiry = expiries.into_iter().min().map(Time);

        if exposure::checked_origins(spec).is_empty()
            && certificates.iter().all(|it| it.fault().is_none())
        {
            self.status.conditions.remove(ENDPOINT_REACHABLE);
            return;
        }
        if cluster.lacks_ingress_class {
            self.recheck_within(WHILE_THE_CLASS_IS_MISSING);
        }
        let verdict = endpoint::judge(spec, cluster.lacks_ingress_class, &certificates, heard);
        self.note_check(ENDPOINT_REACHABLE, verdict);
    }

    fn note_traffic(&mut self, cluster: &Connected, reported: &Reported) {
        let (horizon, now) = (self.observed.horizon, self.observed.now);
        let before = cluster.traffic_before.as_deref();
        self.status.traffic = None;
        if let Some(trial) = Trial::of(&horizon.annotations)
            && let Some(mut figures) = traffic::begin(horizon, &trial, before, now)
        {
            let heard = reported.for_condition(TRAFFIC_HEALTHY);
            self.note_check(
                TRAFFIC_HEALTHY,
                heard.verdict(|fresh| traffic::judge(&mut figures, &trial, fresh, now)),
            );
            self.status.traffic = Some(figures.into());
        } else {
            self.status.conditions.remove(TRAFFIC_HEALTHY);
        }
    }

    /// A message may hold figures, so only a new reason gives an Event.
    fn note_check(&mut self, type_: &str, verdict: Option<Verdict>) {
        match verdict {
            Some(Verdict::Known(finding)) => {
                let finding = self.masked(finding);
                let stored = self.status.conditions.get(type_);
                if !finding.holds && stored.is_none_or(|stored| stored.reason != finding.reason) {
                    self.report
                        .events
                        .push(Event::warning(finding.reason, &finding.message));
                }
                self.set(type_, finding);
            }
            Some(Verdict::Unknown(why)) => self.set_unknown(type_, why),
            None => {}
        }
    }

    fn report_request(&self, reported: &Reported) -> Option<ReportRequest> {
        let rollout = reported
            .rollout
            .filter(|_| reported.has_only_current_pods())?;
        let conditions = [KEYSTONE_REACHABLE, ENDPOINT_REACHABLE, TRAFFIC_HEALTHY]
            .map(|type_| self.status.conditions.get(type_));
        let is_awaited = conditions
            .iter()
            .flatten()
            .any(|it| trial::is_pending(&it.reason));
        let trial_began = self
            .status
            .traffic
            .as_ref()
            .map(|it| it.since.0.as_second());
        let period = match trial_began {
            _ if is_awaited => WHILE_AWAITED,
            Some(began) if self.observed.now.as_second() < began + EARLY_SECONDS => {
                EARLY_IN_A_TRIAL
            }
            _ => WHILE_HEALTHY,
        };
        Some(ReportRequest {
            token: rollout.report_token.clone()?,
            subject: reported.subject.as_str().into(),
            period,
            is_on_trial: trial_began.is_some(),
        })
    }
}
