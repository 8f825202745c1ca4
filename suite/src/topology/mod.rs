//! Topology-aware scheduling (TAS).

mod flavors;
mod levels;
mod room;
mod ungating;

use std::collections::BTreeMap;

use objects::kueue::names::{HOSTNAME_LABEL, REQUIRED_TOPOLOGY_ANNOTATION};
use objects::kueue::{PodSet, TopologyAssignment, WorkloadSpec};

use crate::prelude::*;

const LEVELS: [&str; 3] = [BLOCK, RACK, HOSTNAME_LABEL];

/// Creates the Topology, and a Node with room for so many Pods under each name.
async fn site(cx: &Scenario, nodes: &[(&str, i64)]) -> Step<QueueBuilder> {
    cx.together(nodes.iter().map(|&(name, pods)| cx.manager.add_node(cx.manager.node(name, pods)))).await?;
    cx.manager.create(cx.manager.topology(&LEVELS)).await?;
    Ok(cx.manager.queue().flavor(cx.manager.site_flavor()))
}

/// A queue on such a site, and the barrier for a choice among its nodes: the implementation has seen them all.
async fn known_site(cx: &Scenario, nodes: &[(&str, i64)]) -> Step<Queue> {
    let queue = site(cx, nodes).await?.create().await?;
    let pods = i32::try_from(nodes.iter().map(|node| node.1).sum::<i64>()).map_err(Stop::misuse)?;
    let mut probe = Workload::new("probe", WorkloadSpec::default());
    probe.spec.pod_sets.push(PodSet::new("main", pods, pod_template()));
    queue.as_ref().clone_into(&mut probe.spec.queue_name);
    let probe = cx.manager.create(probe).await?;
    cx.manager.set_up("TAS-03", probe.eventually(admitted())).await?;
    probe.delete().await?;
    probe.gone().await?;
    Ok(queue)
}

fn in_one(level: &str, job: Draft) -> Draft {
    job.pod_annotation(REQUIRED_TOPOLOGY_ANNOTATION, level)
}

/// The short name of the host that a selector names.
fn host(selector: &BTreeMap<String, String>) -> Option<String> {
    Some(selector.get(HOSTNAME_LABEL)?.rsplit('-').next()?.to_owned())
}

fn by_host(pods: &[(&str, i32)]) -> BTreeMap<String, i32> {
    pods.iter().map(|&(host, count)| (host.to_owned(), count)).collect()
}

/// How many Pods all pod sets together have on each host.
fn assignment(workload: &Workload) -> BTreeMap<String, i32> {
    let mut hosts = BTreeMap::new();
    let pod_sets = workload.admission().into_iter().flat_map(|it| &it.pod_set_assignments);
    for (selector, pods) in
        pod_sets.flat_map(|it| &it.topology_assignment).flat_map(TopologyAssignment::domains)
    {
        *hosts.entry(host(&selector).unwrap_or_default()).or_default() += pods;
    }
    hosts
}

fn assigned(pods: &[(&str, i32)]) -> Expect<Workload> {
    admitted().and(has("Pods by host", assignment, by_host(pods)))
}
