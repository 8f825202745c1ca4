//! From the assignment to each Pod's selector.

use std::collections::BTreeMap;

use objects::kueue::ConditionType::QuotaReserved;
use objects::kueue::names::TOPOLOGY_GATE;

use super::{assigned, by_host, host, in_one, known_site, site};
use crate::prelude::*;

fn gates(pod: &Pod) -> Vec<String> {
    pod.spec
        .iter()
        .flat_map(|spec| spec.scheduling_gates.iter().flatten())
        .map(|gate| gate.name.clone())
        .collect()
}

/// Where a Pod without a gate may run.
fn host_of(pod: &Pod) -> Option<String> {
    host(pod.spec.as_ref()?.node_selector.as_ref()?).filter(|_| gates(pod).is_empty())
}

fn on(host: &str) -> Expect<Pod> {
    has("host", host_of, Some(host.to_owned()))
}

fn placed(pods: &[(&str, i32)]) -> Expect<Vec<Pod>> {
    let read = |pods: &Vec<Pod>| {
        let mut hosts = BTreeMap::new();
        for host in pods.iter().filter(|pod| active().holds(pod)).filter_map(host_of) {
            *hosts.entry(host).or_default() += 1;
        }
        hosts
    };
    has("ungated Pods by host", read, by_host(pods))
}

fn hosts_come_in_pairs(pods: &[Pod]) -> Step {
    let hosts: Vec<_> = pods.iter().filter_map(host_of).collect();
    let are_paired = |all: &Vec<String>| all.chunks(2).all(|it| it.first() == it.last());
    hosts.should(satisfies("the hosts come in pairs", are_paired)).map(drop)
}

#[rstest]
#[case::job(in_one(RACK, Kind::Job.build("train").pods(3)))]
#[case::job_set(in_one(RACK, Kind::JobSet.build("train").replicated_jobs(&[("workers", 3, 1)])))]
#[case::without_a_request(Kind::Job.build("train").pods(3))]
#[test_attr(scenario(proves = ["TAS-03", "TAS-06"], needs = [Topology]))]
async fn pods_are_gated_until_they_have_a_domain(cx: Scenario, #[case] job: Draft) -> Result {
    let queue = site(&cx, &[("a11", 2), ("a12", 1)]).await?.create().await?;

    let job = cx.manager.start(job.queue(&queue)).await?;

    job.pods().eventually(placed(&[("a11", 2), ("a12", 1)])).await?;
    job.pods().ever_created().await?.should(each(has("gates", gates, vec![TOPOLOGY_GATE.to_owned()])))?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["TAS-06"], needs = [Topology]))]
async fn neighbours_by_index_share_a_host(cx: Scenario) -> Result {
    let queue = site(&cx, &[("a11", 2), ("a12", 2), ("a21", 2)]).await?.create().await?;
    let job =
        Kind::Job.build("train").pods(6).job_spec(|spec| spec.completion_mode = Some("Indexed".to_owned()));

    let job = cx.manager.start(in_one(BLOCK, job).queue(&queue)).await?;

    let mut pods = job.pods().eventually(placed(&[("a11", 2), ("a12", 2), ("a21", 2)])).await?;
    let index =
        |pod: &Pod| pod.metadata.labels.as_ref()?.get("batch.kubernetes.io/job-completion-index").cloned();
    pods.sort_by_key(index);
    hosts_come_in_pairs(&pods)?;
    Ok(())
}

#[rstest]
#[case::first_host("a11")]
#[case::last_host("a12")]
#[test_attr(scenario(proves = ["TAS-06", "TAS-07"], needs = [Topology]))]
async fn replacement_in_a_group_takes_the_vacant_place(cx: Scenario, #[case] lost_on: &str) -> Result {
    let queue = site(&cx, &[("a11", 2), ("a12", 1)]).await?.create().await?;
    // Any member may get either host, so their names do not tell them apart.
    let group = cx.manager.pod_group("train", 3, &queue).member(0, |pod| in_one(RACK, pod).generate_name());
    cx.together([0; 3].map(|like| group.add(like))).await?;
    group.pods().eventually(placed(&[("a11", 2), ("a12", 1)])).await?;

    group.pods().one(on(lost_on)).await?.fail().await?;
    group.workload().eventually(is_true(ConditionType::WaitingForReplacementPods)).await.set_up("RPL-11")?;

    group.add(0).await?.eventually(on(lost_on)).await?;
    Ok(())
}

