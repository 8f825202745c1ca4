//! Which Workloads on a worker are collected. None here has a MultiKueue check, so only the collector acts.

use objects::kueue::ConditionType::Active;

use crate::prelude::*;

/// An orphan is collected, and so is each later one, whatever the manager has in other namespaces.
#[rstest]
#[test_attr(scenario(proves = ["GC-01", "GC-09"], needs = [MultiKueue]))]
async fn orphans_are_collected(cx: Scenario) -> Result {
    cx.collect_on(&cx.worker1).await?;
    let elsewhere = cx.manager.other_namespace("elsewhere");
    elsewhere.original("has-a-namesake").await?;

    // The manager lacks the namespace until the third.
    cx.worker1.plant("never-seen", cx.origin()).await?.gone().await?;
    cx.worker1.plant("has-a-namesake", cx.origin()).await?.gone().await?;
    let original = cx.manager.original("deleted").await?;
    let copy = cx.worker1.plant("deleted", cx.origin()).await?;
    original.delete().await?;
    copy.gone().await?;
    Ok(())
}

/// A copy stays while its original exists, even one with no quota and no MultiKueue check.
#[rstest]
#[test_attr(scenario(proves = ["GC-02"], needs = [MultiKueue]))]
async fn copy_of_a_live_workload_is_kept(cx: Scenario) -> Result {
    cx.collect_on(&cx.worker1).await?;
    cx.manager.original("train").await?;
    let copy = cx.worker1.plant("train", cx.origin()).await?;

    cx.await_collection(&cx.worker1).await?;
    copy.never_deleted().await?;
    assert_snapshot!(marks_of(&copy.get().await?.metadata).replace(&format!(": {}", cx.origin()), ": ours"), @r"
    labels:
      multikueue-origin: ours
    ");
    Ok(())
}

/// A copy is collected as soon as its original is being deleted.
#[rstest]
#[test_attr(scenario(proves = ["GC-03"], needs = [MultiKueue]))]
async fn copy_of_a_terminating_workload_is_collected(cx: Scenario) -> Result {
    cx.collect_on(&cx.worker1).await?;
    let original = cx.manager.original("train").await?;
    original.hold().await?;
    let copy = cx.worker1.plant("train", cx.origin()).await?;

    original.delete().await?;

    copy.gone().await?;
    original.is(terminating()).await?;
    original.release().await?;
    Ok(())
}

/// Only a Workload whose origin is exactly this manager's is collected.
#[rstest]
#[test_attr(scenario(proves = ["GC-04"], needs = [MultiKueue]))]
async fn workloads_of_other_origins_are_kept(cx: Scenario) -> Result {
    cx.collect_on(&cx.worker1).await?;
    cx.worker1.bare_workload("no-origin", "nowhere").await?;
    cx.worker1.plant("empty-origin", "").await?;
    cx.worker1.plant("other-origin", "another-manager").await?;
    cx.worker1.plant("longer-origin", &format!("{}-2", cx.origin())).await?;
    let ours = cx.worker1.plant("our-origin", cx.origin()).await?;

    ours.gone().await?;
    cx.await_collection(&cx.worker1).await?;

    let left = cx.worker1.all::<Workload>().is(each(not(terminating()))).await?;
    let names: Vec<_> = left.into_iter().map(|workload| workload.metadata.name).collect();
    assert_snapshot!(yaml(&names), @r"
    - no-origin
    - empty-origin
    - other-origin
    - longer-origin
    ");
    Ok(())
}

/// Neither an unusable worker nor an orphan that cannot go keeps the other orphans from being collected.
#[rstest]
#[test_attr(scenario(proves = ["GC-08"], needs = [MultiKueue]))]
async fn collection_gets_past_what_is_stuck(cx: Scenario) -> Result {
    cx.collect_on(&cx.worker1).await?;
    cx.worker_with("broken", "clusters: [unclosed").await?.eventually(is_false(Active)).await?;
    let original = cx.manager.original("held").await?;
    let held = cx.worker1.plant("held", cx.origin()).await?;
    held.hold().await?;

    original.delete().await?;
    held.eventually(terminating()).await?;
    cx.await_collection(&cx.worker1).await?;

    held.is(terminating()).await?;
    held.release().await?;
    held.gone().await?;
    Ok(())
}

/// An orphan whose deletion was refused is collected by a later sweep.
#[rstest]
#[test_attr(scenario(proves = ["GC-08"], needs = [MultiKueue]))]
async fn refused_deletion_is_tried_again(cx: Scenario) -> Result {
    let deletion = cx.worker1.block(Write::delete(Resource::Workload).named("stubborn").by_anyone()).await?;
    cx.collect_on(&cx.worker1).await?;
    let orphan = cx.worker1.plant("stubborn", cx.origin()).await?;
    cx.await_collection(&cx.worker1).await?;
    orphan.never_deleted().await?;

    deletion.release().await?;

    orphan.gone().await?;
    Ok(())
}

/// Deleting a worker's last MultiKueueCluster ends collection there, and deletes nothing on it.
#[rstest]
#[test_attr(scenario(proves = ["GC-09"], needs = [MultiKueue], alone = [Worker1, Worker2]))]
async fn collection_ends_with_the_connection(cx: Scenario) -> Result {
    let connection = cx.collect_on(&cx.worker1).await?;
    cx.manager.original("live").await?;
    let live = cx.worker1.plant("live", cx.origin()).await?;
    cx.worker1.plant("early", cx.origin()).await?.gone().await?;

    connection.cluster.delete().await?;
    // A later connection that collects shows that the deletion has been seen, and that old sweeps are over.
    let on_the_other = cx.worker2.plant("other", cx.origin()).await?;
    cx.collect_on(&cx.worker2).await?;
    on_the_other.gone().await?;
    let late = cx.worker1.plant("late", cx.origin()).await?;
    cx.await_collection(&cx.worker2).await?;

    late.never_deleted().await?;
    live.never_deleted().await?;
    Ok(())
}
