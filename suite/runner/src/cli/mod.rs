//! The two doors to the scenarios: `batch-conformance` and `cargo test`.

mod args;
mod bench;
mod checkout;
mod commands;
mod conduct;
mod lane;
mod preview;
mod problem;
mod rerun;
mod run;
mod session;
mod timing;

use std::path::Path;
use std::process::ExitCode;

use args::{Cli, ClusterArgs, Command, SessionArgs, TestArgs};
use clap::Parser;
use clusters::{Contexts, Provider, Setup};
use problem::{NO_VERDICT, Problem};
use tokio::signal::unix::{SignalKind, signal};

use crate::halt::Halt;
use crate::run::{configure_insta, install_panic_hook};

/// Debug builds of scenarios keep whole Kubernetes objects in their stack frames.
const STACK_SIZE: usize = 16 << 20;

/// What the package that holds the scenarios tells the runner.
pub struct Suite {
    /// Its `CARGO_MANIFEST_DIR`.
    pub manifest_dir: &'static str,
}

/// The exit status of a command that has an answer.
type Outcome = Result<u8, Problem>;

pub fn main(suite: &Suite) -> ExitCode {
    launch(suite, async |halt| match Cli::parse().command {
        Command::Run(args) => run::run(suite, &args, false, halt).await,
        Command::Explore { duration, inputs, session, faults } => {
            run::explore(suite, session, faults, duration, inputs, halt).await
        }
        Command::Bench(args) => bench::bench(suite, &args, halt).await,
        Command::Up { dir, clusters } => commands::up(suite, dir, clusters, halt).await,
        Command::Down { dir } => commands::down(&dir).await,
        Command::List { filters, format, kinds } => commands::list(&filters, format, &kinds),
        Command::Compare { old, new, behaviour: false, .. } => commands::compare(&old, &new),
        Command::Compare { old, new, behaviour: true, report_dir } => {
            commands::compare_behaviour(&old, &new, report_dir.as_deref())
        }
        Command::Merge { reports, report_dir } => commands::merge(&reports, report_dir.as_deref()),
        Command::Summary { report } => commands::summary(&report),
        Command::Doctor { dir, clusters } => commands::doctor(suite, dir, clusters, halt).await,
        Command::Clean { dir, clusters } => commands::clean(dir, clusters, halt).await,
        Command::Completions { shell } => commands::completions(shell),
    })
}

pub fn cargo_test(suite: &Suite) -> ExitCode {
    launch(suite, async |halt| {
        let TestArgs { mut run, list, exact, ignored, test_threads, .. } = TestArgs::parse();
        run.jobs = run.jobs.or(test_threads);
        match (ignored, list) {
            // No scenario is marked `#[ignore]`.
            (true, _) => Ok(0),
            (false, true) => commands::list_tests(&run, exact),
            (false, false) => run::run(suite, &run, exact, halt).await,
        }
    })
}

fn launch(suite: &Suite, command: impl AsyncFnOnce(&Halt) -> Outcome) -> ExitCode {
    if let Some(status) = clusters::supervise_if_asked() {
        return status;
    }
    configure_insta(checkout::is_under_cargo(suite.manifest_dir));
    install_panic_hook();
    let outcome = match tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        .thread_stack_size(STACK_SIZE)
        .build()
    {
        Ok(runtime) => runtime.block_on(async {
            let halt = Halt::default();
            halt_on_signal(halt.clone())
                .map_err(|error| Problem::new("cannot handle signals").cause(&error))?;
            command(&halt).await
        }),
        Err(error) => Err(Problem::new("cannot start the runtime").cause(&error)),
    };
    ExitCode::from(outcome.unwrap_or_else(|problem| {
        anstream::eprintln!("{problem}");
        NO_VERDICT
    }))
}

/// The first signal ends the run in good order; a second ends it at once.
fn halt_on_signal(halt: Halt) -> std::io::Result<()> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    tokio::spawn(async move {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
        halt.because("the run was interrupted".to_owned());
        anstream::eprintln!(
            "Interrupted: cleaning up. Interrupt again to leave that to `batch-conformance clean`."
        );
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
        std::process::exit(NO_VERDICT.into());
    });
    Ok(())
}

/// Gives up on `work` when the user interrupts it.
async fn unless_halted<T>(halt: &Halt, work: impl Future<Output = Result<T, Problem>>) -> Result<T, Problem> {
    tokio::select! {
        outcome = Box::pin(work) => outcome,
        stop = halt.called() => Err(stop.into()),
    }
}

impl ClusterArgs {
    fn into_setup(self, dir: Option<std::path::PathBuf>) -> Setup {
        let (manager, workers) = (self.context, self.worker_context);
        Setup {
            kind_files: self.kinds.kind_file,
            provider: self.provider,
            implementation: self.implementation,
            worker_implementation: self.worker_implementation,
            contexts: self.kubeconfig.map(|kubeconfig| Contexts { kubeconfig, manager, workers }),
            dir,
            kubernetes_version: self.kubernetes_version,
            workload_image: self.workload_image,
            ..Setup::default()
        }
    }
}

impl SessionArgs {
    fn setup(&self) -> Setup {
        let namespace_labels = self.namespace_label.iter().cloned().collect();
        Setup { keep: self.keep, namespace_labels, ..self.clusters.clone().into_setup(self.dir.clone()) }
    }
}

impl Suite {
    /// Points a setup that is to start our own controllers at a fresh build of them.
    async fn with_fresh_controllers(&self, mut setup: Setup) -> Result<Setup, Problem> {
        let is_ours =
            |file: &std::path::PathBuf| file.ends_with("manifests/implementations/batch-controllers.yaml");
        let others = setup.worker_implementation.iter().chain(&setup.upgrade_from);
        let starts_ours = (setup.implementation.is_none() || others.into_iter().any(is_ours))
            && setup.provider != Some(Provider::Existing);
        if starts_ours && checkout::is_under_cargo(self.manifest_dir) {
            setup.controllers_binary = Some(checkout::build_controllers(Path::new(self.manifest_dir)).await?);
        }
        Ok(setup)
    }
}
