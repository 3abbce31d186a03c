//! `fleet` and its commands. They change whose a Horizon is, and never its spec.

mod adopt;
mod detach;
mod handover;

use crate::flags::{self, HubAccess};

#[derive(clap::Args)]
pub struct Args {
    /// The namespace of the fleet and the Horizons [default: the context's]
    #[arg(short, long, global = true, value_parser = flags::object_name)]
    namespace: Option<String>,
    #[command(flatten)]
    hub: HubAccess,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Make running Horizons members of a fleet, without a restart
    Adopt(adopt::Args),
    /// Take members out of a fleet, to run on as Horizons of their own
    Detach(detach::Args),
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let (hub, namespace) = args.hub.connect_in(args.namespace.as_deref()).await?;
    match args.command {
        Command::Adopt(adopt) => adopt::run(&hub, &namespace, adopt).await,
        Command::Detach(detach) => detach::run(&hub, &namespace, detach).await,
    }
}
