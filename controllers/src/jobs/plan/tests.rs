use batch_api::kueue::PriorityClassRef;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use rstest::rstest;
use serde_json::{Value, json};
use tracing_test::traced_test;

use super::*;
use crate::jobs::fixtures::{NOW, admit, flavors, job, strings, waiting_workload};
use crate::jobs::kinds::JobKind::{self, Job, JobSet, MpiJob};
use crate::queueing::transitions::{evict, finish};
use crate::runtime::Key;

const TIME: &str = "2025-01-01T00:00:00Z";

struct World {
    job: Box<dyn QueuedJob>,
    workload: Workload,
}

impl World {
    fn waiting(kind: JobKind) -> Self {
        let job = job(kind, &json!({}));
        Self { workload: waiting_workload(&*job), job }
    }

    fn admitted(kind: JobKind) -> Self {
        let mut world = Self::waiting(kind);
        admit(&mut world.workload, "spot");
        world
    }

    fn running(kind: JobKind) -> Self {
        let mut world = Self::admitted(kind);
        assert_eq!(world.actions(), ["Start"]);
        world
    }

    /// Replaces the job by one with these changes, which keeps what starting it did.
    fn edited(mut self, changes: &Value) -> Self {
        let (was_running, directives) = (!self.job.suspended(), self.directives());
        self.job = job(self.job.job_kind(), changes);
        if was_running {
            Action::Start(directives).edit_job(&mut *self.job);
        }
        self
    }

    fn directives(&self) -> Vec<Directives> {
        self.job.pod_sets().iter().map(|pod_set| Directives::of(pod_set.template)).collect()
    }

    /// Takes actions until there is none, or one that does more than edit the job or the Workload's status.
    fn actions(&mut self) -> Vec<&'static str> {
        let mut names = Vec::new();
        while let Some(action) = plan(&*self.job, Some(&self.workload), &flavors) {
            names.push((&action).into());
            assert!(names.len() < 10, "the decisions go round in circles: {names:?}");
            action.log(self.job.job_kind(), &Key::from_meta(self.job.object_meta()));
            if !action.edit_job(&mut *self.job) && !action.edit_status(&mut self.workload, NOW) {
                break;
            }
        }
        names
    }
}

fn complete() -> Value {
    json!({"status": {"conditions": [{"type": "Complete", "status": "True"}]}})
}

fn prebuilt() -> Value {
    json!({"metadata": {"annotations": { names::PREBUILT_WORKLOAD_NAME: "workload" }}})
}

fn template(changes: &Value) -> Value {
    json!({"spec": {"template": changes}})
}

#[rstest]
#[case::new(json!({}), Some("CreateWorkload"))]
#[case::unsuspended(json!({"spec": {"suspend": false}}), Some("Suspend"))]
#[case::finished(complete(), None)]
#[case::being_deleted(json!({"metadata": {"deletionTimestamp": TIME}}), None)]
#[case::pods_still_running(json!({"status": {"active": 1}}), None)]
#[case::stale_remote_count(json!({"spec": {"managedBy": names::MULTIKUEUE_CONTROLLER}, "status": {"active": 1}}), Some("CreateWorkload"))]
#[case::prebuilt_workload_missing(prebuilt(), None)]
fn a_job_without_a_workload(#[case] changes: Value, #[case] expected: Option<&str>) {
    assert_eq!(plan(&*job(Job, &changes), None, &flavors).map(<&str>::from), expected);
}

#[rstest]
#[case::untouched(json!({}), &[])]
#[case::unsuspended(json!({"spec": {"suspend": false}}), &["Suspend"])]
#[case::other_queue(json!({"metadata": {"labels": { names::QUEUE_NAME_LABEL: "b" }}}), &["UpdateWorkload"])]
#[case::other_priority(json!({"metadata": {"labels": { names::PRIORITY_CLASS_LABEL: "b" }}}), &["UpdatePriority"])]
#[case::other_count(json!({"spec": {"parallelism": 2}}), &["UpdateWorkload"])]
#[case::other_selector(template(&json!({"spec": {"nodeSelector": {"a": "b"}}})), &["UpdateWorkload"])]
#[case::new_toleration(template(&json!({"spec": {"tolerations": [{"key": "a"}]}})), &["UpdateWorkload"])]
#[case::new_pod_label(template(&json!({"metadata": {"labels": {"a": "b"}}})), &["UpdateWorkload"])]
#[case::labels_of_the_api_server(template(&json!({"metadata": {"labels": {"job-name": "a"}}})), &[])]
#[case::copied_from_a_running_job(template(&json!({"metadata": {"labels": { names::POD_SET_LABEL: "a" }}})), &["Restore"])]
fn a_waiting_workload_follows_its_job(#[case] changes: Value, #[case] expected: &[&str]) {
    assert_eq!(World::waiting(Job).edited(&changes).actions(), expected);
}

