//! `cluster` and its commands.

mod join;
mod list;
mod registrations;
mod remove;
mod target;

use crate::{
    cli::{
        flags::{self, HubAccess},
        output,
    },
    clusters::registration::Namespaces,
    controllers::horizon,
    meta::Scope,
};

#[derive(clap::Args)]
pub struct Args {
    /// Where the registration Secrets are, on the hub
    #[arg(long, global = true, default_value = flags::CLUSTERS_NAMESPACE, value_parser = flags::object_name)]
    clusters_namespace: String,
    #[command(flatten)]
    hub: HubAccess,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Create least-privilege access on a cluster, prove it, and register it; safe to repeat
    Join(join::Args),
    /// List the registered clusters
    List,
    /// Deregister a cluster that has no Horizon, or drain it first
    Remove(remove::Args),
    /// Print the access that `join` creates, as manifests for GitOps
    Access {
        /// Only for these namespaces, separated by commas
        #[arg(long, value_parser = flags::namespaces)]
        namespaces: Option<Namespaces>,
    },
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let home = &args.clusters_namespace;
    match args.command {
        Command::Join(join) => join::run(&args.hub, home, join).await,
        Command::List => list::run(&args.hub.connect().await?, &Scope::namespace(home)).await,
        Command::Remove(remove) => remove::run(&args.hub, home, remove).await,
        Command::Access { namespaces } => {
            let namespaces = namespaces.unwrap_or(Namespaces::All);
            let objects = horizon::access().grant("horizon-operator", &namespaces);
            let manifests: Vec<_> = objects.into_iter().map(|object| object.manifest).collect();
            output::print(output::yaml(&manifests)?)
        }
    }
}
