//! Fair sharing of what a cohort can lend.

use objects::kueue::ConditionType::{Evicted, Preempted};
use objects::kueue::{ClusterQueue, FairSharing, PreemptionPolicy};
use objects::quantity::Amount;

use super::{job, member, preempted, ranked, submit};
use crate::prelude::*;

fn weighted(cx: &Scenario, name: &str, millicpu: i64, weight: i64) -> QueueBuilder {
    let sharing = FairSharing { weight: Some(Amount::units(weight)), ..FairSharing::default() };
    member(cx, name, Flavor::pool(millicpu)).edit(|spec| spec.fair_sharing = Some(sharing))
}

fn memory(bytes: i64) -> Flavor {
    Flavor::of("memory", "memory", Amount::units(bytes)).shared()
}

fn has_share(thousandths: i64) -> Expect<ClusterQueue> {
    has(
        "weightedShare",
        |queue: &ClusterQueue| queue.status.as_ref()?.fair_sharing.as_ref()?.weighted_share,
        Some(thousandths),
    )
}

/// Of four millicores `a` has borrowed two and `b` one, and both want the last.
#[rstest]
#[case::equal_weights(1, 500, false)]
#[case::greater_weight(4, 125, true)]
#[test_attr(scenario(proves = ["COH-12"], needs = [Cohorts], profile = FairSharing))]
async fn smallest_share_is_served_first(
    cx: Scenario,
    #[case] weight: i64,
    #[case] share: i64,
    #[case] a_wins: bool,
) -> Result {
    let lender = weighted(&cx, "lender", 4, 1).create().await?;
    let (a, b) = (weighted(&cx, "a", 0, weight).create().await?, weighted(&cx, "b", 0, 1).create().await?);
    let holder = cx.manager.start(job("holder", &lender, 1)).await?;
    submit(&cx, job("of-a", &a, 2), admitted()).await?;
    submit(&cx, job("of-b", &b, 1), admitted()).await?;
    a.cluster_queue.eventually(has_share(share)).await?;
    let (loser, winner) = if a_wins { (&b, &a) } else { (&a, &b) };
    let loser = submit(&cx, ranked(&cx, job("loser", loser, 1), 9).await?, waiting()).await?;
    let winner = submit(&cx, job("winner", winner, 1), waiting()).await?;

    holder.succeed().await?;

    winner.eventually(admitted()).await?;
    loser.never(admitted()).await?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["COH-12"], needs = [Cohorts], profile = FairSharing))]
async fn lender_is_served_before_any_borrower(cx: Scenario) -> Result {
    let lender = weighted(&cx, "lender", 2, 1).create().await?;
    let a = weighted(&cx, "a", 0, 1).create().await?;
    let holder = cx.manager.start(job("holder", &a, 1)).await?;
    submit(&cx, job("of-a", &a, 1), admitted()).await?;
    let borrower = submit(&cx, ranked(&cx, job("borrower", &a, 1), 9).await?, waiting()).await?;
    let owner = submit(&cx, job("owner", &lender, 1), waiting()).await?;

    holder.succeed().await?;

    owner.eventually(admitted()).await?;
    borrower.never(admitted()).await?;
    Ok(())
}

#[rstest]
#[case::equal_weights(1, 2)]
#[case::thrice_the_weight(3, 3)]
#[test_attr(scenario(proves = ["COH-13"], needs = [Cohorts], profile = FairSharing))]
async fn preemption_evens_out_the_shares(cx: Scenario, #[case] weight: i64, #[case] gains: usize) -> Result {
    weighted(&cx, "lender", 4, 1).create().await?;
    let a = weighted(&cx, "a", 0, weight).reclaiming(PreemptionPolicy::Any).create().await?;
    let b = weighted(&cx, "b", 0, 1).create().await?;
    let of_b = job("of-b", &b, 1).generate_name();
    cx.together([(); 4].map(|()| submit(&cx, of_b.clone(), admitted()))).await?;

    for _ in 0..gains {
        submit(&cx, job("of-a", &a, 1).generate_name(), admitted()).await?;
    }
    let beyond = submit(&cx, job("beyond", &a, 1), waiting()).await?;

    cx.manager.all::<Workload>().is(exactly(gains, preempted(Reason::InCohortFairSharing))).await?;
    beyond.never(admitted()).await?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["COH-13"], needs = [Cohorts], profile = FairSharing))]
async fn weightless_queue_keeps_its_own_quota(cx: Scenario) -> Result {
    weighted(&cx, "lender", 1, 1).create().await?;
    let a = weighted(&cx, "a", 0, 1).reclaiming(PreemptionPolicy::Any).create().await?;
    let b = weighted(&cx, "b", 1, 0).create().await?;
    let own = submit(&cx, ranked(&cx, job("own", &b, 1), 5).await?, admitted()).await?;
    let borrowed = submit(&cx, job("borrowed", &b, 1), admitted()).await?;

    submit(&cx, job("first", &a, 1), admitted()).await?;
    submit(&cx, job("second", &a, 1), waiting()).await?;

    borrowed.is(is_true(Preempted)).await?;
    own.never(is_true(Evicted)).await?;
    Ok(())
}

