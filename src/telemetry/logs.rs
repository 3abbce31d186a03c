//! Structured logs on stderr.

use std::{io::IsTerminal, str::FromStr};

use tracing_subscriber::{EnvFilter, filter::filter_fn, fmt, prelude::*};

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Format {
    Json,
    #[value(alias = "console")]
    Text,
}

#[derive(Clone, Copy, Debug)]
pub enum Level {
    Off,
    Error,
    Info,
    Debug,
    Trace,
}

/// As Go's zap names them.
impl FromStr for Level {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match (text.to_lowercase().as_str(), text.parse::<u32>()) {
            ("panic", _) => Ok(Self::Off),
            ("error", _) => Ok(Self::Error),
            ("info", _) => Ok(Self::Info),
            ("debug", _) | (_, Ok(1)) => Ok(Self::Debug),
            (_, Ok(2..)) => Ok(Self::Trace),
            _ => Err("give debug, info, error, panic, or a number from 1"),
        }
    }
}

/// Without a `level`, `RUST_LOG` sets the levels.
pub fn init(format: Format, level: Option<Level>) {
    let levels = match level {
        None => EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new("info")),
        Some(Level::Off) => EnvFilter::new("off"),
        Some(Level::Error) => EnvFilter::new("error"),
        Some(Level::Info) => EnvFilter::new("info"),
        Some(Level::Debug) => EnvFilter::new("info,horizon_operator=debug"),
        Some(Level::Trace) => EnvFilter::new("info,horizon_operator=trace"),
    };
    // kube logs whole response bodies, Secrets included, so no level may turn it on.
    let not_kube = filter_fn(|event| !event.target().starts_with("kube_"));
    let lines = fmt::layer().with_writer(std::io::stderr).with_target(false);
    let lines = match format {
        Format::Json => lines
            .json()
            .flatten_event(true)
            .with_span_list(false)
            .boxed(),
        Format::Text => lines.with_ansi(std::io::stderr().is_terminal()).boxed(),
    };
    tracing_subscriber::registry()
        .with(levels)
        .with(lines.with_filter(not_kube))
        .init();
}
