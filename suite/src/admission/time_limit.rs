//! Jobs with a maximum execution time.

use std::time::Duration;

use objects::Conditioned;
use objects::kueue::ConditionType::{Admitted, Evicted, QuotaReserved};
use objects::kueue::names::MAX_EXEC_TIME_LABEL;

use crate::prelude::*;

fn out_of_time() -> Expect<Workload> {
    let is_inactive = has("active", |it: &Workload| it.spec.active, Some(false));
    true_because(Evicted, Reason::DeactivatedDueToMaximumExecutionTimeExceeded).and(is_inactive)
}

#[rstest]
#[test_attr(scenario(proves = ["ADM-40"], kinds = Kind::is_job_or_pod, needs = [MaxExecutionTime]))]
async fn job_is_stopped_when_its_time_is_up(cx: Scenario, kind: Kind) -> Result {
    let queue = cx.manager.queue().create().await?;

    let job = cx.manager.create(kind.build("train").queue(&queue).label(MAX_EXEC_TIME_LABEL, "2")).await?;

    let admission = job.workload().first(admitted()).await?;
    let since = admission.condition(Admitted).map(|it| it.last_transition_time.0).unwrap_or_default();
    job.workload()
        .first(out_of_time())
        .await?
        .should(changed_no_sooner_than(Evicted, since + Duration::from_secs(2)))?;
    if kind.is_job() {
        job.workload().eventually(is_false(QuotaReserved)).await?;
        job.is(suspended()).await?;
    }
    Ok(())
}

/// The scenario adds most of an hour to the record, in place of waiting for it.
#[rstest]
#[test_attr(scenario(proves = ["ADM-40"], needs = [MaxExecutionTime]))]
async fn earlier_admissions_count_against_the_limit(cx: Scenario) -> Result {
    let queue = cx.manager.queue().create().await?;
    let job =
        cx.manager.start(Kind::Job.build("train").queue(&queue).label(MAX_EXEC_TIME_LABEL, "3600")).await?;
    let workload = job.workload();
    job.dry_edit(|job| job.set_label(MAX_EXEC_TIME_LABEL, Some("7200")))
        .await
        .refused_for(MAX_EXEC_TIME_LABEL)?;
    cx.outlast(Duration::from_secs(1)).await;

    workload.set_active(false).await?;
    let has_run = |it: &Workload| it.status().accumulated_past_execution_time_seconds >= Some(1);
    workload.eventually(is_false(QuotaReserved).and(satisfies("a second is on record", has_run))).await?;
    workload.edit_status(|it| it.status_mut().accumulated_past_execution_time_seconds = Some(3599)).await?;
    workload.set_active(true).await?;

    workload.eventually(out_of_time()).await?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["ADM-40"], needs = [MaxExecutionTime]))]
async fn senseless_time_limit_is_refused(cx: Scenario) -> Result {
    for seconds in ["0", "soon"] {
        let job = Kind::Job.build("train").queue("main").label(MAX_EXEC_TIME_LABEL, seconds);
        cx.manager.dry_run(job).await.refused_for(MAX_EXEC_TIME_LABEL)?;
    }
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["STR-49"], needs = [MaxExecutionTime]))]
async fn job_that_ran_out_of_time_can_be_reactivated(cx: Scenario) -> Result {
    let queue = cx.manager.queue().create().await?;
    let job =
        cx.manager.create(Kind::Job.build("train").queue(&queue).label(MAX_EXEC_TIME_LABEL, "2")).await?;
    job.workload().eventually(out_of_time().and(is_false(QuotaReserved))).await.set_up("ADM-40")?;
    let workload = job.workload().from_here().await?;

    workload.set_active(true).await?;

    workload.first(admitted()).await?;
    Ok(())
}
