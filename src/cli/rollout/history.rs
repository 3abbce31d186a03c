//! `rollout history`.

use std::sync::Arc;

use anyhow::Context;
use k8s_openapi::jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use super::fleet::Fleet;
use crate::{
    api::{
        Pins,
        fleet::controls::{RESTARTED_AT, Verb},
    },
    cli::{
        changes::{self, Change},
        output::{self, Format},
        table::{Screen, Table, Tone},
    },
    rollout::{
        StoredRevision,
        stored::{
            progress::{Decision, Ending, HistoryEntry},
            revision::Revision,
        },
    },
};

const MOST_SUMMARISED: usize = 2;

#[derive(clap::Args)]
pub struct Args {
    /// Show what this revision has changed
    #[arg(long, value_name = "N")]
    revision: Option<i64>,
    /// How to print
    #[arg(short, long, default_value = "table")]
    output: Format,
}

/// One time that a revision was the fleet's.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    #[serde(rename = "revision")]
    pub number: i64,
    pub name: String,
    time: Option<Timestamp>,
    pub outcome: Outcome,
    #[serde(rename = "changeCause")]
    pub cause: Option<String>,
    decisions: Vec<Signed>,
    /// The revision that the changes are counted from: the one before, of those that are kept.
    since: Option<i64>,
    #[serde(flatten)]
    changes: Changes,
    /// `None` if its ControllerRevision is damaged.
    #[serde(skip)]
    pub content: Option<Arc<Revision>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::Display)]
pub enum Outcome {
    InProgress,
    Finished,
    Failed,
    RolledBack,
    /// Another revision came before it had finished.
    Superseded,
}

#[derive(Serialize)]
struct Signed {
    decision: Verb,
    wave: String,
    by: Option<String>,
    time: Option<Timestamp>,
}

/// From one revision to another.
#[derive(Default, Serialize)]
pub struct Changes {
    fields: Vec<Change>,
    /// Each as Kind/name/key.
    values: Vec<String>,
}

impl Changes {
    pub fn between(old: Option<&Revision>, new: &Revision) -> Self {
        let fields = |revision: &Revision| json!({"template": revision.blueprint.template, "overrides": revision.blueprint.overrides});
        let before = old.map_or_else(|| json!({"overrides": []}), fields);
        Self {
            fields: changes::between(&before, &fields(new)),
            values: old
                .map(|old| changed_values(&old.pins, &new.pins))
                .unwrap_or_default(),
        }
    }

    pub fn lines(&self) -> String {
        let fields = self.fields.iter().map(|change| format!("  {change}\n"));
        let values = self
            .values
            .iter()
            .map(|path| format!("  {}: another value\n", output::one_line(path)));
        fields.chain(values).collect()
    }

    fn summary(&self) -> String {
        let fields =
            self.fields
                .iter()
                .map(|change| match change.path.strip_prefix("template.spec.") {
                    Some(path) if path.ends_with(RESTARTED_AT) => "restart".into(),
                    Some(path @ "image.tag") => {
                        format!("{path}={}", change.new.as_str().unwrap_or_default())
                    }
                    path => path.unwrap_or(&change.path).to_owned(),
                });
        let mut all: Vec<_> = fields.chain(self.values.iter().cloned()).collect();
        if all.len() > MOST_SUMMARISED {
            let more = all.drain(MOST_SUMMARISED..).count();
            all.push(format!("{more} more"));
        }
        all.join(", ")
    }
}

fn changed_values(old: &Pins, new: &Pins) -> Vec<String> {
    let changed = new
        .iter()
        .filter(|(path, digest)| old.get(*path).is_some_and(|before| before != *digest));
    changed.map(|(path, _)| path.clone()).collect()
}

/// Oldest first.
pub fn entries(revisions: &[Arc<StoredRevision>]) -> Vec<Entry> {
    let mut history_entries = Vec::new();
    for stored in revisions {
        history_entries.extend(
            stored
                .history_entries()
                .into_iter()
                .map(|entry| (entry, stored)),
        );
    }
    history_entries.sort_by_key(|(entry, _)| entry.number);
    let newest = history_entries.last().map(|(entry, _)| entry.number);

    let mut entries: Vec<Entry> = Vec::new();
    for (
        HistoryEntry {
            number,
            ending,
            details,
        },
        stored,
    ) in history_entries
    {
        let (before, content) = (entries.last(), stored.revision());
        let old = before.and_then(|entry| entry.content.as_deref());
        let entry = Entry {
            number,
            name: stored.name.clone(),
            time: time(details.began),
            outcome: match ending {
                Ending::Finished => Outcome::Finished,
                Ending::Failed => Outcome::Failed,
                Ending::RolledBack => Outcome::RolledBack,
                Ending::Unfinished if Some(number) == newest => Outcome::InProgress,
                Ending::Unfinished => Outcome::Superseded,
            },
            cause: details.cause,
            decisions: details.decisions.into_iter().map(Signed::from).collect(),
            since: before.filter(|_| old.is_some()).map(|entry| entry.number),
            changes: content
                .as_ref()
                .map(|new| Changes::between(old, new))
                .unwrap_or_default(),
            content,
        };
        entries.push(entry);
    }
    entries
}

