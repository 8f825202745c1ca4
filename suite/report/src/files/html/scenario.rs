//! The values of `scenario.html`.

use minijinja::{Value, context};

use super::timeline;
use crate::report::Rounds;
use crate::text::{duration, escape, escape_lines, timestamp};
use crate::{Failure, Level, LogLine, Outcome, Requirement, ScenarioResult};

pub(super) fn scenario(rounds: Rounds, open: bool) -> Value {
    let result = rounds.worst();
    let info = &result.scenario;
    let location = result.failure.as_ref().and_then(|failure| failure.location.as_ref());
    context! {
        open,
        id => escape(&info.id),
        outcome => result.outcome.to_string(),
        words => result.outcome.in_words(),
        strict => info.level() == Level::Strict,
        time => (result.outcome != Outcome::Skipped).then(|| duration(result.duration_ms)),
        proves => escape(&result.requirement_ids().join(" ")),
        requirements => result.requirements().map(requirement).collect::<Value>(),
        location => escape(location.unwrap_or(&info.source)),
        headline => result.headline().filter(|_| result.outcome != Outcome::Passed).as_deref().map(escape),
        set_up => result.set_up_notice().as_deref().map(escape),
        reason => result.reason.as_deref().map(escape_lines),
        passed_unexpectedly => result.passed_unexpectedly(),
        variation => rounds.variation(),
        round => result.round,
        failure => result.failure.as_ref().map(failure),
        timeline => timeline::draw(result),
        log => log(result),
        rerun => escape(&result.rerun),
    }
}

fn requirement(requirement: &Requirement) -> Value {
    context! {
        id => requirement.id.as_str(),
        level => requirement.level.to_string(),
        title => requirement.title.as_str(),
        // Prose and code take turns.
        parts => requirement.text.split('`').collect::<Value>(),
        caveat => requirement.tests.caveat(),
        documented => requirement.documented.iter().map(String::as_str).collect::<Value>(),
    }
}

fn failure(failure: &Failure) -> Value {
    let diff =
        failure.diff().into_iter().map(|line| context! { side => line.side.to_string(), text => line.text });
    context! { message => escape_lines(&failure.message), legend => failure.legend(), diff => diff.collect::<Value>() }
}

fn log(result: &ScenarioResult) -> Value {
    let line = |line: &LogLine| {
        let source = escape(&format!("{}, {}", line.cluster, line.process));
        context! { time => timestamp(line.at_ms), source, text => escape_lines(&line.text) }
    };
    result.log.iter().map(line).collect()
}
