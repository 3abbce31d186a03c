//! Commands, flags and wiring.

mod changes;
mod check;
mod cluster;
mod diagnosis;
mod diff;
mod flags;
mod fleet;
mod hub;
mod inventory;
mod leaders;
mod lookup;
mod manifests;
mod offline;
mod output;
mod rollout;
mod run;
mod status;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::api::crds;

const EXAMPLES: &str = "\
Examples:
  horizon-operator crds | kubectl apply --server-side -f -
  horizon-operator run --enable-webhooks=false
  horizon-operator cluster join edge-1 --target-kubeconfig edge-1.yaml --label env=prod
  horizon-operator validate -f manifests/
  horizon-operator render -f horizon.yaml -o settings
  horizon-operator diff -f fleet.yaml
  horizon-operator rollout status dashboard -n openstack --watch
  horizon-operator status -A --watch
  horizon-operator describe horizon dashboard-edge-1 -n openstack";

/// Runs OpenStack Horizon dashboards on a fleet of Kubernetes clusters, from one hub.
#[derive(Parser)]
#[command(name = "horizon-operator", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the operator
    Run(Box<run::Args>),
    /// Print every CRD, as YAML
    Crds,
    /// Check manifests as the API server would, without a cluster; exits 1 if any is invalid
    Validate(offline::ValidateArgs),
    /// Print the objects that manifests would give, without a cluster
    Render(offline::RenderArgs),
    /// Show what applying manifests would change on each cluster; exits 0 for nothing, 1 for something, 2 for an error
    Diff(diff::Args),
    /// Join, list, check, label and remove target clusters
    Cluster(cluster::Args),
    /// Follow a fleet's rollout, steer it, or go back
    Rollout(rollout::Args),
    /// Move Horizons into a fleet, or out of it
    Fleet(fleet::Args),
    /// Back the hub up, restore it, or hand its dashboards to another
    Hub(hub::Args),
    /// Show which dashboards are ready, and why the others are not
    Status(status::Args),
    /// Say what is wrong with a Horizon, a fleet or a cluster, and what to do about it
    Describe(diagnosis::describe::Args),
    /// Print the logs of a dashboard's pods, on whatever cluster they run
    Logs(diagnosis::logs::Args),
    /// Save what a ticket needs, without any secret
    SupportBundle(diagnosis::bundle::Args),
    /// Print shell completions
    #[command(after_help = "Example:\n  source <(horizon-operator completions bash)")]
    Completions { shell: clap_complete::Shell },
}

/// The whole program.
#[must_use]
pub fn main() -> ExitCode {
    match execute(Cli::parse().command) {
        Ok(code) => code,
        Err(error) if error.is::<output::ReaderLeft>() => ExitCode::SUCCESS,
        Err(error) => {
            output::note(format!("error: {error:#}"));
            ExitCode::FAILURE
        }
    }
}

fn execute(command: Command) -> anyhow::Result<ExitCode> {
    let outcome = match command {
        Command::Diff(args) => return block_on(async { Ok(diff::run(&args).await) }),
        Command::Cluster(args) => return block_on(cluster::run(args)),
        Command::Rollout(args) => return block_on(rollout::run(args)),
        Command::Run(args) => block_on(run::run(*args)),
        Command::Crds => output::print(output::yaml(&crds::all())?),
        Command::Validate(args) => offline::validate(&args),
        Command::Render(args) => offline::render(&args),

        Command::Fleet(args) => block_on(fleet::run(args)),
        Command::Hub(args) => block_on(hub::run(args)),
        Command::Status(args) => block_on(status::run(args)),
        Command::Describe(args) => block_on(diagnosis::describe::run(args)),
        Command::Logs(args) => block_on(diagnosis::logs::run(args)),
        Command::SupportBundle(args) => block_on(diagnosis::bundle::run(args)),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "horizon-operator", &mut script);
            output::print(String::from_utf8(script)?)
        }
    };
    outcome.map(|()| ExitCode::SUCCESS)
}

fn block_on<T>(command: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let outcome = runtime.block_on(command);
    // A name lookup that hangs must not hold up the exit.
    runtime.shutdown_background();
    outcome
}
