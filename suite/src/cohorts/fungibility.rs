//! The choice between borrowing in one flavor and preempting in another.

use objects::kueue::FlavorPreference::{self, BorrowingOverPreemption, PreemptionOverBorrowing};
use objects::kueue::FlavorSearch::{self, MayStopSearch, TryNextFlavor};
use objects::kueue::{FlavorFungibility, PreemptionPolicy};

use super::{job, member, ranked, submit};
use crate::prelude::*;

fn flavor(name: &str, millicpu: i64) -> Flavor {
    Flavor::new(name).millicpu(millicpu).shared()
}

fn admitted_on(cx: &Scenario, flavor: &str) -> Expect<Workload> {
    let read = |workload: &Workload| workload.assignment("main")?.flavors.get("cpu").cloned();
    admitted().and(has("flavor", read, Some(cx.manager.unique(flavor))))
}

fn fungibility(when_can_borrow: FlavorSearch, preference: Option<FlavorPreference>) -> FlavorFungibility {
    let (when_can_borrow, when_can_preempt) = (Some(when_can_borrow), Some(TryNextFlavor));
    FlavorFungibility { when_can_borrow, when_can_preempt, preference, ..FlavorFungibility::default() }
}

#[rstest]
#[case::first_that_fits(MayStopSearch, 1, "lent")]
#[case::own_before_borrowed(TryNextFlavor, 1, "own")]
#[case::borrowed_in_the_end(TryNextFlavor, 0, "lent")]
#[test_attr(scenario(proves = ["COH-09"], needs = [Cohorts]))]
async fn search_may_go_on_past_borrowing(
    cx: Scenario,
    #[case] search: FlavorSearch,
    #[case] own: i64,
    #[case] chosen: &str,
) -> Result {
    member(&cx, "lender", flavor("lent", 1)).create().await?;
    let a = member(&cx, "a", flavor("lent", 0)).flavor(flavor("own", own));
    let a = a.edit(move |spec| spec.flavor_fungibility = Some(fungibility(search, None))).create().await?;

    submit(&cx, job("train", &a, 1), admitted()).await?.is(admitted_on(&cx, chosen)).await?;
    Ok(())
}

/// The queue's own flavor is full, with a job of priority 5.
#[rstest]
#[case::by_default(None, 9, "lent")]
#[case::borrowing(Some(BorrowingOverPreemption), 9, "lent")]
#[case::preemption(Some(PreemptionOverBorrowing), 9, "own")]
#[case::nobody_to_preempt(Some(PreemptionOverBorrowing), 1, "lent")]
#[test_attr(scenario(proves = ["COH-09"], needs = [Cohorts]))]
async fn preference_decides_between_borrowing_and_preempting(
    cx: Scenario,
    #[case] preference: Option<FlavorPreference>,
    #[case] priority: i32,
    #[case] chosen: &str,
) -> Result {
    member(&cx, "lender", flavor("lent", 1)).create().await?;
    let a = member(&cx, "a", flavor("own", 1)).flavor(flavor("lent", 0)).preempting();
    let a = a
        .edit(move |spec| spec.flavor_fungibility = Some(fungibility(TryNextFlavor, preference)))
        .create()
        .await?;
    submit(&cx, ranked(&cx, job("holder", &a, 1), 5).await?, admitted_on(&cx, "own")).await?;

    let workload = submit(&cx, ranked(&cx, job("train", &a, 1), priority).await?, admitted()).await?;

    workload.is(admitted_on(&cx, chosen)).await?;
    Ok(())
}

/// Both flavors are full: the first with a job of the queue itself, and the second with a borrower.
#[rstest]
#[test_attr(scenario(proves = ["COH-09"], needs = [Cohorts]))]
async fn reclaiming_goes_before_preempting_at_home(cx: Scenario) -> Result {
    let home = member(&cx, "home", flavor("own", 1)).flavor(flavor("lent", 1));
    let home = home.preempting().reclaiming(PreemptionPolicy::Any).create().await?;
    let a = member(&cx, "a", flavor("lent", 0)).create().await?;
    let holder = submit(&cx, job("holder", &home, 1), admitted_on(&cx, "own")).await?;
    submit(&cx, job("borrower", &a, 1), admitted()).await?;

    let workload = submit(&cx, ranked(&cx, job("train", &home, 1), 9).await?, admitted()).await?;

    workload.is(admitted_on(&cx, "lent")).await?;
    holder.never(is_true(ConditionType::Evicted)).await?;
    Ok(())
}