/// The Job controller starts the fourth Pod as soon as one has succeeded.
#[rstest]
#[test_attr(scenario(proves = ["TAS-07"], needs = [Topology]))]
async fn next_pod_of_a_job_takes_the_vacant_place(cx: Scenario) -> Result {
    let queue = site(&cx, &[("a11", 2), ("a12", 1)]).await?.create().await?;
    let job = in_one(RACK, Kind::Job.build("train")).pods(3).job_spec(|spec| spec.completions = Some(4));
    let job = cx.manager.start(job.queue(&queue)).await?;
    job.pods().eventually(placed(&[("a11", 2), ("a12", 1)])).await.set_up("TAS-06")?;

    job.pods().one(on("a12")).await?.succeed().await?;

    job.pods().eventually(count(4).and(placed(&[("a11", 2), ("a12", 1)]))).await?;
    Ok(())
}

#[rstest]
#[case::job(Kind::Job)]
#[case::job_set(Kind::JobSet)]
#[case::mpi_job(Kind::MpiJob)]
#[test_attr(scenario(proves = ["TAS-08"], needs = [Topology]))]
async fn evicted_job_is_assigned_afresh(cx: Scenario, #[case] of: Kind) -> Result {
    let job = in_one(RACK, of.build("train"));
    let (room, pods) = (job.pod_count(), job.pod_count().try_into().map_err(Stop::misuse)?);
    let queue = known_site(&cx, &[("a11", room), ("b11", room + 9)]).await?;
    let job = cx.manager.start(job.queue(&queue)).await?;
    let workload = job.workload();
    workload.is(assigned(&[("a11", pods)])).await?;
    let is_gated = |job: &AnyJob| {
        job.templates()
            .iter()
            .any(|it| it.spec.iter().any(|it| it.scheduling_gates.iter().flatten().count() > 0))
    };
    job.is(has("a template has a gate", is_gated, true)).await?;

    workload.set_active(false).await?;
    workload.eventually(is_false(QuotaReserved)).await?;
    job.eventually(suspended().and(has("a template has a gate", is_gated, false))).await?;
    let other = cx.manager.start(in_one(RACK, Kind::Job.build("other")).queue(&queue).pods(pods)).await?;
    other.workload().is(assigned(&[("a11", pods)])).await?;
    workload.set_active(true).await?;

    workload.eventually(assigned(&[("b11", pods)])).await?;
    job.eventually(started()).await?;
    Ok(())
}

/// The Pod of the other role is on the same host, and fills no place of the lost one's role.
#[rstest]
#[test_attr(scenario(proves = ["TAS-07"], needs = [Topology]))]
async fn each_role_has_places_of_its_own(cx: Scenario) -> Result {
    let queue = site(&cx, &[("a11", 3)]).await?.create().await?;
    let group = cx.manager.pod_group("train", 2, &queue).member(1, |pod| pod.millicpu(2)).create().await?;
    group.pods().eventually(placed(&[("a11", 2)])).await.set_up("TAS-06")?;

    group.pod(0).fail().await?;
    group.workload().eventually(is_true(ConditionType::WaitingForReplacementPods)).await.set_up("RPL-11")?;

    group.add(2).await?.eventually(on("a11")).await?;
    Ok(())
}

/// The middle host gets the last Pod of the first Job, and the first of the second.
#[rstest]
#[test_attr(scenario(proves = ["TAS-06"], needs = [Topology]))]
async fn jobs_of_a_job_set_fill_the_hosts_in_order(cx: Scenario) -> Result {
    let queue = site(&cx, &[("a11", 2), ("a12", 2), ("a21", 2)]).await?.create().await?;
    let job = Kind::JobSet.build("train").replicated_jobs(&[("workers", 2, 3)]);

    let job = cx.manager.start(in_one(BLOCK, job).queue(&queue)).await?;

    let mut pods = job.pods().eventually(placed(&[("a11", 2), ("a12", 2), ("a21", 2)])).await?;
    // A name holds the index of the Job, and then that of the Pod.
    pods.sort_by_key(|pod| pod.metadata.name.clone());
    hosts_come_in_pairs(&pods)?;
    Ok(())
}
