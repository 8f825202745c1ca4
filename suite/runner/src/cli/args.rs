//! The command line. Its names, and those of its environment variables, are a contract.

use std::collections::BTreeSet;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::FalseyValueParser;
use clap::{Args, Parser, Subcommand, ValueEnum};
use clusters::{Fault, Provider, WriteId};

use crate::run::Part;

/// Proves that batch queueing controllers behave as the Kubernetes ecosystem relies on.
#[derive(Parser)]
#[command(name = "batch-conformance", version, after_help = EXIT_STATUS)]
pub(super) struct Cli {
    #[command(subcommand)]
    pub(super) command: Command,
}

const EXIT_STATUS: &str = "Exit status: 0 if all is well, 1 if a scenario failed, 2 if there is no verdict.";

#[derive(Subcommand)]
pub(super) enum Command {
    /// Run scenarios and print a verdict for each area
    #[command(after_help = EXIT_STATUS)]
    Run(RunArgs),
    /// Take seeded random steps and faults across the three clusters, checking invariants and convergence
    #[command(after_help = EXIT_STATUS)]
    Explore {
        /// How long to take steps, before all is left to settle
        #[arg(long, env = "CONFORMANCE_DURATION", value_name = "D", value_parser = duration, default_value = "1m")]
        duration: Duration,
        /// How many further inputs to draw for the rules; one that fails is shrunk
        #[arg(long, env = "CONFORMANCE_INPUTS", value_name = "N", default_value_t = 20)]
        inputs: u16,
        #[command(flatten)]
        session: SessionArgs,
        #[command(flatten)]
        faults: FaultArgs,
    },
    /// Measure an implementation's latencies, throughput and cost
    Bench(BenchArgs),
    /// Start the clusters, install the implementation, and leave all running
    Up {
        /// The folder for kubeconfigs, logs and state
        #[arg(long, env = "CONFORMANCE_DIR")]
        dir: PathBuf,
        #[command(flatten)]
        clusters: ClusterArgs,
    },
    /// Stop the clusters that `up` or `--keep` left, and remove their files
    Down {
        /// The folder that `up` was given, or that `--keep` printed
        #[arg(long, env = "CONFORMANCE_DIR")]
        dir: PathBuf,
    },
    /// List the scenarios with the requirements that they prove
    List {
        /// An area, a requirement's id, or a part of a scenario's id
        #[arg(value_name = "FILTER")]
        filters: Vec<String>,
        #[arg(long, env = "CONFORMANCE_FORMAT", value_enum, default_value_t)]
        format: Format,
        #[command(flatten)]
        kinds: KindArgs,
    },
    /// List what changed between two runs, and exit 1 on a regression
    Compare {
        /// The report.json from before
        old: PathBuf,
        /// The report.json from after
        new: PathBuf,
        /// List how the objects differ where a scenario passed in both, and exit 1 if any do
        #[arg(long, env = "CONFORMANCE_BEHAVIOUR", value_parser = FalseyValueParser::new())]
        behaviour: bool,
        /// With --behaviour: write behaviour.html to this folder
        #[arg(long, env = "CONFORMANCE_REPORT_DIR", value_name = "DIR")]
        report_dir: Option<PathBuf>,
    },
    /// Join the reports of all shards into those of one run, and print its verdict
    #[command(after_help = EXIT_STATUS)]
    Merge {
        /// The report.json of each `run --shard`
        #[arg(value_name = "REPORT", required = true)]
        reports: Vec<PathBuf>,
        /// Write report.json, junit.xml and report.html to this folder
        #[arg(long, env = "CONFORMANCE_REPORT_DIR", value_name = "DIR")]
        report_dir: Option<PathBuf>,
    },
    /// Print the verdict of a run as Markdown, for a job summary or a comment
    Summary {
        /// The report.json of the run
        report: PathBuf,
    },
    /// Check that this machine has what a run needs
    Doctor {
        /// The folder of clusters from `up`, or of kubeconfigs for `--provider existing`
        #[arg(long, env = "CONFORMANCE_DIR")]
        dir: Option<PathBuf>,
        #[command(flatten)]
        clusters: ClusterArgs,
    },
    /// Remove what killed runs left on this machine or, with --dir, in those clusters
    Clean {
        /// The folder of clusters from `up`, or of kubeconfigs for `--provider existing`
        #[arg(long, env = "CONFORMANCE_DIR")]
        dir: Option<PathBuf>,
        #[command(flatten)]
        clusters: ClusterArgs,
    },
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub(super) enum Format {
    #[default]
    Text,
    Json,
    /// The page of requirements
    Markdown,
}

#[derive(Args, Clone)]
pub(super) struct ClusterArgs {
    /// Where the clusters come from [default: that of --dir, else local]
    #[arg(long, env = "CONFORMANCE_PROVIDER")]
    pub(super) provider: Option<Provider>,
    /// The controllers to judge: a file that describes them, or kueue@VERSION [default: batch-controllers]
    #[arg(long, env = "CONFORMANCE_IMPLEMENTATION", value_name = "FILE")]
    pub(super) implementation: Option<PathBuf>,
    /// What the workers run: a file, or kueue@VERSION [default: what the manager runs]
    #[arg(long, env = "CONFORMANCE_WORKER_IMPLEMENTATION", value_name = "FILE")]
    pub(super) worker_implementation: Option<PathBuf>,
    /// With `--provider existing`: the kubeconfig of your clusters
    #[arg(long, env = "CONFORMANCE_KUBECONFIG", value_name = "FILE")]
    pub(super) kubeconfig: Option<PathBuf>,
    /// The manager's context in --kubeconfig [default: its current one]
    #[arg(long, env = "CONFORMANCE_CONTEXT", value_name = "NAME", requires = "kubeconfig")]
    pub(super) context: Option<String>,
    /// A worker's context in --kubeconfig; may be given twice
    #[arg(
        long,
        env = "CONFORMANCE_WORKER_CONTEXT",
        value_name = "NAME",
        value_delimiter = ',',
        requires = "kubeconfig"
    )]
    pub(super) worker_context: Vec<String>,
    /// 1.32, 1.33, 1.34, 1.35 or 1.36 [default: 1.34]
    #[arg(long, env = "CONFORMANCE_KUBERNETES_VERSION", value_name = "V")]
    pub(super) kubernetes_version: Option<String>,
    /// The image of the scenarios' Pods on real nodes; it needs `sh` and `sleep`
    #[arg(long, env = "CONFORMANCE_WORKLOAD_IMAGE", value_name = "IMAGE")]
    pub(super) workload_image: Option<String>,
    #[command(flatten)]
    pub(super) kinds: KindArgs,
}

