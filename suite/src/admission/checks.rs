//! Admission checks. The scenario plays their controller.

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use objects::kueue::{AdmissionCheck, AdmissionCheckState, CheckState, ClusterQueue};

use super::{admitted_on, evicted, reserved, without_quota};
use crate::prelude::*;

/// A queue with room for two Pods, which demands two checks and lets higher priorities preempt.
struct Checked {
    queue: Queue,
    checks: [Handle<AdmissionCheck>; 2],
}

impl Checked {
    async fn new(cx: &Scenario) -> Result<Self> {
        let checks = [cx.manager.admission_check("one").await?, cx.manager.admission_check("two").await?];
        let queue =
            cx.manager.queue().millicpu(2).preempting().check(checks[0].name()).check(checks[1].name());
        Ok(Self { queue: queue.create().await?, checks })
    }

    fn all_pending(&self) -> Expect<Workload> {
        let [one, two] = self.checks.each_ref().map(|check| check_is(check.name(), CheckState::Pending));
        one.and(two)
    }

    /// Makes both checks ready, and waits until the job has started.
    async fn pass(&self, job: &Handle<AnyJob>) -> Result {
        for check in &self.checks {
            job.workload().set_check(check, CheckState::Ready).await?;
        }
        job.workload().eventually(admitted()).await?;
        job.eventually(started()).await?;
        Ok(())
    }

    async fn start(&self, cx: &Scenario, name: &str) -> Result<Handle<AnyJob>> {
        let job = cx.manager.create(Kind::Job.build(name).queue(&self.queue)).await?;
        self.pass(&job).await?;
        Ok(job)
    }
}

