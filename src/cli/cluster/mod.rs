//! `cluster` and its commands.

mod join;
mod list;
mod registrations;
mod remove;
mod target;

use std::path::PathBuf;

use self::target::Target;
use crate::{
    cli::{
        flags::{self, HubAccess},
        output,
    },
    clusters::registration::Namespaces,
    controllers::horizon,
    meta::{Key, Scope},
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    hub: HubAccess,
    /// Where the registration Secrets are, on the hub
    #[arg(long, global = true, default_value = flags::CLUSTERS_NAMESPACE, value_parser = flags::object_name)]
    clusters_namespace: String,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Create least-privilege access on a cluster, prove it, and register it; safe to repeat
    Join(join::Args),
    /// List the registered clusters
    List,
    /// Deregister a cluster that has no Horizon
    Remove {
        #[arg(value_parser = flags::object_name)]
        name: String,
        /// Also revoke the access that `join` made, with this administrator's kubeconfig
        #[arg(long, value_name = "FILE")]
        target_kubeconfig: Option<PathBuf>,
        /// The context to use in it
        #[arg(long, requires = "target_kubeconfig")]
        target_context: Option<String>,
    },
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
        Command::Join(join) => join::run(&args.hub.connect().await?, home, join).await,
        Command::List => list::run(&args.hub.connect().await?, &Scope::namespace(home)).await,
        Command::Remove {
            name,
            target_kubeconfig,
            target_context,
        } => {
            let target = match target_kubeconfig {
                Some(path) => Some(Target::open(&path, target_context).await?),
                None => None,
            };
            remove::run(&args.hub.connect().await?, &Key::new(home, &name), target).await
        }
        Command::Access { namespaces } => {
            let namespaces = namespaces.unwrap_or(Namespaces::All);
            let objects = horizon::access().grant("horizon-operator", &namespaces);
            let manifests: Vec<_> = objects.into_iter().map(|object| object.manifest).collect();
            output::print(output::yaml(&manifests)?)
        }
    }
}
