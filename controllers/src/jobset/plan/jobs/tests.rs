use kube::ResourceExt;
use rstest::rstest;
use serde_json::json;

use super::super::status;
use super::*;
use crate::jobset::fixtures::State::{self, Complete, Failed, Pending, Ready, Stopped, Stopping, Waiting};
use crate::jobset::fixtures::{POD, after_leader, children, edited, in_order, job_set};

fn described(job_set: &JobSet, children: &[Arc<Job>]) -> String {
    let describe = |action| match action {
        Action::CreateJob(job) => format!("create {}", job.name_any()),
        Action::DeleteJob(job) => format!("delete {}", job.name_any()),
        Action::ClearStartTime(job) => format!("forget {}", job.name_any()),
        Action::PatchJob { edited, .. } if edited.is_suspended() => {
            format!("suspend {}", edited.name_any())
        }
        Action::PatchJob { edited, .. } => format!("resume {}", edited.name_any()),
        Action::CreateService(_) | Action::DeleteJobSet => unreachable!("not about a Job"),
    };
    actions(job_set, children).into_iter().map(describe).collect::<Vec<_>>().join(", ").replace("train-", "")
}

fn suspended(job_set: &JobSet) -> JobSet {
    edited(job_set, "/spec/suspend", json!(true))
}

fn selecting(selector: serde_json::Value) -> JobSet {
    edited(&job_set(), &format!("{POD}/nodeSelector"), selector)
}

#[rstest]
#[case::running(job_set(), [Ready, Pending, Complete], "")]
#[case::suspended(suspended(&job_set()), [Ready, Waiting, Complete], "suspend leader-0")]
#[case::resumed_unchanged(job_set(), [Stopped, Waiting, Complete], "resume leader-0, resume workers-0")]
#[case::changed_behind_our_back(selecting(json!({ "a": "b" })), [Ready; 3], "suspend leader-0")]
#[case::changed_while_pods_remain(selecting(json!({ "a": "b" })), [Stopping, Ready, Ready], "")]
#[case::changed_after_a_run(selecting(json!({ "a": "b" })), [Stopped, Ready, Ready], "forget leader-0")]
#[case::changed_before_any_run(selecting(json!({ "a": "b" })), [Waiting, Ready, Ready], "resume leader-0")]
#[case::restarted(
    edited(&job_set(), "/status", json!({ "restarts": 1 })),
    [Complete, Failed, Ready],
    "delete leader-0, delete workers-0, delete workers-1"
)]
fn jobs_follow_their_job_set(#[case] now: JobSet, #[case] states: [State; 3], #[case] expected: &str) {
    assert_eq!(described(&now, &children(&job_set(), states)), expected);
}

#[rstest]
#[case::in_order_at_first(in_order(), None, "create leader-0")]
#[case::in_order_not_ready(in_order(), Some(Pending), "")]
#[case::in_order_ready(in_order(), Some(Ready), "create workers-0, create workers-1")]
#[case::in_order_complete(in_order(), Some(Complete), "create workers-0, create workers-1")]
#[case::in_order_suspended(suspended(&in_order()), Some(Waiting), "create workers-0, create workers-1")]
#[case::dependency_at_first(after_leader("Ready"), None, "create leader-0")]
#[case::dependency_ready(after_leader("Ready"), Some(Ready), "create workers-0, create workers-1")]
#[case::dependency_past_ready(after_leader("Ready"), Some(Complete), "create workers-0, create workers-1")]
#[case::dependency_only_ready(after_leader("Complete"), Some(Ready), "")]
#[case::dependency_complete(after_leader("Complete"), Some(Complete), "create workers-0, create workers-1")]
#[case::dependency_suspended(suspended(&after_leader("Ready")), Some(Waiting), "")]
#[case::dependency_without_replicas(
    edited(&after_leader("Complete"), "/spec/replicatedJobs/0/replicas", json!(0)),
    None,
    "create workers-0, create workers-1"
)]
fn jobs_are_created_in_their_turn(
    #[case] job_set: JobSet,
    #[case] leader: Option<State>,
    #[case] expected: &str,
) {
    let leader = leader.map(|state| Arc::clone(&children(&job_set, [state; 3])[0]));
    assert_eq!(described(&job_set, leader.as_slice()), expected);
}

#[rstest]
#[case::at_first([Stopped; 3], "resume leader-0")]
#[case::a_stale_count_of_ready_pods([Stopping, Stopped, Stopped], "resume leader-0")]
#[case::in_their_turn([Ready, Stopped, Stopped], "resume workers-0, resume workers-1")]
#[case::none_is_stopped_again([Pending, Ready, Ready], "")]
fn jobs_are_resumed_in_their_turn(
    #[values(in_order(), after_leader("Ready"))] job_set: JobSet,
    #[case] states: [State; 3],
    #[case] expected: &str,
) {
    assert_eq!(described(&job_set, &children(&job_set, states)), expected);
}

#[test]
fn a_job_of_an_earlier_attempt_meets_no_dependency() {
    let first = after_leader("Complete");
    let restarted = edited(&first, "/status", json!({ "restarts": 1 }));
    assert_eq!(described(&restarted, &children(&first, [Complete; 3])[..1]), "delete leader-0");
}

#[test]
fn a_missing_job_is_made_only_until_the_end() {
    let jobs = children(&job_set(), [Failed, Ready, Ready]);
    assert_eq!(described(&job_set(), &jobs[..2]), "create workers-1");
    let failed = status::updated(&job_set(), &jobs, Timestamp::UNIX_EPOCH);
    assert_eq!(described(&failed, &jobs[..2]), "delete workers-0");
}

#[test]
fn a_huge_job_set_is_made_in_rounds() {
    let huge = edited(&job_set(), "/spec/replicatedJobs/1/replicas", json!(i32::MAX));
    assert_eq!(actions(&huge, &[]).len(), CREATIONS_AT_ONCE);
}

#[test]
fn a_resumed_job_trades_inherited_directives_and_keeps_its_own() {
    let [leader, ..] = children(&selecting(json!({ "pool": "x" })), [Waiting; 3]);
    let leader = Arc::new(edited(&*leader, "/spec/template/spec/nodeSelector/policy", json!("on")));

    let actions = actions(&selecting(json!({ "zone": "y" })), &[Arc::clone(&leader)]);
    let Some(Action::PatchJob { edited, .. }) = actions.into_iter().next() else {
        panic!("not resumed");
    };

    let [before, after] = [&*leader, &*edited].map(|job| json!(job.spec.as_ref().unwrap().template));
    assert_eq!(after["spec"]["nodeSelector"], json!({ "policy": "on", "zone": "y" }));
    assert_eq!(after["metadata"], before["metadata"]);
}

#[rstest]
#[case::running([Ready; 3], 20, None)]
#[case::finished([Complete; 3], 20, Some(10))]
#[case::overdue([Complete; 3], 31, Some(0))]
fn the_time_to_live_runs_from_the_end(
    #[case] states: [State; 3],
    #[case] now: i64,
    #[case] left: Option<u64>,
) {
    let job_set = edited(&job_set(), "/spec/ttlSecondsAfterFinished", json!(30));
    let job_set = status::updated(&job_set, &children(&job_set, states), Timestamp::UNIX_EPOCH);
    assert_eq!(time_to_live(&job_set, Timestamp::from_second(now).unwrap()), left.map(Duration::from_secs));
}
