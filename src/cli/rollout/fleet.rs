//! The fleet that a `rollout` command reads and writes.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, anyhow};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::gitops;
use crate::{
    api::{self, Contents, FleetSpec, FleetStatus, fleet::controls},
    cli::{leaders::Leaders, lookup, output},
    client::ClusterClient,
    flags::Registry,
    meta::{ApiError, Key, Object},
    rollout::{StoredFleet, StoredRevision, Survey},
};

/// An operator that runs has acted on a write well within this time.
const PATIENCE: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(100);

pub struct Fleet<'a> {
    pub hub: &'a ClusterClient,
    registry: &'a Registry,
    /// As it was last read or written.
    pub object: Object,
    pub stored: StoredFleet,
}

impl<'a> Fleet<'a> {
    pub async fn open(
        hub: &'a ClusterClient,
        key: Key,
        registry: &'a Registry,
    ) -> anyhow::Result<Self> {
        let object = lookup::get(hub, api::FLEET, &key).await?;
        Ok(Self {
            hub,
            registry,
            stored: StoredFleet::of(&object),
            object,
        })
    }

    pub fn key(&self) -> &Key {
        &self.stored.key
    }

    pub fn status(&self) -> &FleetStatus {
        &self.stored.status
    }

    pub fn spec(&self) -> anyhow::Result<FleetSpec> {
        self.object.spec().context("can't read the fleet's spec")
    }

    /// A command line for this fleet, for a person to run next.
    pub fn command(&self, verb: &str) -> String {
        controls::command(verb, self.key())
    }

    pub fn note_if_paused(&self) {
        if self.spec().is_ok_and(|spec| spec.rollout.is_paused()) {
            output::note(format!(
                "note: the fleet is paused, so no member changes until you run: {}",
                self.command("resume")
            ));
        }
    }

    pub async fn refresh(&mut self) -> anyhow::Result<()> {
        self.take(lookup::get(self.hub, api::FLEET, self.key()).await?);
        Ok(())
    }

    fn take(&mut self, object: Object) {
        self.stored = StoredFleet::of(&object);
        self.object = object;
    }

    pub async fn revisions(&self) -> anyhow::Result<Vec<Arc<StoredRevision>>> {
        let mut all = lookup::revisions(self.hub, &self.key().namespace).await?;
        all.retain(|stored| stored.fleet == *self.key().name);
        Ok(all)
    }

    pub async fn survey(&self, leaders: &Leaders) -> anyhow::Result<Survey> {
        let (hub, namespace) = (self.hub, &*self.key().namespace);
        let horizons = lookup::list(hub, api::HORIZON, namespace).await?;
        let mut listing =
            lookup::listing(hub, namespace, &horizons, &self.registry.clusters_namespace).await?;
        listing.leases = leaders.leases();
        let contents =
            match lookup::contents(hub, namespace, listing.objects_read_by(&self.stored)).await {
                // The stored revision stands in for the values that the user may not read.
                Err(error) if is_forbidden(&error) => Contents::new(),
                read => read?,
            };
        let survey = listing.survey(&self.stored, &contents);
        survey.map_err(|problem| anyhow!("the fleet's spec is invalid: {problem}"))
    }

    /// `null` removes the annotation.
    pub async fn annotate(&mut self, name: &str, value: Value) -> anyhow::Result<()> {
        self.merge(json!({"metadata": {"annotations": {name: value}}}))
            .await
    }

    pub async fn merge(&mut self, patch: Value) -> anyhow::Result<()> {
        let mut wanted = self.object.json();
        json_patch::merge(&mut wanted, &patch);
        self.replace(&wanted).await
    }

    /// Writes what differs. It is refused if the spec has changed since it was read.
    pub async fn replace(&mut self, wanted: &Value) -> anyhow::Result<()> {
        let mut operations = vec![
            json!({"op": "test", "path": "/metadata/uid", "value": self.stored.uid}),
            json!({"op": "test", "path": "/metadata/generation", "value": self.stored.generation}),
        ];
        let patch = json_patch::diff(&self.object.json(), wanted);
        operations.extend(patch.iter().map(|operation| json!(operation)));
        match self
            .hub
            .json_patch(api::FLEET, self.key(), operations)
            .await
        {
            Ok(written) => self.take(written),
            Err(error) => {
                let generation = self.stored.generation;
                if self.refresh().await.is_ok() && self.stored.generation != generation {
                    return Err(anyhow!(
                        "fleet {} was edited meanwhile; look at it, and try again",
                        self.key()
                    ));
                }
                return Err(error).with_context(|| format!("can't change fleet {}", self.key()));
            }
        }
        Ok(())
    }

    /// Warns that a sync would undo a write to the field, which is a path below the spec.
    pub fn warn_if_synced(&self, field: &[&str]) {
        if let Some(tool) = gitops::owner_of_field(&self.object.json()["metadata"], field) {
            output::note(format!(
                "warning: {tool} sets spec.{}, and will put it back; change it at its source too",
                field.join(".")
            ));
        }
    }

    /// Gives the operator a moment, so that the next command sees what this one has done. `false`
    /// if the condition didn't come about.
    pub async fn await_operator(
        &mut self,
        condition: impl Fn(&FleetStatus) -> bool,
    ) -> anyhow::Result<bool> {
        let (end, generation) = (Instant::now() + PATIENCE, self.stored.generation);
        while !(self.status().observed_generation >= Some(generation) && condition(self.status())) {
            if Instant::now() > end {
                output::note(
                    "warning: the operator has not acted on this yet. It is stored, and counts once the operator runs",
                );
                return Ok(false);
            }
            sleep(POLL).await;
            self.refresh().await?;
        }
        Ok(true)
    }
}

pub fn is_forbidden(error: &anyhow::Error) -> bool {
    error.downcast_ref().is_some_and(ApiError::is_forbidden)
}