#[rstest]
#[case::untouched(json!({}), &["Start"])]
#[case::unsuspended_just_before(json!({"spec": {"suspend": false}}), &["Suspend", "Start"])]
#[case::ran_before(json!({"status": {"startTime": TIME}}), &["ClearStartTime", "Start"])]
#[case::new_pod_label(template(&json!({"metadata": {"labels": {"a": "b"}}})), &["Start"])]
#[case::other_selector(template(&json!({"spec": {"nodeSelector": {"a": "b"}}})), &["DeleteWorkload"])]
#[case::other_queue(json!({"metadata": {"labels": { names::QUEUE_NAME_LABEL: "b" }}}), &["DeleteWorkload"])]
fn an_admitted_job_starts_unless_it_changed(#[case] changes: Value, #[case] expected: &[&str]) {
    assert_eq!(World::admitted(Job).edited(&changes).actions(), expected);
}

#[rstest]
#[case::untouched(json!({}), &[])]
#[case::completes(complete(), &["Finish", "RemoveFinalizer"])]
#[case::is_deleted(json!({"metadata": {"deletionTimestamp": TIME}}), &["Finish", "RemoveFinalizer"])]
#[case::grows(json!({"spec": {"parallelism": 2}}), &["Suspend", "Restore", "DeleteWorkload"])]
fn a_running_job(#[case] changes: Value, #[case] expected: &[&str]) {
    assert_eq!(World::running(Job).edited(&changes).actions(), expected);
}

#[rstest]
#[case::job(Job, json!({"status": {"startTime": TIME}}), &["Suspend", "ClearStartTime", "Restore", "ReleaseQuota"])]
#[case::job_set(JobSet, json!({}), &["Suspend", "ReleaseQuota"])]
#[case::mpi_job(MpiJob, json!({}), &["Suspend", "ReleaseQuota"])]
#[case::job_with_pods(Job, json!({"status": {"active": 1}}), &["Suspend", "Restore"])]
#[case::job_set_with_pods(JobSet, json!({"status": {"replicatedJobsStatus": [{"name": "a", "active": 1}]}}), &["Suspend"])]
#[case::mpi_job_with_pods(MpiJob, json!({"status": {"replicaStatuses": {"Worker": {"active": 1}}}}), &["Suspend"])]
fn an_evicted_job_is_restored_before_its_quota_is_released(
    #[case] kind: JobKind,
    #[case] changes: Value,
    #[case] expected: &[&str],
) {
    let mut world = World::running(kind).edited(&changes);
    evict(&mut world.workload, Reason::Preempted, "", NOW);

    assert_eq!(world.actions(), expected);
    assert_eq!(world.directives(), World::waiting(kind).directives());
}

#[rstest]
fn a_second_admission_leaves_nothing_of_the_first(#[values(Job, JobSet, MpiJob)] kind: JobKind) {
    let mut world = World::running(kind);
    evict(&mut world.workload, Reason::Preempted, "", NOW);
    world.actions();
    admit(&mut world.workload, "gpu");

    assert_eq!(world.actions(), ["Start"]);
    for directives in world.directives() {
        assert_eq!(directives.node_selector, strings(&[("disk", "ssd"), ("gpu", "yes")]));
        assert_eq!(directives.tolerations.len(), 1);
    }
}

#[test]
fn a_job_suspended_by_hand_resumes_with_its_start_time() {
    let mut world = World::running(Job).edited(&json!({"status": {"startTime": TIME}}));
    world.job.set_suspended(true);
    assert_eq!(world.actions(), ["Start"]);
}

