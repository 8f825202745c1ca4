//! Who fits, on which flavor, and how the queues account for it.

use k8s_openapi::api::core::v1::Container;
use objects::{
    jobset::marks::REPLICATED_JOB_NAME,
    kueue::{
        CheckState, ClusterQueue, FlavorUsage, LocalQueue, PodSet, QueueStatus, ResourceQuota, StopPolicy,
        WorkloadSpec,
    },
    quantity::Amount,
};

use super::{admitted_on, evicted, helper, pod_sets, reserved, set_parallelism, without_quota};
use crate::prelude::*;

fn reclaimable(wanted: &[(&str, i32)]) -> Expect<Workload> {
    let read = |workload: &Workload| -> Vec<_> {
        workload.status().reclaimable_pods.iter().map(|pods| (pods.name.clone(), pods.count)).collect()
    };
    has("reclaimablePods", read, wanted.iter().map(|&(name, count)| (name.to_owned(), Some(count))).collect())
}

/// A Job that asks for a resource that the ClusterQueue does not cover waits until it does.
#[rstest]
#[test_attr(scenario(proves = ["ADM-04"]))]
async fn uncovered_resource_keeps_a_job_waiting(cx: Scenario) -> Result {
    let memory = Amount::units(32 << 20);
    let queue = cx.manager.queue().create().await?;
    let job = cx.manager.create(Kind::Job.build("a").request("memory", memory).queue(&queue)).await?;

    let workload = job.workload().eventually(waiting()).await?;
    assert_snapshot!(workload.contract(), @r"
    conditions:
      QuotaReserved: False/Pending
    ");
    job.always(suspended()).await?;

    let cover_memory = |queue: &mut ClusterQueue| {
        let group = &mut queue.spec.resource_groups[0];
        group.covered_resources.push("memory".to_owned());
        let quota = ResourceQuota::new("memory", memory);
        group.flavors[0].resources.push(quota);
    };
    queue.cluster_queue.edit(cover_memory).await?;
    job.eventually(started()).await?;
    Ok(())
}

/// Quota that is lowered below what is in use evicts nothing.
#[rstest]
#[test_attr(scenario(proves = ["ADM-04"]))]
async fn lowering_quota_evicts_nothing(cx: Scenario) -> Result {
    let (old, new) = (Flavor::new("old").millicpu(1), Flavor::new("new").millicpu(0));
    let queue = cx.manager.queue().flavor(old).flavor(new).create().await?;
    let running = cx.manager.start(Kind::Job.build("running").queue(&queue)).await?;
    let next = cx.manager.create(Kind::Job.build("next").queue(&queue)).await?;
    next.workload().eventually(waiting()).await?;

    // One edit moves the quota, so the admission on `new` proves that the loss on `old` was seen.
    let move_quota = |queue: &mut ClusterQueue| {
        let flavors = &mut queue.spec.resource_groups[0].flavors;
        flavors[0].resources[0].nominal_quota = Some(Amount::ZERO);
        flavors[1].resources[0].nominal_quota = Some(Amount::millis(1));
    };
    queue.cluster_queue.edit(move_quota).await?;

    next.workload().eventually(admitted_on(&queue.flavors[1])).await?;
    next.eventually(started()).await?;
    running.workload().never(evicted()).await?;
    running.is(started()).await?;
    Ok(())
}

/// A pod set goes, whole, to the first listed flavor that is compatible and has room.
#[rstest]
#[test_attr(scenario(proves = ["ADM-07"]))]
async fn first_flavor_with_room_is_chosen(cx: Scenario) -> Result {
    let queue = cx.manager.queue().flavor(Flavor::new("tainted").taint("example.com/reserved"));
    let queue = queue.flavor(Flavor::new("small").millicpu(2)).flavor(Flavor::new("large").millicpu(3));
    let queue = queue.create().await?;
    let (small, large) = (&queue.flavors[1], &queue.flavors[2]);
    let submit = async |name, pods| cx.manager.create(Kind::Job.build(name).pods(pods).queue(&queue)).await;

    submit("first", 1).await?.workload().eventually(admitted_on(small)).await?;
    submit("pair", 2).await?.workload().eventually(admitted_on(large)).await?;
    // Each flavor has room for one of its two Pods.
    submit("unsplit", 2).await?.workload().eventually(waiting()).await?;
    submit("last", 1).await?.workload().eventually(admitted_on(small)).await?;
    Ok(())
}

/// Quota on `pods` limits the number of Pods, whatever they request.
#[rstest]
#[test_attr(scenario(proves = ["ADM-26"]))]
async fn quota_on_pods_counts_pods(cx: Scenario) -> Result {
    let queue =
        cx.manager.queue().flavor(Flavor::new("main").quota("pods", Amount::units(2))).create().await?;
    let pair = cx.manager.start(Kind::Job.build("pair").pods(2).queue(&queue)).await?;

    let third = cx.manager.create(Kind::Job.build("third").queue(&queue)).await?;

    third.workload().eventually(waiting()).await?;
    pair.workload().is(uses("pods", Amount::units(2))).await?;
    Ok(())
}

/// A sidecar runs beside the later init containers and the main ones, so its request adds to theirs.
#[rstest]
#[case::to_a_later_init_container(4, 6)]
#[case::to_the_main_container(0, 3)]
#[test_attr(scenario(proves = ["ADM-26"]))]
async fn sidecar_adds_its_request(cx: Scenario, #[case] init: i64, #[case] total: i64) -> Result {
    let queue = cx.manager.queue().create().await?;
    let job = Kind::Job.build("a").pod_spec(|pod| {
        let sidecar = Container { restart_policy: Some("Always".into()), ..helper(pod, "sidecar", 2) };
        pod.init_containers = Some(vec![sidecar, helper(pod, "init", init)]);
    });

    let job = cx.manager.create(job.queue(&queue)).await?;

    job.workload().first(admitted()).await?.should(uses("cpu", Amount::millis(total)))?;
    Ok(())
}

fn uses(resource: &'static str, amount: Amount) -> Expect<Workload> {
    let read =
        move |it: &Workload| it.assignment("main")?.resource_usage.get(resource).map(Amount::to_string);
    has(&format!("usage of {resource}"), read, Some(amount.to_string()))
}

/// What a queue's status says, as a line of text.
fn totals(status: Option<&QueueStatus>) -> String {
    let status = status.cloned().unwrap_or_default();
    let cpu = |flavors: &[FlavorUsage]| -> Amount {
        flavors.iter().flat_map(|it| &it.resources).filter_map(|it| it.total).sum()
    };
    let count = |count: Option<i32>| count.map_or("unset".to_owned(), |count| count.to_string());
    format!(
        "{} pending, {} reserving {}, {} admitted using {}",
        count(status.pending_workloads),
        count(status.reserving_workloads),
        cpu(&status.flavors_reservation),
        count(status.admitted_workloads),
        cpu(&status.flavors_usage)
    )
}

/// Both queues count what waits, what has reserved and what is admitted, and nothing else.
#[rstest]
#[test_attr(scenario(proves = ["ADM-05"]))]
async fn queues_report_their_totals(cx: Scenario) -> Result {
    let check = cx.manager.admission_check("check").await?;
    let queue = cx.manager.queue().millicpu(10).check(check.name()).create().await?;
    let submit =
        async |name, size| cx.manager.create(Kind::Job.build(name).millicpu(size).queue(&queue)).await;

    let finished = submit("finished", 4).await?;
    finished.workload().set_check(&check, CheckState::Ready).await?;
    let inactive = submit("inactive", 5).await?.workload();
    inactive.eventually(reserved()).await?;
    inactive.set_active(false).await?;
    inactive.eventually(without_quota()).await?;
    submit("pending", 11).await?.workload().eventually(waiting()).await?;
    submit("admitted", 1).await?.workload().set_check(&check, CheckState::Ready).await?;
    finished.succeed().await?;
    finished.workload().eventually(is_true(ConditionType::Finished)).await?;
    // Last, so that no earlier status can pass for the final one.
    submit("reserving", 2).await?;

    let wanted = "1 pending, 2 reserving 3m, 1 admitted using 1m".to_owned();
    queue
        .cluster_queue
        .eventually(has("totals", |it: &ClusterQueue| totals(it.status.as_ref()), wanted.clone()))
        .await?;
    let local = queue
        .local_queue
        .eventually(has("totals", |it: &LocalQueue| totals(it.status.as_ref()), wanted))
        .await?;
    assert_snapshot!(yaml(&local.status.unwrap_or_default().flavors_reservation), @r"
    - name: main
      resources:
      - name: cpu
        total: 3m
    ");
    Ok(())
}

/// A Job with fewer completions left than its parallelism gives the spare quota to others.
#[rstest]
#[test_attr(scenario(proves = ["ADM-17"]))]
async fn job_gives_back_quota_as_it_nears_its_end(cx: Scenario) -> Result {
    let queue = cx.manager.queue().millicpu(2).create().await?;
    let job = Kind::Job.build("a").pods(3).job_spec(|spec| spec.parallelism = Some(2));
    let job = cx.manager.start(job.queue(&queue)).await?;
    let next = cx.manager.create(Kind::Job.build("next").queue(&queue)).await?;
    next.workload().eventually(waiting()).await?;

    for pod in job.pods().at_least(2, active()).await? {
        pod.succeed().await?;
    }

    next.workload().eventually(admitted()).await?;
    job.workload().is(reclaimable(&[("main", 1)]).and(not(is_true(ConditionType::Finished)))).await?;
    Ok(())
}

/// With two completions left, a parallelism of three spares a Pod, and one of two does not.
#[rstest]
#[test_attr(scenario(proves = ["ADM-17"]))]
async fn waiting_job_takes_back_what_it_spared(cx: Scenario) -> Result {
    let queue = cx.manager.queue().create().await?;
    let job = cx.manager.start(Kind::Job.build("a").pods(3).queue(&queue)).await?;
    job.await_pods().await?[0].succeed().await?;
    job.workload().eventually(reclaimable(&[("main", 1)])).await?;
    job.workload().set_active(false).await?;
    job.workload().eventually(without_quota()).await?;

    set_parallelism(&job, 2).await?;

    job.workload().eventually(pod_sets(&[("main", 2)]).and(reclaimable(&[]))).await?;
    Ok(())
}

/// Each Workload outranks the one before it, whose reservation may be under way when it comes.
#[rstest]
#[test_attr(scenario(proves = ["ADM-04"]))]
async fn burst_of_workloads_gets_no_more_than_the_quota(cx: Scenario) -> Result {
    let queue = cx.manager.queue().millicpu(1).create().await?;
    let of_priority = |priority| {
        let spec = WorkloadSpec {
            pod_sets: vec![PodSet::new(names::MAIN_POD_SET, 1, pod_template())],
            queue_name: queue.local_queue.name().to_owned(),
            priority: Some(priority),
            ..WorkloadSpec::default()
        };
        cx.manager.create(Workload::new(&format!("burst-{priority}"), spec))
    };

    let burst = cx.together((0..12).map(of_priority)).await?;

    cx.manager.all::<Workload>().eventually(exactly(1, reserved()).and(exactly(11, waiting()))).await?;
    // Which of them has won is chance, and no part of the digest.
    queue.set_stop_policy(StopPolicy::Hold).await?;
    cx.together(burst.iter().map(Handle::delete)).await?;
    Ok(())
}

/// A JobSet gives the quota of a completed replicated job to others.
#[rstest]
#[test_attr(scenario(proves = ["ADM-17"]))]
async fn job_set_gives_back_the_quota_of_a_completed_job(cx: Scenario) -> Result {
    let queue = cx.manager.queue().millicpu(3).create().await?;
    let job = Kind::JobSet.build("a").replicated_jobs(&[("long", 1, 1), ("short", 1, 2)]);
    let job = cx.manager.start(job.queue(&queue)).await?;
    let next = cx.manager.create(Kind::Job.build("next").millicpu(2).queue(&queue)).await?;
    next.workload().eventually(waiting()).await?;

    for pod in job.pods().at_least(2, has_label(REPLICATED_JOB_NAME, "short")).await? {
        pod.succeed().await?;
    }

    next.workload().eventually(admitted()).await?;
    job.workload().is(reclaimable(&[("short", 2)]).and(not(is_true(ConditionType::Finished)))).await?;
    Ok(())
}
