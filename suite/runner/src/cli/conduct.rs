//! A run from start to end: clusters, scenarios, reports, and tidying up.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use clusters::{Environment, Provider};
use harness::driver::{Case, Session};
use report::{Event, Report, ReportDir, RunInfo, ScenarioResult, Shard, Terminal};

use super::args::{FaultArgs, RunArgs};
use super::commands::describe;
use super::problem::Problem;
use super::session::{Intent, sweep_run, with_session};
use super::timing::{Stopwatch, cores};
use super::{Outcome, Suite};
use crate::halt::Halt;
use crate::run::{
    Crashes, FaultPlan, Load, Removal, Rerun, Runner, check_pods_are_left_alone, guard_workers,
};

pub(super) struct Plan {
    pub catalogue: Vec<Arc<Case>>,
    pub chosen: Vec<Arc<Case>>,
    pub seed: u64,
    pub shard: Option<Shard>,
    pub rerun: Rerun,
    /// A generated case that fails is tried with ever smaller inputs.
    pub shrinks: bool,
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

pub(super) async fn conduct(suite: &Suite, args: &RunArgs, plan: Plan, halt: &Halt) -> Outcome {
    let Plan { catalogue, chosen, seed, shard, rerun, shrinks } = plan;
    let report_dir = args.session.report_dir.as_deref().map(ReportDir::prepare).transpose()?;
    let (began, started_at) = (Instant::now(), SystemTime::now());
    let FaultArgs { faults, write, budget } = args.faults.clone();
    let faults = faults.map(|faults| FaultPlan { faults, write, budget });
    let judge = async |session: Arc<Session>| {
        let run = RunInfo { shard: shard.clone(), ..run_info(&session.environment, args, seed, started_at) };
        let jobs = args.jobs.map_or(usual_jobs(session.environment.provider()), NonZeroUsize::get);
        let runner = Runner {
            removal: Removal::usual(&session, args.session.keep).into(),
            load: Load::of(&session.environment),
            session,
            jobs,
            keep: args.session.keep,
            takes_digests: report_dir.is_some(),
            rerun: rerun.clone(),
            halt: halt.clone(),
            began,
            crashes: Crashes::default(),
        };
        check_before_running(&runner, &chosen).await?;

        let stopwatch = Stopwatch::at_first_scenario(&runner.session.environment, began).await;
        let mut terminal = Terminal::stdout();
        terminal.handle(&Event::RunStarted { run: &run, scenarios: chosen.len() * run.repeat as usize });
        let (mut results, replays) = match &faults {
            Some(plan) => runner.with_faults(&chosen, plan, &mut terminal).await,
            None => (rounds(&runner, &chosen, &run, &mut terminal).await, Vec::new()),
        };
        if runner.session.has_missed_a_spared_worker() {
            return Ok(None);
        }
        if shrinks {
            runner.shrink(&chosen, &mut results, &mut terminal).await;
        }
        let crashes = crashes_at_the_end(&runner).await;
        let timing = stopwatch.read(&runner.session.environment).await;
        let report = Report::new(run, &describe(&catalogue), results, began.elapsed())
            .with_crashes(crashes)
            .with_faults(replays)
            .with_timing(timing);
        terminal.handle(&Event::RunFinished(&report));
        report_dir.iter().try_for_each(|dir| dir.write(&report))?;
        Ok(Some(report))
    };

    let mut intent = Intent {
        seed,
        cases: &chosen,
        upgrade_from: args.upgrade_from.as_deref(),
        has_proxy: faults.is_some(),
        spares_workers: chosen.iter().all(|case| case.workers().is_empty()),
    };
    loop {
        if let Some(report) = with_session(suite, &args.session, &intent, halt, &judge).await? {
            return Ok(report.exit_code());
        }
        anstream::eprintln!(
            "A scenario uses a worker without needing MultiKueue. Starting over, with workers."
        );
        intent.spares_workers = false;
    }
}

async fn rounds(
    runner: &Runner,
    chosen: &[Arc<Case>],
    run: &RunInfo,
    terminal: &mut Terminal,
) -> Vec<ScenarioResult> {
    let (mut chosen, mut results, mut shuffler) =
        (chosen.to_vec(), Vec::new(), fastrand::Rng::with_seed(run.seed));
    for round in (1..=run.repeat).take_while(|_| runner.halt.reason().is_none()) {
        if run.repeat > 1 {
            shuffler.shuffle(&mut chosen);
        }
        results.extend(runner.round(round, &chosen, terminal).await);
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

fn run_info(environment: &Environment, args: &RunArgs, seed: u64, started_at: SystemTime) -> RunInfo {
    let implementation = environment.implementation();
    RunInfo {
        suite_version: env!("CARGO_PKG_VERSION").to_owned(),
        implementation: implementation.name.clone(),
        implementation_version: implementation.version.clone(),
        worker_implementation: implementation.workers.as_ref().map(|workers| workers.title()),
        upgraded_from: implementation.upgraded_from.clone(),
        digests: implementation.artifacts.iter().map(|it| (it.source.clone(), it.digest.clone())).collect(),
        features: implementation.features.iter().map(ToString::to_string).collect(),
        kinds: implementation.kinds.iter().map(|kind| kind.name.clone()).collect(),
        provider: environment.provider().to_string(),
        kubernetes_version: environment.kubernetes_version().to_owned(),
        filters: args.filters.clone(),
        skips: args.skip.clone(),
        strict: args.strict,
        repeat: args.repeat.get(),
        seed,
        shard: None,
        started_at: humantime::format_rfc3339_seconds(started_at).to_string(),
    }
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
