//! The commands, each in a file or a folder of its name.

mod changes;
mod check;
mod cluster;
mod diagnosis;
mod diff;
mod fleet;
mod folders;
mod hub;
mod inventory;
mod leaders;
pub mod listing;
mod lookup;
mod manifests;
#[cfg(test)]
mod manual;
mod migrate;
mod offline;
mod output;
mod redaction;
mod rollout;
mod status;
mod table;
mod ui;

#[cfg(test)]
pub use self::hub::backup;

use std::{ffi::OsString, path::Path, process::ExitCode};

use anyhow::Context;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::{
    api::{crds, json_schema},
    operator,
};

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
  horizon-operator ui -A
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
    /// Run the operator; this is the default, so its flags work without it
    Run(Box<operator::Args>),
    /// Print every CRD, as YAML
    Crds,
    /// Print a kind's JSON schema, for an editor
    #[command(after_help = "Example:\n  horizon-operator schema HorizonFleet > fleet.schema.json")]
    Schema {
        /// Horizon, HorizonFleet, TargetCluster or RolloutDecision
        kind: String,
    },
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
    /// Move in from any Horizon, or check a takeover from the CobaltCore operator
    Migrate(migrate::Args),
    /// Show which dashboards are ready, and why the others are not
    Status(status::Args),
    /// Show the fleets in a browser, live and read-only
    Ui(ui::Args),
    /// Say what is wrong with a Horizon, a fleet or a cluster, and what to do about it
    Describe(diagnosis::describe::Args),
    /// Print the logs of a dashboard's or a fleet's pods, on whatever cluster they run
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
    let cli = parse(std::env::args_os().collect()).unwrap_or_else(|error| error.exit());
    match execute(cli.command) {
        Ok(code) => code,
        Err(error) if error.is::<output::ReaderLeft>() => ExitCode::SUCCESS,
        Err(error) => {
            output::note(format!("error: {error:#}"));
            ExitCode::FAILURE
        }
    }
}

fn parse(words: Vec<OsString>) -> Result<Cli, clap::Error> {
    let is_plugin = |program: &OsString| Path::new(program).ends_with("kubectl-horizon");
    if !words.first().is_some_and(is_plugin) {
        return Cli::try_parse_from(with_a_command(words));
    }
    // A bare `kubectl horizon` asks for help. It must not start an operator on the user's cluster.
    let plugin = Cli::command()
        .bin_name("kubectl horizon")
        .mut_subcommand("run", |run| run.about("Run the operator"));
    Cli::from_arg_matches(&plugin.try_get_matches_from(words)?)
}

/// The CobaltCore operator's command line has no command, and Go lets a flag have a single dash.
fn with_a_command(mut words: Vec<OsString>) -> Vec<OsString> {
    let is_flag_of_run = |word: &OsString| {
        word.to_string_lossy().starts_with('-')
            && !["-h", "--help", "-V", "--version"]
                .iter()
                .any(|ours| word == ours)
    };
    if words.is_empty() || !words.get(1).is_none_or(is_flag_of_run) {
        return words;
    }
    for word in &mut words[1..] {
        if let [b'-', b'a'..=b'z', _, ..] = word.as_encoded_bytes() {
            *word = OsString::from_iter(["-".as_ref(), word.as_os_str()]);
        }
    }
    words.insert(1, "run".into());
    words
}

fn execute(command: Command) -> anyhow::Result<ExitCode> {
    let outcome = match command {
        Command::Diff(args) => return block_on(async { Ok(diff::run(&args).await) }),
        Command::Cluster(args) => return block_on(cluster::run(args)),
        Command::Rollout(args) => return block_on(rollout::run(args)),
        Command::Migrate(args) => return block_on(migrate::run(args)),
        Command::Run(args) => block_on(operator::run(*args)),
        Command::Crds => output::print(output::yaml(&crds::all())?),
        Command::Schema { kind } => print_schema(&kind),
        Command::Validate(args) => offline::validate(&args),
        Command::Render(args) => offline::render(&args),

        Command::Fleet(args) => block_on(fleet::run(args)),
        Command::Hub(args) => block_on(hub::run(args)),
        Command::Status(args) => block_on(status::run(args)),
        Command::Ui(args) => block_on(ui::run(args)),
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

fn print_schema(kind: &str) -> anyhow::Result<()> {
    let schema = json_schema::of(kind)
        .with_context(|| format!("{kind:?} is no kind of ours; `schema --help` names them"))?;
    output::print(format!("{schema:#}\n"))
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

#[cfg(test)]
mod tests {
    use super::*;

    fn run_args(line: &str) -> Option<operator::Args> {
        let words = ["horizon-operator"]
            .into_iter()
            .chain(line.split_whitespace());
        match parse(words.map(Into::into).collect()).ok()?.command {
            Command::Run(args) => Some(*args),
            _ => None,
        }
    }

    #[test]
    fn flags_without_a_command_run_the_operator_as_go_would_read_them() {
        for (line, leads, seconds) in [
            ("", false, 600),
            ("run --leader-elect", true, 600),
            ("--leader-elect --sync-period 1h30m0s", true, 5400),
            ("-leader-elect=T -sync-period=1.5m", true, 90),
            (
                "--leader-elect=1 --leader-elect=False --sync-period=2500ms",
                false,
                2,
            ),
            ("--sync-period=0", false, 315_360_000),
        ] {
            let args = run_args(line).expect(line);
            assert_eq!(
                (args.leader_elect, args.sync_period.as_secs()),
                (leads, seconds),
                "{line}"
            );
        }
        for line in [
            "crds",
            "--help",
            "-V",
            "rnu",
            "--leader-elect=perhaps",
            "--zap-log-level=0",
        ] {
            assert!(run_args(line).is_none(), "{line}");
        }
    }

    #[test]
    fn the_zap_flags_choose_the_format_and_the_level() {
        for (line, expected) in [
            ("", "Json None"),
            ("--zap-devel=false --log-format=text", "Text None"),
            ("--zap-devel", "Text Some(Debug)"),
            (
                "--zap-devel=true --zap-encoder=json --zap-log-level=info",
                "Json Some(Info)",
            ),
            (
                "--zap-encoder=console --zap-log-level=ERROR",
                "Text Some(Error)",
            ),
            (
                "--zap-log-level=1 --zap-time-encoding=iso8601",
                "Json Some(Debug)",
            ),
            ("--zap-log-level=5", "Json Some(Trace)"),
            ("--zap-log-level=panic", "Json Some(Off)"),
        ] {
            let logs = run_args(line).expect(line).logs;
            assert_eq!(
                format!("{:?} {:?}", logs.format(), logs.level()),
                expected,
                "{line}"
            );
        }
    }
}
