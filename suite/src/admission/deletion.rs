//! Checks and queues that are deleted under a Workload which awaits its check.

use objects::kueue::CheckState;

use super::{inadmissible, reserved, without_quota};
use crate::prelude::*;

#[rstest]
#[test_attr(scenario(proves = ["ADM-21"]))]
async fn deleted_check_stays_while_a_queue_names_it(cx: Scenario) -> Result {
    let check = cx.manager.admission_check("approval").await?;
    check.eventually(has_finalizer(names::RESOURCE_IN_USE_FINALIZER)).await?;
    let queue = cx.manager.queue().check(check.name()).create().await?;

    check.delete().await?;
    let job = cx.manager.create(Kind::Job.build("a").queue(&queue)).await?;
    job.workload().set_check(&check, CheckState::Ready).await?;
    job.eventually(started()).await?;
    check.is(terminating()).await?;

    queue.cluster_queue.edit(|queue| queue.spec.admission_checks_strategy = None).await?;
    check.gone().await?;
    Ok(())
}

#[rstest]
#[case::local_queue(true)]
#[case::cluster_queue(false)]
#[test_attr(scenario(proves = ["ADM-29"]))]
async fn deleting_a_queue_cancels_a_reservation(cx: Scenario, #[case] is_local: bool) -> Result {
    let check = cx.manager.admission_check("approval").await?;
    let queue = cx.manager.queue().check(check.name()).create().await?;
    let job = cx.manager.create(Kind::Job.build("a").queue(&queue)).await?;
    job.workload().eventually(reserved().and(check_is(check.name(), CheckState::Pending))).await?;

    if is_local {
        queue.local_queue.delete().await?
    } else {
        queue.cluster_queue.delete().await?
    }

    job.workload().eventually(without_quota().and(inadmissible())).await?;
    if !is_local {
        queue.cluster_queue.gone().await?;
    }
    job.always(suspended()).await?;
    Ok(())
}