#[test]
fn a_deleted_workload_is_held_until_its_job_is_restored() {
    let mut world = World::running(Job);
    world.workload.metadata.deletion_timestamp = Some(Time(NOW));
    assert_eq!(world.actions(), ["Suspend", "Restore", "RemoveFinalizer"]);
}

#[test]
fn an_inactive_workload_neither_starts_nor_is_replaced() {
    let mut world = World::admitted(Job).edited(&json!({"spec": {"parallelism": 2}}));
    world.workload.spec.active = false;
    assert_eq!(world.actions(), [""; 0]);
}

#[test]
fn a_reserved_workload_keeps_its_kind_of_priority_class() {
    let labels = json!({"metadata": {"labels": { names::PRIORITY_CLASS_LABEL: "high" }}});
    let mut world = World::running(Job).edited(&labels);
    assert_eq!(world.actions(), [""; 0]);

    world.workload.spec.priority_class_ref = Some(PriorityClassRef::workload_priority_class("low"));
    assert_eq!(world.actions(), ["UpdatePriority"]);
}

#[test]
fn spare_pods_are_reported_once() {
    let status = json!({"status": {"replicatedJobsStatus": [{"name": "a", "succeeded": 1}]}});
    let mut world = World::running(JobSet).edited(&status);
    assert_eq!(world.actions(), ["Reclaim"]);
    assert_eq!(world.workload.reclaimable("a"), 3);
}

#[test]
fn a_prebuilt_workload_is_adopted() {
    let mut world = World::admitted(Job).edited(&prebuilt());
    world.workload.metadata.owner_references = None;
    assert_eq!(world.actions(), ["AdoptWorkload"]);
}

#[test]
fn a_prebuilt_workload_of_another_size_ends_out_of_sync() {
    let mut world = World::admitted(Job).edited(&prebuilt());
    world.workload.spec.pod_sets[0].count = 2;
    assert_eq!(world.actions(), ["Finish", "RemoveFinalizer"]);
    assert_eq!(world.workload.reason(ConditionType::Finished), Some(Reason::OutOfSync));
}

#[rstest]
#[case::left_alone(json!({}), &[])]
#[case::unsuspended(json!({"spec": {"suspend": false}}), &["Suspend"])]
#[case::repaired(template(&json!({"spec": {"nodeSelector": null}})), &["DeleteWorkload"])]
fn a_job_that_failed_to_start(#[case] changes: Value, #[case] expected: &[&str]) {
    let mut world = World::admitted(Job).edited(&changes);
    finish(&mut world.workload, Reason::FailedToStart, "", NOW);
    world.workload.metadata.finalizers = None;
    assert_eq!(world.actions(), expected);
}

#[rstest]
#[case::owner_admitted(Some(World::admitted(JobSet)), false)]
#[case::owner_waiting(Some(World::waiting(JobSet)), true)]
#[case::owner_without_workload(None, true)]
fn a_child_runs_only_under_an_admitted_owner(#[case] owner: Option<World>, #[case] is_suspended: bool) {
    let child = job(Job, &json!({"spec": {"suspend": false}}));
    let workloads = Vec::from_iter(owner.map(|owner| Arc::new(owner.workload)));
    assert_eq!(plan_for_child(&*child, &workloads).is_some(), is_suspended);
}

#[test]
#[traced_test]
fn operators_are_told_why_a_job_stopped() {
    let mut world = World::running(Job);
    evict(&mut world.workload, Reason::Preempted, "", NOW);
    world.actions();

    assert!(logs_contain(r#"job started kind=Job namespace="team" name="train""#));
    assert!(logs_contain(
        r#"job suspended kind=Job namespace="team" name="train" cause=its Workload is evicted"#
    ));
}

#[test]
#[traced_test]
fn operators_are_told_why_a_job_cannot_start() {
    let mut world = World::waiting(Job);
    admit(&mut world.workload, "hdd");

    assert_eq!(world.actions(), ["Finish", "RemoveFinalizer"]);
    assert!(world.job.suspended());
    assert!(logs_contain("job cannot start"));
    assert!(logs_contain("nodeSelector key disk"));
}
