use rstest::rstest;

use super::{MAX_POD_SETS, outcome};

#[rstest]
#[case::incomplete(&["gated"], "")]
#[case::complete(&["gated", "gated"], "create worker*2 for ab")]
#[case::two_roles(&["gated", "gated role=driver"], "create driver*1 worker*1 for ab")]
#[case::the_newest_is_too_many(&["gated", "gated", "gated older"], "create worker*2 for ca, dismiss b")]
#[case::counts_differ(&["gated", "gated total=3"], "Disagreement")]
#[case::queues_differ(&["gated", "gated queue=other"], "Disagreement")]
#[case::a_deleted_pod_does_not_count(&["gated deleted", "gated"], "release a")]
#[case::finished_before(&["succeeded", "failed"], "release a, release b")]
#[case::name_used_again(&["succeeded released", "gated", "gated"], "create worker*2 for bc")]
#[case::prebuilt(&["gated prebuilt", "gated prebuilt"], "")]
fn a_complete_group_gets_a_workload(#[case] pods: &[&str], #[case] expected: &str) {
    assert_eq!(outcome(pods, "none"), expected);
}

#[test]
fn a_group_cannot_have_more_roles_than_a_workload_has_pod_sets() {
    let pods: Vec<_> =
        (0..=MAX_POD_SETS).map(|n| format!("gated role=r{n} total={}", MAX_POD_SETS + 1)).collect();
    assert_eq!(outcome(&pods.iter().map(String::as_str).collect::<Vec<_>>(), "none"), "TooManyRoles");
}

#[rstest]
#[case::waits(&["gated", "gated"], "", "")]
#[case::admitted(&["gated", "gated"], "admitted", "start a in worker, start b in worker")]
#[case::resumed(&["unbound", "gated"], "admitted", "start b in worker")]
#[case::each_role_on_its_flavor(
    &["running", "gated", "gated role=driver"],
    "with-driver owners=a,b,c admitted",
    "start b in worker, start c in driver"
)]
#[case::one_cannot_so_none_does(&["gated", "gated zone=far"], "admitted", "finish FailedToStart")]
#[case::one_cannot_while_another_runs(&["running", "gated zone=far"], "admitted", "CannotStart")]
#[case::one_ungated_by_hand(&["unbound", "gated"], "", "stop a NotAdmitted")]
#[case::some_name_another_queue(&["gated queue=other", "gated"], "", "")]
#[case::all_name_another_queue(&["gated queue=other", "gated queue=other"], "", "queue other")]
#[case::on_a_manager(&["gated", "gated"], "dispatched admitted", "")]
#[case::name_of_another_job(&["gated", "gated deleted"], "foreign admitted", "release b, NameTaken")]
#[case::workload_of_a_predecessor(&["gated", "gated"], "owners=x,y admitted", "finish OwnerNotFound")]
#[case::first_arrival_on_a_worker(&["gated prebuilt"], "owners= admitted", "owners a")]
#[case::incomplete_on_a_worker(&["gated prebuilt"], "owners=a admitted", "start a in worker")]
fn a_group_starts_only_on_admission(#[case] pods: &[&str], #[case] workload: &str, #[case] expected: &str) {
    assert_eq!(outcome(pods, workload), expected);
}

#[rstest]
#[case::one_fails(&["failed", "running"], "admitted", "waiting True/PodsFailed")]
#[case::second_failure_changes_nothing(&["failed", "failed"], "admitted waiting", "")]
#[case::unbound_and_deleted(&["gated deleted", "gated"], "", "waiting True/PodsFailed")]
#[case::bound_and_terminating(&["running deleted", "running"], "admitted", "")]
#[case::taken_away_by_force(&["running"], "admitted", "waiting True/PodsFailed")]
#[case::replacement_becomes_an_owner_first(&["failed", "running", "gated"], "admitted waiting", "owners abc")]
#[case::then_takes_the_place(
    &["failed", "running", "gated"],
    "owners=a,b,c admitted waiting",
    "waiting False/PodsReady, release a, start c in worker"
)]
#[case::one_release_per_replacement(
    &["failed", "failed", "gated"],
    "owners=a,b,c admitted waiting",
    "release a, start c in worker"
)]
#[case::released_once_only(&["failed released", "failed", "running"], "owners=a,b,c admitted waiting", "")]
#[case::replacement_deleted_at_once(&["failed", "running", "gated deleted"], "admitted waiting", "release c")]
fn a_lost_pod_is_replaced_in_place(#[case] pods: &[&str], #[case] workload: &str, #[case] expected: &str) {
    assert_eq!(outcome(pods, workload), expected);
}

