//! The parts of a run that was spread over machines, and how they become one report again.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};

use crate::error::ErrorKind;
use crate::verdict::AreaVerdict;
use crate::{Error, Replays, Report, RunInfo};

/// The report that one run of all the shards' scenarios would have given. It took as long as the slowest.
pub fn merge(reports: Vec<(&Path, Report)>) -> Result<Report, Error> {
    let mut shards = in_order(reports)?.into_iter();
    let mut whole = shards.next().ok_or(ErrorKind::MissingShards { numbers: "all".to_owned(), count: 0 })?;
    for shard in shards {
        whole.run.started_at = whole.run.started_at.min(shard.run.started_at);
        whole.duration_ms = whole.duration_ms.max(shard.duration_ms);
        for (known, summary) in whole.scenarios.iter_mut().zip(shard.scenarios) {
            if summary.outcome.is_some() {
                *known = summary;
            }
        }
        whole.results.extend(shard.results);
        whole.crashes.extend(shard.crashes);
        Replays::add_up(&mut whole.faults, shard.faults);
    }
    (whole.run.shard, whole.timing) = (None, None);
    whole.results.sort_by_cached_key(|it| (it.scenario.area, it.scenario.id.clone(), it.round));
    whole.areas = whole.areas.iter().map(|it| AreaVerdict::new(it.area, &whole.scenarios)).collect();
    Ok(whole)
}

/// Refuses anything but each shard of one run, once.
fn in_order(reports: Vec<(&Path, Report)>) -> Result<Vec<Report>, ErrorKind> {
    let (mut shards, mut count) = (BTreeMap::<u16, (&Path, Report)>::new(), 0);
    for (path, report) in reports {
        let shard = report.run.shard.clone().filter(|shard| (1..=shard.count).contains(&shard.number));
        let shard = shard.ok_or_else(|| ErrorKind::NoShard { path: path.into() })?;
        if let Some((first, known)) = shards.values().next()
            && let Some(field) = first_difference(known, &report)
        {
            return Err(ErrorKind::OtherRun { paths: [first.into(), path.into()], field });
        }
        if let Some((first, _)) = shards.insert(shard.number, (path, report)) {
            return Err(ErrorKind::DoubledShard { paths: [first.into(), path.into()], number: shard.number });
        }
        count = shard.count;
    }
    let missing: Vec<_> =
        (1..=count).filter(|it| !shards.contains_key(it)).map(|it| it.to_string()).collect();
    if !missing.is_empty() {
        return Err(ErrorKind::MissingShards { numbers: missing.join(", "), count });
    }
    Ok(shards.into_values().map(|(_, report)| report).collect())
}

/// The name of a field of `report.json` in which the shards of one run would agree.
fn first_difference(a: &Report, b: &Report) -> Option<String> {
    let shared = |Report { run, scenarios, .. }: &Report| {
        let of_the_run = json!(RunInfo { shard: None, started_at: String::new(), ..run.clone() });
        let of_the_run = of_the_run.as_object().cloned().unwrap_or_default().into_iter();
        let others = [
            ("shard.count", json!(run.shard.as_ref().map(|it| it.count))),
            ("scenarios", scenarios.iter().map(|it| it.id.as_str()).collect()),
            ("shard.plan", json!(run.shard.as_ref().map(|it| &it.plan))),
        ];
        of_the_run.chain(others.map(|(name, value)| (name.to_owned(), value))).collect::<Vec<(_, Value)>>()
    };
    let (a, b) = (shared(a), shared(b));
    a.iter().chain(&b).find(|field| !a.contains(field) || !b.contains(field)).map(|(name, _)| name.clone())
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::Shard;
    use crate::samples::{mixed_report, report_of, scenario};

    /// Every third result of [`mixed_report`].
    fn shard(number: u16) -> Report {
        let whole = mixed_report();
        let ran = whole.results.iter().map(|it| it.scenario.clone());
        let catalogue: Vec<_> = ran.chain([scenario("admission::fits", &["ADM-03"])]).collect();
        let run = RunInfo { shard: Some(Shard { number, count: 3, plan: "a1".into() }), ..whole.run };
        report_of(
            run,
            &catalogue,
            whole.results.into_iter().skip(usize::from(number) - 1).step_by(3).collect(),
        )
    }

    fn merged(shards: Vec<Report>) -> Result<Report, Error> {
        merge(["a", "b", "c", "d"].map(Path::new).into_iter().zip(shards).collect())
    }

    fn altered(change: fn(&mut RunInfo)) -> Vec<Report> {
        let mut last = shard(3);
        change(&mut last.run);
        vec![shard(1), shard(2), last]
    }

    #[test]
    fn shards_in_any_order_give_the_report_of_one_run() {
        assert_eq!(merged(vec![shard(3), shard(1), shard(2)]).unwrap(), mixed_report());
    }

    #[test]
    fn crashes_and_replays_add_up() {
        let replays = |writes_hit| vec![Replays { fault: "lag".into(), writes_hit, ..Replays::default() }];
        let mut shards: Vec<_> =
            (1..=3).map(|number| shard(number).with_faults(replays(number.into()))).collect();
        shards[1].crashes.push("it ended".into());
        let whole = merged(shards).unwrap();
        assert_eq!((whole.faults, whole.crashes), (replays(6), vec!["it ended".to_owned()]));
    }

    #[rstest]
    #[case::missing(vec![shard(2)], "these of the 3 shards are missing: 1, 3")]
    #[case::doubled(vec![shard(1), shard(2), shard(3), shard(2)], "b and d are both shard 2")]
    #[case::a_whole_run(vec![shard(1), mixed_report()], "b is not the report of a shard")]
    #[case::another_seed(altered(|run| run.seed += 1), "a and c are from different runs: they differ in `seed`")]
    #[case::other_workers(altered(|run| run.worker_implementation = Some("x".into())), "`worker_implementation`")]
    #[case::another_plan(altered(|run| run.shard.as_mut().unwrap().plan.clear()), "`shard.plan`")]
    #[case::another_count(altered(|run| run.shard.as_mut().unwrap().count = 4), "`shard.count`")]
    fn anything_else_is_refused(#[case] shards: Vec<Report>, #[case] message: &str) {
        let error = merged(shards).unwrap_err().to_string();
        assert!(error.ends_with(message), "{error}");
    }
}
