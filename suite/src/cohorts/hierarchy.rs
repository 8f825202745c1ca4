//! Cohorts within cohorts.

use objects::kueue::ConditionType::Evicted;
use objects::kueue::PreemptionPolicy;

use super::{displacing, job, preempted, ranked, submit};
use crate::prelude::*;

fn member_of(cx: &Scenario, cohort: &str, name: &str, millicpu: i64) -> QueueBuilder {
    cx.manager.queue().named(name).flavor(Flavor::pool(millicpu)).cohort(cohort)
}

/// Each time, the two members of `west` can have three millicores together.
#[rstest]
#[case::root_quota(3, Flavor::pool(0), Flavor::pool(0), 0)]
#[case::from_all_over(1, Flavor::pool(1), Flavor::pool(0), 1)]
#[case::borrowing_limit(9, Flavor::pool(1).borrowing_limit(2), Flavor::pool(0), 0)]
#[case::lending_limit(0, Flavor::pool(0), Flavor::pool(0).lending_limit(3), 9)]
#[test_attr(scenario(proves = ["COH-08"], needs = [Cohorts]))]
async fn quota_is_lent_across_the_tree(
    cx: Scenario,
    #[case] root: i64,
    #[case] west: Flavor,
    #[case] east: Flavor,
    #[case] in_east: i64,
) -> Result {
    cx.manager.create(cx.manager.cohort("root", None, &[Flavor::pool(root)])).await?;
    cx.manager.create(cx.manager.cohort("west", Some("root"), &[west])).await?;
    cx.manager.create(cx.manager.cohort("east", Some("root"), &[east])).await?;
    member_of(&cx, "east", "lender", in_east).create().await?;
    let (a, b) =
        (member_of(&cx, "west", "a", 0).create().await?, member_of(&cx, "west", "b", 0).create().await?);

    submit(&cx, job("first", &a, 2), admitted()).await?;
    submit(&cx, job("second", &b, 1), admitted()).await?;

    submit(&cx, job("beyond", &b, 1), waiting().or(admitted())).await?.never(admitted()).await?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["COH-03", "COH-08"], needs = [Cohorts]))]
async fn deleted_cohort_takes_its_quota_along(cx: Scenario) -> Result {
    let child = cx.manager.create(cx.manager.cohort("child", Some("root"), &[Flavor::pool(9)])).await?;
    let a = member_of(&cx, "root", "a", 0).create().await?;
    submit(&cx, job("before", &a, 1), admitted()).await?;

    child.delete().await?;
    // The barrier: a later Cohort has been seen.
    cx.manager.create(cx.manager.cohort("later", None, &[Flavor::pool(1)])).await?;
    submit(&cx, job("sentinel", &member_of(&cx, "later", "b", 0).create().await?, 1), admitted()).await?;

    submit(&cx, job("after", &a, 1), waiting().or(admitted())).await?.never(admitted()).await?;
    Ok(())
}

/// No queue has quota of its own, so each job borrows. That of `south` is covered by its cohort.
#[rstest]
#[test_attr(scenario(proves = ["COH-08"], needs = [Cohorts]))]
async fn member_reclaims_the_quota_of_its_cohort(cx: Scenario) -> Result {
    for (name, quota) in [("west", 1), ("east", 0), ("south", 1)] {
        cx.manager.create(cx.manager.cohort(name, Some("root"), &[Flavor::pool(quota)])).await?;
    }
    let west = member_of(&cx, "west", "a", 0).reclaiming(PreemptionPolicy::Any).create().await?;
    let (east, south) =
        (member_of(&cx, "east", "b", 0).create().await?, member_of(&cx, "south", "c", 0).create().await?);
    let borrower = submit(&cx, job("borrower", &east, 1), admitted()).await?;
    let covered = submit(&cx, job("covered", &south, 1), admitted()).await?;

    submit(&cx, job("owner", &west, 1), admitted()).await?;

    borrower.first(preempted(Reason::InCohortReclamation)).await?;
    covered.never(is_true(Evicted)).await?;
    Ok(())
}

/// The sibling has the lowest priority, and may be preempted too.
#[rstest]
#[test_attr(scenario(proves = ["COH-08"], needs = [Cohorts]))]
async fn outsider_is_preempted_before_a_sibling(cx: Scenario) -> Result {
    cx.manager.create(cx.manager.cohort("west", Some("root"), &[Flavor::pool(2)])).await?;
    let home = member_of(&cx, "west", "home", 0).reclaiming(PreemptionPolicy::Any);
    let home = displacing(home, PreemptionPolicy::LowerPriority, None).create().await?;
    let (a, b) =
        (member_of(&cx, "west", "a", 0).create().await?, member_of(&cx, "root", "b", 0).create().await?);
    let sibling = submit(&cx, job("sibling", &a, 1), admitted()).await?;
    let outsider = submit(&cx, ranked(&cx, job("outsider", &b, 1), 5).await?, admitted()).await?;

    submit(&cx, ranked(&cx, job("owner", &home, 1), 9).await?, admitted()).await?;

    outsider.first(preempted(Reason::InCohortReclamation)).await?;
    sibling.never(is_true(Evicted)).await?;
    Ok(())
}
