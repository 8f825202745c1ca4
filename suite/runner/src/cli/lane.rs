//! One set of clusters, and the scenarios that run on it.

use std::cell::RefCell;
use std::num::NonZeroUsize;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use clusters::{Provider, Usage, cores};
use harness::driver::{Case, Session};
use report::{Replays, ScenarioResult, Terminal};

use super::Suite;
use super::args::{FaultArgs, RunArgs};
use super::problem::Problem;
use super::session::{Intent, sweep_run, with_session};
use super::timing::Stopwatch;
use crate::halt::Halt;
use crate::run::{
    Crashes, FaultPlan, Forecast, Load, Removal, Rerun, Runner, check_pods_are_left_alone, guard_workers,
};

/// What the lanes of a run have in common.
pub(super) struct Shared<'a> {
    pub suite: &'a Suite,
    pub args: &'a RunArgs,
    pub halt: &'a Halt,
    pub seed: u64,
    pub rerun: &'a Rerun,
    pub shrinks: bool,
    pub began: Instant,
    pub terminal: &'a Rc<RefCell<Terminal>>,
    /// Called just before a lane's first scenario.
    pub announce: &'a dyn Fn(&Session),
}

/// What came of one lane, or of all.
#[derive(Default)]
pub(super) struct Lane {
    pub results: Vec<ScenarioResult>,
    pub replays: Vec<Replays>,
    pub crashes: Vec<String>,
    pub cpu: Vec<Usage>,
}

impl Lane {
    /// Adds to `finished` even if the run is halted, or if its clusters cannot be closed.
    pub(super) async fn run(
        shared: &Shared<'_>,
        cases: &[Arc<Case>],
        finished: &RefCell<Vec<Self>>,
    ) -> Result<(), Problem> {
        let Shared { suite, args, halt, seed, .. } = *shared;
        let mut intent = Intent {
            seed,
            cases,
            upgrade_from: args.upgrade_from.as_deref(),
            has_proxy: args.faults.faults.is_some(),
            spares_workers: cases.iter().all(|case| case.workers().is_empty()),
        };
        let judge = async |session| {
            Ok(Self::judge(shared, session, cases).await?.map(|lane| finished.borrow_mut().push(lane)))
        };
        while with_session(suite, &args.session, &intent, halt, &judge).await?.is_none() {
            anstream::eprintln!(
                "A scenario uses a worker without needing MultiKueue. Starting over, with workers."
            );
            intent.spares_workers = false;
        }
        Ok(())
    }

    pub(super) fn and(mut self, Self { results, replays, crashes, cpu }: Self) -> Self {
        self.results.extend(results);
        Replays::add_up(&mut self.replays, replays);
        self.crashes.extend(crashes);
        self.cpu.extend(cpu);
        self
    }

    /// There is no verdict if a scenario has missed a worker.
    async fn judge(
        shared: &Shared<'_>,
        session: Arc<Session>,
        cases: &[Arc<Case>],
    ) -> Result<Option<Self>, Problem> {
        let (args, environment) = (shared.args, session.environment.clone());
        let runner = Runner {
            removal: Removal::usual(&session, args.session.keep).into(),
            load: Load::of(&environment),
            session,
            jobs: args.jobs.map_or(usual_jobs(environment.provider()), NonZeroUsize::get),
            keep: args.session.keep,
            takes_digests: args.session.report_dir.is_some(),
            rerun: shared.rerun.clone(),
            halt: shared.halt.clone(),
            began: shared.began,
            crashes: Crashes::default(),
            terminal: shared.terminal.clone(),
        };
        check_before_running(&runner, cases).await?;

        let stopwatch = Stopwatch::at_first_scenario(&environment).await;
        (shared.announce)(&runner.session);
        let FaultArgs { faults, write, budget } = args.faults.clone();
        let (mut results, replays) = match faults {
            Some(faults) => runner.with_faults(cases, &FaultPlan { faults, write, budget }).await,
            None => (rounds(&runner, cases, args.repeat.get()).await, Vec::new()),
        };
        if runner.session.has_missed_a_spared_worker() {
            return Ok(None);
        }
        if shared.shrinks {
            runner.shrink(cases, &mut results).await;
        }
        let crashes = crashes_at_the_end(&runner).await;
        Ok(Some(Self { results, replays, crashes, cpu: stopwatch.read(&environment).await }))
    }
}

/// Scenarios mostly wait, so more than the cores can run at once, and further ones only slow each write. Real Pods
/// cost far more CPU. This machine's cores say nothing about an existing cluster, which has other work too.
fn usual_jobs(provider: Provider) -> usize {
    const MOST: usize = 48;
    if provider == Provider::Existing {
        return 8;
    }
    let per_core = if provider == Provider::Kind { 6 } else { 8 };
    (cores() * per_core).min(MOST)
}

async fn rounds(runner: &Runner, cases: &[Arc<Case>], repeat: u32) -> Vec<ScenarioResult> {
    let (mut cases, mut results) = (cases.to_vec(), Vec::new());
    let mut shuffler = fastrand::Rng::with_seed(runner.session.options.seed);
    for round in (1..=repeat).take_while(|_| runner.halt.reason().is_none()) {
        if repeat > 1 {
            shuffler.shuffle(&mut cases);
        } else {
            Forecast::of(&runner.session).stragglers_first(&mut cases);
        }
        results.extend(runner.round(round, &cases).await);
    }
    results
}

/// Refuses existing clusters on which the scenarios would do harm or raise false alarms.
async fn check_before_running(runner: &Runner, chosen: &[Arc<Case>]) -> Result<(), Problem> {
    let help = "exempt the namespaces with the label batch-conformance/run, or judge the release on `local`";
    check_pods_are_left_alone(runner).await.map_err(|stop| Problem::from(stop).help(help))?;
    let help = "use workers that the manager can reach and that no other manager of its origin \
                dispatches to, or leave the workers out";
    guard_workers(runner, chosen).await.map_err(|stop| Problem::from(stop).help(help))
}

/// The clean-up is the last thing that could crash a controller, so where a crash can be seen it comes first.
async fn crashes_at_the_end(runner: &Runner) -> Vec<String> {
    let (environment, run_id) = (&runner.session.environment, &runner.session.options.run_id);
    if runner.halt.reason().is_some() {
        return Vec::new();
    }
    if environment.can_inject_faults() && !environment.is_throwaway() {
        // A failure shows again in the sweep that ends every session.
        drop(sweep_run(environment, run_id, runner.keep).await);
    }
    runner.crashes.unanswered(environment).await.unwrap_or_else(|stop| {
        runner.halt.because(stop.to_string());
        Vec::new()
    })
}
