//! The report that is printed while a run goes on.

mod progress;
mod summary;
mod verdicts;

use std::io::{self, Write};

use anstream::AutoStream;

use self::progress::Progress;
use crate::explanation::explain;
use crate::style::{BAD, DIM, GOOD, HEADING, WARNING, paint};
use crate::text::{Page, count, duration, escape, truncate};
use crate::{Level, Outcome, Report, RunInfo, ScenarioInfo, ScenarioResult};

/// The most of a reason or a message that shares a line with something else.
const LONGEST_HEADLINE: usize = 240;

#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// `scenarios` is the number of results to come, so it counts every round.
    RunStarted {
        run: &'a RunInfo,
        scenarios: usize,
    },
    ScenarioStarted(&'a ScenarioInfo),
    ScenarioFinished(&'a ScenarioResult),
    /// `purpose` is a sentence without its stop.
    ReplaysStarted {
        purpose: &'a str,
        replays: usize,
    },
    /// It is no result of the run, unless it is confirmed later.
    ReplayFinished(&'a ScenarioResult),
    RunFinished(&'a Report),
}

pub struct Terminal {
    out: Box<dyn Write + Send>,
    interactive: bool,
    progress: Option<Progress>,
    repeated: bool,
}

impl Terminal {
    /// Shows progress and colour on a terminal, and neither in a pipe. `NO_COLOR` turns colour off.
    pub fn stdout() -> Self {
        let out = AutoStream::auto(io::stdout());
        Self { interactive: out.is_terminal(), out: Box::new(out), progress: None, repeated: false }
    }

    pub fn handle(&mut self, event: &Event) {
        match *event {
            Event::RunStarted { run, scenarios } => {
                self.repeated = run.repeat > 1;
                self.print(&opening(run, scenarios));
                self.progress = self.interactive.then(|| Progress::start(scenarios));
            }
            Event::ScenarioStarted(scenario) => {
                if let Some(progress) = &mut self.progress {
                    progress.started(scenario);
                }
            }
            Event::ScenarioFinished(result) => {
                if let Some(progress) = &mut self.progress {
                    progress.finished(result);
                }
                // These may be hundreds, so the summary counts them.
                if result.unclaimed.is_none() {
                    self.print(&describe(result, self.repeated));
                }
            }
            Event::ReplaysStarted { purpose, replays } => {
                self.print(&format!("\n{} ({})\n", paint(HEADING, purpose), count(replays, "replay")));
                if let Some(progress) = &self.progress {
                    progress.expect_more(replays);
                }
            }
            Event::ReplayFinished(result) => {
                if let Some(progress) = &mut self.progress {
                    progress.finished(result);
                }
                if let Some(headline) = result.headline().filter(|_| result.outcome != Outcome::Passed) {
                    let headline = paint(DIM, truncate(&headline, LONGEST_HEADLINE));
                    self.print(&format!("  {}  {headline}\n", escape(&result.scenario.id)));
                }
            }
            Event::RunFinished(report) => {
                self.progress = None;
                self.print(&summary::summary(report));
            }
        }
    }

    fn print(&mut self, text: &str) {
        // A reader that has gone away, as with `| head`, must not keep the run from cleaning up.
        let mut write = || drop(self.out.write_all(text.as_bytes()).and_then(|()| self.out.flush()));
        match &self.progress {
            Some(progress) => progress.suspend(write),
            None => write(),
        }
    }
}

fn opening(run: &RunInfo, results: usize) -> String {
    let mut page = Page::default();
    let what = match run.repeat {
        0 | 1 => count(results, "scenario"),
        rounds => format!("{} {rounds} times", count(results / rounds as usize, "scenario")),
    };
    let (running, setting) = (paint(HEADING, "Running"), escape(&run.description()));
    page.line(format_args!("{running} {what} against {setting} (seed {})", run.seed));
    page.blank();
    page.into()
}

/// A scenario's line, and the explanation of a result that needs one.
fn describe(result: &ScenarioResult, repeated: bool) -> String {
    // A dead cluster leaves many scenarios with the same one-line reason, and nothing more to say.
    let says_more = || {
        let long = |reason: &String| reason.trim().contains('\n') || reason.len() > LONGEST_HEADLINE;
        result.failure.is_some() || !result.log.is_empty() || result.reason.as_ref().is_some_and(long)
    };
    let explained = match result.outcome {
        Outcome::Failed => true,
        Outcome::Inconclusive => says_more(),
        Outcome::Passed | Outcome::Skipped | Outcome::KnownFailure => false,
    };

    let mut notes = Vec::new();
    if repeated {
        notes.push(format!("round {}", result.round));
    }
    if result.scenario.level() == Level::Strict {
        notes.push("strict".into());
    }
    if result.passed_unexpectedly() {
        notes.push("listed as a known failure".into());
    } else if !explained {
        notes.extend(result.headline().map(|headline| truncate(&headline, LONGEST_HEADLINE)));
    }
    let notes =
        if notes.is_empty() { String::new() } else { paint(DIM, format_args!("({})", notes.join("; "))) };
    let time = if result.outcome == Outcome::Skipped { String::new() } else { duration(result.duration_ms) };

    let mut page = Page::default();
    page.line(format_args!("{}{time:>6}  {}  {notes}", label(result.outcome), escape(&result.scenario.id)));
    if explained {
        page.line(explain(result));
    }
    page.into()
}

/// The word that starts a scenario's line, seven columns wide with its indent.
fn label(outcome: Outcome) -> String {
    let (style, word) = match outcome {
        Outcome::Passed => (GOOD, "PASS"),
        Outcome::Failed => (BAD, "FAIL"),
        Outcome::KnownFailure => (WARNING, "KNOWN"),
        Outcome::Skipped => (WARNING, "SKIP"),
        Outcome::Inconclusive => (WARNING, "INCON"),
    };
    format!("  {}", paint(style.bold(), format_args!("{word:5}")))
}

#[cfg(test)]
mod tests;