#[derive(Args, Clone)]
pub(super) struct KindArgs {
    /// Judge the kind of job that this file describes too; may be repeated
    #[arg(long, env = "CONFORMANCE_KIND_FILE", value_name = "FILE", value_delimiter = ',')]
    pub(super) kind_file: Vec<PathBuf>,
}

/// What every command that runs scenarios takes.
#[derive(Args, Clone)]
pub(super) struct SessionArgs {
    #[command(flatten)]
    pub(super) clusters: ClusterArgs,
    /// Use the clusters that `up` left in this folder, or its kubeconfigs with `--provider existing`
    #[arg(long, env = "CONFORMANCE_DIR")]
    pub(super) dir: Option<PathBuf>,
    /// Write report.json, junit.xml and report.html, or bench.json, to this folder
    #[arg(long, env = "CONFORMANCE_REPORT_DIR", value_name = "DIR")]
    pub(super) report_dir: Option<PathBuf>,
    /// How long one wait may take, such as 45s [default: 30s on local, else 1m]
    #[arg(long, env = "CONFORMANCE_TIMEOUT", value_name = "D", value_parser = duration)]
    pub(super) timeout: Option<Duration>,
    /// Leave the clusters running, with the scenarios' objects, until `down`
    #[arg(long, env = "CONFORMANCE_KEEP", value_parser = FalseyValueParser::new())]
    pub(super) keep: bool,
    /// Give each namespace of the suite this label; may be repeated
    #[arg(long, env = "CONFORMANCE_NAMESPACE_LABEL", value_name = "K=V", value_parser = label, value_delimiter = ',')]
    pub(super) namespace_label: Vec<(String, String)>,
    /// Repeat the random choices of an earlier run [default: random]
    #[arg(long, env = "CONFORMANCE_SEED", value_name = "N")]
    pub(super) seed: Option<u64>,
}

