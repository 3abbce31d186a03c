//! What `describe` prints: labelled lines, and then tables.

use std::fmt::Display;

use k8s_openapi::jiff::Timestamp;

use crate::{api::conditions::Conditions, cli::output};

#[derive(Default)]
pub struct Page(pub String);

impl Page {
    pub fn line(&mut self, label: &str, text: impl Display) {
        let (label, text) = (format!("{label}:"), output::one_line(&text.to_string()));
        self.0.extend([format!("{label:<11}{text}\n")]);
    }

    pub fn line_if_known(&mut self, label: &str, text: Option<impl Display>) {
        if let Some(text) = text {
            self.line(label, text);
        }
    }

    pub fn gap(&mut self) {
        self.0.push('\n');
    }

    /// What can't be read takes nothing from the rest of the page.
    pub fn table(&mut self, title: &str, header: &[&str], rows: anyhow::Result<Vec<Vec<String>>>) {
        let body = match rows {
            Ok(rows) if rows.is_empty() => Ok("none".into()),
            Ok(rows) => output::table(header, rows),
            Err(error) => Err(error),
        };
        let body = body.unwrap_or_else(|error| output::one_line(&format!("unknown: {error:#}")));
        self.0.extend([format!("\n{}:\n", output::one_line(title))]);
        self.0
            .extend(body.lines().map(|line| format!("  {line}\n")));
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
        let header = ["TYPE", "STATUS", "REASON", "SINCE"];
        self.table("Conditions", &header, Ok(rows.collect()));
    }
}
