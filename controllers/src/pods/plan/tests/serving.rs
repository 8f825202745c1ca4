use rstest::rstest;

use super::outcome;

#[rstest]
#[case::the_first_pod_stands_for_all(&["gated fast total=5"], "none", "create worker*5 for a")]
#[case::whatever_the_others_are(&["gated fast", "gated fast role=driver"], "none", "create worker*2 for ab")]
#[case::one_too_many(&["gated fast", "gated fast", "gated fast"], "none", "create worker*2 for ab, dismiss c")]
#[case::starts_alone(&["gated fast"], "owners=a admitted", "start a in worker")]
#[case::one_is_lost(&["failed fast", "running fast"], "admitted", "")]
#[case::all_are_lost(&["failed fast", "failed fast"], "admitted", "waiting True/PodsFailed")]
fn fast_admission_needs_one_pod(#[case] pods: &[&str], #[case] workload: &str, #[case] expected: &str) {
    assert_eq!(outcome(pods, workload), expected);
}

#[rstest]
#[case::nothing_is_reclaimed(&["succeeded serving", "running serving"], "", "")]
#[case::never_finishes(&["succeeded serving", "succeeded serving"], "", "")]
#[case::a_lost_pod_is_held(&["failed deleted serving", "running serving"], "", "waiting True/PodsFailed")]
#[case::evicted_and_one_stopped(
    &["failed deleted serving", "running deleted serving"],
    "preempted waiting",
    "waiting True/Preempted, release a, again in 30s"
)]
#[case::evicted_and_both_stopped(
    &["succeeded deleted serving", "unbound deleted serving"],
    "preempted requeued",
    "waiting True/Preempted, release a, release b"
)]
fn a_serving_group_never_ends(#[case] pods: &[&str], #[case] workload: &str, #[case] expected: &str) {
    assert_eq!(outcome(pods, &format!("admitted {workload}")), expected);
}

#[rstest]
#[case::gets_a_workload("gated", "none", "create main*1 for a")]
#[case::starts("gated", "single admitted", "start a in main")]
#[case::is_evicted("running", "single admitted preempted", "stop a WorkloadEvictedDueToPreempted")]
#[case::runs_unaccounted("running", "none", "stop a NoMatchingWorkload")]
#[case::has_ended("failed", "none", "")]
fn a_deployments_pod_needs_no_finalizer(#[case] pod: &str, #[case] workload: &str, #[case] expected: &str) {
    assert_eq!(outcome(&[&format!("{pod} alone parented")], workload), expected);
}

#[rstest]
#[case::no_pod_yet(&[], "owners= of-statefulset admitted", "")]
#[case::the_first_pod_joins(&["gated"], "owners= of-statefulset admitted", "owners Sa")]
#[case::and_starts_alone(&["gated"], "owners=a of-statefulset admitted", "start a in worker")]
#[case::all_pods_have_gone(&[], "of-statefulset admitted", "")]
#[case::a_namesake_replaces_its_owner(&["gated uid=new", "running"], "of-statefulset admitted", "owners Sba")]
#[case::a_lost_pod_is_not_awaited(&["failed", "running"], "of-statefulset admitted", "")]
#[case::one_too_many_stays_gated(&["running", "running", "gated"], "of-statefulset admitted", "")]
#[case::evicted_with_no_pod_left(&[], "of-statefulset admitted preempted", "free the quota")]
#[case::deleted(&["running", "gated"], "of-statefulset admitted deleted", "stop a WorkloadDeleted")]
#[case::deleted_and_stopped(&["running deleted", "gated"], "of-statefulset deleted", "release the Workload")]
#[case::orphaned_and_empty(&[], "admitted", "finish OwnerNotFound")]
fn a_stateful_sets_workload_outlives_its_pods(
    #[case] pods: &[&str],
    #[case] workload: &str,
    #[case] expected: &str,
) {
    let pods: Vec<_> = pods.iter().map(|words| format!("{words} parented prebuilt serving fast")).collect();
    assert_eq!(outcome(&pods.iter().map(String::as_str).collect::<Vec<_>>(), workload), expected);
}
