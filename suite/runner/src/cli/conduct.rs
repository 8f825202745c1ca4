//! A run from start to end: its sets of clusters, and its reports.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use clusters::{Environment, KnownRace, Provider};
use futures::future::join_all;
use harness::driver::{Case, Session};
use report::{Event, Report, ReportDir, RunInfo, Shard, Terminal};
use tokio_util::sync::CancellationToken;

use super::args::RunArgs;
use super::commands::describe;
use super::lane::{Lane, Shared};
use super::problem::NO_VERDICT;
use super::timing::timing;
use super::{Outcome, Suite};
use crate::halt::Halt;
use crate::run::{Forecast, Lanes, Rerun};

pub(super) struct Plan {
    pub catalogue: Vec<Arc<Case>>,
    pub chosen: Vec<Arc<Case>>,
    pub seed: u64,
    pub shard: Option<Shard>,
    pub rerun: Rerun,
    /// A generated case that fails is tried with ever smaller inputs.
    pub shrinks: bool,
}

pub(super) async fn conduct(suite: &Suite, args: &RunArgs, plan: Plan, halt: &Halt) -> Outcome {
    let report_dir = args.session.report_dir.as_deref().map(ReportDir::prepare).transpose()?;
    let (began, started_at) = (Instant::now(), SystemTime::now());
    let terminal = Rc::new(RefCell::new(Terminal::stdout()));
    let (opening, has_begun) = (OnceCell::new(), CancellationToken::new());
    let lanes = lanes(args, &plan.chosen);
    let announce = |session: &Session| {
        opening.get_or_init(|| {
            let run = run_info(&session.environment, args, &plan, started_at);
            let scenarios = plan.chosen.len() * run.repeat as usize;
            terminal.borrow_mut().handle(&Event::RunStarted { run: &run, scenarios });
            has_begun.cancel();
            (run, began.elapsed(), lanes.later(&Forecast::of(session)))
        });
    };
    let (seed, rerun, shrinks) = (plan.seed, &plan.rerun, plan.shrinks);
    let shared =
        Shared { suite, args, halt, seed, rerun, shrinks, began, terminal: &terminal, announce: &announce };

    let finished = RefCell::default();
    let first_lane = async {
        let _has_ended = has_begun.drop_guard_ref();
        Lane::run(&shared, &lanes.first, &finished).await
    };
    // They start while the first waits out its time-outs, and not at all after a mistake in the set-up.
    let later_lanes = async {
        has_begun.cancelled().await;
        let runs = opening.get().into_iter().flat_map(|(_, _, later)| later).map(async |cases| {
            let end = Lane::run(&shared, cases, &finished).await;
            end.inspect_err(|_| halt.because("the run's other clusters have failed".to_owned()))
        });
        join_all(runs).await.into_iter().collect::<Result<(), _>>()
    };
    let (first_end, later_end) = tokio::join!(first_lane, later_lanes);

    let (finished, mut exit_code) = (finished.into_inner(), NO_VERDICT);
    // In a report, the scenarios of a missing lane would look as if nobody had asked for them.
    if let Some((run, start, _)) =
        opening.into_inner().filter(|(_, _, later)| finished.len() == 1 + later.len())
    {
        let Lane { results, replays, crashes, cpu } = finished.into_iter().fold(Lane::default(), Lane::and);
        let report = Report::new(run, &describe(&plan.catalogue), results, began.elapsed())
            .with_crashes(crashes)
            .with_faults(replays)
            .with_timing(timing(start, &cpu));
        terminal.borrow_mut().handle(&Event::RunFinished(&report));
        report_dir.iter().try_for_each(|dir| dir.write(&report))?;
        exit_code = report.exit_code();
    }
    later_end.and(first_end).map(|()| exit_code)
}

/// Whoever names the clusters, keeps them or limits `--jobs` gets one set of them.
fn lanes(args: &RunArgs, chosen: &[Arc<Case>]) -> Lanes {
    let RunArgs { session, jobs, upgrade_from, repeat, faults, .. } = args;
    let is_local = session.clusters.provider.is_none_or(|it| it == Provider::Local);
    if !is_local || session.dir.is_some() || session.keep || jobs.is_some() || upgrade_from.is_some() {
        return Lanes::one(chosen);
    }
    let replays = faults.faults.iter().flatten().map(|_| 1).sum();
    Lanes::quickest(chosen, repeat.get().saturating_add(replays))
}

fn run_info(environment: &Environment, args: &RunArgs, plan: &Plan, started_at: SystemTime) -> RunInfo {
    let implementation = environment.implementation();
    let reported =
        |KnownRace { kind, field, scenarios, reason }| report::KnownRace { kind, field, scenarios, reason };
    RunInfo {
        suite_version: env!("CARGO_PKG_VERSION").to_owned(),
        implementation: implementation.name.clone(),
        implementation_version: implementation.version.clone(),
        worker_implementation: implementation.workers.as_ref().map(|workers| workers.title()),
        upgraded_from: implementation.upgraded_from.clone(),
        digests: implementation.artifacts.iter().map(|it| (it.source.clone(), it.digest.clone())).collect(),
        features: implementation.features.iter().map(ToString::to_string).collect(),
        kinds: implementation.kinds.iter().map(|kind| kind.name.clone()).collect(),
        known_races: implementation.known_races.iter().cloned().map(reported).collect(),
        provider: environment.provider().to_string(),
        kubernetes_version: environment.kubernetes_version().to_owned(),
        filters: args.filters.clone(),
        skips: args.skip.clone(),
        strict: args.strict,
        repeat: args.repeat.get(),
        seed: plan.seed,
        shard: plan.shard.clone(),
        started_at: humantime::format_rfc3339_seconds(started_at).to_string(),
    }
}
