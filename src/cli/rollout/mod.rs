//! `rollout` and its commands. Each control that they set is plain API state, which
//! `docs/rollouts.md` describes.

mod decide;
pub mod fleet;
mod gitops;
pub mod history;
mod hold;
pub mod status;
mod steer;
mod undo;

use std::process::ExitCode;

use self::fleet::Fleet;
use crate::{
    flags::{self, HubAccess, Registry},
    meta::Key,
};

const EXAMPLES: &str = "\
Examples:
  horizon-operator rollout status dashboard -n openstack --watch
  horizon-operator rollout approve dashboard -n openstack --wave europe --revision 7
  horizon-operator rollout undo dashboard -n openstack";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The fleet's namespace [default: the context's]
    #[arg(short, long, global = true, value_parser = flags::object_name)]
    namespace: Option<String>,
    #[command(flatten)]
    registry: Registry,
    #[command(flatten)]
    hub: HubAccess,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Show each wave and member; exits 0 if the rollout has finished, 1 if it has failed, and 3 if it goes on
    Status(Named<status::Args>),
    /// List the revisions, or show what one has changed
    History(Named<history::Args>),
    /// Make an earlier revision the fleet's again
    Undo(Named<undo::Args>),
    /// Fail the revision that is rolling out, and return each member to what it ran before
    Abort(Named<NoArgs>),
    /// Change no further member
    Pause(Named<NoArgs>),
    /// Go on after a pause
    Resume(Named<NoArgs>),
    /// Try a revision again that has failed
    Retry(Named<NoArgs>),
    /// Let a wave take the change that it waits with
    Approve(Named<decide::Args>),
    /// Pass a wave without its proof, for one revision
    Skip(Named<decide::Args>),
    /// Let members leave the protection of a wave with requireSecondPerson
    Lift(Named<decide::LiftArgs>),
    /// Replace every pod, wave by wave
    Restart(Named<NoArgs>),
    /// Keep clusters' members as they are
    Hold(Named<hold::Args>),
    /// Let held members follow the fleet again
    Release(Named<hold::Args>),
}

#[derive(clap::Args)]
struct Named<T: clap::Args> {
    /// The fleet's name
    #[arg(value_parser = flags::object_name)]
    fleet: String,
    #[command(flatten)]
    args: T,
}

#[derive(clap::Args)]
struct NoArgs {}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (hub, namespace) = args.hub.connect_in(args.namespace.as_deref()).await?;
    let open =
        async |name: &str| Fleet::open(&hub, Key::new(&namespace, name), &args.registry).await;
    match &args.command {
        Command::Status(it) => return status::run(open(&it.fleet).await?, &it.args).await,
        Command::History(it) => history::run(&open(&it.fleet).await?, &it.args).await?,
        Command::Undo(it) => undo::run(open(&it.fleet).await?, &it.args).await?,
        Command::Abort(it) => steer::abort(open(&it.fleet).await?).await?,
        Command::Pause(it) => steer::pause(open(&it.fleet).await?).await?,
        Command::Resume(it) => steer::resume(open(&it.fleet).await?).await?,
        Command::Retry(it) => steer::retry(open(&it.fleet).await?).await?,
        Command::Approve(it) => decide::approve(open(&it.fleet).await?, &it.args).await?,
        Command::Skip(it) => decide::skip(open(&it.fleet).await?, &it.args).await?,
        Command::Lift(it) => decide::lift(open(&it.fleet).await?, &it.args).await?,
        Command::Restart(it) => steer::restart(open(&it.fleet).await?).await?,
        Command::Hold(it) => hold::hold(&open(&it.fleet).await?, &it.args).await?,
        Command::Release(it) => hold::release(open(&it.fleet).await?, &it.args).await?,
    }
    Ok(ExitCode::SUCCESS)
}
