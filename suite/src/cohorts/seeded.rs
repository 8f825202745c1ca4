//! Random queues and jobs, judged by what any right scheduler must do.

use std::collections::BTreeMap;

use objects::kueue::PreemptionPolicy;
use objects::quantity::Amount;

use super::job;
use crate::prelude::*;

/// The parent of each node: a root, two cohorts, and five queues.
const PARENTS: [Option<usize>; 8] = [None, Some(0), Some(0), Some(0), Some(1), Some(1), Some(2), Some(2)];
const FIRST_QUEUE: usize = 3;
const ROUNDS: usize = 3;
const JOBS_PER_ROUND: usize = 4;

#[derive(Clone, Copy, Debug)]
struct Node {
    nominal: i64,
    borrowing: Option<i64>,
    lending: Option<i64>,
    reclaims: bool,
}

type Usage = [i64; PARENTS.len()];

impl Node {
    fn draw(random: &mut fastrand::Rng, has_parent: bool) -> Self {
        let nominal = random.i64(0..=3);
        let mut limit = |most| (has_parent && random.u8(..3) == 0).then(|| random.i64(0..=most));
        Self { nominal, borrowing: limit(2), lending: limit(nominal), reclaims: random.bool() }
    }

    fn flavor(self) -> Flavor {
        Flavor::pool(self.nominal).borrowing_limit(self.borrowing).lending_limit(self.lending)
    }
}

fn is_within_limits(nodes: &[Node], mut used: Usage) -> bool {
    let mut quota: Vec<_> = nodes.iter().map(|node| node.nominal).collect();
    (0..nodes.len()).rev().all(|at| {
        let Some(parent) = PARENTS[at] else { return used[at] <= quota[at] };
        let lent = nodes[at].lending.map_or(quota[at], |limit| limit.min(quota[at]));
        quota[parent] += lent;
        used[parent] += (used[at] - (quota[at] - lent)).max(0);
        nodes[at].borrowing.is_none_or(|limit| used[at] <= quota[at] + limit)
    })
}

/// The node of its queue, and its millicores.
fn demand(workload: &Workload) -> Option<(usize, i64)> {
    let container = workload.spec.pod_sets.first()?.template.as_ref()?.spec.as_ref()?.containers.first()?;
    let cpu: Amount = container.resources.as_ref()?.requests.as_ref()?.get("cpu")?.0.parse().ok()?;
    Some((
        workload.spec.queue_name.strip_prefix('n')?.parse().ok()?,
        (1..=3).find(|it| Amount::millis(*it) == cpu)?,
    ))
}

fn is_leaving(workload: &Workload) -> bool {
    workload.has_quota() && (workload.is_evicted() || workload.spec.active == Some(false))
}

fn usage<'a>(workloads: impl Iterator<Item = &'a Workload>) -> Usage {
    let mut used = Usage::default();
    for (node, size) in workloads.filter_map(demand) {
        used[node] += size;
    }
    used
}

/// The first usage that broke a limit. What is on its way out no longer counts.
fn excess(nodes: &[Node], history: &[Workload]) -> Option<Usage> {
    let mut latest = BTreeMap::new();
    history.iter().find_map(|version| {
        latest.insert(&version.metadata.name, version);
        let used = usage(latest.values().copied().filter(|it| it.has_quota() && !is_leaving(it)));
        (!is_within_limits(nodes, used)).then_some(used)
    })
}

/// Why a scheduler could not leave things so.
fn unrest(nodes: &[Node], count: usize, workloads: &[Workload]) -> Option<String> {
    if workloads.len() != count || workloads.iter().any(is_leaving) {
        return Some("a Workload is missing, or is evicted and has quota".to_owned());
    }
    let used = usage(workloads.iter().filter(|it| it.has_quota()));
    workloads.iter().filter(|it| !it.has_quota() && it.spec.active != Some(false)).find_map(|workload| {
        let ((node, size), mut with_it) = (demand(workload)?, used);
        with_it[node] += size;
        let is_owed = nodes[node].reclaims && with_it[node] <= nodes[node].nominal;
        (is_owed || is_within_limits(nodes, with_it))
            .then(|| format!("{size}m waits in n{node} beside {used:?}"))
    })
}

#[rstest]
#[case::first(0)]
#[case::second(1)]
#[case::third(2)]
#[test_attr(scenario(
    proves = ["COH-11"],
    needs = [Cohorts],
    waives = [QuotaIsNeverExceeded: "upstream can give away what a victim still holds, so the scenario counts for itself"],
))]
async fn random_tree_comes_to_a_right_rest(cx: Scenario, #[case] stream: u64) -> Result {
    play(&cx, stream).await
}

/// The quota invariant, which counts a victim until it has stopped, is what judges this.
#[rstest]
#[case::first(3)]
#[case::second(4)]
#[test_attr(scenario(proves = ["STR-50"], needs = [Cohorts]))]
async fn random_tree_never_gives_away_what_a_victim_holds(cx: Scenario, #[case] stream: u64) -> Result {
    play(&cx, stream).await
}

async fn play(cx: &Scenario, stream: u64) -> Result {
    let mut random = fastrand::Rng::with_seed(cx.seed().wrapping_add(stream));
    let nodes = PARENTS.map(|parent| Node::draw(&mut random, parent.is_some()));
    let mut queues = Vec::new();
    for (at, node) in nodes.iter().enumerate() {
        let (name, parent) = (format!("n{at}"), PARENTS[at].map(|it| format!("n{it}")));
        cx.note(format!("{name} under {parent:?}: {node:?}"));
        if let Some(parent) = parent.as_ref().filter(|_| at >= FIRST_QUEUE) {
            let policy = if node.reclaims { PreemptionPolicy::Any } else { PreemptionPolicy::Never };
            queues.push(
                cx.manager
                    .queue()
                    .named(&name)
                    .flavor(node.flavor())
                    .cohort(parent)
                    .reclaiming(policy)
                    .create()
                    .await?,
            );
        } else {
            cx.manager.create(cx.manager.cohort(&name, parent.as_deref(), &[node.flavor()])).await?;
        }
    }

    let mut jobs = Vec::new();
    for _ in 0..ROUNDS {
        for _ in 0..JOBS_PER_ROUND {
            let (queue, size) = (&queues[random.usize(..queues.len())], random.i64(1..=3));
            cx.note(format!("j{} asks {} for {size}m", jobs.len(), queue.as_ref()));
            jobs.push(cx.manager.create(job(&format!("j{}", jobs.len()), queue, size)).await?);
        }
        let count = jobs.len();
        let why = move |all: &Vec<Workload>| unrest(&nodes, count, all);
        cx.manager.all::<Workload>().eventually(has("unrest", why, None)).await?;

        let leaving = jobs[random.usize(..count)].workload();
        if leaving.get().await?.has_quota() {
            leaving.set_active(false).await?;
            cx.manager.all::<Workload>().eventually(has("unrest", why, None)).await?;
        }
    }
    let history = cx.manager.all::<Workload>().history().await?;
    excess(&nodes, &history).should(has("usage beyond a limit", Option::clone, None))?;
    Ok(())
}