/// Quota is reserved at once, but the job starts only when every check is ready.
#[rstest]
#[test_attr(scenario(proves = ["ADM-13"]))]
async fn admission_awaits_every_check(cx: Scenario) -> Result {
    let checked = Checked::new(&cx).await?;
    let job = cx.manager.create(Kind::Job.build("a").queue(&checked.queue)).await?;

    let workload = job.workload().eventually(reserved().and(checked.all_pending())).await?;
    assert_snapshot!(workload.contract(), @r"
    admission:
      clusterQueue: main
      podSetAssignments:
      - count: 1
        flavors:
          cpu: main
        name: main
        resourceUsage:
          cpu: 1m
    checks:
      one: Pending
      two: Pending
    conditions:
      QuotaReserved: True/QuotaReserved
    ");

    job.workload().set_check(&checked.checks[0], CheckState::Ready).await?;
    checked.start(&cx, "sentinel").await?;
    job.workload().never(admitted()).await?;
    job.always(suspended()).await?;

    job.workload().set_check(&checked.checks[1], CheckState::Ready).await?;
    job.eventually(started()).await?;
    Ok(())
}

/// A ClusterQueue is active only while its check exists and is active.
#[rstest]
#[test_attr(scenario(proves = ["ADM-13"]))]
async fn queue_is_inactive_without_its_check(cx: Scenario) -> Result {
    let queue = cx.manager.queue().check(&cx.manager.unique("late")).create_without_waiting().await?;
    let inactive_because = |reason| false_because(ConditionType::Active, reason);
    queue.cluster_queue.eventually(inactive_because(Reason::AdmissionCheckNotFound)).await?;

    let check = cx.manager.inactive_admission_check("late").await?;
    queue.cluster_queue.eventually(inactive_because(Reason::AdmissionCheckInactive)).await?;

    check.set_active(true).await?;
    queue.cluster_queue.eventually(is_true(ConditionType::Active)).await?;

    check.set_active(false).await?;
    queue.cluster_queue.eventually(inactive_because(Reason::AdmissionCheckInactive)).await?;
    Ok(())
}

/// A check that is limited to one flavor holds only the Workloads that get that flavor.
#[rstest]
#[test_attr(scenario(proves = ["ADM-28"]))]
async fn check_applies_only_on_its_flavors(cx: Scenario) -> Result {
    let check = cx.manager.admission_check("check").await?;
    let (name, spot) = (check.name().to_owned(), cx.manager.unique("spot"));
    let queue = cx.manager.queue().flavor(Flavor::new("spot").millicpu(1)).flavor(Flavor::new("plain"));
    let queue = queue.edit(move |spec| spec.add_check(&name, vec![spot])).create().await?;

    let held = cx.manager.create(Kind::Job.build("held").queue(&queue)).await?.workload();
    held.eventually(reserved().and(check_is(check.name(), CheckState::Pending))).await?;
    let free = cx.manager.start(Kind::Job.build("free").queue(&queue)).await?.workload();

    free.is(admitted_on(&queue.flavors[1])).await?;
    held.never(admitted()).await?;
    held.set_check(&check, CheckState::Ready).await?;
    held.eventually(admitted_on(&queue.flavors[0])).await?;
    Ok(())
}

/// A check that is taken off the ClusterQueue no longer holds a Workload that has its quota.
#[rstest]
#[test_attr(scenario(proves = ["ADM-28"]))]
async fn removed_check_is_no_longer_awaited(cx: Scenario) -> Result {
    let checked = Checked::new(&cx).await?;
    let job = cx.manager.create(Kind::Job.build("a").queue(&checked.queue)).await?;
    job.workload().set_check(&checked.checks[0], CheckState::Ready).await?;

    let keep_the_first = |queue: &mut ClusterQueue| {
        queue.spec.admission_checks_strategy.get_or_insert_default().admission_checks.truncate(1)
    };
    checked.queue.cluster_queue.edit(keep_the_first).await?;

    job.eventually(started()).await?;
    Ok(())
}

/// `Retry` evicts. The Workload gives up its quota, reserves anew, and must pass every check again.
#[rstest]
#[test_attr(scenario(proves = ["ADM-15"]))]
async fn retry_starts_every_check_over(cx: Scenario) -> Result {
    let checked = Checked::new(&cx).await?;
    let job = checked.start(&cx, "a").await?;
    let workload = job.workload().from_here().await?;

    workload.set_check(&checked.checks[0], CheckState::Retry).await?;

    let eviction = workload.first(evicted()).await?;
    eviction
        .should(true_because(ConditionType::Evicted, Reason::AdmissionCheck).and(checked.all_pending()))?;
    workload.first(without_quota()).await?;
    let again = workload.eventually(reserved().and(is_false(ConditionType::Evicted))).await?;
    again.should(checked.all_pending().and(not(admitted())))?;
    let retries =
        |it: &Workload| it.status().admission_checks.iter().map(|it| it.retry_count.unwrap_or(0)).sum();
    again.should(has("retryCount of all checks", retries, 1))?;
    job.is(suspended()).await?;
    checked.pass(&job).await
}

/// A check that asks for a pause gets it, although the quota is free.
#[rstest]
#[test_attr(scenario(proves = ["ADM-24"]))]
async fn retry_can_ask_for_a_delay(cx: Scenario) -> Result {
    const DELAY: i32 = 3;
    let checked = Checked::new(&cx).await?;
    let workload = checked.start(&cx, "a").await?.workload().from_here().await?;
    let now = Timestamp::now();

    workload
        .answer(&checked.checks[0], CheckState::Retry, |entry| entry.requeue_after_seconds = Some(DELAY))
        .await?;

    workload.first(without_quota()).await?;
    let again = workload.eventually(reserved().and(is_false(ConditionType::Evicted))).await?;
    let due = now + SignedDuration::from_secs(DELAY.into());
    again.should(changed_no_sooner_than(ConditionType::QuotaReserved, due))?;
    Ok(())
}

/// In seconds.
const A_DAY: i32 = 86_400;

#[rstest]
#[test_attr(scenario(proves = ["STR-47"]))]
async fn quota_is_free_during_the_delay_of_a_retry(cx: Scenario) -> Result {
    let checked = Checked::new(&cx).await?;
    let job = checked.start(&cx, "a").await?;

    let delay = |entry: &mut AdmissionCheckState| entry.requeue_after_seconds = Some(A_DAY);
    job.workload().answer(&checked.checks[0], CheckState::Retry, delay).await?;

    job.workload().eventually(without_quota()).await?;
    job.eventually(suspended()).await?;
    Ok(())
}
#[rstest]
#[test_attr(scenario(proves = ["ADM-24"]))]
async fn deactivation_ends_the_delay_of_a_retry(cx: Scenario) -> Result {
    let checked = Checked::new(&cx).await?;
    let workload = checked.start(&cx, "a").await?.workload();
    let is_delayed = |it: &Workload| it.status().requeue_state.is_some();
    workload
        .answer(&checked.checks[0], CheckState::Retry, |entry| entry.requeue_after_seconds = Some(A_DAY))
        .await?;
    workload.eventually(has("requeueState", is_delayed, true)).await?;

    workload.set_active(false).await?;
    workload.eventually(without_quota().and(has("requeueState", is_delayed, false))).await?;
    workload.set_active(true).await?;

    workload.eventually(reserved().and(checked.all_pending())).await?;
    Ok(())
}

/// Both are counted, and the Workload is evicted once.
#[rstest]
#[test_attr(scenario(proves = ["ADM-15"]))]
async fn two_checks_can_ask_for_a_retry_at_once(cx: Scenario) -> Result {
    let checked = Checked::new(&cx).await?;
    let job = checked.start(&cx, "a").await?;
    let workload = job.workload().from_here().await?;

    workload
        .edit_status(|it| {
            it.status_mut().admission_checks.iter_mut().for_each(|it| it.state = Some(CheckState::Retry))
        })
        .await?;

    let retries = |it: &Workload| it.status().admission_checks.iter().map(|it| it.retry_count).collect();
    workload.first(evicted()).await?.should(checked.all_pending().and(has(
        "retryCount",
        retries,
        vec![Some(1); 2],
    )))?;
    workload.first(without_quota()).await?;
    workload.eventually(reserved().and(is_false(ConditionType::Evicted))).await?;
    checked.pass(&job).await
}

/// A preemption, too, leaves no answer of a check for the next admission.
#[rstest]
#[test_attr(scenario(proves = ["ADM-13", "ADM-15"]))]
async fn preemption_starts_every_check_over(cx: Scenario) -> Result {
    let high = cx.manager.priority_class("high", 1).await?;
    let checked = Checked::new(&cx).await?;
    let job = checked.start(&cx, "a").await?;

    let urgent = Kind::Job.build("urgent").millicpu(2).label(names::PRIORITY_CLASS_LABEL, &high);
    let urgent = cx.manager.create(urgent.queue(&checked.queue)).await?;

    job.workload().first(evicted()).await?.should(checked.all_pending())?;
    urgent.workload().eventually(reserved()).await?;
    urgent.delete().await?;
    let again = job.workload().eventually(reserved().and(is_false(ConditionType::Evicted))).await?;
    again.should(checked.all_pending().and(not(admitted())))?;
    checked.pass(&job).await
}

/// `Rejected` deactivates the Workload, which gives up its quota.
#[rstest]
#[test_attr(scenario(proves = ["ADM-15"]))]
async fn rejection_deactivates_the_workload(cx: Scenario) -> Result {
    let checked = Checked::new(&cx).await?;
    let job = cx.manager.create(Kind::Job.build("a").queue(&checked.queue)).await?;

    job.workload().set_check(&checked.checks[0], CheckState::Rejected).await?;

    let rejected = true_because(ConditionType::Evicted, Reason::DeactivatedDueToAdmissionCheck);
    let workload = job.workload().eventually(rejected.and(without_quota())).await?;
    workload.should(has("active", |it: &Workload| it.spec.active, Some(false)))?;
    assert_snapshot!(conditions_of(&workload), @r"
    Evicted: True/DeactivatedDueToAdmissionCheck
    QuotaReserved: False/Pending
    Requeued: False/DeactivatedDueToAdmissionCheck
    ");
    job.always(suspended()).await?;
    Ok(())
}
