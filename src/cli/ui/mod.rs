//! `ui`: a live, read-only page of the fleets, served on loopback with the caller's own rights.
//!
//! `live` follows the hub and publishes an `Overview`, `picture` lays that out, and `server` answers.

mod live;
mod overview;
mod picture;
mod server;

use std::{net::Ipv4Addr, sync::Arc};

use anyhow::Context;
use tokio::net::TcpListener;

use self::live::Live;
use super::{diagnosis::site::Place, output};
use crate::meta::Scope;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  horizon-operator ui -A
  horizon-operator ui -n openstack --port 8800 --no-open")]
pub struct Args {
    /// Show every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// The port on 127.0.0.1 [default: any that is free]
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    port: u16,
    /// Only print the page's address, and open no browser
    #[arg(long)]
    no_open: bool,
    #[command(flatten)]
    place: Place,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, args.port)).await;
    let listener = listener.with_context(|| format!("can't listen on port {}", args.port))?;
    let hub = Arc::new(args.place.open().await?);
    let scope = if args.all_namespaces {
        Scope::Cluster
    } else {
        Scope::namespace(&hub.namespace)
    };
    let live = Live::start(&hub, &scope).await?;

    let address = format!("http://{}/", listener.local_addr()?);
    output::print(format!(
        "The fleets are at {address} until you press Ctrl-C.\n"
    ))?;
    if !args.no_open
        && let Err(error) = open::that_detached(&address)
    {
        output::note(format!(
            "note: can't open a browser, so open that address yourself: {error}"
        ));
    }
    Ok(axum::serve(listener, server::routes(hub, scope, live)).await?)
}
