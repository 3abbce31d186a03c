//! What commands print.

use std::{
    fmt::Display,
    io::{self, Write},
};

use serde_json::Value;

/// The reader closed the pipe, as `head` does. That is no failure.
#[derive(Debug, thiserror::Error)]
#[error("the reader has left")]
pub struct ReaderLeft;

pub fn print(text: impl Display) -> anyhow::Result<()> {
    let mut stdout = io::stdout().lock();
    match write!(stdout, "{text}").and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(ReaderLeft.into()),
        written => Ok(written?),
    }
}

/// A line on stderr.
pub fn note(line: impl Display) {
    let _ = writeln!(io::stderr(), "{line}");
}

pub fn yaml(documents: &[Value]) -> anyhow::Result<String> {
    let mut text = String::new();
    for document in documents {
        let options = serde_saphyr::ser_options! { folded_wrap_chars: usize::MAX };
        text += "---\n";
        text += &serde_saphyr::to_string_with_options(document, options)?;
    }
    Ok(text)
}

/// Aligned columns.
pub fn table(
    header: &[&str],
    rows: impl IntoIterator<Item = Vec<String>>,
) -> anyhow::Result<String> {
    let mut table = tabwriter::TabWriter::new(Vec::new()).padding(3);
    writeln!(table, "{}", header.join("\t"))?;
    for row in rows {
        let cells: Vec<_> = row.iter().map(|text| cell(text)).collect();
        writeln!(table, "{}", cells.join("\t"))?;
    }
    Ok(String::from_utf8(table.into_inner()?)?)
}

/// Control characters become spaces, so that the text stays one cell.
fn cell(text: &str) -> String {
    if text.is_empty() {
        "-".into()
    } else {
        text.replace(char::is_control, " ")
    }
}
