//! `cluster prune`: has the operator delete dashboards that no Horizon claims.

use anyhow::{Context, ensure};

use super::registrations;
use crate::{cli::output, client::ClusterClient, flags, meta::Key, registry::LeftBehind};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  horizon-operator cluster prune edge-1 openstack/dashboard")]
pub struct Args {
    /// The cluster
    #[arg(value_parser = flags::object_name)]
    name: String,
    /// As its TargetCluster lists them in status.unclaimed
    #[arg(required = true, value_name = "NAMESPACE/NAME")]
    dashboards: Vec<String>,
}

pub async fn run(
    hub: &ClusterClient,
    home: &str,
    Args { name, dashboards }: Args,
) -> anyhow::Result<()> {
    let target = registrations::target_cluster(hub, &Key::new(home, &name)).await?;
    let status = target
        .with_context(|| format!("there is no TargetCluster {name}"))?
        .status;
    for dashboard in &dashboards {
        ensure!(
            status.unclaimed.contains(dashboard),
            "{dashboard:?} is not among the unclaimed dashboards of cluster {name}: [{}]",
            status.unclaimed.join(", ")
        );
    }
    for (namespace, horizon) in dashboards.iter().filter_map(|it| it.split_once('/')) {
        let key = Key::new(namespace, horizon);
        // The operator checks again, at the last moment, that no Horizon has taken it back.
        let record = LeftBehind::new(&key, &name, status.cluster_id.as_deref());
        record
            .record_in(hub, home)
            .await
            .with_context(|| format!("can't record {key} for deletion"))?;
        output::print(format!(
            "The operator will delete the children of {key} from cluster {name}.\n"
        ))?;
    }
    Ok(())
}
