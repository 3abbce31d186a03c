//! Tables and progress bars. A terminal gets colour and rows that fit it; a pipe gets every character.

use std::{cmp::Reverse, collections::BTreeMap};

use console::{Alignment, Style, Term, measure_text_width, pad_str};

use super::output::one_line;

/// A table with more rows has its failing rows first, and a terminal gets no more.
pub const LONG: usize = 50;
const GAP: &str = "   ";
/// No column is cut to less, unless the terminal is too narrow even for that.
const LEAST_WIDTH: usize = 24;
const BAR_WIDTH: usize = 10;

/// How a state should strike its reader. The words say the same, for those who see no colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Tone {
    Bad,
    /// It waits for a person, or nobody knows.
    Waiting,
    Busy,
    Plain,
    Good,
}

/// Where the output goes.
#[derive(Clone, Copy, Default)]
pub struct Screen {
    /// `None` unless it is a terminal.
    pub size: Option<Size>,
    pub has_colour: bool,
}

#[derive(Clone, Copy)]
pub struct Size {
    pub lines: usize,
    pub width: usize,
}

impl Screen {
    pub fn of_stdout() -> Self {
        let stdout = Term::stdout();
        let (lines, width) = stdout.size();
        Self {
            size: stdout.is_term().then_some(Size {
                lines: lines.into(),
                width: width.into(),
            }),
            has_colour: console::colors_enabled(),
        }
    }

    pub fn is_terminal(self) -> bool {
        self.size.is_some()
    }

    /// The room that is left beside `text`, whose long lines wrap.
    pub fn without(self, text: &str) -> Self {
        let size = self.size.map(|Size { lines, width }| {
            let wrapped = |line| measure_text_width(line).div_ceil(width.max(1)).max(1);
            let lines = lines.saturating_sub(text.lines().map(wrapped).sum());
            Size { lines, width }
        });
        Self { size, ..self }
    }

    /// The rows of a table that leave a line for its header, its count of the rest, and the cursor.
    pub fn rows_that_fit(self) -> usize {
        self.size.map_or(LONG, |size| size.lines.saturating_sub(3))
    }

    pub fn paint(self, tone: Tone, text: &str) -> String {
        let style = Style::new().force_styling(self.has_colour);
        let style = match tone {
            Tone::Bad => style.red().bold(),
            Tone::Waiting => style.yellow(),
            Tone::Busy => style.cyan(),
            Tone::Plain => style,
            Tone::Good => style.green(),
        };
        style.apply_to(text).to_string()
    }

    /// Such as `1 Failed, 3 Updated`: the gravest first, and then the most frequent.
    pub fn tally(self, states: impl Iterator<Item = (Tone, String)>) -> String {
        let parts = tally(states).into_iter();
        let parts = parts
            .map(|(tone, word, count)| self.paint(tone, &format!("{count} {}", one_line(&word))));
        parts.collect::<Vec<_>>().join(", ")
    }
}

/// Each state with its count, in that order.
pub fn tally<T: Ord>(states: impl Iterator<Item = (Tone, T)>) -> Vec<(Tone, T, usize)> {
    let mut counts = BTreeMap::<_, usize>::new();
    for state in states {
        *counts.entry(state).or_default() += 1;
    }
    let counts = counts
        .into_iter()
        .map(|((tone, state), count)| (tone, state, count));
    let mut counts: Vec<_> = counts.collect();
    counts.sort_by_key(|(tone, _, count)| (*tone, Reverse(*count)));
    counts
}

/// Such as `[####------]`. It is full only once all is done.
pub fn bar(done: usize, all: usize) -> String {
    let filled = (BAR_WIDTH * done)
        .checked_div(all)
        .unwrap_or(0)
        .min(BAR_WIDTH);
    format!("[{}{}]", "#".repeat(filled), "-".repeat(BAR_WIDTH - filled))
}

pub struct Table<'a> {
    header: &'a [&'a str],
    rows: Vec<(Tone, Vec<String>)>,
    coloured: &'a [&'a str],
    optional: &'a [&'a str],
    most_rows: usize,
}

