use rstest::rstest;

use super::outcome;

#[rstest]
#[case::queued("gated", "none", "create main*1 for a")]
#[case::waits("gated", "single", "")]
#[case::admitted("gated", "single admitted", "start a in main")]
#[case::runs("running zone=main", "single admitted", "")]
#[case::deactivated_before_the_eviction_shows("gated", "single admitted inactive", "")]
#[case::selector_contradicts_the_flavor("gated zone=far", "single admitted", "finish FailedToStart")]
#[case::ungated_by_hand("unbound", "single", "stop a NotAdmitted")]
#[case::narrowed_while_waiting("gated zone=main", "single", "new pod set")]
#[case::resized_while_waiting("gated cpu=2", "single", "new pod set")]
#[case::moved_to_another_queue("gated queue=other", "single", "queue other")]
#[case::given_a_priority_class("gated class=high", "single", "prioritize like a")]
fn a_pod_starts_only_on_admission(#[case] pod: &str, #[case] workload: &str, #[case] expected: &str) {
    assert_eq!(outcome(&[&format!("alone {pod}")], workload), expected);
}

#[rstest]
#[case::succeeds("succeeded", "single admitted", "finish Succeeded")]
#[case::fails("failed", "single admitted", "finish Failed")]
#[case::deleted_while_waiting("gated deleted", "single", "finish OwnerNotFound")]
#[case::released_after_the_finish("failed", "single admitted finished", "release a")]
#[case::workload_released_last("failed released", "single admitted finished", "release the Workload")]
#[case::evicted("running", "single admitted preempted", "stop a WorkloadEvictedDueToPreempted")]
#[case::evicted_before_it_started("gated", "single admitted preempted", "free the quota")]
#[case::workload_deleted("gated", "single deleted", "stop a WorkloadDeleted")]
#[case::workload_vanished("running", "none", "stop a NoMatchingWorkload")]
#[case::finished_without_a_workload("succeeded", "none", "release a")]
#[case::deleted_without_a_workload("gated deleted", "none", "release a")]
#[case::failed_to_start_and_its_workload_deleted("gated released", "none", "")]
#[case::merely_labelled_as_managed("running released", "none", "")]
fn a_pod_ends_with_nothing_left_held(#[case] pod: &str, #[case] workload: &str, #[case] expected: &str) {
    assert_eq!(outcome(&[&format!("alone {pod}")], workload), expected);
}

#[rstest]
#[case::live("single admitted", "finish OwnerNotFound")]
#[case::finished("single admitted finished", "release the Workload")]
#[case::deleted("single admitted deleted", "release the Workload")]
#[case::of_another_kind("foreign admitted", "")]
#[case::prebuilt_and_waiting_for_its_pod("single owners= admitted", "")]
fn a_workload_is_let_go_once_its_pod_has_gone(#[case] workload: &str, #[case] expected: &str) {
    assert_eq!(outcome(&[], workload), expected);
}

#[rstest]
#[case::never_makes_its_own(&["gated"], "none", "")]
#[case::adopts(&["gated"], "single owners= admitted", "owners a")]
#[case::starts_once_adopted(&["gated"], "single admitted", "start a in main")]
#[case::asks_for_more(&["gated cpu=9"], "single admitted", "finish OutOfSync")]
#[case::only_one_gets_the_admission(&["running", "gated"], "single admitted", "")]
#[case::leaves_another_job_its_workload(&["gated"], "foreign admitted", "")]
fn a_pod_with_a_prebuilt_workload(#[case] pods: &[&str], #[case] workload: &str, #[case] expected: &str) {
    let pods: Vec<_> = pods.iter().map(|pod| format!("alone prebuilt {pod}")).collect();
    assert_eq!(outcome(&pods.iter().map(String::as_str).collect::<Vec<_>>(), workload), expected);
}

#[rstest]
#[case::stays_gated("gated", "admitted", "")]
#[case::finishes_by_the_mirrored_phase("gated mirrors=Succeeded", "admitted", "finish Succeeded")]
#[case::holds_quota_while_its_copy_runs("gated mirrors=Running", "admitted preempted", "")]
#[case::frees_quota_once_its_copy_is_gone("gated", "admitted preempted", "free the quota")]
fn a_pod_on_a_manager(#[case] pod: &str, #[case] workload: &str, #[case] expected: &str) {
    assert_eq!(outcome(&[&format!("alone {pod}")], &format!("dispatched single {workload}")), expected);
}
