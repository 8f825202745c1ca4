//! The clusters of a command that runs scenarios, from their start to the last of its objects.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use clusters::{ClusterName, Crash, Environment, Provider, Setup};
use futures::future::join_all;
use harness::driver::{Case, Options, Rest, Session};

use super::args::SessionArgs;
use super::preview::preview;
use super::problem::Problem;
use super::{Suite, unless_halted};
use crate::halt::Halt;
use crate::run::{Leftovers, sweep};

/// What a command means to do with the clusters.
#[derive(Default)]
pub(super) struct Intent<'a> {
    pub seed: u64,
    pub cases: &'a [Arc<Case>],
    pub upgrade_from: Option<&'a Path>,
    pub has_proxy: bool,
    pub spares_workers: bool,
}

pub(super) fn timeout(args: &SessionArgs, environment: &Environment) -> Duration {
    args.timeout.unwrap_or(Duration::from_secs(if environment.provider() == Provider::Local {
        30
    } else {
        60
    }))
}

/// Opens the clusters for `work`, and leaves nothing behind, however that ends.
pub(super) async fn with_session<T>(
    suite: &Suite,
    args: &SessionArgs,
    intent: &Intent<'_>,
    halt: &Halt,
    work: impl AsyncFnOnce(Arc<Session>) -> Result<T, Problem>,
) -> Result<T, Problem> {
    let setup = Setup {
        upgrade_from: intent.upgrade_from.map(Path::to_owned),
        has_proxy: intent.has_proxy,
        spares_workers: intent.spares_workers,
        ..args.setup()
    };
    let open = async {
        let setup = if setup.dir.is_some() { setup } else { suite.with_fresh_controllers(setup).await? };
        Ok(Arc::new(Environment::open(&setup).await?))
    };
    let environment = unless_halted(halt, open).await?;
    let timeout = timeout(args, &environment);
    if environment.provider() == Provider::Existing {
        anstream::eprintln!("{}", preview(&environment, intent.cases, timeout));
    }
    let run_id: String = std::iter::repeat_with(|| fastrand::digit(36)).take(5).collect();
    let options = Options {
        run_id: run_id.clone(),
        timeout,
        namespace_labels: args.namespace_label.iter().cloned().collect(),
        seed: intent.seed,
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

/// Only an operator's clusters are worth the seconds that Kubernetes takes to finish with a namespace.
pub(super) async fn sweep_run(environment: &Environment, run_id: &str, keep: bool) -> Result<(), Problem> {
    let is_operators = environment.provider() == Provider::Existing;
    if keep && !is_operators {
        return Ok(());
    }
    let sweeps = ClusterName::ALL.into_iter().filter_map(|cluster| {
        let rest = Rest::new(cluster, environment.client(cluster)?);
        Some(async move { sweep(&rest, Leftovers::OfRun(run_id), is_operators).await })
    });
    join_all(sweeps).await.into_iter().try_for_each(|outcome| outcome.map(drop)).map_err(|stop| {
        let help = "`batch-conformance clean`, with the same options, removes the rest";
        Problem::new("cannot remove all of the run's objects").cause(&stop).help(help)
    })
}