fn time(seconds: i64) -> Option<Timestamp> {
    Timestamp::from_second(seconds).ok().filter(|_| seconds > 0)
}

impl From<Decision> for Signed {
    fn from(Decision { verb, wave, by, at }: Decision) -> Self {
        Self {
            decision: verb,
            wave,
            by,
            time: time(at),
        }
    }
}

impl Signed {
    fn summary(&self) -> String {
        let by = self.by.as_ref().map(|user| format!(" by {user}"));
        let what = match self.decision {
            Verb::Approved => format!("{} approved", self.wave),
            Verb::Skipped => format!("{} skipped", self.wave),
            Verb::Aborted => "aborted".into(),
            Verb::IgnoredWindows => "windows ignored".into(),
            Verb::Lifted => "protection lifted".into(),
        };
        what + &by.unwrap_or_default()
    }
}

pub fn numbered(entries: &[Entry], number: i64) -> anyhow::Result<&Entry> {
    entries
        .iter()
        .find(|entry| entry.number == number)
        .with_context(|| {
            let kept: Vec<_> = entries
                .iter()
                .map(|entry| entry.number.to_string())
                .collect();
            format!(
                "the history has no revision {number}; it has: {}",
                kept.join(", ")
            )
        })
}

pub async fn run(fleet: &Fleet<'_>, args: &Args) -> anyhow::Result<()> {
    let entries = entries(&fleet.revisions().await?);
    let as_json = |report: Value| format!("{report:#}\n");
    output::print(match (args.revision, args.output) {
        (None, Format::Table) => table(&entries),
        (None, Format::Json) => as_json(json!({"revisions": entries})),
        (Some(number), Format::Table) => details(numbered(&entries, number)?),
        (Some(number), Format::Json) => as_json(json!(numbered(&entries, number)?)),
    })
}

fn shown(time: Option<Timestamp>) -> String {
    time.map_or_else(|| "-".into(), |time| time.to_string())
}

pub const HEADER: &[&str] = &[
    "REVISION",
    "TIME",
    "OUTCOME",
    "CHANGES",
    "CHANGE-CAUSE",
    "DECISIONS",
];

pub fn rows(entries: &[Entry]) -> Vec<(Tone, Vec<String>)> {
    let row = |entry: &Entry| {
        let first = entries
            .iter()
            .find(|it| it.name == entry.name && it.number < entry.number);
        let decisions: Vec<_> = entry.decisions.iter().map(Signed::summary).collect();
        let tone = match entry.outcome {
            Outcome::InProgress => Tone::Busy,
            Outcome::Finished => Tone::Good,
            Outcome::Failed | Outcome::RolledBack => Tone::Bad,
            Outcome::Superseded => Tone::Plain,
        };
        let cells = vec![
            entry.number.to_string(),
            shown(entry.time),
            entry.outcome.to_string(),
            match (first, entry.since) {
                (Some(first), _) => format!("back to revision {}", first.number),
                (None, Some(_)) => entry.changes.summary(),
                (None, None) => String::new(),
            },
            entry.cause.clone().unwrap_or_default(),
            decisions.join("; "),
        ];
        (tone, cells)
    };
    entries.iter().map(row).collect()
}

fn table(entries: &[Entry]) -> String {
    let table = Table::new(HEADER, rows(entries)).coloured(&["OUTCOME"]);
    table.optional(&["TIME"]).text(Screen::of_stdout())
}

fn details(entry: &Entry) -> String {
    let mut lines = vec![format!(
        "Revision {}, of {}: {}",
        entry.number,
        shown(entry.time),
        entry.outcome
    )];
    lines.extend(
        entry
            .cause
            .iter()
            .map(|cause| format!("Change cause: {cause}")),
    );
    for decision in &entry.decisions {
        let subject = if decision.wave.is_empty() {
            "Rollout:"
        } else {
            "Wave"
        };
        lines.push(format!(
            "{subject} {} at {}",
            decision.summary(),
            shown(decision.time)
        ));
    }
    lines.push(match (entry.since, &entry.content) {
        (_, None) => "Its ControllerRevision has been edited, so its content is unknown.".into(),
        (Some(number), _) => format!("Changes since revision {number}:"),
        (None, _) => "No earlier revision is kept. It holds:".into(),
    });
    let heading: String = lines
        .iter()
        .map(|line| output::one_line(line) + "\n")
        .collect();
    heading + &entry.changes.lines()
}
