//! `cluster list`.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Context;
use k8s_openapi::jiff::Timestamp;
use serde::Serialize;
use serde_json::json;

use crate::{
    api::{
        self, Profile, Reason,
        conditions::{READY, SOURCE_READY},
    },
    cli::{
        leaders::Leaders,
        output::{self, Format},
        table::{Screen, Table, Tone},
    },
    client::ClusterClient,
    meta::{Labels, Object, Scope, kinds, labels},
    registry::{
        Namespaces, Registered, StoredTarget,
        registration::{self, LABEL, labelling},
    },
};

#[derive(clap::Args)]
pub struct Args {
    /// How to print; json has each cluster's values and message too
    #[arg(short, long, default_value = "table")]
    output: Format,
}

pub async fn run(hub: &ClusterClient, scope: &Scope, args: &Args) -> anyhow::Result<()> {
    let targets = hub
        .list(api::TARGET_CLUSTER, scope, "")
        .await
        .context("can't list the TargetClusters")?;
    // Whoever only labels clusters may not read their credentials.
    let secrets = match hub
        .list(kinds::SECRET, scope, &registration::selector())
        .await
    {
        Err(error) if error.is_forbidden() => Vec::new(),
        listed => listed.context("can't list the registrations")?,
    };
    let (targets, secrets) = (
        by_name(&targets, StoredTarget::of),
        by_name(&secrets, Registered::of),
    );
    let names: BTreeSet<_> = targets.keys().chain(secrets.keys()).collect();
    let rows: Vec<_> = names
        .into_iter()
        .map(|name| Row::of(name, targets.get(name), secrets.get(name)))
        .collect();
    let leaders = Leaders::read(hub).await?;
    output::print(match args.output {
        Format::Table => table(&rows),
        Format::Json => format!("{:#}\n", json!({"clusters": rows, "leaders": leaders})),
    })?;
    leaders.warn();
    Ok(())
}

fn table(rows: &[Row]) -> String {
    let rows = rows.iter().map(|row| {
        let tone = match row.ready {
            Some(true) => Tone::Good,
            Some(false) => Tone::Bad,
            None => Tone::Waiting,
        };
        (tone, row.cells())
    });
    Table::new(Row::HEADER, rows)
        .coloured(&["READY", "REASON"])
        .optional(&["SOURCE", "NAMESPACES", "EXPIRES", "VERSION"])
        .text(Screen::of_stdout())
}

fn by_name<T>(objects: &[Object], read: fn(&Object) -> T) -> BTreeMap<String, T> {
    objects
        .iter()
        .map(|object| (object.meta.name.clone(), read(object)))
        .collect()
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    name: String,
    /// Null while it is unknown.
    ready: Option<bool>,
    reason: String,
    message: Option<String>,
    kubernetes_version: Option<String>,
    horizons: i64,
    /// Null if Horizons of every namespace may use it.
    namespaces: Option<Vec<String>>,
    credential_expiry: Option<Timestamp>,
    labels: Labels,
    values: Labels,
    source: Option<String>,
    /// The reason of the condition SourceReady, if that is False.
    source_problem: Option<String>,
}

impl Row {
    const HEADER: &[&str] = &[
        "NAME",
        "READY",
        "REASON",
        "VERSION",
        "HORIZONS",
        "NAMESPACES",
        "EXPIRES",
        "LABELS",
        "SOURCE",
    ];

    fn of(name: &str, target: Option<&StoredTarget>, registered: Option<&Registered>) -> Self {
        let mut row = Self {
            name: name.into(),
            reason: Reason::NotReportedYet.to_string(),
            ..Self::default()
        };
        if let Some(target) = target {
            row.take_report(target);
        }
        // A Secret that has lost the name to an inventory says nothing of the cluster.
        let is_held_by_inventory = target
            .and_then(StoredTarget::holder)
            .is_some_and(|it| it.is_inventory());
        if let Some(registered) = registered.filter(|_| !is_held_by_inventory) {
            row.take_registration(registered, target);
        }
        row.labels.remove(LABEL.0);
        row
    }

    fn take_report(&mut self, target: &StoredTarget) {
        let status = target.status.clone();
        if let Some(ready) = status.conditions.get(READY) {
            self.ready = (ready.status != "Unknown").then_some(ready.status == "True");
            self.reason.clone_from(&ready.reason);
            self.message = Some(ready.message.clone());
        }
        self.kubernetes_version = status.kubernetes_version;
        self.horizons = status.horizons;
        self.source = status.source;
        let problem = status
            .conditions
            .get(SOURCE_READY)
            .filter(|it| it.status != "True");
        self.source_problem = problem.map(|it| it.reason.clone());
        self.namespaces = status.namespaces;
        self.credential_expiry = status.credential_expiry.map(|time| time.0);
        Profile {
            labels: self.labels,
            values: self.values,
        } = target.profile();
    }

    /// The registration is newer than the operator's report on it.
    fn take_registration(&mut self, registered: &Registered, target: Option<&StoredTarget>) {
        Profile {
            labels: self.labels,
            values: self.values,
        } = labelling::profile(&registered.meta, target);
        match &registered.registration {
            Ok(_) => {
                self.namespaces = registered.namespaces.as_ref().and_then(Namespaces::names);
                self.credential_expiry = registered.validity().map(|validity| validity.until);
            }
            Err(error) => {
                self.ready = Some(false);
                self.reason = Reason::InvalidRegistration.to_string();
                self.message = Some(error.message.clone());
            }
        }
    }

    fn source_cell(&self) -> String {
        let source = self
            .source
            .as_deref()
            .and_then(|it| it.split('/').next())
            .unwrap_or_default();
        match &self.source_problem {
            Some(problem) => format!("{source} ({problem})"),
            None => source.into(),
        }
    }

    fn cells(&self) -> Vec<String> {
        let ready = match self.ready {
            Some(true) => "True",
            Some(false) => "False",
            None => "Unknown",
        };
        let namespaces = match &self.namespaces {
            Some(names) => names.join(","),
            None if self.reason == Reason::InvalidRegistration => String::new(),
            None => "(all)".into(),
        };
        vec![
            self.name.clone(),
            ready.into(),
            self.reason.clone(),
            self.kubernetes_version.clone().unwrap_or_default(),
            self.horizons.to_string(),
            namespaces,
            self.credential_expiry
                .map(|at| at.to_string())
                .unwrap_or_default(),
            labels::query(&self.labels),
            self.source_cell(),
        ]
    }
}
