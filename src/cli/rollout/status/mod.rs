//! `rollout status`.

mod report;

use std::{process::ExitCode, time::Duration};

use tokio::time::{Instant, sleep, timeout};

use self::report::{Conclusion, RolloutReport};
use super::fleet::{Fleet, is_forbidden};
use crate::{
    cli::{
        leaders::Leaders,
        output::{self, Format},
    },
    flags,
    meta::ApiError,
};

const POLL: Duration = Duration::from_secs(1);
/// A member can change without any change of the fleet's status.
const SURVEY_PERIOD: Duration = Duration::from_secs(15);

#[derive(clap::Args)]
pub struct Args {
    /// Print each change, until the rollout has finished or failed
    #[arg(short, long)]
    watch: bool,
    /// Watch, but give up after this long, with exit code 3
    #[arg(long, value_name = "DURATION", value_parser = flags::duration)]
    timeout: Option<Duration>,
    /// How to print; while watching, json is one line for each change
    #[arg(short, long, default_value = "table")]
    output: Format,
}

pub async fn run(mut fleet: Fleet<'_>, args: &Args) -> anyhow::Result<ExitCode> {
    let leaders = Leaders::read(fleet.hub).await?;
    leaders.warn();
    let report = read(&fleet, &leaders).await?;
    if report.members.is_none() && fleet.stored.spec.is_ok() {
        output::note(
            "note: waves and members are shown to those who may list horizons, controllerrevisions and targetclusters",
        );
    }
    let verdict = if args.watch || args.timeout.is_some() {
        let watching = watch(&mut fleet, report, args.output);
        timeout(args.timeout.unwrap_or(Duration::MAX), watching)
            .await
            .unwrap_or_else(|_| {
                output::note("The time is up, and the rollout goes on.");
                Ok(Conclusion::InProgress)
            })?
    } else {
        output::print_before_exit_code(match args.output {
            Format::Table => report.text()?,
            Format::Json => serde_json::to_string_pretty(&report)? + "\n",
        })?;
        report.outcome
    };
    Ok(ExitCode::from(match verdict {
        Conclusion::Finished => 0,
        Conclusion::Failed => 1,
        Conclusion::InProgress => 3,
    }))
}

async fn read(fleet: &Fleet<'_>, leaders: &Leaders) -> anyhow::Result<RolloutReport> {
    let survey = match fleet.survey(leaders).await {
        // The fleet's own status says why a spec is invalid.
        Err(error) if is_forbidden(&error) || fleet.stored.spec.is_err() => None,
        survey => Some(survey?),
    };
    Ok(RolloutReport::of(fleet, survey))
}

async fn watch(
    fleet: &mut Fleet<'_>,
    mut report: RolloutReport,
    format: Format,
) -> anyhow::Result<Conclusion> {
    let mut shown = String::new();
    loop {
        let text = match format {
            Format::Table => report.text()?,
            Format::Json => serde_json::to_string(&report)?,
        };
        if text != shown {
            output::print_before_exit_code(format!("{text}\n"))?;
            shown = text;
        }
        if report.outcome != Conclusion::InProgress {
            return Ok(report.outcome);
        }
        match next(fleet).await {
            Ok(next) => report = next,
            // A rollout may take days, and outlast a restart of the hub.
            Err(error) if error.downcast_ref().is_some_and(ApiError::is_transient) => {
                output::note(format!("warning: {error:#}; trying again"));
            }
            Err(error) => return Err(error),
        }
    }
}

async fn next(fleet: &mut Fleet<'_>) -> anyhow::Result<RolloutReport> {
    let (seen, end) = (
        fleet.stored.resource_version.clone(),
        Instant::now() + SURVEY_PERIOD,
    );
    while fleet.stored.resource_version == seen && Instant::now() < end {
        sleep(POLL).await;
        fleet.refresh().await?;
    }
    read(fleet, &Leaders::read(fleet.hub).await?).await
}