impl<'a> Table<'a> {
    pub fn new(header: &'a [&'a str], rows: impl IntoIterator<Item = (Tone, Vec<String>)>) -> Self {
        let cell = |text: &String| match one_line(text) {
            text if text.is_empty() => "-".into(),
            text => text,
        };
        let rows = rows.into_iter();
        Self {
            header,
            rows: rows
                .map(|(tone, row)| (tone, row.iter().map(cell).collect()))
                .collect(),
            coloured: &[],
            optional: &[],
            most_rows: usize::MAX,
        }
    }

    /// These columns show their row's tone.
    pub fn coloured(self, coloured: &'a [&'a str]) -> Self {
        Self { coloured, ..self }
    }

    /// A narrow terminal does without these columns, the first one first.
    pub fn optional(self, optional: &'a [&'a str]) -> Self {
        Self { optional, ..self }
    }

    /// A terminal gets only so many rows, so that what is above them stays in sight.
    pub fn at_most(self, most_rows: usize) -> Self {
        Self { most_rows, ..self }
    }

    pub fn text(mut self, screen: Screen) -> String {
        let most_rows = screen.size.map_or(usize::MAX, |_| self.most_rows);
        let more = self.rows.len().saturating_sub(most_rows);
        self.rows.truncate(most_rows);
        let columns = self.columns(screen.size.map_or(usize::MAX, |size| size.width));

        let header = self.header.iter().map(ToString::to_string).collect();
        let mut lines = Vec::new();
        for (tone, row) in [(Tone::Plain, header)].iter().chain(&self.rows) {
            let cells = columns.iter().map(|&(index, width)| {
                let text = row.get(index).map_or("", String::as_str);
                let padded = pad_str(text, width, Alignment::Left, Some("…"));
                let is_coloured = self.coloured.contains(&self.header[index]);
                let text = padded.trim_end();
                let padding = &padded[text.len()..];
                screen.paint(if is_coloured { *tone } else { Tone::Plain }, text) + padding
            });
            lines.push(cells.collect::<Vec<_>>().join(GAP).trim_end().to_owned());
        }
        lines.extend((more > 0).then(|| format!("… and {more} more; a pipe gets them all")));
        lines.join("\n") + "\n"
    }

    /// The index and the width of each column that is shown.
    fn columns(&self, room: usize) -> Vec<(usize, usize)> {
        let width_of = |index: usize| {
            let cells = self.rows.iter().filter_map(|(_, row)| row.get(index));
            let widths = cells.map(|text| measure_text_width(text));
            widths.fold(self.header[index].len(), usize::max)
        };
        let mut columns: Vec<_> = (0..self.header.len())
            .map(|index| (index, width_of(index)))
            .collect();
        // The last column is mostly a message, which is cut before another column goes.
        let last = self.header.len().saturating_sub(1);
        let total = |columns: &[(usize, usize)], last_at_most: usize| {
            let widths = columns.iter().map(|&(index, width)| {
                if index == last {
                    width.min(last_at_most)
                } else {
                    width
                }
            });
            widths.sum::<usize>() + GAP.len() * columns.len().saturating_sub(1)
        };
        for title in self.optional {
            if total(&columns, 2 * LEAST_WIDTH) > room {
                columns.retain(|(index, _)| self.header[*index] != *title);
            }
        }
        let excess = total(&columns, usize::MAX).saturating_sub(room);
        if let Some((_, width)) = columns.last_mut().filter(|(_, width)| *width > LEAST_WIDTH) {
            *width = width.saturating_sub(excess).max(LEAST_WIDTH);
        }
        while total(&columns, usize::MAX) > room
            && let Some((_, widest)) = columns.iter_mut().max_by_key(|(_, width)| *width)
            && *widest > 1
        {
            *widest -= 1;
        }
        columns
    }
}

/// Aligned columns with every character, for what is read as a whole.
pub fn plain(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let rows = rows.into_iter().map(|row| (Tone::Plain, row));
    Table::new(header, rows).text(Screen::default())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(screen: Screen) -> String {
        let message = "the dashboard is down: none of its pods is ready; look at the pods";
        let rows = [
            (Tone::Bad, ["東京", "horizon:2026.1", "NoReadyPod", message]),
            (Tone::Good, ["\u{1b}[2Jb", "", "ready", ""]),
            (Tone::Good, ["c", "", "ready", ""]),
        ];
        let rows = rows.map(|(tone, row)| (tone, row.map(String::from).into()));
        let table = Table::new(&["NAME", "IMAGE", "REASON", "MESSAGE"], rows);
        table
            .coloured(&["REASON"])
            .optional(&["IMAGE"])
            .at_most(2)
            .text(screen)
    }

    fn terminal(width: usize, has_colour: bool) -> Screen {
        let size = Some(Size { lines: 24, width });
        Screen { size, has_colour }
    }

    #[test]
    fn a_pipe_gets_every_row_and_character_and_no_control_character() {
        let expected = "\
NAME    IMAGE            REASON       MESSAGE
東京    horizon:2026.1   NoReadyPod   the dashboard is down: none of its pods is ready; look at the pods
 [2Jb   -                ready        -
c       -                ready        -
";
        assert_eq!(shown(Screen::default()), expected);
    }

    #[test]
    fn a_terminal_gets_rows_that_fit_at_any_width() {
        let expected = "\
NAME    REASON       MESSAGE
東京    NoReadyPod   the dashboard is down: none of its pod…
 [2Jb   ready        -
… and 1 more; a pipe gets them all
";
        assert_eq!(shown(terminal(60, false)), expected);
        assert!(shown(terminal(90, false)).contains("horizon:2026.1"));
        for width in 12..120 {
            let text = shown(terminal(width, true));
            let widest = text.lines().take(3).map(measure_text_width).max();
            assert!(widest <= Some(width), "{width}:\n{text}");
        }
    }

    #[test]
    fn other_text_takes_the_lines_that_it_wraps_to() {
        for (text, rows) in [
            ("", 21),
            ("\n\n", 19),
            ("0123456789\n", 20),
            ("0123456789a\n", 19),
            ("\u{1b}[32m0123456789\u{1b}[0m\n", 20),
            ("東京東京東京\n", 19),
            (&"a\n".repeat(30), 0),
        ] {
            let left = terminal(10, false).without(text);
            assert_eq!(left.rows_that_fit(), rows, "{text:?}");
        }
    }

    #[test]
    fn colour_changes_no_word_and_no_place() {
        let coloured = shown(terminal(60, true));
        assert!(
            coloured.contains("\u{1b}[32mready\u{1b}[0m"),
            "{coloured:?}"
        );
        assert_eq!(
            console::strip_ansi_codes(&coloured),
            shown(terminal(60, false))
        );
    }

    #[test]
    fn a_bar_is_full_only_at_the_end() {
        let bars = [(0, 0), (1, 3), (999, 1000), (3, 3), (4, 3)].map(|(done, all)| bar(done, all));
        assert_eq!(
            bars.concat(),
            "[----------][###-------][#########-][##########][##########]"
        );
    }
}
