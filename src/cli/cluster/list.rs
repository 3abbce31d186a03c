//! `cluster list`.

use anyhow::Context;

use crate::{
    api::{self, conditions::READY, reason::Reason, target_cluster::TargetClusterStatus},
    cli::{leaders::Leaders, output},
    clusters::{
        registration::LABEL,
        registry::{self, Registered},
    },
    k8s::client::{Connection, Object},
    meta::{Scope, kinds},
};

pub async fn run(hub: &Connection, scope: &Scope) -> anyhow::Result<()> {
    let secrets = hub
        .list(kinds::SECRET, scope, &registry::selector())
        .await
        .context("can't list the registrations")?;
    let reports = hub
        .list(api::TARGET_CLUSTER, scope, "")
        .await
        .context("can't list the TargetClusters")?;
    let rows = secrets.iter().map(|secret| {
        let report = reports
            .iter()
            .find(|report| report.meta.name == secret.meta.name);
        row(
            &Registered::of(secret),
            &report.and_then(Object::status).unwrap_or_default(),
        )
    });
    let header = [
        "NAME",
        "READY",
        "REASON",
        "VERSION",
        "HORIZONS",
        "NAMESPACES",
        "EXPIRES",
        "LABELS",
    ];
    output::print(output::table(&header, rows)?)?;
    Leaders::read(hub).await?.warn();
    Ok(())
}

fn row(cluster: &Registered, status: &TargetClusterStatus) -> Vec<String> {
    let (ready, reason) = match (&cluster.registration, status.conditions.get(READY)) {
        (Err(_), _) => ("False", Reason::InvalidRegistration.as_str()),
        (Ok(_), Some(ready)) => (ready.status.as_str(), ready.reason.as_str()),
        (Ok(_), None) => ("Unknown", Reason::NotReportedYet.as_str()),
    };
    let (mut namespaces, mut expiry) = (String::new(), String::new());
    if let Ok(registration) = &cluster.registration {
        namespaces = registration.namespaces.list().unwrap_or("(all)".into());
        if let Some(validity) = registration.validity {
            expiry = validity.until.to_string();
        }
    }
    let labels: Vec<_> = cluster
        .meta
        .labels
        .iter()
        .filter(|(key, _)| *key != LABEL.0)
        .map(|(key, value)| format!("{key}={value}"))
        .collect();
    vec![
        cluster.meta.name.clone(),
        ready.into(),
        reason.into(),
        status.kubernetes_version.clone().unwrap_or_default(),
        status.horizons.to_string(),
        namespaces,
        expiry,
        labels.join(","),
    ]
}
