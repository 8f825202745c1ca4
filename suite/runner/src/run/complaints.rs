//! The warnings and errors that the implementation logged about the scenarios that have a digest.

use std::collections::HashMap;
use std::time::SystemTime;

use clusters::Environment;
use harness::driver::scope_in;
use report::{Habit, Tally};
use serde::Deserialize;

use super::attempt::Conclusion;

/// As zap and tracing spell them.
const LEVELS: [&str; 4] = ["warn", "error", "WARN", "ERROR"];
/// Further words are mostly the particulars of one case.
const MOST_WORDS: usize = 24;

#[derive(Deserialize)]
struct Line {
    #[serde(alias = "msg")]
    message: String,
    error: Option<String>,
}

/// Once for all scenarios, since each search reads the whole of every log.
pub(super) async fn add_to(concluded: &mut [Conclusion], environment: &Environment, since: SystemTime) {
    let mut by_scope = HashMap::<_, Vec<_>>::new();
    for level in LEVELS {
        for line in environment.logs(since, &format!(r#""level":"{level}""#)).await.unwrap_or_default() {
            let Some((scope, text)) = scope_in(&line.text).zip(gist(&line.text)) else { continue };
            let complaint = Habit::Complaint { process: line.process.clone(), text };
            by_scope.entry(scope.to_owned()).or_default().push((line.at, complaint));
        }
    }
    for Conclusion { digested, result, .. } in concluded {
        let Some((scope, until)) = digested else { continue };
        // What follows is about the clean-up.
        let in_time = by_scope.remove(scope).into_iter().flatten().filter(|(at, _)| at <= until);
        result.habits.extend(Tally::of_each(in_time.map(|(_, complaint)| complaint)));
    }
}

/// Only plain words stay. That leaves out most names, and all numbers and tokens.
fn gist(line: &str) -> Option<String> {
    let Line { message, error } = serde_json::from_str(line).ok()?;
    let text = error.map_or_else(|| message.clone(), |error| format!("{message}: {error}"));
    let is_plain = |word: &&str| {
        word.trim_end_matches([':', ';', ',', '.', '?']).bytes().all(|byte| byte.is_ascii_alphabetic())
    };
    let mut words: Vec<_> =
        text.split_whitespace().map(|it| Some(it).filter(is_plain).unwrap_or("*")).collect();
    words.dedup();
    words.truncate(MOST_WORDS);
    Some(words.join(" "))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    #[rstest]
    #[case::zap(r#"{"msg":"Failed","error":"pods \"a\" not found"}"#, Some("Failed: pods * not found"))]
    #[case::tracing(r#"{"message":"no room for 2 bc-x1y2z-1/a, again"}"#, Some("no room for * again"))]
    #[case::no_json("panic: nil", None)]
    fn a_line_reads_the_same_for_every_object(#[case] line: &str, #[case] expected: Option<&str>) {
        assert_eq!(super::gist(line).as_deref(), expected);
    }
}
