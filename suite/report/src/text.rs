//! Small tools for text, shared by the renderers.

use std::fmt::{Display, Write as _};
use std::io::Write as _;

use tabwriter::TabWriter;
use textwrap::{Options, WordSplitter};

/// Text that is built line by line.
#[derive(Default)]
pub(crate) struct Page(String);

impl Page {
    pub fn line(&mut self, text: impl Display) {
        // Writing to a String cannot fail.
        let _ = write!(self.0, "{text}");
        self.0.truncate(self.0.trim_end_matches(' ').len());
        self.0.push('\n');
    }

    pub fn blank(&mut self) {
        self.0.push('\n');
    }

    /// A line after a blank one.
    pub fn paragraph(&mut self, text: impl Display) {
        self.blank();
        self.line(text);
    }

    /// Indented rows, whose cells are separated by tabs.
    pub fn table(&mut self, rows: impl IntoIterator<Item = String>) {
        for row in align(rows) {
            self.line(format_args!("  {row}"));
        }
    }
}

impl From<Page> for String {
    fn from(page: Page) -> Self {
        page.0
    }
}

/// Makes outside text safe to show as one line: whatever could steer a terminal, reorder the text
/// around it or break an XML parser is spelled out.
pub(crate) fn escape(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\t' => safe.push_str("  "),
            '\0'..='\x1f'
            | '\x7f'..='\u{9f}'
            | '\u{2028}'..='\u{202e}'
            | '\u{2066}'..='\u{2069}'
            | '\u{fffe}'
            | '\u{ffff}' => safe.extend(character.escape_default()),
            _ => safe.push(character),
        }
    }
    safe
}

/// Like [`escape`], but keeps the line breaks.
pub(crate) fn escape_lines(text: &str) -> String {
    text.lines().map(escape).collect::<Vec<_>>().join("\n")
}

/// Like [`escape`], but cut off after `limit` characters.
pub(crate) fn truncate(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => escape(&text[..end]) + "...",
        None => escape(text),
    }
}

/// Breaks a paragraph only at spaces, so that links and the names of fields stay whole.
pub(crate) fn wrap(text: &str, width: usize) -> Vec<String> {
    let options = Options::new(width).break_words(false).word_splitter(WordSplitter::NoHyphenation);
    textwrap::wrap(text, options).into_iter().map(Into::into).collect()
}

/// Aligns lines whose cells are separated by tabs, of which escaped text has none.
pub(crate) fn align(rows: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut table = TabWriter::new(Vec::new()).minwidth(0).ansi(true);
    // Writing to a Vec cannot fail.
    let _ = table.write_all(rows.into_iter().collect::<Vec<_>>().join("\n").as_bytes());
    String::from_utf8_lossy(&table.into_inner().unwrap_or_default()).lines().map(Into::into).collect()
}

/// The first line that says something.
pub(crate) fn first_line(text: &str) -> Option<&str> {
    text.lines().find(|line| !line.trim().is_empty())
}

/// A length of time, such as `10.6s`.
pub(crate) fn duration(ms: u64) -> String {
    let tenths = ms.saturating_add(50) / 100;
    format!("{}.{}s", tenths / 10, tenths % 10)
}

/// A moment in a scenario, such as `0.31s`.
pub(crate) fn timestamp(ms: u64) -> String {
    format!("{}.{:02}s", ms / 1000, ms % 1000 / 10)
}

/// A number with its noun, such as `2 changes`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::ordinary_text("größe \"a\" \\ 日本", "größe \"a\" \\ 日本")]
    #[case::escape_sequence("\x1b[2Jgone", r"\u{1b}[2Jgone")]
    #[case::eight_bit_escape("\u{9b}31m", r"\u{9b}31m")]
    #[case::line_breaks("a\r\nb", r"a\r\nb")]
    #[case::tab("a\tb", "a  b")]
    #[case::right_to_left_override("a\u{202e}b", r"a\u{202e}b")]
    #[case::forbidden_in_xml("\0\u{ffff}", r"\u{0}\u{ffff}")]
    fn control_characters_are_spelled_out(#[case] text: &str, #[case] expected: &str) {
        assert_eq!(escape(text), expected);
    }

    #[rstest]
    #[case::fits("äöü", "äöü")]
    #[case::too_long("äöüß", "äöü...")]
    fn truncation_counts_characters(#[case] text: &str, #[case] expected: &str) {
        assert_eq!(truncate(text, 3), expected);
    }

    #[test]
    fn wrapping_never_splits_a_word() {
        assert_eq!(wrap("a b c queue-name d", 3), ["a b", "c", "queue-name", "d"]);
    }

    #[rstest]
    #[case::zero(0, "0.0s", "0.00s")]
    #[case::carry(9_960, "10.0s", "9.96s")]
    #[case::minutes(125_049, "125.0s", "125.04s")]
    fn times_are_in_seconds(#[case] ms: u64, #[case] as_duration: &str, #[case] as_timestamp: &str) {
        assert_eq!([duration(ms), timestamp(ms)], [as_duration, as_timestamp]);
    }
}
