//! Runs the scenarios of an upgrade, all at once and before any other.

use std::sync::Arc;

use clusters::Feature;
use futures::future::join_all;
use harness::driver::Case;
use report::{Event, ScenarioResult};

use super::Runner;
use super::attempt::Attempt;

impl Runner {
    /// Where there is to be an upgrade it happens even without a scenario, since the others judge the new release.
    pub(super) async fn upgrade(&self, round: u32, cases: &[Arc<Case>]) -> Vec<ScenarioResult> {
        let (environment, upgrade) = (&self.session.environment, &self.session.upgrade);
        if !environment.implementation().features.contains(&Feature::UPGRADE) {
            return Vec::new();
        }
        for case in cases {
            self.show(&Event::ScenarioStarted(&case.info));
        }
        let scenarios = join_all(cases.iter().map(async |case| {
            let execution = self.execute(Attempt::plain(case), round).await;
            upgrade.stop_waiting_for(case);
            self.conclude(execution).await.result
        }));
        let swap = async {
            tokio::select! {
                biased;
                _ = self.halt.called() => {}
                () = upgrade.carry_out(environment, cases.len()) => {
                    if let Err(stop) = upgrade.outcome().await {
                        self.upgrade_failed(&stop, cases.is_empty());
                    }
                }
            }
        };
        let (results, ()) = tokio::join!(scenarios, swap);
        results.into_iter().map(|result| self.announce(result)).collect()
    }

    /// A new release that does not start is a verdict, if a scenario is there to give it.
    fn upgrade_failed(&self, stop: &harness::Stop, is_unwatched: bool) {
        if is_unwatched || !matches!(stop, harness::Stop::Failed { .. }) {
            self.halt.because(format!("the upgrade failed: {stop}"));
        }
    }
}
