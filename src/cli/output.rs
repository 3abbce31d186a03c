//! What commands print.

use std::{
    fmt::Display,
    io::{self, Write},
    path::Path,
};

use anyhow::{Context, ensure};
use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Table,
    Json,
}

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

/// For a command whose exit code is its answer, which a reader that leaves must not turn into 0.
pub fn print_before_exit_code(text: impl Display) -> anyhow::Result<()> {
    match print(text) {
        Err(error) if error.is::<ReaderLeft>() => Ok(()),
        printed => printed,
    }
}

/// To a file that only its owner may read, or to stdout for `-`.
pub fn save(path: &Path, text: &str) -> anyhow::Result<()> {
    if path == Path::new("-") {
        return print(text);
    }
    write_privately(path, text).with_context(|| format!("can't write {}", path.display()))
}

/// An earlier file is replaced only by a whole one. A temporary file has mode 0600.
fn write_privately(path: &Path, text: &str) -> anyhow::Result<()> {
    let is_special = path.symlink_metadata().is_ok_and(|found| !found.is_file());
    ensure!(!is_special, "it is no regular file; give - for stdout");
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

/// A line on stderr.
pub fn note(line: impl Display) {
    let _ = writeln!(io::stderr(), "{line}");
}

/// Each as a line of a page.
pub fn warnings(sentences: &[String]) -> String {
    let lines = sentences.iter();
    let lines = lines.map(|sentence| format!("warning: {}\n", one_line(sentence)));
    lines.collect()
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

/// Shows `page` in place of all that a terminal shows.
pub fn redraw(page: &str) -> anyhow::Result<()> {
    const HOME_AND_CLEAR: &str = "\x1b[H\x1b[J";
    print_before_exit_code(format!("{HOME_AND_CLEAR}{page}"))
}

/// Such as `1 fleet` or `2 fleets`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// In the largest unit of which there are two, such as `90s` or `3h`.
pub fn age(since: Timestamp, now: Timestamp) -> String {
    let elapsed = now.duration_since(since);
    if elapsed.as_hours() >= 48 {
        format!("{}d", elapsed.as_hours() / 24)
    } else if elapsed.as_hours() >= 2 {
        format!("{}h", elapsed.as_hours())
    } else if elapsed.as_mins() >= 2 {
        format!("{}m", elapsed.as_mins())
    } else {
        format!("{}s", elapsed.as_secs().max(0))
    }
}

/// Users' text can neither forge a line nor drive the terminal.
pub fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_age_has_one_unit_and_is_never_negative() {
        for (seconds, expected) in [
            (-5, "0s"),
            (119, "119s"),
            (120, "2m"),
            (7200, "2h"),
            (172_799, "47h"),
            (172_800, "2d"),
        ] {
            let now = Timestamp::from_second(seconds).unwrap();
            assert_eq!(age(Timestamp::UNIX_EPOCH, now), expected);
        }
    }
}