/// Each cohort has borrowed one of three millicores. The queues' own weights would decide the other way.
#[rstest]
#[test_attr(scenario(proves = ["COH-12"], needs = [Cohorts], profile = FairSharing))]
async fn cohorts_compete_by_their_own_weights(cx: Scenario) -> Result {
    let lender = weighted(&cx, "lender", 3, 1).create().await?;
    let holder = cx.manager.start(job("holder", &lender, 1)).await?;
    let mut contenders = Vec::new();
    for (name, of_cohort, of_queue) in [("light", 1, 9), ("heavy", 2, 1)] {
        let mut cohort = cx.manager.cohort(name, Some("all"), &[]);
        cohort.spec.fair_sharing =
            Some(FairSharing { weight: Some(Amount::units(of_cohort)), ..FairSharing::default() });
        cx.manager.create(cohort).await?;
        let queue = weighted(&cx, name, 0, of_queue).cohort(name).create().await?;
        submit(&cx, job(name, &queue, 1), admitted()).await?;
        contenders.push(job(name, &queue, 1).generate_name());
    }
    let light = submit(&cx, contenders[0].clone(), waiting()).await?;
    let heavy = submit(&cx, contenders[1].clone(), waiting()).await?;

    holder.succeed().await?;

    heavy.eventually(admitted()).await?;
    light.never(admitted()).await?;
    Ok(())
}

/// Queue `a` has borrowed all the memory, so its share is the greater. It has quota of its own for the CPU.
#[rstest]
#[test_attr(scenario(proves = ["COH-12"], needs = [Cohorts], profile = FairSharing))]
async fn own_quota_goes_before_a_smaller_share(cx: Scenario) -> Result {
    let lender = weighted(&cx, "lender", 1, 1).flavor(memory(1 << 26)).create().await?;
    let a = weighted(&cx, "a", 2, 1).flavor(memory(0)).create().await?;
    let b = weighted(&cx, "b", 0, 1).create().await?;
    submit(&cx, job("of-a", &a, 1).request("memory", Amount::units(1 << 26)), admitted()).await?;
    submit(&cx, job("of-b", &b, 1), admitted()).await?;
    let holder = cx.manager.start(job("holder", &lender, 1)).await?;
    let borrower = submit(&cx, job("borrower", &b, 1), waiting()).await?;
    let owner = submit(&cx, job("owner", &a, 1), waiting()).await?;

    holder.succeed().await?;

    owner.eventually(admitted()).await?;
    borrower.never(admitted()).await?;
    Ok(())
}

/// Without its large job, `b` would have less than `a` gets.
#[rstest]
#[test_attr(scenario(proves = ["COH-13"], needs = [Cohorts], profile = FairSharing))]
async fn victim_is_one_that_leaves_its_queue_the_greater_share(cx: Scenario) -> Result {
    weighted(&cx, "lender", 5, 1).create().await?;
    let a = weighted(&cx, "a", 0, 1).reclaiming(PreemptionPolicy::Any).create().await?;
    let b = weighted(&cx, "b", 0, 1).create().await?;
    let large = submit(&cx, job("large", &b, 3), admitted()).await?;
    let small = submit(&cx, ranked(&cx, job("small", &b, 1), 5).await?, admitted()).await?;

    submit(&cx, job("newcomer", &a, 2), admitted()).await?;

    small.first(preempted(Reason::InCohortFairSharing)).await?;
    large.never(is_true(Evicted)).await?;
    Ok(())
}

/// With the newcomer both queues have half: `b` of the memory, which the victim's loss does not change.
#[rstest]
#[test_attr(scenario(proves = ["STR-60"], needs = [Cohorts], profile = FairSharing))]
async fn victim_with_an_equal_share_does_not_return_first(cx: Scenario) -> Result {
    let lender = weighted(&cx, "lender", 4, 1).flavor(memory(1 << 27)).create().await?;
    let a = weighted(&cx, "a", 0, 1).reclaiming(PreemptionPolicy::Any).create().await?;
    let b = weighted(&cx, "b", 0, 1).flavor(memory(0)).create().await?;
    submit(&cx, job("holder", &lender, 1), admitted()).await?;
    let victim = submit(&cx, job("victim", &b, 1), admitted()).await?;
    let spared =
        submit(&cx, job("spared", &b, 1).request("memory", Amount::units(1 << 26)), admitted()).await?;
    // The victim is then the older, which would break a tie in its favour.
    cx.next_second().await;

    cx.manager.create(job("newcomer", &a, 2)).await?;

    victim.first(preempted(Reason::InCohortFairSharing)).await?;
    let readmitted = is_false(Preempted);
    cx.manager.all::<Workload>().one(owned_by("newcomer").and(admitted()).or(readmitted.clone())).await?;
    victim.never(readmitted).await?;
    spared.never(is_true(Evicted)).await?;
    Ok(())
}

/// The two would otherwise preempt each other in turn.
#[rstest]
#[test_attr(scenario(proves = ["COH-13"], needs = [Cohorts], profile = FairSharing))]
async fn equal_share_is_no_ground_for_preemption(cx: Scenario) -> Result {
    weighted(&cx, "lender", 3, 1).create().await?;
    let a = weighted(&cx, "a", 0, 1).reclaiming(PreemptionPolicy::Any).create().await?;
    let b = weighted(&cx, "b", 0, 1).create().await?;
    let holder = submit(&cx, job("holder", &b, 2), admitted()).await?;

    submit(&cx, job("newcomer", &a, 2), waiting()).await?;

    submit(&cx, job("sentinel", &a, 1), admitted()).await?;
    holder.never(is_true(Evicted)).await?;
    Ok(())
}
