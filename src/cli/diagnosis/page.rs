//! What `describe` says: labelled lines, and then tables.

use std::fmt::{self, Display};

use k8s_openapi::jiff::Timestamp;

use crate::{
    api::conditions::Conditions,
    cli::{output, table},
};

#[derive(Default)]
pub struct Page(pub Vec<Block>);

pub enum Block {
    Line {
        label: &'static str,
        text: String,
    },
    Gap,
    Table {
        title: String,
        header: &'static [&'static str],
        rows: Vec<Vec<String>>,
    },
    /// In place of a table that is empty, or can't be read.
    Note {
        title: String,
        text: String,
    },
}

impl Page {
    pub fn line(&mut self, label: &'static str, text: impl Display) {
        let text = text.to_string();
        self.0.push(Block::Line { label, text });
    }

    pub fn line_if_known(&mut self, label: &'static str, text: Option<impl Display>) {
        if let Some(text) = text {
            self.line(label, text);
        }
    }

    pub fn gap(&mut self) {
        self.0.push(Block::Gap);
    }

    /// What can't be read takes nothing from the rest of the page.
    pub fn table(
        &mut self,
        title: &str,
        header: &'static [&'static str],
        rows: anyhow::Result<Vec<Vec<String>>>,
    ) {
        let title = title.into();
        self.0.push(match rows {
            Ok(rows) if !rows.is_empty() => Block::Table {
                title,
                header,
                rows,
            },
            Ok(_) => Block::Note {
                title,
                text: "none".into(),
            },
            Err(error) => Block::Note {
                title,
                text: format!("unknown: {error:#}"),
            },
        });
    }

    pub fn conditions(&mut self, conditions: &Conditions, now: Timestamp) {
        let rows = conditions.0.iter().map(|condition| {
            vec![
                condition.type_.clone(),
                condition.status.clone(),
                condition.reason.clone(),
                output::age(condition.last_transition_time.0, now),
            ]
        });
        let header = &["TYPE", "STATUS", "REASON", "SINCE"];
        self.table("Conditions", header, Ok(rows.collect()));
    }
}

impl Display for Page {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for block in &self.0 {
            match block {
                Block::Line { label, text } => {
                    writeln!(f, "{:<11}{}", format!("{label}:"), output::one_line(text))?;
                }
                Block::Gap => writeln!(f)?,
                Block::Table {
                    title,
                    header,
                    rows,
                } => {
                    writeln!(f, "\n{}:", output::one_line(title))?;
                    for line in table::plain(header, rows.clone()).lines() {
                        writeln!(f, "  {line}")?;
                    }
                }
                Block::Note { title, text } => {
                    let [title, text] = [title, text].map(|it| output::one_line(it));
                    writeln!(f, "\n{title}:\n  {text}")?;
                }
            }
        }
        Ok(())
    }
}
