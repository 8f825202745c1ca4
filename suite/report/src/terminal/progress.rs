//! The line that stays at the bottom of an interactive terminal while scenarios run.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use crate::text::escape;
use crate::{Outcome, ScenarioInfo, ScenarioResult};

const TEMPLATE: &str = "  [{bar:20}] {pos}/{len} {elapsed:>3}  {wide_msg}";

pub(super) struct Progress {
    bar: ProgressBar,
    /// The oldest first, since that is the one to wonder about.
    running: Vec<String>,
    failed: usize,
}

impl Progress {
    pub fn start(scenarios: usize) -> Self {
        let style = ProgressStyle::with_template(TEMPLATE).unwrap_or_else(|_| ProgressStyle::default_bar());
        // The target draws nothing unless it is a terminal that can redraw a line.
        let bar = ProgressBar::with_draw_target(Some(scenarios as u64), ProgressDrawTarget::stdout())
            .with_style(style.progress_chars("=> "))
            .with_finish(ProgressFinish::AndClear);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(500));
        }
        Self { bar, running: Vec::new(), failed: 0 }
    }

    pub fn expect_more(&self, scenarios: usize) {
        self.bar.inc_length(scenarios as u64);
    }

    pub fn started(&mut self, scenario: &ScenarioInfo) {
        self.running.push(scenario.id.clone());
        self.bar.set_message(self.message());
    }

    pub fn finished(&mut self, result: &ScenarioResult) {
        if let Some(index) = self.running.iter().position(|id| *id == result.scenario.id) {
            self.running.remove(index);
        }
        self.failed += usize::from(result.outcome == Outcome::Failed);
        self.bar.inc(1);
        self.bar.set_message(self.message());
    }

    /// Takes the line away while `print` writes above it.
    pub fn suspend(&self, print: impl FnOnce()) {
        self.bar.suspend(print);
    }

    fn message(&self) -> String {
        let failed = (self.failed > 0).then(|| format!("{} failed", self.failed));
        let running =
            self.running.first().map(|id| format!("{} running: {}", self.running.len(), escape(id)));
        failed.into_iter().chain(running).collect::<Vec<_>>().join(", ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::result;

    #[test]
    fn it_names_the_scenario_that_has_run_longest() {
        let results = ["jobset::a", "jobset::b", "jobset::c"].map(|id| result(id, "JS-01", Outcome::Failed));
        let mut progress = Progress { bar: ProgressBar::hidden(), running: Vec::new(), failed: 0 };
        for result in &results {
            progress.started(&result.scenario);
        }
        progress.finished(&results[0]);
        assert_eq!(progress.message(), "1 failed, 2 running: jobset::b");
    }
}
