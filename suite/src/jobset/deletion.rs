//! Deleting children, and deleting the JobSet.

use k8s_openapi::api::core::v1::Service;
use objects::Conditioned;
use objects::jobset::{ConditionType, FailurePolicy, JobSet};

use super::support::{child, counts, create, succeed, train};
use crate::prelude::*;

/// A running JobSet replaces a deleted Job or Service without a restart, and takes both along when it goes.
#[rstest]
#[test_attr(scenario(proves = ["JS-13"]))]
async fn deleted_children_are_replaced(cx: Scenario) -> Result {
    let policy = FailurePolicy { max_restarts: Some(1), ..FailurePolicy::default() };
    let set =
        create(&cx, train(&[("workers", 1, 1)]).job_set_spec(|spec| spec.failure_policy = Some(policy)))
            .await?;
    let (jobs, services) = (set.owned::<Job>(), set.owned::<Service>());
    set.eventually(counts("workers", "active=1")).await?;

    services.one(exists()).await?.delete().await?;
    services.eventually(count(1)).await?;
    child(&set, "workers-0", 0).await?.delete().await?;
    child(&set, "workers-0", 0).await?.pods().one(active()).await?;
    set.always(has("restarts", JobSet::restarts, 0)).await?;

    set.delete().await?;
    jobs.eventually(count(0)).await?;
    services.eventually(count(0)).await?;
    Ok(())
}

/// A JobSet that is being deleted does not replace its Jobs.
#[rstest]
#[test_attr(scenario(proves = ["JS-13"]))]
async fn terminating_job_set_makes_no_jobs(cx: Scenario) -> Result {
    let set = create(&cx, train(&[("workers", 1, 1)])).await?;
    set.eventually(counts("workers", "active=1")).await?;
    set.hold().await?;
    set.delete().await?;
    cx.manager.await_controller_of(Kind::JobSet).await?;

    child(&set, "workers-0", 0).await?.delete().await?;

    cx.manager.await_controller_of(Kind::JobSet).await?;
    set.owned::<Job>().ever_created().await?.should(count(1))?;
    set.release().await?;
    Ok(())
}

/// A finished JobSet does not replace its Jobs.
#[rstest]
#[test_attr(scenario(proves = ["JS-13"]))]
async fn finished_job_set_makes_no_jobs(cx: Scenario) -> Result {
    let set = create(&cx, train(&[("workers", 1, 1)])).await?;
    succeed(&set, &["workers-0"]).await?;
    set.eventually(is_true(ConditionType::Completed)).await?;

    child(&set, "workers-0", 0).await?.delete().await?;

    cx.manager.await_controller_of(Kind::JobSet).await?;
    set.owned::<Job>().ever_created().await?.should(count(1))?;
    set.is(is_true(ConditionType::Completed)).await?;
    Ok(())
}

/// The completed Job of an earlier JobSet of the same name counts for nothing.
#[rstest]
#[test_attr(scenario(proves = ["JS-05", "JS-09"]))]
async fn job_of_a_namesake_does_not_count(cx: Scenario) -> Result {
    let earlier = create(&cx, train(&[("workers", 1, 1)])).await?;
    let leftover = child(&earlier, "workers-0", 0).await?;
    leftover.hold().await?;
    leftover.succeed().await?;
    earlier.delete().await?;
    earlier.gone().await?;

    let set = create(&cx, train(&[("workers", 1, 1)])).await?.pin().await?;

    cx.manager.await_controller_of(Kind::JobSet).await?;
    set.never(is_true(ConditionType::Completed).or(counts("workers", "succeeded=1"))).await?;
    leftover.release().await?;
    set.eventually(counts("workers", "active=1").and(lacks(ConditionType::Completed))).await?;
    Ok(())
}

/// A finished JobSet is deleted once its time to live has passed, and no sooner.
#[rstest]
#[test_attr(scenario(proves = ["JS-15"]))]
async fn finished_job_set_goes_after_its_time_to_live(cx: Scenario) -> Result {
    const SECONDS: i32 = 3;
    let draft =
        train(&[("workers", 1, 1)]).job_set_spec(|spec| spec.ttl_seconds_after_finished = Some(SECONDS));
    let set = create(&cx, draft).await?;
    set.hold().await?;

    succeed(&set, &["workers-0"]).await?;

    let lifetime = |set: &JobSet| {
        let (end, deletion) = (
            set.condition(ConditionType::Completed)?.last_transition_time.0,
            set.metadata.deletion_timestamp.as_ref()?.0,
        );
        Some(deletion.as_second() - end.as_second())
    };
    // The two timestamps are whole seconds of two clocks.
    let lived_its_time = move |set: &JobSet| lifetime(set) >= Some(i64::from(SECONDS) - 1);
    set.first(terminating()).await?.should(satisfies("deleted after its time to live", lived_its_time))?;
    set.release().await?;
    set.gone().await?;
    Ok(())
}
