//! The commands that run no scenario.

use std::fmt::Display;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::CommandFactory;
use clusters::{ClusterName, Environment};
use report::{Event, Report, ScenarioInfo, Terminal};

use super::args::{Cli, ClusterArgs, Format, KindArgs, RunArgs};
use super::{NO_VERDICT, Outcome, Problem, Suite, unless_halted};
use crate::halt::Halt;
use crate::run::{Leftovers, Selection, sweep};
use harness::driver::{Case, Rest, cases, register_kinds};

pub(super) async fn up(suite: &Suite, dir: PathBuf, clusters: ClusterArgs, halt: &Halt) -> Outcome {
    unless_halted(halt, async {
        clusters::up(&suite.with_fresh_controllers(clusters.into_setup(Some(dir))).await?).await?;
        Ok(0)
    })
    .await
}

pub(super) async fn down(dir: &Path) -> Outcome {
    clusters::down(dir).await?;
    Ok(0)
}

pub(super) fn list(filters: &[String], format: Format, kinds: &KindArgs) -> Outcome {
    let scenarios = describe(&choose(&catalogue(kinds)?, &Selection { filters, skips: &[], exact: false })?);
    print(&match format {
        Format::Text => report::list_text(&scenarios),
        Format::Json => report::list_json(&scenarios),
        Format::Markdown => report::requirements_markdown(&scenarios),
    })
}

/// In the form that libtest prints for `--list`.
pub(super) fn list_tests(args: &RunArgs, exact: bool) -> Outcome {
    let selection = Selection { filters: &args.filters, skips: &args.skip, exact };
    let scenarios = describe(&catalogue(&args.session.clusters.kinds)?);
    let lines = scenarios.iter().filter(|it| selection.includes(it)).map(|it| format!("{}: test", it.id));
    print(&lines.collect::<Vec<_>>().join("\n"))
}

/// Reads the kind files, and returns every case for them and for the shipped kinds.
pub(super) fn catalogue(kinds: &KindArgs) -> Result<Vec<Arc<Case>>, Problem> {
    register_kinds(clusters::kinds(&kinds.kind_file)?);
    cases().map_err(Problem::new)
}

pub(super) fn describe(cases: &[Arc<Case>]) -> Vec<ScenarioInfo> {
    cases.iter().map(|case| case.info.clone()).collect()
}

pub(super) fn choose(catalogue: &[Arc<Case>], selection: &Selection) -> Result<Vec<Arc<Case>>, Problem> {
    let help = "`batch-conformance list` shows them all; a filter is an area such as managed_by, \
                a requirement such as SUS-01, or a part of a scenario's id";
    if let Some(filter) = selection.idle_filter(&describe(catalogue)) {
        return Err(Problem::new(format!("the filter `{filter}` matches no scenario")).help(help));
    }
    let scenarios: Vec<_> = catalogue.iter().filter(|case| selection.includes(&case.info)).cloned().collect();
    if scenarios.is_empty() {
        return Err(Problem::new("--skip leaves no scenario to run").help(help));
    }
    Ok(scenarios)
}

pub(super) fn compare(old: &Path, new: &Path) -> Outcome {
    let comparison = report::compare(&Report::read(old)?, &Report::read(new)?);
    print(&comparison)?;
    Ok(comparison.exit_code())
}

pub(super) fn compare_behaviour(old: &Path, new: &Path, report_dir: Option<&Path>) -> Outcome {
    let comparison = report::compare_behaviour(&Report::read(old)?, &Report::read(new)?);
    if let Some(dir) = report_dir {
        report::ReportDir::prepare(dir)?.write_behaviour(&comparison)?;
    }
    print(&comparison)?;
    Ok(comparison.exit_code())
}

pub(super) fn merge(shards: &[PathBuf], report_dir: Option<&Path>) -> Outcome {
    let shards = shards.iter().map(|path| Ok((path.as_path(), Report::read(path)?)));
    let report = report::merge(shards.collect::<Result<_, Problem>>()?)?;
    if let Some(dir) = report_dir {
        report::ReportDir::prepare(dir)?.write(&report)?;
    }
    Terminal::stdout().handle(&Event::RunFinished(&report));
    Ok(report.exit_code())
}

pub(super) fn summary(report: &Path) -> Outcome {
    print(&report::markdown_summary(&Report::read(report)?))
}

pub(super) async fn doctor(
    suite: &Suite,
    dir: Option<PathBuf>,
    clusters: ClusterArgs,
    halt: &Halt,
) -> Outcome {
    let examine =
        async { Ok(clusters::doctor(&suite.with_fresh_controllers(clusters.into_setup(dir)).await?).await) };
    let checks = unless_halted(halt, examine).await?;
    let width = checks.iter().map(|check| check.subject.len()).max().unwrap_or_default();
    for check in &checks {
        print(&format!(
            "{:>7}  {:width$}  {}",
            if check.ok { "ok" } else { "PROBLEM" },
            check.subject,
            check.detail
        ))?;
    }
    Ok(if checks.iter().all(|check| check.ok) { 0 } else { NO_VERDICT })
}

pub(super) async fn clean(dir: Option<PathBuf>, clusters: ClusterArgs, halt: &Halt) -> Outcome {
    catalogue(&clusters.kinds)?;
    let setup = clusters.into_setup(dir);
    let removed = unless_halted(halt, async {
        if setup.dir.is_none() && setup.provider != Some(clusters::Provider::Existing) {
            return Ok(clusters::clean_machine().await?);
        }
        let environment = Environment::open(&setup).await?;
        let mut removed = Vec::new();
        for cluster in ClusterName::ALL {
            let Some(client) = environment.client(cluster) else { continue };
            let targets = sweep(&Rest::new(cluster, client), Leftovers::OfAnyRun, true).await?;
            removed.extend(targets.iter().map(|target| format!("{target} on {cluster}")));
        }
        environment.close().await?;
        Ok(removed)
    })
    .await?;
    let lines: Vec<_> = removed.iter().map(|what| format!("Removed {what}")).collect();
    print(&if lines.is_empty() { "Nothing was left.".to_owned() } else { lines.join("\n") })
}

pub(super) fn completions(shell: clap_complete::Shell) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "batch-conformance", &mut script);
    print(&String::from_utf8_lossy(&script))
}

/// A reader that has seen enough, such as `head`, is no error.
pub(super) fn print(text: &dyn Display) -> Outcome {
    match writeln!(anstream::stdout(), "{}", text.to_string().trim_end_matches('\n')) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(Problem::new("cannot write to standard output").cause(&error))
        }
        _ => Ok(0),
    }
}
