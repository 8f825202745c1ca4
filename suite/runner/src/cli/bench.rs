//! The `bench` command.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use harness::driver::Case;

use super::args::{BenchArgs, BenchFormat};
use super::commands::{catalogue, print};
use super::session::{Intent, with_session};
use super::{Outcome, Problem, Suite, unless_halted};
use crate::bench::{Figures, measure};
use crate::halt::Halt;
use crate::run::{Removal, after_scenario};

/// A result is about a kilobyte.
const LARGEST_RESULT: u64 = 1 << 20;

pub(super) async fn bench(suite: &Suite, args: &BenchArgs, halt: &Halt) -> Outcome {
    catalogue(&args.session.clusters.kinds)?;
    let baseline = args.against.as_deref().map(read).transpose()?;
    let report_dir = args.session.report_dir.as_deref();
    report_dir.map(report::ReportDir::prepare).transpose()?;
    let figures = with_session(suite, &args.session, &Intent::default(), halt, async |session| {
        let scope = session.open_scope(Arc::new(Case::of_the_suite("bench", || Box::pin(async { Ok(()) }))));
        let figures =
            unless_halted(halt, async { Ok(measure(&session, &scope, args.drain, args.size).await?) }).await;
        after_scenario(&session, &scope, Removal::usual(&session, args.session.keep)).await?;
        figures
    })
    .await?;
    let json = serde_json::to_string_pretty(&figures).map_err(|error| Problem::new(error.to_string()))?;
    print(&match args.format {
        BenchFormat::Text => figures.table(baseline.as_ref()),
        BenchFormat::Json => json.clone(),
    })?;
    if let Some(path) = report_dir.map(|dir| dir.join("bench.json")) {
        let cannot = |error| Problem::new(format!("cannot write {}", path.display())).cause(&error);
        std::fs::write(&path, json + "\n").map_err(cannot)?;
    }
    Ok(0)
}

fn read(path: &Path) -> Result<Figures, Problem> {
    let mut text = String::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(LARGEST_RESULT).read_to_string(&mut text));
    read.map_err(|error| error.to_string()).and_then(|_| Figures::parse(&text)).map_err(|cause| {
        let help = "--against takes the bench.json that `bench --report-dir DIR` writes";
        Problem::new(format!("cannot read {}", path.display())).cause(&cause).help(help)
    })
}
