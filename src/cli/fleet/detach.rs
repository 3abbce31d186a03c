//! `fleet detach`.

use anyhow::ensure;

use super::handover;
use crate::{
    api::{
        self,
        fleet::member::{DETACHED_FROM, FLEET},
    },
    cli::{lookup, output},
    client::ClusterClient,
    flags,
};

#[derive(clap::Args)]
#[command(
    after_help = "The fleet gives the cluster no other member while the Horizon exists.\n\nExample:\n  horizon-operator fleet detach dashboard dashboard-edge-3 -n openstack"
)]
pub struct Args {
    /// The fleet's name
    #[arg(value_parser = flags::object_name)]
    fleet: String,
    /// The names of its members to detach
    #[arg(required = true, value_name = "HORIZON", value_parser = flags::object_name)]
    horizons: Vec<String>,
    /// Detach a member that runs older values of Secrets or ConfigMaps; it takes the newer ones at once
    #[arg(long)]
    allow_changes: bool,
    /// Only check that they can be detached
    #[arg(long)]
    dry_run: bool,
}

pub async fn run(hub: &ClusterClient, namespace: &str, args: Args) -> anyhow::Result<()> {
    let (fleet, all) = (
        args.fleet.as_str(),
        lookup::list(hub, api::HORIZON, namespace).await?,
    );
    let mut members = Vec::new();
    for name in &args.horizons {
        let horizon = lookup::named(&all, api::HORIZON, name)?;
        if horizon.meta.annotation(FLEET) == Some(fleet) {
            let outdated = handover::outdated_values(hub, horizon).await?;
            ensure!(
                outdated.is_empty() || args.allow_changes,
                "on its own, Horizon {name} would at once take another value of {}, so nothing is \
                 changed; finish or undo the rollout, or pass --allow-changes",
                outdated.join(", ")
            );
            members.push(horizon);
            continue;
        }
        let is_done = horizon.meta.annotation(DETACHED_FROM) == Some(fleet);
        ensure!(
            is_done,
            "Horizon {name} is no member of fleet {fleet}, so nothing is changed"
        );
        output::print(format!("Horizon {name} is detached already.\n"))?;
    }
    for horizon in members {
        let verb = if args.dry_run {
            "Would detach"
        } else {
            handover::detach(hub, horizon).await?;
            "Detached"
        };
        output::print(format!(
            "{verb} Horizon {} from fleet {fleet}.\n",
            horizon.meta.name
        ))?;
    }
    Ok(())
}
