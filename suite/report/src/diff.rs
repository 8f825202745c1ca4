//! What a scenario expected, against what it last saw.

use std::time::Duration;

use similar::{ChangeTag, TextDiff};

use crate::Failure;
use crate::text::escape;

/// A diff of at most this many lines is shown whole.
const SHORT: usize = 30;
/// The unchanged lines kept around each difference in a longer one.
const CONTEXT: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Side {
    Both,
    Expected,
    Actual,
    /// It stands for unchanged lines that are left out.
    Gap,
}

pub(crate) struct DiffLine {
    pub side: Side,
    /// Escaped, and starting with its sign.
    pub text: String,
}

impl DiffLine {
    fn new(side: Side, text: &str) -> Self {
        let sign = match side {
            Side::Expected => '-',
            Side::Actual => '+',
            Side::Both | Side::Gap => ' ',
        };
        Self { side, text: format!("{sign} {}", escape(text)) }
    }
}

impl Failure {
    /// What the signs in [`Self::diff`] mean, or none if there is nothing to show.
    pub(crate) fn legend(&self) -> Option<&'static str> {
        match (&self.expected, &self.actual) {
            (Some(_), Some(_)) => Some("- expected, + last seen"),
            (Some(_), None) => Some("- expected"),
            (None, Some(_)) => Some("+ last seen"),
            (None, None) => None,
        }
    }

    pub(crate) fn diff(&self) -> Vec<DiffLine> {
        let [expected, actual] = [&self.expected, &self.actual]
            .map(|text| text.as_deref().unwrap_or_default().lines().collect::<Vec<_>>());
        // Past the timeout the diff is still right, but no longer the shortest.
        let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_slices(&expected, &actual);
        let short = expected.len().max(actual.len()) <= SHORT;
        let groups =
            if short || expected == actual { vec![diff.ops().to_vec()] } else { diff.grouped_ops(CONTEXT) };

        let mut lines = Vec::new();
        let mut shown_up_to = 0;
        for operation in groups.iter().flatten() {
            if operation.old_range().start > shown_up_to {
                lines.push(DiffLine::new(Side::Gap, "..."));
            }
            shown_up_to = shown_up_to.max(operation.old_range().end);
            lines.extend(diff.iter_changes(operation).map(|change| {
                let side = match change.tag() {
                    ChangeTag::Equal => Side::Both,
                    ChangeTag::Delete => Side::Expected,
                    ChangeTag::Insert => Side::Actual,
                };
                DiffLine::new(side, change.value())
            }));
        }
        if shown_up_to < expected.len() {
            lines.push(DiffLine::new(Side::Gap, "..."));
        }
        lines
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn diff(expected: Option<&str>, actual: Option<&str>) -> Vec<String> {
        let (expected, actual) = (expected.map(Into::into), actual.map(Into::into));
        Failure { expected, actual, ..Failure::default() }.diff().into_iter().map(|line| line.text).collect()
    }

    #[rstest]
    #[case::one_line_differs(Some("a\nb"), Some("a\nc"), &["  a", "- b", "+ c"])]
    #[case::line_endings_do_not_count(Some("a\r\nb\n"), Some("a\nb"), &["  a", "  b"])]
    #[case::only_an_expectation(Some("a"), None, &["- a"])]
    #[case::only_an_observation(None, Some("a"), &["+ a"])]
    #[case::neither(None, None, &[])]
    fn a_short_diff_is_whole(
        #[case] expected: Option<&str>,
        #[case] actual: Option<&str>,
        #[case] lines: &[&str],
    ) {
        assert_eq!(diff(expected, actual), lines);
    }

    #[test]
    fn a_long_diff_keeps_only_the_surroundings_of_a_difference() {
        let expected = (0..100).map(|number| number.to_string()).collect::<Vec<_>>().join("\n");
        assert_eq!(
            diff(Some(&expected), Some(&expected.replace("50", "x"))),
            ["  ...", "  47", "  48", "  49", "- 50", "+ x", "  51", "  52", "  53", "  ..."]
        );
    }
}
