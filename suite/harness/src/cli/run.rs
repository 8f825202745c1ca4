//! A run from start to end: clusters, scenarios, reports, and tidying up.

use std::num::{NonZeroU32, NonZeroUsize};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use clusters::{Crash, Environment, Provider, Setup};
use futures::future::join_all;
use report::{Event, Report, ReportDir, RunInfo, Terminal};

use super::args::{RunArgs, SessionArgs};
use super::{Outcome, Problem, Suite, commands, unless_halted};
use crate::definition::definitions;
use crate::runner::{
    Chosen, Halt, Leftovers, Rerun, Runner, Selection, connectable_workers, guard_worker, sweep,
};
use crate::session::{Options, Session};

/// Scenarios mostly wait, so many more than the cores can run at once. Real Pods cost far more CPU, and a longer
/// line at the kubelets would only bring each wait nearer to its time-out.
fn usual_jobs(provider: Provider) -> usize {
    const MOST: usize = 48;
    let per_core = if provider == Provider::Kind { 6 } else { 12 };
    (std::thread::available_parallelism().map_or(1, NonZeroUsize::get) * per_core).min(MOST)
}

pub(super) async fn run(suite: &Suite, args: &RunArgs, exact: bool, halt: &Halt) -> Outcome {
    let scenarios = commands::choose(&Selection { filters: &args.filters, skips: &args.skip, exact })?;
    let with_definition = |definition: &'static crate::Definition| {
        let id = definition.id();
        Some((definition, scenarios.iter().find(|scenario| scenario.id == id)?.clone()))
    };
    let chosen = definitions().into_iter().filter_map(with_definition).collect();
    let (seed, options) = (seed_of(&args.session), rerun_options(&args.session));
    let rerun = Box::new(move |id: &str| format!("batch-conformance run {id}{options}"));
    conduct(suite, args, Plan { chosen, seed, walk: Duration::ZERO, rerun }, halt).await
}

pub(super) async fn explore(suite: &Suite, session: SessionArgs, walk: Duration, halt: &Halt) -> Outcome {
    let chosen = vec![(suite.explore, suite.explore.info().map_err(Problem::new)?)];
    let (seed, options) = (seed_of(&session), rerun_options(&session));
    let duration = shell_word(&humantime::format_duration(walk).to_string());
    let rerun = Box::new(move |_: &str| {
        format!("batch-conformance explore --seed {seed} --duration {duration}{options}")
    });
    let (filters, skip) = (vec!["explore".to_owned()], Vec::new());
    let args = RunArgs { filters, skip, session, jobs: None, repeat: NonZeroU32::MIN, strict: true };
    conduct(suite, &args, Plan { chosen, seed, walk, rerun }, halt).await
}

struct Plan {
    chosen: Vec<Chosen>,
    seed: u64,
    walk: Duration,
    rerun: Rerun,
}

/// A random seed is small enough for any reader of JSON to keep it exact.
fn seed_of(args: &SessionArgs) -> u64 {
    args.seed.unwrap_or_else(|| fastrand::u32(..).into())
}

async fn conduct(suite: &Suite, args: &RunArgs, plan: Plan, halt: &Halt) -> Outcome {
    let Plan { mut chosen, seed, walk, rerun } = plan;
    let report_dir = args.session.report_dir.as_deref().map(ReportDir::prepare).transpose()?;
    let (began, started_at) = (Instant::now(), SystemTime::now());
    let report = with_session(suite, &args.session, (seed, walk), halt, async |session| {
        let environment = &session.environment;
        let run = RunInfo {
            suite_version: env!("CARGO_PKG_VERSION").to_owned(),
            implementation: environment.implementation().name.clone(),
            implementation_version: environment.implementation().version.clone(),
            features: environment.implementation().features.iter().map(ToString::to_string).collect(),
            kinds: Vec::new(),
            provider: environment.provider().to_string(),
            kubernetes_version: environment.kubernetes_version().to_owned(),
            filters: args.filters.clone(),
            skips: args.skip.clone(),
            strict: args.strict,
            repeat: args.repeat.get(),
            seed,
            started_at: humantime::format_rfc3339_seconds(started_at).to_string(),
        };
        let jobs = args.jobs.map_or(usual_jobs(session.environment.provider()), NonZeroUsize::get);
        let runner = Runner { session, jobs, keep: args.session.keep, rerun, halt: halt.clone(), began };
        guard_workers(&runner, &chosen).await?;

        let mut terminal = Terminal::stdout();
        terminal.handle(&Event::RunStarted { run: &run, scenarios: chosen.len() * run.repeat as usize });
        let (mut results, mut shuffler) = (Vec::new(), fastrand::Rng::with_seed(seed));
        for round in (1..=run.repeat).take_while(|_| halt.reason().is_none()) {
            if run.repeat > 1 {
                shuffler.shuffle(&mut chosen);
            }
            results.extend(runner.round(round, &chosen, &mut terminal).await);
        }
        let report = Report::new(run, &crate::catalogue().map_err(Problem::new)?, results, began.elapsed());
        terminal.handle(&Event::RunFinished(&report));
        report_dir.iter().try_for_each(|dir| dir.write(&report))?;
        Ok(report)
    })
    .await?;
    Ok(report.exit_code())
}