#[derive(Args, Clone)]
pub(super) struct RunArgs {
    /// An area, a requirement's id, or a part of a scenario's id [default: all]
    #[arg(value_name = "FILTER")]
    pub(super) filters: Vec<String>,
    /// Leave out what this filter matches; may be repeated
    #[arg(long, env = "CONFORMANCE_SKIP", value_name = "FILTER", value_delimiter = ',')]
    pub(super) skip: Vec<String>,
    #[command(flatten)]
    pub(super) session: SessionArgs,
    /// How many scenarios run at once [default: 8 per core, 6 on kind, at most 48; 8 on existing]
    #[arg(long, env = "CONFORMANCE_JOBS", value_name = "N")]
    pub(super) jobs: Option<NonZeroUsize>,
    /// Run this many rounds, each in shuffled order, and report results that vary
    #[arg(
        long,
        env = "CONFORMANCE_REPEAT",
        conflicts_with = "faults",
        value_name = "N",
        default_value = "1"
    )]
    pub(super) repeat: NonZeroU32,
    /// Exit 1 for a failed strict requirement too
    #[arg(long, env = "CONFORMANCE_STRICT", value_parser = FalseyValueParser::new())]
    pub(super) strict: bool,
    /// Start with this file or kueue@VERSION, and upgrade under running jobs [default filter: upgrade]
    #[arg(long, env = "CONFORMANCE_UPGRADE_FROM", value_name = "FILE")]
    pub(super) upgrade_from: Option<PathBuf>,
    /// With `--provider existing`: print what was found and what a run would do, and create nothing
    #[arg(long, env = "CONFORMANCE_DRY_RUN", value_parser = FalseyValueParser::new())]
    pub(super) dry_run: bool,
    /// Run only so many of the scenarios, drawn by --seed
    #[arg(long, env = "CONFORMANCE_SAMPLE", value_name = "N")]
    pub(super) sample: Option<NonZeroUsize>,
    /// Run only part K of N equally long parts, for `merge` to join [default seed: 0]
    #[arg(long, env = "CONFORMANCE_SHARD", value_name = "K/N")]
    pub(super) shard: Option<Part>,
    #[command(flatten)]
    pub(super) faults: FaultArgs,
}

#[derive(Args, Clone)]
pub(super) struct FaultArgs {
    /// Replay with a fault at each write: all, or some of crash,lost-reply,refuse,lag
    #[arg(long, env = "CONFORMANCE_FAULTS", value_name = "FAULTS", value_parser = faults)]
    pub(super) faults: Option<BTreeSet<Fault>>,
    /// Put the fault at this write alone, as a finding names it
    #[arg(long, env = "CONFORMANCE_WRITE", value_name = "WRITE", requires = "faults")]
    pub(super) write: Option<WriteId>,
    /// Only confirm failures after replaying for this long, such as 5m [default: no limit]
    #[arg(long, env = "CONFORMANCE_BUDGET", value_name = "D", value_parser = duration, requires = "faults")]
    pub(super) budget: Option<Duration>,
}

