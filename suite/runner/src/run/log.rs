//! The lines of the implementation's logs that concern one scenario, made fit to read and to publish.

use std::time::SystemTime;

use report::LogLine;
use serde_json::{Map, Value};

use harness::driver::{Scope, Session, millis, without_scope};

/// The fields of zap and tracing that say when, and where in the source. A report has its own times.
const NOISE: [&str; 8] =
    ["ts", "timestamp", "caller", "target", "stacktrace", "reconcileID", "replica-role", "namespace"];

pub(super) async fn of(session: &Session, scope: &Scope, since: SystemTime) -> Vec<LogLine> {
    let lines = session.environment.logs(since, &scope.name).await.unwrap_or_default();
    // Scope 1 must not claim the lines of scope 12.
    let is_ours = |text: &str| {
        text.split(&scope.name).skip(1).any(|rest| !rest.starts_with(|next: char| next.is_ascii_digit()))
    };
    let kubeconfigs: Vec<_> =
        scope.state.lock().links.iter().map(|link| link.kubeconfig().to_owned()).collect();
    let shown = lines.into_iter().filter(|line| is_ours(&line.text)).map(|line| LogLine {
        at_ms: millis(line.at.duration_since(since).unwrap_or_default()),
        cluster: line.cluster.to_string(),
        process: line.process,
        text: without_credentials(without_scope(&readable(line.text)), &kubeconfigs),
    });
    shown.collect()
}

/// A JSON line as `LEVEL message key=value`, with any error first. Other lines stay as they are.
fn readable(line: String) -> String {
    let Ok(mut fields) = serde_json::from_str::<Map<String, Value>>(&line) else { return line };
    let text = |value: Value| if let Value::String(text) = value { text } else { value.to_string() };
    let mut words: Vec<_> =
        ["level", "message", "msg"].iter().filter_map(|key| fields.remove(*key)).map(text).collect();
    let error = fields.remove_entry("error");
    let others = fields.into_iter().filter(|(key, _)| !NOISE.contains(&key.as_str()));
    words.extend(error.into_iter().chain(others).map(|(key, value)| format!("{key}={}", text(value))));
    words.join(" ")
}

/// The only credentials that the suite hands to an implementation are those in the workers' kubeconfigs.
fn without_credentials(line: String, kubeconfigs: &[String]) -> String {
    let words =
        kubeconfigs.iter().flat_map(|text| text.split(|c: char| c.is_whitespace() || "\"',:{}".contains(c)));
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    let secrets = words.windows(2).filter(|pair| ["token", "password", "client-key-data"].contains(&pair[0]));
    secrets.fold(line, |line, pair| line.replace(pair[1], "[credential]"))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[test]
    fn a_logged_token_stays_out_of_reports() {
        let kubeconfigs = ["user:\n  token: s3cret\n".to_owned(), r#"{"user":{"token":"other"}}"#.to_owned()];
        assert_eq!(
            without_credentials("s3cret, other".to_owned(), &kubeconfigs),
            "[credential], [credential]"
        );
    }

    #[rstest]
    #[case::zap(
        r#"{"level":"error","ts":1,"msg":"Failed","a":[1],"error":"no"}"#,
        "error Failed error=no a=[1]"
    )]
    #[case::tracing(r#"{"level":"INFO","message":"started","name":"a","target":"t"}"#, "INFO started name=a")]
    #[case::plain("panic: {nil}", "panic: {nil}")]
    fn lines_lead_with_what_happened(#[case] line: &str, #[case] shown: &str) {
        assert_eq!(readable(line.to_owned()), shown);
    }
}
