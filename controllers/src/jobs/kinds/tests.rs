use rstest::rstest;
use serde_json::{Value, json};

use super::*;
use crate::jobs::fixtures::job;
use crate::jobs::priority::pod_class;

fn holds(type_: &str) -> Value {
    let condition = json!({
        "type": type_, "status": "True", "reason": "R", "message": "", "lastTransitionTime": "2025-01-01T00:00:00Z",
    });
    json!({"status": {"conditions": [condition]}})
}

#[rstest]
#[case::job_by_default(JobKind::Job, json!({}), &[("main", 1)])]
#[case::job_by_parallelism(JobKind::Job, json!({"spec": {"parallelism": 3, "completions": 9}}), &[("main", 3)])]
#[case::job_by_completions(JobKind::Job, json!({"spec": {"parallelism": 3, "completions": 2}}), &[("main", 2)])]
#[case::job_set(JobKind::JobSet, json!({}), &[("a", 6)])]
#[case::mpi_job(JobKind::MpiJob, json!({}), &[("launcher", 1), ("worker", 4)])]
#[case::mpi_job_without_workers(JobKind::MpiJob, json!({"spec": {"mpiReplicaSpecs": {"Worker": null}}}), &[("launcher", 1)])]
fn roles_count_the_pods_that_run_at_once(
    #[case] kind: JobKind,
    #[case] changes: Value,
    #[case] expected: &[(&str, i32)],
) {
    let mut job = job(kind, &changes);
    assert_eq!(
        job.pod_sets().iter().map(|pod_set| (pod_set.name, pod_set.count)).collect::<Vec<_>>(),
        expected
    );
    assert_eq!(job.templates_mut().len(), expected.len());
}

#[rstest]
#[case::job_complete(JobKind::Job, "Complete", Some(Reason::Succeeded))]
#[case::job_failed(JobKind::Job, "Failed", Some(Reason::Failed))]
#[case::job_still_stopping_its_pods(JobKind::Job, "FailureTarget", None)]
#[case::job_set_completed(JobKind::JobSet, "Completed", Some(Reason::Succeeded))]
#[case::job_set_failed(JobKind::JobSet, "Failed", Some(Reason::Failed))]
#[case::mpi_job_succeeded(JobKind::MpiJob, "Succeeded", Some(Reason::Succeeded))]
#[case::mpi_job_failed(JobKind::MpiJob, "Failed", Some(Reason::Failed))]
#[case::mpi_job_running(JobKind::MpiJob, "Running", None)]
fn a_terminal_condition_ends_the_job(
    #[case] kind: JobKind,
    #[case] condition: &str,
    #[case] expected: Option<Reason>,
) {
    assert_eq!(job(kind, &holds(condition)).outcome().map(|outcome| outcome.reason), expected);
}

#[rstest]
#[case::enough_work_left(3, Some(5), json!({"succeeded": 2}), 0)]
#[case::less_work_than_pods(3, Some(5), json!({"succeeded": 3}), 1)]
#[case::fewer_completions_than_parallelism(9, Some(3), json!({"succeeded": 1}), 1)]
#[case::work_queue(3, None, json!({"succeeded": 2}), 2)]
#[case::failed_indexes_never_rerun(5, Some(5), json!({"succeeded": 1, "failedIndexes": "0,2-3"}), 4)]
#[case::single_pod(1, Some(1), json!({"succeeded": 1}), 0)]
fn a_job_spares_the_pods_it_has_no_work_for(
    #[case] parallelism: i32,
    #[case] completions: Option<i32>,
    #[case] status: Value,
    #[case] expected: i32,
) {
    let changes = json!({"spec": {"parallelism": parallelism, "completions": completions}, "status": status});
    let spare = job(JobKind::Job, &changes).reclaimable_pods();
    assert_eq!(spare.iter().map(|pods| pods.count).sum::<i32>(), expected);
}

#[test]
fn a_job_set_spares_the_pods_of_its_completed_jobs() {
    let changes = json!({"status": {"replicatedJobsStatus": [{"name": "a", "succeeded": 1, "active": 1}]}});
    let spare = job(JobKind::JobSet, &changes).reclaimable_pods();
    assert_eq!(spare, [ReclaimablePod { name: "a".to_owned(), count: 3 }]);
}

#[rstest]
#[case::from_a_template(json!({}), "of-workers")]
#[case::from_the_run_policy(json!({"schedulingPolicy": {"priorityClass": "of-job"}}), "of-job")]
fn an_mpi_job_names_its_priority_class(#[case] run_policy: Value, #[case] expected: &str) {
    let worker = json!({"template": {"spec": {"priorityClassName": "of-workers"}}});
    let changes = json!({"spec": {"runPolicy": run_policy, "mpiReplicaSpecs": {"Worker": worker}}});
    assert_eq!(pod_class(&*job(JobKind::MpiJob, &changes)), Some(expected));
}

#[rstest]
#[case::job("batch/v1", "Job", Some(JobKind::Job))]
#[case::older_version("kubeflow.org/v1", "MPIJob", Some(JobKind::MpiJob))]
#[case::same_kind_in_another_group("batch.volcano.sh/v1alpha1", "Job", None)]
#[case::cron_job("batch/v1", "CronJob", None)]
fn owners_are_known_by_group_and_kind(
    #[case] api_version: String,
    #[case] kind: String,
    #[case] expected: Option<JobKind>,
) {
    assert_eq!(JobKind::of(&OwnerReference { api_version, kind, ..OwnerReference::default() }), expected);
}