#[derive(Args)]
pub(super) struct BenchArgs {
    /// How many Jobs to queue and drain
    #[arg(long, env = "CONFORMANCE_SIZE", value_name = "N", default_value_t = 200)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=20_000))]
    pub(super) size: u16,
    /// Which queues the Jobs go through
    #[arg(long, env = "CONFORMANCE_DRAIN", value_enum, default_value_t)]
    pub(super) drain: crate::bench::Drain,
    /// Show the ratios to this earlier bench.json
    #[arg(long, env = "CONFORMANCE_AGAINST", value_name = "FILE")]
    pub(super) against: Option<PathBuf>,
    #[arg(long, env = "CONFORMANCE_FORMAT", value_enum, default_value_t)]
    pub(super) format: BenchFormat,
    #[command(flatten)]
    pub(super) session: SessionArgs,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub(super) enum BenchFormat {
    #[default]
    Text,
    Json,
}

/// `cargo test -p suite -- …`: the options of `run`, and those that test runners pass to every test binary.
#[derive(Parser)]
#[command(name = "cargo test -p suite --")]
#[expect(clippy::struct_excessive_bools, reason = "these are libtest's flags")]
pub(super) struct TestArgs {
    #[command(flatten)]
    pub(super) run: RunArgs,
    /// List the scenarios and run none
    #[arg(long)]
    pub(super) list: bool,
    /// Filters are whole scenario ids
    #[arg(long)]
    pub(super) exact: bool,
    #[arg(long, hide = true)]
    pub(super) ignored: bool,
    #[arg(long, hide = true, value_name = "N")]
    pub(super) test_threads: Option<NonZeroUsize>,
    #[arg(
        long = "nocapture", short = 'q', hide = true, overrides_with = "no_effect",
        aliases = ["no-capture", "show-output", "include-ignored", "quiet"],
    )]
    no_effect: bool,
    #[arg(long = "format", alias = "color", hide = true)]
    no_effect_with_value: Vec<String>,
}

pub(super) fn duration(text: &str) -> Result<Duration, String> {
    let day = Duration::from_hours(24);
    match humantime::parse_duration(text) {
        Ok(duration) if !duration.is_zero() && duration <= day => Ok(duration),
        Ok(_) => Err("it must be more than nothing and at most 24h".to_owned()),
        Err(error) => Err(error.to_string()),
    }
}

fn faults(text: &str) -> Result<BTreeSet<Fault>, String> {
    if text == "all" {
        return Ok(Fault::ALL.into());
    }
    let unknown = |name| format!("`{name}` is no fault; write all, or some of crash,lost-reply,refuse,lag");
    text.split(',').map(|name| name.parse().map_err(|_| unknown(name))).collect()
}

fn label(text: &str) -> Result<(String, String), String> {
    let (key, value) = text.split_once('=').ok_or("write it as KEY=VALUE")?;
    let is_word = |word: &str| {
        let is_edge = |c: char| c.is_ascii_alphanumeric();
        word.len() <= 63
            && word.starts_with(is_edge)
            && word.ends_with(is_edge)
            && word.chars().all(|c| is_edge(c) || "-_.".contains(c))
    };
    let name = key.split_once('/').map_or(key, |(_, name)| name);
    if is_word(name) && (value.is_empty() || is_word(value)) {
        return Ok((key.to_owned(), value.to_owned()));
    }
    Err("a label's name and value are at most 63 letters, digits, `-`, `_` and `.`".to_owned())
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;
    use rstest::rstest;

    use super::*;

    #[test]
    fn the_definitions_are_consistent() {
        Cli::command().debug_assert();
        TestArgs::command().debug_assert();
    }

    #[rstest]
    #[case("team=a", true)]
    #[case("example.com/team=", true)]
    #[case("team", false)]
    #[case("=a", false)]
    #[case("team=a b", false)]
    fn labels(#[case] text: &str, #[case] is_valid: bool) {
        assert_eq!(label(text).is_ok(), is_valid);
    }
}
