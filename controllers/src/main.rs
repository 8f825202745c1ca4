//! Batch queueing controllers and webhooks: Kueue, MultiKueue and JobSet behaviour.

mod config;
mod jobs;
mod jobset;
mod manifests;
mod multikueue;
mod pods;
mod priority_classes;
mod process;
mod queueing;
mod runtime;
mod serving;
mod topology;

use std::error::Error;
use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use tracing_subscriber::EnvFilter;

use config::Config;
use runtime::{Area, NAME, with_causes};

/// Mutating webhooks of one kind run in this order, so a JobSet has its defaults before it is queued, and a
/// StatefulSet's Pod has its group before it is gated.
const AREAS: [Area; 8] = [
    Area { rules: jobset::rules, hooks: jobset::hooks, start: jobset::start },
    Area { rules: queueing::rules, hooks: queueing::hooks, start: queueing::start },
    Area { rules: jobs::rules, hooks: jobs::hooks, start: jobs::start },
    Area { rules: priority_classes::rules, hooks: priority_classes::hooks, start: priority_classes::start },
    Area { rules: serving::rules, hooks: serving::hooks, start: serving::start },
    Area { rules: pods::rules, hooks: pods::hooks, start: pods::start },
    Area { rules: topology::rules, hooks: topology::hooks, start: topology::start },
    Area { rules: multikueue::rules, hooks: multikueue::hooks, start: multikueue::start },
];

/// Queues batch jobs, dispatches them to worker clusters, and runs JobSets.
///
/// Serves the cluster that KUBECONFIG names, or else the one it runs in. RUST_LOG sets the log level.
#[derive(Parser)]
#[command(name = NAME, version, args_conflicts_with_subcommands = true)]
struct Cli {
    /// A config.kueue.x-k8s.io/v1beta2 Configuration. Without it, every key has its default.
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Accepted so that Kueue's own Deployment can run this program. It has no effect.
    #[arg(long, value_name = "LEVEL")]
    zap_log_level: Option<String>,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Write the CRDs, roles, webhook configurations and Deployment into a folder
    Manifests {
        dir: PathBuf,
        /// The Configuration to deploy, whose kinds they cover. Without it, they cover every shipped kind.
        #[arg(long, value_name = "FILE")]
        config: Option<PathBuf>,
    },
    /// Print the completion script for a shell
    Completions { shell: clap_complete::Shell },
}

fn main() -> ExitCode {
    match execute(Cli::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {}", with_causes(&*error));
            ExitCode::FAILURE
        }
    }
}

fn execute(cli: Cli) -> Result<(), Box<dyn Error>> {
    match cli.command {
        Some(Command::Manifests { dir, config }) => {
            let config = config.map_or_else(manifests::shipped_config, |path| Config::load(Some(&path)))?;
            Ok(manifests::write(&dir, &config)?)
        }
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), NAME, &mut script);
            Ok(std::io::stdout().write_all(&script)?)
        }
        None => {
            let config = Config::load(cli.config.as_deref())?;
            start_logging();
            let runtime = tokio::runtime::Runtime::new()?;
            let outcome = runtime.block_on(process::run(config));
            // A name lookup that hangs must not delay the exit.
            runtime.shutdown_background();
            Ok(outcome?)
        }
    }
}

/// One JSON object a line, or plain text on a terminal.
fn start_logging() {
    // kube logs failed requests without saying what they were for. We log them where that is known.
    let filter =
        EnvFilter::try_from_default_env().unwrap_or_else(|_| "info,kube_client=off,kube_runtime=off".into());
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr);
    if std::io::stderr().is_terminal() {
        logs.init();
    } else {
        logs.json().flatten_event(true).with_span_list(false).init();
    }
    std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
}
