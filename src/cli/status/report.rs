//! The rows that were asked for, and whether all is well with them. Pure.

use std::sync::Arc;

use anyhow::{bail, ensure};
use k8s_openapi::jiff::Timestamp;
use serde::Serialize;

use super::rows::{FleetRow, HorizonRow};
use crate::cli::{
    leaders::Leaders,
    output,
    table::{self, Screen, Table},
};

#[derive(Serialize)]
pub struct StatusReport {
    pub fleets: Vec<Arc<FleetRow>>,
    pub horizons: Vec<Arc<HorizonRow>>,
    pub leaders: Leaders,
}

impl StatusReport {
    pub fn is_empty(&self) -> bool {
        self.fleets.is_empty() && self.horizons.is_empty()
    }

    pub fn names(&self) -> Vec<String> {
        let fleets = self.fleets.iter().map(|fleet| fleet.name.clone());
        fleets
            .chain(self.horizons.iter().map(|horizon| horizon.name.clone()))
            .collect()
    }

    /// A fleet's name keeps its members too.
    pub fn keep_named(&mut self, name: &str) {
        self.fleets.retain(|fleet| fleet.name == name);
        self.horizons
            .retain(|horizon| horizon.name == name || horizon.fleet.as_deref() == Some(name));
    }

    /// A fleet is on no one cluster.
    pub fn keep_on(&mut self, cluster: &str) {
        self.fleets.clear();
        self.horizons.retain(|horizon| horizon.cluster() == cluster);
    }

    pub fn keep_failing(&mut self) {
        self.fleets.retain(|fleet| !fleet.is_ready);
        self.horizons.retain(|horizon| horizon.is_failing());
    }

    /// A mistyped filter must not pass for good health, nor must a stale status.
    pub fn verdict(&self) -> anyhow::Result<()> {
        ensure!(!self.is_empty(), "no Horizon and no fleet matches");
        ensure!(!self.leaders.has_any_stopped(), "no leader runs");
        let horizons = self.horizons.iter().filter(|it| it.is_failing()).count();
        let fleets = self.fleets.iter().filter(|it| !it.is_ready).count();
        if horizons + fleets > 0 {
            bail!(
                "not ready: {horizons} of {} Horizons, {fleets} of {} fleets",
                self.horizons.len(),
                self.fleets.len()
            );
        }
        Ok(())
    }

    /// `fits_one_screen` leaves out the Horizons for which a terminal has no line.
    pub fn tables(&self, now: Timestamp, screen: Screen, fits_one_screen: bool) -> String {
        let mut horizons = self.horizons.clone();
        let mut summary = String::new();
        if screen.is_terminal() || horizons.len() > table::LONG {
            let states = horizons.iter().map(|row| (row.tone(), row.state()));
            summary = format!(
                "{}: {}\n",
                output::counted(horizons.len(), "Horizon"),
                screen.tally(states)
            );
            if screen.is_terminal() && !self.fleets.is_empty() {
                let states = self.fleets.iter().map(|row| (row.tone, row.reason.clone()));
                summary.extend([format!(
                    "{}: {}\n",
                    output::counted(self.fleets.len(), "fleet"),
                    screen.tally(states)
                )]);
            }
            summary.push('\n');
        }
        let fleets = self
            .fleets
            .iter()
            .map(|row| (row.tone, row.cells(now, screen)));
        let fleets = Table::new(FleetRow::HEADER, fleets)
            .coloured(&["UPDATED", "REASON"])
            .optional(&["SINCE", "READY", "NAMESPACE", "MESSAGE"]);
        let fleets = if self.fleets.is_empty() {
            String::new()
        } else {
            format!("\n{}", fleets.text(screen))
        };

        let most_rows = if fits_one_screen {
            screen.without(&summary).without(&fleets).rows_that_fit()
        } else {
            table::LONG
        };
        if horizons.len() > most_rows {
            horizons.sort_by_key(|row| row.tone());
        }
        let rows = horizons.iter().map(|row| (row.tone(), row.cells(now)));
        let horizons = Table::new(HorizonRow::HEADER, rows)
            .coloured(&["READY", "REASON"])
            .optional(&["ENDPOINT", "IMAGE", "SINCE", "CLUSTER", "PODS", "NAMESPACE"])
            .at_most(most_rows);
        summary + &horizons.text(screen) + &fleets
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{
        api::StoredHorizon,
        fixtures::{object, spec_json},
    };

    #[test]
    fn only_a_long_table_has_a_summary_and_its_failing_rows_first() {
        let row = |index: usize| {
            let ready = json!({"type": "Ready", "status": "True", "reason": "AllReady", "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"});
            Arc::new(HorizonRow::of(&StoredHorizon::of(&object(&json!({
                "metadata": {"name": format!("dash-{index}"), "generation": if index == 7 { 2 } else { 1 }},
                "spec": spec_json(json!({})),
                "status": {"observedGeneration": 1, "conditions": [ready]},
            })))))
        };
        let lines = |count| {
            let report = StatusReport {
                fleets: Vec::new(),
                horizons: (0..count).map(row).collect(),
                leaders: Leaders::default(),
            };
            let page = report.tables(Timestamp::UNIX_EPOCH, Screen::default(), false);
            page.lines().map(String::from).collect::<Vec<_>>()
        };
        assert!(lines(50)[1].contains("dash-0 "));
        assert_eq!(lines(51)[0], "51 Horizons: 1 NotObservedYet, 50 ready");
        assert!(lines(51)[3].contains("dash-7 "));
    }
}