#[rstest]
#[case::full_role(&["running", "running", "gated"], "admitted", "dismiss c")]
#[case::owners_keep_their_place(&["gated", "gated", "gated older"], "", "dismiss c")]
#[case::then_released(&["running", "running", "gated deleted"], "admitted", "release c")]
#[case::successes_count(&["succeeded", "running", "gated"], "admitted one-success", "dismiss c")]
#[case::vanished_successes_count(&["running", "gated"], "owners=a admitted one-success", "dismiss b")]
#[case::terminating_counts(&["running deleted", "running", "gated"], "admitted", "dismiss c")]
#[case::vacancy_in_another_role(&["running", "running", "gated"], "with-driver admitted waiting", "dismiss c")]
#[case::unknown_role(&["failed", "running", "gated role=odd"], "admitted waiting", "UnknownRole")]
#[case::unknown_role_deleted(&["running", "running", "gated deleted role=odd"], "admitted", "release c")]
fn a_pod_without_a_place_never_starts(#[case] pods: &[&str], #[case] workload: &str, #[case] expected: &str) {
    assert_eq!(outcome(pods, workload), expected);
}

#[rstest]
#[case::stops_the_started(&["running", "gated"], "", "stop a WorkloadEvictedDueToPreempted")]
#[case::waits_to_see_the_deletion(&["unbound", "gated"], "", "stop a WorkloadEvictedDueToPreempted")]
#[case::within_the_grace_period(&["running deleted", "running deleted"], "", "again in 30s")]
#[case::past_the_grace_period(&["running overdue", "running overdue"], "", "free the quota")]
#[case::vacancies_come_with_the_release(
    &["failed deleted", "unbound deleted"],
    "",
    "free the quota, waiting True/Preempted"
)]
#[case::already_waiting(
    &["failed", "running"],
    "waiting",
    "waiting True/Preempted, stop b WorkloadEvictedDueToPreempted"
)]
#[case::replacements_stay_gated(
    &["failed deleted", "succeeded", "gated"],
    "requeued waiting one-success owners=a,b,c",
    "waiting False/PodsReady, release a"
)]
fn an_evicted_group_stops(#[case] pods: &[&str], #[case] workload: &str, #[case] expected: &str) {
    assert_eq!(outcome(pods, &format!("admitted preempted {workload}")), expected);
}

#[rstest]
#[case::one_success(&["succeeded", "running"], "", "reclaim worker*1")]
#[case::all_succeed(&["succeeded", "succeeded"], "", "finish Succeeded")]
#[case::with_a_replacement(&["failed released", "succeeded", "succeeded"], "owners=a,b,c", "finish Succeeded")]
#[case::unretriable_and_running(&["failed unretriable", "running"], "", "waiting True/PodsFailed")]
#[case::unretriable_and_all_failed(&["failed unretriable", "failed"], "", "finish Failed")]
#[case::unretriable_and_one_failed(&["failed", "succeeded unretriable"], "", "finish Failed")]
#[case::released_without_a_recount(&["succeeded deleted"], "finished", "release a")]
#[case::workload_released_last(&["succeeded released"], "finished", "release the Workload")]
#[case::deleted(&["succeeded", "gated"], "deleted", "stop a WorkloadDeleted, stop b WorkloadDeleted")]
#[case::deleted_and_stopped(&["running deleted", "gated deleted"], "deleted", "release a, release b")]
#[case::deleted_and_released(&["running deleted released"], "deleted", "release the Workload")]
fn a_group_ends_with_nothing_left_held(
    #[case] pods: &[&str],
    #[case] workload: &str,
    #[case] expected: &str,
) {
    assert_eq!(outcome(pods, &format!("admitted {workload}")), expected);
}
