//! A history second by second, for whoever must find out why it breaks a rule.

use std::collections::BTreeMap;

use super::World;
use crate::rollout::tests::model::Event;

#[derive(Default)]
pub struct Trace {
    pub lines: Vec<String>,
    /// The last line about the fleet, and about each member.
    latest: BTreeMap<String, String>,
}

impl World {
    pub(super) fn trace_event(&mut self, event: &Event) {
        if let Some(trace) = &mut self.trace {
            trace.lines.push(format!("{} {event:?}", self.now));
        }
    }

    pub(super) fn trace_reports(&mut self) {
        let Some(mut trace) = self.trace.take() else {
            return;
        };
        let (fleet, status) = (self.fleet(), self.status());
        let of_fleet = format!("{} {:?}", self.reason(), status.passed_waves);
        let mut reports = vec![("fleet".to_owned(), of_fleet)];
        for (cluster, member) in &self.members.truth {
            let horizon = member.read(fleet.stored.spec.as_ref().unwrap());
            let health: &str = (&horizon.health).into();
            let report = format!(
                "{} {health} {:?} {:?}",
                member.wanted(fleet.wish.content.key),
                horizon.health.cause().map(|cause| &cause.reason),
                horizon.history.record().and_then(|record| record.change),
            );
            reports.push((cluster.clone(), report));
        }
        for (name, report) in reports {
            if trace.latest.get(&name) != Some(&report) {
                trace.lines.push(format!("{}   {name}: {report}", self.now));
                trace.latest.insert(name, report);
            }
        }
        self.trace = Some(trace);
    }
}
