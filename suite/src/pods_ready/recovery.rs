//! The time-out for a job that was ready and has lost a Pod.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use objects::kueue::ConditionType::{Evicted, PodsReady};

use super::{Pair, SECOND, awaits_recovery, time_of, timed_out};
use crate::prelude::*;

/// As the profile `RecoveryTimeout` has it.
const RECOVERY_TIMEOUT: Duration = Duration::from_secs(7);

/// Returns with the time by which it must have recovered. That is well after one that is counted from the admission.
async fn lose_a_pod(cx: &Scenario, kind: Kind) -> Step<(Pair, Timestamp)> {
    let pair = Pair::start(cx, kind).await?;
    let pods = pair.run().await?;
    pair.workload().eventually(is_true(PodsReady)).await.set_up("RDY-01")?;
    cx.outlast(2 * SECOND).await;
    pods[0].fail().await?;
    let loss = pair.workload().first(awaits_recovery()).await.set_up("RDY-02")?;
    Ok((pair, time_of(&loss, PodsReady) + RECOVERY_TIMEOUT))
}

#[rstest]
#[case::job(Kind::Job)]
#[case::group(Kind::Pod)]
#[test_attr(scenario(proves = ["RDY-06"], needs = [PodsReady], profile = RecoveryTimeout))]
async fn job_that_does_not_recover_is_evicted(cx: Scenario, #[case] of: Kind) -> Result {
    let (pair, deadline) = lose_a_pod(&cx, of).await?;

    pair.workload().first(timed_out()).await?.should(changed_no_sooner_than(Evicted, deadline))?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["RDY-06"], needs = [PodsReady], profile = RecoveryTimeout))]
async fn replacement_in_time_keeps_the_group_running(cx: Scenario) -> Result {
    let (pair, deadline) = lose_a_pod(&cx, Kind::Pod).await?;

    pair.replace_lost_pod().await?;
    if Timestamp::now() + SECOND > deadline {
        Err(Stop::Inconclusive(
            "the suite could not have the replacement ready before the time-out".to_owned(),
        ))?;
    }
    cx.outlast(deadline.duration_since(Timestamp::now()).unsigned_abs() + 2 * SECOND).await;

    pair.workload().never(is_true(Evicted)).await?;
    Ok(())
}
