//! What `run` and `explore` are to do.

use std::num::NonZeroU32;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use clusters::{Environment, Feature, Provider};
use harness::driver::{Case, drawn_cases, generated_case};
use report::Shard;
use sha2::{Digest, Sha256};

use super::args::{FaultArgs, RunArgs, SessionArgs};
use super::commands::{catalogue, choose, print};
use super::conduct::{Plan, conduct};
use super::preview::preview;
use super::problem::Problem;
use super::rerun::{rerun_options, shell_word};
use super::session::timeout;
use super::{Outcome, Suite, unless_halted};
use crate::halt::Halt;
use crate::run::{Part, Selection, deal};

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
    let rerun = Rc::new(move |id: &str| format!("batch-conformance run {id}{options}"));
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
    faults: FaultArgs,
    walk: Duration,
    inputs: u16,
    halt: &Halt,
) -> Outcome {
    let catalogue = catalogue(&session.clusters.kinds)?;
    let (seed, options) = (seed_of(&session), rerun_options(&session, None));
    let mut chosen = drawn_cases(seed, inputs.into());
    chosen.push(Arc::new(crate::explore::case(walk)));
    let duration = shell_word(&humantime::format_duration(walk).to_string());
    let rerun = Rc::new(move |id: &str| match generated_case(id) {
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
        faults,
    };
    conduct(suite, &args, Plan { catalogue, chosen, seed, shard: None, rerun, shrinks: true }, halt).await
}

/// A random seed is small enough for any reader of JSON to keep it exact.
fn seed_of(args: &SessionArgs) -> u64 {
    args.seed.unwrap_or_else(|| fastrand::u32(..).into())
}
