//! A run from start to end: clusters, scenarios, reports, and tidying up.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use clusters::{Environment, Feature, Provider};
use harness::driver::{Case, drawn_cases, generated_case};
use report::{Event, Report, ReportDir, RunInfo, ScenarioResult, Shard, Terminal};
use sha2::{Digest, Sha256};

use super::args::{FaultArgs, RunArgs, SessionArgs};
use super::commands::{catalogue, choose, describe, print};
use super::preview::preview;
use super::problem::Problem;
use super::session::{Intent, sweep_run, timeout, with_session};
use super::timing::{Stopwatch, cores};
use super::{Outcome, Suite, unless_halted};
use crate::halt::Halt;
use crate::run::{
    Crashes, FaultPlan, Part, Removal, Rerun, Runner, Selection, check_pods_are_left_alone, deal,
    guard_workers,
};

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

pub(super) async fn run(suite: &Suite, args: &RunArgs, exact: bool, halt: &Halt) -> Outcome {
    let mut args = args.clone();
    if args.upgrade_from.is_some() && args.filters.is_empty() {
        args.filters.push(Feature::UPGRADE.area().to_string());
    }
    if args.upgrade_from.is_some() && args.repeat.get() > 1 {
        return Err(Problem::new("clusters can be upgraded only once").help("leave out --repeat"));
    }
    let mut catalogue = catalogue(&args.session.clusters.kinds)?;
    for case in args.filters.iter().filter_map(|id| generated_case(id)) {
        if catalogue.iter().all(|known| known.info.id != case.info.id) {
            catalogue.push(case);
        }
    }
    let mut chosen = choose(&catalogue, &Selection { filters: &args.filters, skips: &args.skip, exact })?;
    // All shards must draw the same sample, and `merge` tells runs apart by their seeds.
    let seed = if args.shard.is_some() { args.session.seed.unwrap_or(0) } else { seed_of(&args.session) };
    if let Some(size) = args.sample {
        chosen = fastrand::Rng::with_seed(seed).choose_multiple(chosen, size.get().min(catalogue.len()));
    }
    let shard = args.shard.map(|part| keep_shard(&mut chosen, part, &args.faults)).transpose()?;
    if args.dry_run {
        return dry_run(&args.session, &chosen, halt).await;
    }
    let options = rerun_options(&args.session, args.upgrade_from.as_deref());
    let rerun = Box::new(move |id: &str| format!("batch-conformance run {id}{options}"));
    conduct(suite, &args, Plan { catalogue, chosen, seed, shard, rerun, shrinks: false }, halt).await
}

fn keep_shard(
    chosen: &mut Vec<Arc<Case>>,
    Part { number, count }: Part,
    faults: &FaultArgs,
) -> Result<Shard, Problem> {
    let mut shards = deal(chosen, count);
    let filled = shards.iter().filter(|shard| !shard.is_empty()).count();
    if filled < shards.len() {
        return Err(Problem::new(format!("the selected scenarios fill only {filled} of {count} shards"))
            .help("ask for fewer shards, or select more scenarios"));
    }
    let ids: Vec<Vec<_>> =
        shards.iter().map(|shard| shard.iter().map(|case| &case.info.id).collect()).collect();
    let plan = Sha256::digest(serde_json::json!([ids, faults.faults, faults.write]).to_string());
    *chosen = shards.swap_remove(usize::from(number) - 1);
    Ok(Shard { number, count, plan: hex::encode(plan) })
}

async fn dry_run(args: &SessionArgs, chosen: &[Arc<Case>], halt: &Halt) -> Outcome {
    if args.clusters.provider != Some(Provider::Existing) {
        return Err(Problem::new("--dry-run needs --provider existing").help("`doctor` checks any other run"));
    }
    let environment = unless_halted(halt, async { Ok(Environment::open(&args.setup()).await?) }).await?;
    print(&preview(&environment, chosen, timeout(args, &environment)))
}

