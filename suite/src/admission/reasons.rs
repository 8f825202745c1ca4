//! What tells a user why a job waits or was stopped, and the jobs that could never have a Pod.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{LimitRange, LimitRangeItem, LimitRangeSpec, ResourceRequirements};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use objects::Conditioned;
use objects::kueue::ConditionType::{Evicted, Preempted, QuotaReserved};
use objects::quantity::Amount;

use super::reserved;
use crate::prelude::*;

fn message(workload: &Workload, type_: ConditionType) -> String {
    workload.condition(type_).map(|condition| condition.message.clone()).unwrap_or_default()
}

/// A Workload that does not fit has an Event that says what its condition says.
#[rstest]
#[test_attr(scenario(proves = ["ADM-33"]))]
async fn event_says_why_a_job_waits(cx: Scenario) -> Result {
    let queue = cx.manager.queue().millicpu(0).create().await?;

    let workload = cx.manager.create(Kind::Job.build("train").queue(&queue)).await?.workload();

    let why = message(&workload.eventually(waiting()).await?, QuotaReserved);
    let event = workload.event(Some("Pending"), &why).await?;
    assert_snapshot!(yaml(&event.type_), @"Warning");
    Ok(())
}

/// A preempted job, and its Workload, each have an Event that gives the cause.
#[rstest]
#[test_attr(scenario(proves = ["ADM-33"], kinds = |kind| !kind.is_played() || kind == Kind::MpiJob))]
async fn events_say_why_a_job_was_stopped(cx: Scenario, kind: Kind) -> Result {
    let queue = cx.manager.queue().millicpu(kind.build("train").pod_count()).preempting().create().await?;
    let class = cx.manager.priority_class("urgent", 100).await?;
    let job = cx.manager.start(kind.build("train").queue(&queue)).await?;
    let workload = job.workload().pin().await?;

    cx.manager
        .create(Kind::Job.build("urgent").queue(&queue).label(names::PRIORITY_CLASS_LABEL, &class))
        .await?;

    let evicted = workload.first(is_true(Evicted)).await.set_up("ADM-10")?;
    job.event(Some("Stopped"), &message(&evicted, Evicted)).await?;
    workload.event(Some(Preempted.as_ref()), &message(&evicted, Preempted)).await?;
    Ok(())
}

/// A job that names a missing priority class is told so.
#[rstest]
#[test_attr(scenario(proves = ["STR-32"], kinds = |kind| kind == Kind::Job || kind == Kind::Pod))]
async fn event_names_a_missing_priority_class(cx: Scenario, kind: Kind) -> Result {
    let class = cx.manager.unique("missing");

    let job = cx
        .manager
        .create(kind.build("train").queue("main").label(names::PRIORITY_CLASS_LABEL, &class))
        .await?;

    job.event(None, &class).await?;
    Ok(())
}

/// A job of two millicores that the API server would give no Pod leaves the quota to one that it would.
#[rstest]
#[case::container_maximum("Container", |item: &mut LimitRangeItem| item.max = cpu(1), 1)]
#[case::container_minimum("Container", |item: &mut LimitRangeItem| item.min = cpu(3), 3)]
#[case::default_limit("Container", |item: &mut LimitRangeItem| item.default = cpu(1), 1)]
#[case::pod_maximum("Pod", |item: &mut LimitRangeItem| item.max = cpu(1), 1)]
#[case::pod_minimum("Pod", |item: &mut LimitRangeItem| item.min = cpu(3), 3)]
#[test_attr(scenario(proves = ["ADM-32"]))]
async fn job_outside_a_limit_range_holds_no_quota(
    cx: Scenario,
    #[case] type_: &str,
    #[case] bound: fn(&mut LimitRangeItem),
    #[case] allowed: i64,
) -> Result {
    let mut item = LimitRangeItem { type_: type_.to_owned(), ..LimitRangeItem::default() };
    bound(&mut item);
    let metadata = ObjectMeta { name: Some("bounds".to_owned()), ..ObjectMeta::default() };
    cx.manager.create(LimitRange { metadata, spec: Some(LimitRangeSpec { limits: vec![item] }) }).await?;
    let queue = cx.manager.queue().millicpu(allowed + 1).create().await?;

    let outside = cx.manager.create(Kind::Job.build("outside").queue(&queue).millicpu(2)).await?.workload();

    outside.eventually(waiting()).await?;
    cx.manager.start(Kind::Job.build("inside").queue(&queue).millicpu(allowed)).await.under_test()?;
    outside.never(reserved()).await?;
    Ok(())
}

/// The API server refuses such a Job, but it does not check the templates in a custom kind.
#[rstest]
#[case::container(false)]
#[case::pod(true)]
#[test_attr(scenario(proves = ["ADM-32"], kinds = |kind| kind == Kind::MpiJob))]
async fn job_that_requests_more_than_its_limit_holds_no_quota(
    cx: Scenario,
    kind: Kind,
    #[case] of_pod: bool,
) -> Result {
    let queue = cx.manager.queue().create().await?;
    let job = kind.build("outside").queue(&queue).pod_spec(|pod| {
        let resources = if of_pod { &mut pod.resources } else { &mut pod.containers[0].resources };
        *resources = Some(ResourceRequirements { requests: cpu(3), limits: cpu(2), claims: None });
    });

    let outside = cx.manager.create(job).await?.workload();
    outside.eventually(waiting()).await?;
    cx.manager.start(Kind::Job.build("inside").queue(&queue)).await.under_test()?;

    outside.never(reserved()).await?;
    Ok(())
}

#[expect(clippy::unnecessary_wraps, reason = "every list of the API is optional")]
fn cpu(millis: i64) -> Option<BTreeMap<String, Quantity>> {
    Some([("cpu".to_owned(), Amount::millis(millis).into())].into())
}
