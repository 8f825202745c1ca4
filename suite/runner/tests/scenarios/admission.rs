//! Scenarios that check nothing, or whose set-up fails. None may pass.

use serde_json::{Value, json};

use crate::prelude::*;

#[rstest]
#[test_attr(scenario(proves = ["ADM-01"]))]
async fn never_of_an_empty_set(cx: Scenario) -> Result {
    cx.manager.create_namespace().await?;
    Ok(cx.manager.all::<Pod>().never(ungated()).await?)
}

#[rstest]
#[test_attr(scenario(proves = ["ADM-01"]))]
async fn absence_in_a_missing_namespace(cx: Scenario) -> Result {
    Ok(cx.worker1.all::<Workload>().never_exists().await?)
}

#[rstest]
#[test_attr(scenario(proves = ["ADM-01"]))]
async fn emptiness_of_a_missing_namespace(cx: Scenario) -> Result {
    cx.worker1.all::<Workload>().eventually(count(0)).await?;
    Ok(())
}

#[rstest]
#[test_attr(scenario(proves = ["ADM-01"]))]
async fn absence_under_a_missing_owner(cx: Scenario) -> Result {
    cx.manager.create_namespace().await?;
    Ok(cx.manager.job(Kind::Job, "missing").workload().never_exists().await?)
}

#[rstest]
#[test_attr(scenario(proves = ["ADM-01"], kinds = |kind| kind == Kind::MpiJob))]
async fn malformed_status(cx: Scenario, kind: Kind) -> Result {
    let job = cx.manager.create(kind.build("a")).await?;
    job.cast::<Value>().edit_status(|job| job["status"] = json!({"conditions": "Failed"})).await?;
    Ok(job.never(is_true("Failed")).await?)
}

#[rstest]
#[test_attr(scenario(proves = ["ADM-14"]))]
async fn failed_set_up(cx: Scenario) -> Result {
    cx.manager.start(Kind::Job.build("a").queue("Bad_Queue")).await?;
    Ok(())
}
