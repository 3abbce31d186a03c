//! `rollout status`.

pub mod report;
mod text;

use std::{pin::pin, process::ExitCode, time::Duration};

use tokio::time::{Instant, sleep, timeout};

use self::report::{Conclusion, RolloutReport};
use super::fleet::{Fleet, is_forbidden};
use crate::{
    cli::{
        leaders::Leaders,
        output::{self, Format},
        table::Screen,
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
        let watching = watch(&mut fleet, report, leaders.stopped(), args.output);
        timeout(args.timeout.unwrap_or(Duration::MAX), watching)
            .await
            .unwrap_or_else(|_| {
                output::note("The time is up, and the rollout goes on.");
                Ok(Conclusion::InProgress)
            })?
    } else {
        output::print_before_exit_code(match args.output {
            Format::Table => text::of(&report, Screen::of_stdout(), false),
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
    Ok(RolloutReport::of(&fleet.stored, survey))
}

async fn watch(
    fleet: &mut Fleet<'_>,
    mut report: RolloutReport,
    mut trouble: Vec<String>,
    format: Format,
) -> anyhow::Result<Conclusion> {
    let mut shown = String::new();
    loop {
        show(&report, &trouble, format, &mut shown)?;
        if report.outcome != Conclusion::InProgress {
            return Ok(report.outcome);
        }
        let mut next = pin!(next(fleet));
        let next = loop {
            // A soak's bar moves, and a terminal is resized, with no news from the hub.
            match timeout(POLL, &mut next).await {
                Ok(next) => break next,
                Err(_) => show(&report, &trouble, format, &mut shown)?,
            }
        };
        let before = std::mem::take(&mut trouble);
        match next {
            Ok((next, leaders)) => (report, trouble) = (next, leaders.stopped()),
            // A rollout may take days, and outlast a restart of the hub.
            Err(error) if error.downcast_ref().is_some_and(ApiError::is_transient) => {
                trouble.push(format!("{error:#}; trying again"));
            }
            Err(error) => return Err(error),
        }
        if before.is_empty() {
            for line in &trouble {
                output::note(format!("warning: {line}"));
            }
        }
    }
}

/// A terminal shows one report in place, with `trouble` below it. A pipe gets each change appended.
fn show(
    report: &RolloutReport,
    trouble: &[String],
    format: Format,
    shown: &mut String,
) -> anyhow::Result<()> {
    let screen = Screen::of_stdout();
    let redraws = screen.is_terminal() && format == Format::Table;
    let text = match format {
        Format::Table if redraws => {
            let warnings = output::warnings(trouble);
            text::of(report, screen.without(&warnings), true) + &warnings
        }
        Format::Table => text::of(report, screen, false),
        Format::Json => serde_json::to_string(report)?,
    };
    if text == *shown {
        return Ok(());
    }
    *shown = text;
    if redraws {
        output::redraw(shown)
    } else {
        output::print_before_exit_code(format!("{shown}\n"))
    }
}

async fn next(fleet: &mut Fleet<'_>) -> anyhow::Result<(RolloutReport, Leaders)> {
    let (seen, end) = (
        fleet.stored.resource_version.clone(),
        Instant::now() + SURVEY_PERIOD,
    );
    while fleet.stored.resource_version == seen && Instant::now() < end {
        sleep(POLL).await;
        fleet.refresh().await?;
    }
    let leaders = Leaders::read(fleet.hub).await?;
    Ok((read(fleet, &leaders).await?, leaders))
}
