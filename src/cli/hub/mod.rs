//! `hub` and its commands.

pub mod backup;
mod export;
mod import;
pub mod takeover;

use crate::flags::HubAccess;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    hub: HubAccess,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Save all that another hub needs to take this one's place; the file holds secrets
    Export(export::Args),
    /// Create what an export holds on this hub, and take its dashboards over unless their hub still runs; safe to repeat
    Import(import::Args),
    /// Make this hub the newest of its id at once, so that any other stops writing to the dashboards
    Takeover(takeover::Args),
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let hub = args.hub.connect().await?;
    match args.command {
        Command::Export(export) => export::run(&hub, &export).await,
        Command::Import(import) => import::run(&hub, &import).await,
        Command::Takeover(takeover) => takeover::run(&hub, takeover).await,
    }
}
