//! Whether the kind's own controller runs a job.

use k8s_openapi::api::core::v1::Service;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use k8s_openapi::jiff::Timestamp;
use objects::api_time;
use objects::jobset::{ConditionType, JobSet, JobSetStatus, Reason, ReplicatedJobStatus};

use super::{FOREIGN, OLD_LABEL, nothing_is_made_for, status_is_empty};
use crate::prelude::*;

/// A job that names no controller, or its kind's own, runs.
#[rstest]
#[case::job(Kind::Job)]
#[case::job_set(Kind::JobSet)]
#[test_attr(scenario(proves = ["MBY-02"]))]
async fn built_in_controller_runs_its_jobs(cx: Scenario, #[case] kind: Kind) -> Result {
    let unset = cx.manager.create(kind.build("unset")).await?;
    let named = cx.manager.create(kind.build("named").managed_by(kind.built_in_controller())).await?;

    for job in [unset, named] {
        job.pods().one(active()).await?;
        job.eventually(not(status_is_empty())).await?;
        if kind == Kind::JobSet {
            job.owned::<Job>().eventually(count(1)).await?;
            job.owned::<Service>().eventually(count(1)).await?;
        }
    }
    Ok(())
}

/// A job that names another controller gets nothing, not even a status, whether or not it is suspended.
#[rstest]
#[case::job(Kind::Job)]
#[case::job_set(Kind::JobSet)]
#[test_attr(scenario(proves = ["MBY-03"]))]
async fn foreign_job_is_left_alone(cx: Scenario, #[case] kind: Kind) -> Result {
    let running = cx.manager.create(kind.build("running").managed_by(FOREIGN).suspend(false)).await?;
    let suspended = cx.manager.create(kind.build("suspended").managed_by(FOREIGN).suspend(true)).await?;

    nothing_is_made_for(kind, &[&running, &suspended]).await?;
    running.always(status_is_empty()).await?;
    suspended.always(status_is_empty()).await?;
    assert_snapshot!(running.get().await?.contract(), @r"
    managedBy: example.com/other-controller
    suspend: false
    ");
    Ok(())
}

/// The status that another controller gives its JobSet stays, and no time to live removes that JobSet.
#[rstest]
#[test_attr(scenario(proves = ["MBY-04"]))]
async fn foreign_status_stays_as_written(cx: Scenario) -> Result {
    let draft = Kind::JobSet
        .build("a")
        .managed_by(FOREIGN)
        .job_set_spec(|spec| spec.ttl_seconds_after_finished = Some(0));
    let job = cx.manager.create(draft).await?;
    let completed = Condition {
        type_: ConditionType::Completed.to_string(),
        status: "True".into(),
        reason: Reason::AllJobsCompleted.to_string(),
        message: "run elsewhere".into(),
        last_transition_time: api_time(Timestamp::now()),
        observed_generation: None,
    };
    let status = Some(JobSetStatus {
        conditions: vec![completed],
        restarts: Some(2),
        restarts_count_towards_max: Some(1),
        terminal_state: Some(ConditionType::Completed.to_string()),
        replicated_jobs_status: vec![ReplicatedJobStatus {
            name: "workers".into(),
            succeeded: Some(1),
            active: Some(0),
            ready: Some(0),
            failed: Some(0),
            suspended: Some(0),
            ..ReplicatedJobStatus::default()
        }],
        ..JobSetStatus::default()
    });

    job.cast::<JobSet>().edit_status(|set| set.status.clone_from(&status)).await?;

    nothing_is_made_for(Kind::JobSet, &[&job]).await?;
    job.never_deleted().await?;
    let set = job.cast().is(has("status", |set: &JobSet| set.status.clone(), status)).await?;
    assert_snapshot!(conditions_of(&set), @"Completed: True/AllJobsCompleted");
    Ok(())
}

/// Only the field counts, and the old label is kept as it was sent.
#[rstest]
#[test_attr(scenario(proves = ["MBY-05"]))]
async fn old_label_has_no_effect(cx: Scenario) -> Result {
    let foreign = cx
        .manager
        .create(Kind::JobSet.build("foreign").label(OLD_LABEL, "jobset").managed_by(FOREIGN))
        .await?;
    let ours = cx.manager.create(Kind::JobSet.build("ours").label(OLD_LABEL, "other-controller")).await?;

    ours.pods().one(active()).await?;
    ours.always(has_label(OLD_LABEL, "other-controller").and(managed_by(None))).await?;
    nothing_is_made_for(Kind::JobSet, &[&foreign]).await?;
    foreign.always(has_label(OLD_LABEL, "jobset").and(status_is_empty())).await?;
    Ok(())
}
