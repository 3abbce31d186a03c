//! The rows that were asked for, and whether all is well with them. Pure.

use std::sync::Arc;

use anyhow::{bail, ensure};
use k8s_openapi::jiff::Timestamp;
use serde::Serialize;

use super::rows::{FleetRow, HorizonRow};
use crate::cli::{leaders::Leaders, output};

#[derive(Serialize)]
pub struct Report {
    pub fleets: Vec<Arc<FleetRow>>,
    pub horizons: Vec<Arc<HorizonRow>>,
    pub leaders: Leaders,
}

impl Report {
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

    pub fn tables(&self, now: Timestamp) -> anyhow::Result<String> {
        let horizons = self.horizons.iter().map(|row| row.cells(now));
        let mut page = output::table(HorizonRow::HEADER, horizons)?;
        if !self.fleets.is_empty() {
            let fleets = self.fleets.iter().map(|row| row.cells(now));
            page.push('\n');
            page += &output::table(FleetRow::HEADER, fleets)?;
        }
        Ok(page)
    }
}