pub(super) async fn explore(
    suite: &Suite,
    session: SessionArgs,
    walk: Duration,
    inputs: u16,
    halt: &Halt,
) -> Outcome {
    let catalogue = catalogue(&session.clusters.kinds)?;
    let (seed, options) = (seed_of(&session), rerun_options(&session, None));
    let mut chosen = drawn_cases(seed, inputs.into());
    chosen.push(Arc::new(crate::explore::case(walk)));
    let duration = shell_word(&humantime::format_duration(walk).to_string());
    let rerun = Box::new(move |id: &str| match generated_case(id) {
        Some(_) => format!("batch-conformance run {id}{options}"),
        None => format!("batch-conformance explore --seed {seed} --duration {duration} --inputs 0{options}"),
    });
    let (filters, skip) = (vec!["explore".to_owned()], Vec::new());
    let args = RunArgs {
        filters,
        skip,
        session,
        jobs: None,
        repeat: NonZeroU32::MIN,
        strict: true,
        upgrade_from: None,
        dry_run: false,
        sample: None,
        shard: None,
        faults: FaultArgs::default(),
    };
    conduct(suite, &args, Plan { catalogue, chosen, seed, shard: None, rerun, shrinks: true }, halt).await
}

struct Plan {
    catalogue: Vec<Arc<Case>>,
    chosen: Vec<Arc<Case>>,
    seed: u64,
    shard: Option<Shard>,
    rerun: Rerun,
    /// A generated case that fails is tried with ever smaller inputs.
    shrinks: bool,
}

/// A random seed is small enough for any reader of JSON to keep it exact.
fn seed_of(args: &SessionArgs) -> u64 {
    args.seed.unwrap_or_else(|| fastrand::u32(..).into())
}

async fn conduct(suite: &Suite, args: &RunArgs, plan: Plan, halt: &Halt) -> Outcome {
    let Plan { catalogue, chosen, seed, shard, rerun, shrinks } = plan;
    let report_dir = args.session.report_dir.as_deref().map(ReportDir::prepare).transpose()?;
    let (began, started_at) = (Instant::now(), SystemTime::now());
    let FaultArgs { faults, write, budget } = args.faults.clone();
    let faults = faults.map(|faults| FaultPlan { faults, write, budget });
    let intent = Intent {
        seed,
        cases: &chosen,
        upgrade_from: args.upgrade_from.as_deref(),
        has_proxy: faults.is_some(),
    };
    let report = with_session(suite, &args.session, &intent, halt, async |session| {
        let run = RunInfo { shard, ..run_info(&session.environment, args, seed, started_at) };
        let jobs = args.jobs.map_or(usual_jobs(session.environment.provider()), NonZeroUsize::get);
        let runner = Runner {
            removal: Removal::usual(&session, args.session.keep).into(),
            session,
            jobs,
            keep: args.session.keep,
            takes_digests: report_dir.is_some(),
            rerun,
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
        Ok(report)
    })
    .await?;
    Ok(report.exit_code())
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

/// The options that decide what is judged, as a shell takes them.
fn rerun_options(args: &SessionArgs, upgrade_from: Option<&Path>) -> String {
    let path = |path: &Option<std::path::PathBuf>| path.as_ref().map(|path| path.display().to_string());
    let options = [
        ("provider", args.clusters.provider.map(|provider| provider.to_string())),
        ("implementation", path(&args.clusters.implementation)),
        ("dir", path(&args.dir)),
        ("worker-implementation", path(&args.clusters.worker_implementation)),
        ("upgrade-from", upgrade_from.map(|old| old.display().to_string())),
        ("kubeconfig", path(&args.clusters.kubeconfig)),
        ("context", args.clusters.context.clone()),
        ("kubernetes-version", args.clusters.kubernetes_version.clone()),
        ("workload-image", args.clusters.workload_image.clone()),
    ];
    let labels =
        args.namespace_label.iter().map(|(key, value)| ("namespace-label", Some(format!("{key}={value}"))));
    let kinds =
        args.clusters.kinds.kind_file.iter().map(|file| ("kind-file", Some(file.display().to_string())));
    let workers = args.clusters.worker_context.iter().map(|name| ("worker-context", Some(name.clone())));
    let given = options
        .into_iter()
        .chain(workers)
        .chain(kinds)
        .chain(labels)
        .filter_map(|(name, value)| Some((name, value?)));
    let mut words: Vec<_> = given.map(|(name, value)| format!(" --{name} {}", shell_word(&value))).collect();
    words.extend((args.dir.is_none() && args.clusters.kubeconfig.is_none()).then(|| " --keep".to_owned()));
    words.concat()
}

/// An argument cannot hold the NUL that alone has no quoting.
fn shell_word(text: &str) -> String {
    shlex::try_quote(text).unwrap_or_default().into_owned()
}
