//! `cluster` and its commands.

mod check;
mod join;
mod list;
mod profile;
mod prune;
pub mod registrations;
mod remove;
mod target;

use std::process::ExitCode;

use self::profile::Part;
use super::output;
use crate::{
    dashboard::permissions,
    flags::{self, HubAccess},
    meta::Scope,
    registry::Namespaces,
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    registry: flags::Registry,
    #[command(flatten)]
    trust: flags::Trust,
    #[command(flatten)]
    hub: HubAccess,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Grant the operator access to a cluster (all of it, without --namespaces), prove it, and register it; safe to repeat
    Join(join::Args),
    /// List the registered clusters
    List(list::Args),
    /// Try a cluster's address, TLS, login, permissions and probe, and say what to mend
    Check(check::Args),
    /// Set or remove labels, which fleets select clusters and waves by
    #[command(
        after_help = "Example:\n  horizon-operator cluster label edge-3 ring=canary size- --dry-run"
    )]
    Label(profile::Args),
    /// Set or remove values, which a fleet's template reads as ${cluster.values.KEY}
    #[command(
        after_help = "Example:\n  horizon-operator cluster set edge-3 keystone=https://keystone.example.com/v3"
    )]
    Set(profile::Args),
    /// Delete dashboards there that no Horizon claims
    Prune(prune::Args),
    /// Deregister a cluster that has no Horizon, or drain it first
    Remove(remove::Args),
    /// Print the access that `join` creates, as manifests for GitOps
    Access {
        /// Only for these namespaces, separated by commas
        #[arg(long, value_parser = flags::namespaces)]
        namespaces: Option<Namespaces>,
    },
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let home = &args.registry.clusters_namespace;
    let outcome = match args.command {
        Command::Check(check) => {
            return check::run(
                &args.hub.connect().await?,
                home,
                &args.trust.policy()?,
                check,
            )
            .await;
        }
        Command::Join(join) => join::run(&args.hub, home, &args.trust.policy()?, join).await,
        Command::List(list) => {
            list::run(&args.hub.connect().await?, &Scope::namespace(home), &list).await
        }
        Command::Label(edits) => {
            profile::run(&args.hub.connect().await?, home, Part::Labels, edits).await
        }
        Command::Set(edits) => {
            profile::run(&args.hub.connect().await?, home, Part::Values, edits).await
        }
        Command::Prune(prune) => prune::run(&args.hub.connect().await?, home, prune).await,
        Command::Remove(remove) => remove::run(&args.hub, home, remove).await,
        Command::Access { namespaces } => {
            let namespaces = namespaces.unwrap_or(Namespaces::All);
            let objects = permissions::access().grant("horizon-operator", &namespaces);
            let manifests: Vec<_> = objects.into_iter().map(|object| object.manifest).collect();
            output::print(output::yaml(&manifests)?)
        }
    };
    outcome.map(|()| ExitCode::SUCCESS)
}
