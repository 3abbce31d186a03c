//! `just test-release`, once that has made the release's files.

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;
use e2e::node::release;

/// Publishes target/release-files to a registry on loopback, and follows the README on a real node.
#[derive(Parser)]
struct Args {
    /// This process is in the node's namespaces, and this is the folder that it shares
    #[arg(long, hide = true)]
    inside: Option<PathBuf>,
}

#[tokio::main]
async fn main() -> Result<()> {
    match Args::parse().inside {
        Some(shared) => release::inside(&shared).await,
        None => release::outside().await,
    }
}
