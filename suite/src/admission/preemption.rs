//! Making room for a higher priority.

use k8s_openapi::jiff::Timestamp;
use objects::api_time;
use objects::kueue::{FlavorSearch, PreemptionPolicy};

use super::{admitted_on, evicted, pending_workloads, reserved, without_quota};
use crate::prelude::*;

/// A Job of one Pod of this size. Its priority class is named after it.
async fn ranked(cx: &Scenario, name: &str, millicpu: i64, priority: i32) -> Result<Draft> {
    let class = cx.manager.priority_class(name, priority).await?;
    Ok(Kind::Job.build(name).millicpu(millicpu).queue("main").label(names::PRIORITY_CLASS_LABEL, &class))
}

/// The victims are those of the lowest priority, then those admitted last.
#[rstest]
#[test_attr(scenario(proves = ["ADM-10"]))]
async fn lowest_priority_then_latest_admitted_is_preempted(cx: Scenario) -> Result {
    cx.manager.queue().millicpu(3).preempting().create().await?;
    let lowest = cx.manager.start(ranked(&cx, "lowest", 1, 1).await?).await?;
    let earlier = cx.manager.start(ranked(&cx, "earlier", 1, 2).await?).await?;
    cx.next_second().await;
    let later = cx.manager.start(ranked(&cx, "later", 1, 2).await?).await?;

    cx.manager.start(ranked(&cx, "urgent", 2, 3).await?).await?;

    earlier.workload().never(evicted()).await?;
    later.workload().is(true_because(ConditionType::Evicted, Reason::Preempted)).await?;
    let victim = lowest.workload().first(is_true(ConditionType::Requeued)).await?;
    assert_snapshot!(victim.contract(), @r"
    conditions:
      Admitted: False/NoReservation
      Evicted: True/Preempted
      Preempted: True/InClusterQueue
      QuotaReserved: False/Pending
      Requeued: True/Preempted
    ");
    Ok(())
}

/// The lowest priority is spared if another victim, which is needed anyway, makes enough room.
#[rstest]
#[test_attr(scenario(proves = ["ADM-10"]))]
async fn needless_victim_is_spared(cx: Scenario) -> Result {
    cx.manager.queue().millicpu(3).preempting().create().await?;
    let small = cx.manager.start(ranked(&cx, "small", 1, 1).await?).await?;
    let large = cx.manager.start(ranked(&cx, "large", 2, 2).await?).await?;

    cx.manager.start(ranked(&cx, "urgent", 2, 3).await?).await?;

    large.workload().is(true_because(ConditionType::Evicted, Reason::Preempted)).await?;
    small.workload().never(evicted()).await?;
    Ok(())
}

/// Nothing is preempted unless the policy allows it, the priority is higher, and it would help.
#[rstest]
#[case::by_default(None, 1, 2)]
#[case::at_equal_priority(Some(PreemptionPolicy::LowerPriority), 1, 1)]
#[case::for_what_could_never_fit(Some(PreemptionPolicy::LowerPriority), 2, 2)]
#[test_attr(scenario(proves = ["ADM-10"]))]
async fn nothing_is_preempted(
    cx: Scenario,
    #[case] policy: Option<PreemptionPolicy>,
    #[case] millicpu: i64,
    #[case] priority: i32,
) -> Result {
    let queue =
        policy.into_iter().fold(cx.manager.queue().millicpu(1), QueueBuilder::preemption).create().await?;
    let running = cx.manager.start(ranked(&cx, "running", 1, 1).await?).await?;

    let newcomer = cx.manager.create(ranked(&cx, "newcomer", millicpu, priority).await?).await?;

    newcomer.workload().eventually(waiting()).await?;
    queue.cluster_queue.eventually(pending_workloads(1)).await?;
    running.workload().never(evicted()).await?;
    Ok(())
}

/// A Job that was overtaken takes its place back from an equal that came later, and from a lower priority.
#[rstest]
#[test_attr(scenario(proves = ["ADM-23"]))]
async fn newer_equal_is_preempted_but_not_an_older_one(cx: Scenario) -> Result {
    let policy = PreemptionPolicy::LowerOrNewerEqualPriority;
    let queue = cx.manager.queue().millicpu(3);
    queue.preemption(policy).create().await?;
    let older = cx.manager.start(ranked(&cx, "older", 1, 2).await?).await?;
    let lower = cx.manager.start(ranked(&cx, "lower", 1, 1).await?).await?;
    cx.next_second().await;
    let large = cx.manager.create(ranked(&cx, "large", 3, 2).await?).await?;
    large.workload().eventually(waiting()).await?;
    cx.next_second().await;
    let newer = cx.manager.start(ranked(&cx, "newer", 1, 2).await?).await?;
    older.workload().never(evicted()).await?;

    older.delete().await?;

    large.eventually(started()).await?;
    for victim in [lower, newer] {
        victim.workload().first(true_because(ConditionType::Evicted, Reason::Preempted)).await?;
    }
    Ok(())
}

/// With the first flavor full and the second free, the policy chooses between preempting and moving on.
#[rstest]
#[case::try_next_flavor(FlavorSearch::TryNextFlavor, 1)]
#[case::may_stop_search(FlavorSearch::MayStopSearch, 0)]
#[test_attr(scenario(proves = ["ADM-27"]))]
async fn fungibility_chooses_the_preemptors_flavor(
    cx: Scenario,
    #[case] search: FlavorSearch,
    #[case] chosen: usize,
) -> Result {
    let queue = cx.manager.queue().flavor(Flavor::new("first").millicpu(1)).flavor(Flavor::new("second"));
    let queue = queue
        .preempting()
        .edit(move |spec| spec.flavor_fungibility.get_or_insert_default().when_can_preempt = Some(search));
    let queue = queue.create().await?;
    cx.manager.start(ranked(&cx, "low", 1, 1).await?).await?;

    let urgent = cx.manager.create(ranked(&cx, "urgent", 1, 2).await?).await?;

    urgent.workload().first(admitted()).await?.should(admitted_on(&queue.flavors[chosen]))?;
    Ok(())
}

/// A lower priority is spared if its quota is of a flavor that the preemptor cannot use.
#[rstest]
#[test_attr(scenario(proves = ["ADM-10"]))]
async fn holder_of_another_flavor_is_spared(cx: Scenario) -> Result {
    let (tainted, open) =
        (Flavor::new("tainted").taint("reserved").millicpu(1), Flavor::new("open").millicpu(1));
    cx.manager.queue().flavor(tainted).flavor(open).preempting().create().await?;
    let lowest = cx.manager.start(ranked(&cx, "lowest", 1, 1).await?.toleration("reserved")).await?;
    let in_the_way = cx.manager.start(ranked(&cx, "in-the-way", 1, 2).await?).await?;

    cx.manager.start(ranked(&cx, "urgent", 1, 3).await?).await?;

    in_the_way.workload().is(true_because(ConditionType::Evicted, Reason::Preempted)).await?;
    lowest.workload().never(evicted()).await?;
    Ok(())
}

/// Plays the Job's controller, which alone can keep `status.active` up for as long as we like.
async fn report_active(job: &Handle<AnyJob>, pods: i32) -> Result {
    let report = |job: &mut Job| {
        let status = job.status.get_or_insert_default();
        status.active = Some(pods);
        if pods > 0 {
            status.start_time = Some(api_time(Timestamp::now()));
        }
    };
    job.cast::<Job>().edit_status(report).await?;
    Ok(())
}

/// An evicted Job keeps its quota until no Pod is active, and later runs again as the same Workload.
#[rstest]
#[test_attr(scenario(proves = ["ADM-11"]))]
async fn quota_is_held_until_the_evicted_job_has_stopped(cx: Scenario) -> Result {
    cx.manager.queue().millicpu(1).preempting().create().await?;
    let victim =
        cx.manager.start(ranked(&cx, "victim", 1, 1).await?.managed_by("example.com/scenario")).await?;
    let workload = victim.workload().pin().await?;
    report_active(&victim, 1).await?;

    let urgent = cx.manager.create(ranked(&cx, "urgent", 1, 2).await?).await?;

    victim.eventually(suspended()).await?;
    cx.manager.await_job_controller(Kind::Job).await?;
    workload.is(evicted().and(reserved())).await?;
    urgent.workload().never(reserved()).await?;

    report_active(&victim, 0).await?;

    workload.eventually(without_quota().and(is_false(ConditionType::Admitted))).await?;
    urgent.eventually(started()).await?;

    urgent.delete().await?;

    workload.eventually(admitted().and(false_because(ConditionType::Evicted, Reason::QuotaReserved))).await?;
    victim.eventually(started()).await?;
    Ok(())
}

/// The newer Job has overtaken the large one, which would fit without it.
#[rstest]
#[test_attr(scenario(proves = ["ADM-10"]))]
async fn newer_equal_is_spared_where_only_lower_priorities_yield(cx: Scenario) -> Result {
    cx.manager.queue().millicpu(2).preempting().create().await?;
    let older = cx.manager.start(ranked(&cx, "older", 1, 2).await?).await?;
    let large = cx.manager.create(ranked(&cx, "large", 2, 2).await?).await?;
    large.workload().eventually(waiting()).await?;
    cx.next_second().await;
    let newer = cx.manager.start(ranked(&cx, "newer", 1, 2).await?).await?;

    older.delete().await?;

    cx.manager.start(ranked(&cx, "sentinel", 1, 1).await?).await.under_test()?;
    newer.workload().never(evicted()).await?;
    Ok(())
}
