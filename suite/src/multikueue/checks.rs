//! The `Active` condition of a MultiKueue AdmissionCheck, and of the ClusterQueues that use it.

use objects::kueue::ConditionType::Active;

use crate::prelude::*;

/// A check is active while any worker of its configuration is, and its queue follows.
#[rstest]
#[test_attr(scenario(proves = ["MK-04", "MK-05"], needs = [MultiKueue]))]
async fn check_is_active_while_any_worker_is(cx: Scenario) -> Result {
    let check = cx.multikueue_check("check", "config").await?;
    let queue = cx.manager.queue().check(check.name()).create_without_waiting().await?.cluster_queue;
    check.eventually(false_because(Active, Reason::BadConfig)).await?;

    cx.multikueue_config("config", &[&cx.manager.unique("worker1"), &cx.manager.unique("worker2")]).await?;
    check.eventually(false_because(Active, Reason::NoUsableClusters)).await?;
    queue.eventually(false_because(Active, Reason::AdmissionCheckInactive)).await?;

    let first = cx.connect(&cx.worker1).await?;
    check.eventually(true_because(Active, Reason::SomeActiveClusters)).await?;
    queue.eventually(is_true(Active)).await?;

    let second = cx.connect(&cx.worker2).await?;
    assert_snapshot!(conditions_of(&check.eventually(true_because(Active, Reason::Active)).await?), @"Active: True/Active");

    first.secret.delete().await?;
    check.eventually(true_because(Active, Reason::SomeActiveClusters)).await?;

    second.secret.delete().await?;
    check.eventually(false_because(Active, Reason::NoUsableClusters)).await?;
    queue.eventually(false_because(Active, Reason::AdmissionCheckInactive)).await?;
    Ok(())
}

/// A check follows its configuration out of existence and back.
#[rstest]
#[test_attr(scenario(proves = ["MK-04"], needs = [MultiKueue]))]
async fn check_is_inactive_once_its_configuration_is_deleted(cx: Scenario) -> Result {
    let worker = cx.connect(&cx.worker1).await?;
    let config = cx.multikueue_config("config", &[worker.name()]).await?;
    let check = cx.multikueue_check("check", "config").await?;
    check.eventually(is_true(Active)).await?;

    config.delete().await?;
    check.eventually(false_because(Active, Reason::BadConfig)).await?;

    cx.multikueue_config("config", &[worker.name()]).await?;
    check.eventually(is_true(Active)).await?;
    Ok(())
}

/// Missing and inactive workers do not keep jobs from the one that is usable.
#[rstest]
#[test_attr(scenario(proves = ["MK-04"], needs = [MultiKueue]))]
async fn jobs_go_to_the_usable_worker(cx: Scenario) -> Result {
    let queue = cx.one_worker().await?;
    let inactive = cx.multikueue_cluster("inactive").await?;
    inactive.eventually(is_false(Active)).await?;

    queue.list(&[&cx.manager.unique("missing"), inactive.name(), queue.connections[0].name()]).await?;
    queue.check.eventually(true_because(Active, Reason::SomeActiveClusters)).await?;

    queue.dispatch(Kind::Job.build("train")).await.under_test()?;
    Ok(())
}

/// A queue is inactive with two MultiKueue checks, or with one that covers only some flavors.
#[rstest]
#[test_attr(scenario(proves = ["MK-05"], needs = [MultiKueue]))]
async fn queue_needs_one_check_for_all_flavors(cx: Scenario) -> Result {
    cx.multikueue_config("config", &[cx.connect(&cx.worker1).await?.name()]).await?;
    let first = cx.multikueue_check("first", "config").await?;
    let second = cx.multikueue_check("second", "config").await?;
    first.eventually(is_true(Active)).await?;
    second.eventually(is_true(Active)).await?;

    let twice = cx.manager.queue().named("twice").check(first.name()).check(second.name());
    let twice = twice.create_without_waiting().await?.cluster_queue;
    twice.eventually(false_because(Active, Reason::MultipleMultiKueueAdmissionChecks)).await?;

    let (check, spot) = (first.name().to_owned(), cx.manager.unique("spot"));
    let partly =
        cx.manager.queue().named("partly").flavor(Flavor::new("spot")).flavor(Flavor::new("reserved"));
    let partly = partly
        .edit(move |spec| spec.add_check(&check, vec![spot]))
        .create_without_waiting()
        .await?
        .cluster_queue;
    partly.eventually(false_because(Active, Reason::MultiKueueAdmissionCheckAppliedPerFlavor)).await?;
    Ok(())
}