/// Opens the clusters for `work`, and leaves nothing behind, however that ends.
pub(super) async fn with_session<T>(
    suite: &Suite,
    args: &SessionArgs,
    (seed, walk): (u64, Duration),
    halt: &Halt,
    work: impl AsyncFnOnce(Arc<Session>) -> Result<T, Problem>,
) -> Result<T, Problem> {
    let setup = Setup { keep: args.keep, ..args.clusters.clone().into_setup(args.dir.clone()) };
    let open = async {
        let setup = if setup.dir.is_some() { setup } else { suite.with_fresh_controllers(setup).await? };
        Ok(Arc::new(Environment::open(&setup).await?))
    };
    let environment = unless_halted(halt, open).await?;
    let usual_patience = Duration::from_secs(if environment.provider() == Provider::Local { 30 } else { 60 });
    let run_id: String = std::iter::repeat_with(|| fastrand::digit(36)).take(5).collect();
    let options = Options {
        run_id: run_id.clone(),
        patience: args.timeout.unwrap_or(usual_patience),
        namespace_labels: args.namespace_label.iter().cloned().collect(),
        seed,
        walk,
    };

    let watchdog = tokio::spawn(halt_without_control_plane(environment.clone(), halt.clone()));
    let outcome = async { work(Arc::new(Session::start(environment.clone(), options).await?)).await }.await;
    let swept =
        if environment.is_throwaway() { Ok(()) } else { sweep_run(&environment, &run_id, args.keep).await };
    watchdog.abort();
    let closed = environment.close().await;

    if let Some(reason) = halt.reason() {
        return Err(Problem::new(reason));
    }
    let outcome = outcome?;
    swept?;
    closed?;
    Ok(outcome)
}

async fn halt_without_control_plane(environment: Arc<Environment>, halt: Halt) {
    let Crash { cluster, process, status, last_lines, .. } = environment.control_plane_failure().await;
    halt.because(format!(
        "{process} on {cluster} ended ({status})\nIts last lines:\n{}",
        last_lines.join("\n")
    ));
}

async fn guard_workers(runner: &Runner, chosen: &[Chosen]) -> Result<(), Problem> {
    let runnable = || chosen.iter().filter(|(definition, _)| runner.obstacle(definition).is_none());
    for worker in clusters::ClusterName::WORKERS {
        if runnable().any(|(definition, _)| connectable_workers(definition).contains(&worker)) {
            let help = "use workers that no other manager of this origin dispatches to, \
                        or remove the internal kubeconfigs to leave MultiKueue out";
            guard_worker(&runner.session, worker).await.map_err(|stop| Problem::from(stop).help(help))?;
        }
    }
    Ok(())
}

/// Only an operator's clusters are worth the seconds that Kubernetes takes to finish with a namespace.
async fn sweep_run(environment: &Environment, run_id: &str, keep: bool) -> Result<(), Problem> {
    let is_operators = environment.provider() == Provider::Existing;
    if keep && !is_operators {
        return Ok(());
    }
    let sweeps = clusters::ClusterName::ALL.into_iter().filter_map(|cluster| {
        let rest = crate::api::Rest { cluster, client: environment.client(cluster)? };
        Some(async move { sweep(&rest, Leftovers::OfRun(run_id), is_operators).await })
    });
    join_all(sweeps).await.into_iter().try_for_each(|outcome| outcome.map(drop)).map_err(|stop| {
        let help = "`batch-conformance clean`, with the same --provider and --dir, removes the rest";
        Problem::new("cannot remove all of the run's objects").cause(&stop).help(help)
    })
}

/// The options that decide what is judged, as a shell takes them.
pub(super) fn rerun_options(args: &SessionArgs) -> String {
    let path = |path: &Option<std::path::PathBuf>| path.as_ref().map(|path| path.display().to_string());
    let options = [
        ("provider", args.clusters.provider.map(|provider| provider.to_string())),
        ("implementation", path(&args.clusters.implementation)),
        ("dir", path(&args.dir)),
        ("kubernetes-version", args.clusters.kubernetes_version.clone()),
        ("workload-image", args.clusters.workload_image.clone()),
    ];
    let labels =
        args.namespace_label.iter().map(|(key, value)| ("namespace-label", Some(format!("{key}={value}"))));
    let given = options.into_iter().chain(labels).filter_map(|(name, value)| Some((name, value?)));
    let mut words: Vec<_> = given.map(|(name, value)| format!(" --{name} {}", shell_word(&value))).collect();
    words.extend(args.dir.is_none().then(|| " --keep".to_owned()));
    words.concat()
}

fn shell_word(text: &str) -> String {
    let is_plain =
        !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:=@".contains(c));
    if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

#[cfg(test)]
mod tests {
    use super::shell_word;

    #[test]
    fn a_path_stays_one_word() {
        assert_eq!(shell_word("my/kueue.yaml"), "my/kueue.yaml");
        assert_eq!(shell_word("it's $(here)"), r"'it'\''s $(here)'");
    }
}
