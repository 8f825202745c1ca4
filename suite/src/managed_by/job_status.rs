//! What the API server lets another controller write to the status of a Job. These test Kubernetes itself.

use k8s_openapi::api::batch::v1::{JobCondition, JobStatus};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use objects::api_time;

use super::FOREIGN;
use crate::prelude::*;

async fn foreign_job(cx: &Scenario, suspend: bool) -> Step<Handle<Job>> {
    Ok(cx.manager.create(Kind::Job.build("a").pods(2).managed_by(FOREIGN).suspend(suspend)).await?.cast())
}

fn minutes_ago(minutes: i64) -> Time {
    api_time(Timestamp::now() - SignedDuration::from_mins(minutes))
}

fn conditions(types: &[&str]) -> Vec<JobCondition> {
    let holds = |&type_: &&str| JobCondition {
        type_: type_.into(),
        status: "True".into(),
        ..JobCondition::default()
    };
    types.iter().map(holds).collect()
}

fn complete() -> JobStatus {
    JobStatus {
        conditions: Some(conditions(&["SuccessCriteriaMet", "Complete"])),
        start_time: Some(minutes_ago(2)),
        completion_time: Some(minutes_ago(1)),
        succeeded: Some(2),
        ..JobStatus::default()
    }
}

async fn try_status(job: &Handle<Job>, change: impl Fn(&mut JobStatus)) -> Step<Job> {
    job.dry_edit_status(|job| change(job.status.get_or_insert_default())).await
}

/// A status that contradicts itself is refused, and a whole final status is accepted in one write.
#[rstest]
#[test_attr(scenario(proves = ["MBY-13"]))]
async fn job_status_must_be_consistent(cx: Scenario) -> Result {
    let job = foreign_job(&cx, false).await?;
    let write = async |status: JobStatus| try_status(&job, |stored| stored.clone_from(&status)).await;
    let with = |types| JobStatus { conditions: Some(conditions(types)), ..complete() };
    let all_four = ["SuccessCriteriaMet", "Complete", "FailureTarget", "Failed"];

    write(with(&["Complete"])).await.refused_for("without the SuccessCriteriaMet")?;
    write(JobStatus { completion_time: None, ..complete() }).await.refused_for("status.completionTime")?;
    write(JobStatus { completion_time: None, ..with(&["Failed"]) })
        .await
        .refused_for("without the FailureTarget")?;
    write(with(&all_four)).await.refused_for("Complete=True and Failed")?;
    write(with(&[])).await.refused_for("status.completionTime")?;
    write(JobStatus { start_time: None, ..complete() }).await.refused_for("status.startTime")?;
    write(JobStatus { active: Some(1), ..complete() }).await.refused_for("status.active")?;
    write(JobStatus { terminating: Some(1), ..complete() }).await.refused_for("status.terminating")?;
    write(JobStatus { active: Some(1), ready: Some(2), ..JobStatus::default() })
        .await
        .refused_for("status.ready")?;

    write(complete()).await?.should(is_true("Complete"))?;
    Ok(())
}

/// Counts do not fall, `Complete` is not withdrawn, and a running Job keeps its `startTime`.
#[rstest]
#[test_attr(scenario(proves = ["MBY-14"]))]
async fn job_status_cannot_go_backward(cx: Scenario) -> Result {
    let job = foreign_job(&cx, false).await?;
    let done = JobStatus { failed: Some(1), ..complete() };
    let running = JobStatus { conditions: None, completion_time: None, ..done.clone() };

    job.edit_status(|job| job.status = Some(running.clone())).await?;
    try_status(&job, |status| status.succeeded = Some(1)).await.refused_for("status.succeeded")?;
    try_status(&job, |status| status.failed = None).await.refused_for("status.failed")?;
    try_status(&job, |status| status.start_time = Some(minutes_ago(9)))
        .await
        .refused_for("status.startTime")?;
    try_status(&job, |status| status.start_time = None).await.refused_for("status.startTime")?;

    job.edit_status(|job| job.status = Some(done.clone())).await?;
    try_status(&job, |status| status.clone_from(&running)).await.refused_for("terminal Complete")?;
    Ok(())
}

/// A suspended Job's `startTime` may change. Up to Kubernetes 1.34, having one freezes its `nodeSelector`.
#[rstest]
#[test_attr(scenario(proves = ["MBY-14"]))]
async fn start_time_of_a_suspended_job_may_change(cx: Scenario) -> Result {
    let job = foreign_job(&cx, true).await?;
    let select_a_pool = |job: &mut Job| {
        let pod = job.spec.get_or_insert_default().template.spec.get_or_insert_default();
        pod.node_selector = Some([(POOL.0.into(), POOL.1.into())].into());
    };
    job.edit_status(|job| job.status.get_or_insert_default().start_time = Some(minutes_ago(2))).await?;

    try_status(&job, |status| status.start_time = Some(minutes_ago(1))).await?;
    if !cx.kubernetes_at_least(35)? {
        job.dry_edit(select_a_pool).await.refused_for("spec.template")?;
    }

    // Kubernetes 1.36.0 and 1.36.1 ask for the condition too.
    let suspended =
        JobCondition { type_: "Suspended".to_owned(), status: "True".to_owned(), ..JobCondition::default() };
    job.edit_status(|job| {
        job.status = Some(JobStatus { conditions: Some(vec![suspended.clone()]), ..JobStatus::default() })
    })
    .await?;
    job.dry_edit(select_a_pool).await?;
    Ok(())
}
