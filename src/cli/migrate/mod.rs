//! `migrate`: moving in, from the CobaltCore operator or from any other Horizon.

mod cobaltcore;
mod convert;
mod forecast;
mod overlay;

use std::process::ExitCode;

use super::output;

#[derive(clap::Args)]
#[command(
    args_conflicts_with_subcommands = true,
    subcommand_negates_reqs = true,
    after_help = "Examples:
  horizon-operator migrate script | docker exec -i horizon python3 - > site.json
  horizon-operator migrate convert -f site.json --image REPOSITORY:TAG > horizon.yaml
  horizon-operator migrate --check --default-image-pull-policy IfNotPresent",
    mut_arg("namespace", |arg| arg.help("Check only this namespace [default: all]"))
)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    check: cobaltcore::Args,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print a Python program that reports an old dashboard's settings, and changes nothing
    Script,
    /// Make a Horizon from such a report, or a fleet from several
    Convert(convert::Args),
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    match args.command {
        Some(Command::Script) => output::print(include_str!("report.py"))?,
        Some(Command::Convert(args)) => convert::run(&args)?,
        None => return cobaltcore::run(args.check).await,
    }
    Ok(ExitCode::SUCCESS)
}
