use batch_api::kueue::{ConditionType, Conditioned, PriorityClassRef, Reason, names};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use rstest::rstest;
use serde_json::{Value, json};
use tracing_test::traced_test;

use super::*;
use crate::jobs::directives::Directives;
use crate::jobs::fixtures::{NOW, admit, flavors, job, strings, waiting_workload};
use crate::jobs::kinds::PodSetError;
use crate::queueing::transitions::{evict, finish};
use crate::runtime::Key;

const JOB: &str = "job";
const JOB_SET: &str = "job_set";
const MPI_JOB: &str = "mpi_job";
const TIME: &str = "2025-01-01T00:00:00Z";

struct World {
    job: Job,
    workload: Workload,
}

impl World {
    fn waiting(kind: &str) -> Self {
        let job = job(kind, &json!({}));
        Self { workload: waiting_workload(&job), job }
    }

    fn admitted(kind: &str) -> Self {
        let mut world = Self::waiting(kind);
        admit(&mut world.workload, "spot");
        world
    }

    fn running(kind: &str) -> Self {
        let mut world = Self::admitted(kind);
        assert_eq!(world.actions(), ["Start"]);
        world
    }

    /// Replaces the job by one with these changes, which keeps what starting it did.
    fn edited(mut self, changes: &Value) -> Self {
        let (was_running, directives) = (!self.job.is_suspended(), self.directives());
        self.job = job(&self.job.kind.file.name, changes);
        if was_running {
            Action::Start(directives).edit_job(&mut self.job);
        }
        self
    }

    fn directives(&self) -> Vec<Directives> {
        self.job.pod_sets().iter().map(|pod_set| pod_set.directives.clone()).collect()
    }

    /// Takes actions until there is none, or one that does more than edit the job or the Workload's status.
    fn actions(&mut self) -> Vec<&'static str> {
        let mut names = Vec::new();
        while let Some(action) = queued::plan(&self.job, Some(&self.workload), &flavors) {
            names.push((&action).into());
            assert!(names.len() < 10, "the plans go round in circles: {names:?}");
            action.log(&self.job.kind.resource.kind, &Key::from_meta(self.job.meta()));
            if !action.edit_job(&mut self.job) && !action.edit_status(&mut self.workload, NOW) {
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
    assert_eq!(queued::plan(&job(JOB, &changes), None, &flavors).map(<&str>::from), expected);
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
    assert_eq!(World::waiting(JOB).edited(&changes).actions(), expected);
}

#[rstest]
#[case::untouched(json!({}), &["Start"])]
#[case::unsuspended_just_before(json!({"spec": {"suspend": false}}), &["Suspend", "Start"])]
#[case::ran_before(json!({"status": {"startTime": TIME}}), &["ClearStartTime", "Start"])]
#[case::new_pod_label(template(&json!({"metadata": {"labels": {"a": "b"}}})), &["Start"])]
#[case::other_selector(template(&json!({"spec": {"nodeSelector": {"a": "b"}}})), &["DeleteWorkload"])]
#[case::other_queue(json!({"metadata": {"labels": { names::QUEUE_NAME_LABEL: "b" }}}), &["DeleteWorkload"])]
fn an_admitted_job_starts_unless_it_changed(#[case] changes: Value, #[case] expected: &[&str]) {
    assert_eq!(World::admitted(JOB).edited(&changes).actions(), expected);
}

#[rstest]
#[case::untouched(json!({}), &[])]
#[case::completes(complete(), &["Finish", "RemoveFinalizer"])]
#[case::is_deleted(json!({"metadata": {"deletionTimestamp": TIME}}), &["Finish", "RemoveFinalizer"])]
#[case::grows(json!({"spec": {"parallelism": 2}}), &["Suspend", "Restore", "DeleteWorkload"])]
fn a_running_job(#[case] changes: Value, #[case] expected: &[&str]) {
    assert_eq!(World::running(JOB).edited(&changes).actions(), expected);
}

#[rstest]
#[case::job(JOB, json!({"status": {"startTime": TIME}}), &["Suspend", "ClearStartTime", "Restore", "ReleaseQuota"])]
#[case::job_set(JOB_SET, json!({}), &["Suspend", "ReleaseQuota"])]
#[case::mpi_job(MPI_JOB, json!({}), &["Suspend", "ReleaseQuota"])]
#[case::job_with_pods(JOB, json!({"status": {"active": 1}}), &["Suspend", "Restore"])]
#[case::job_set_with_pods(JOB_SET, json!({"status": {"replicatedJobsStatus": [{"name": "a", "active": 1}]}}), &["Suspend"])]
#[case::mpi_job_with_pods(MPI_JOB, json!({"status": {"replicaStatuses": {"Worker": {"active": 1}}}}), &["Suspend"])]
fn an_evicted_job_is_restored_before_its_quota_is_released(
    #[case] kind: &str,
    #[case] changes: Value,
    #[case] expected: &[&str],
) {
    let mut world = World::running(kind).edited(&changes);
    evict(&mut world.workload, Reason::Preempted, "", NOW);

    assert_eq!(world.actions(), expected);
    assert_eq!(world.directives(), World::waiting(kind).directives());
}

#[rstest]
fn a_second_admission_leaves_nothing_of_the_first(#[values(JOB, JOB_SET, MPI_JOB)] kind: &str) {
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
    let mut world = World::running(JOB).edited(&json!({"status": {"startTime": TIME}}));
    world.job.set_suspended(true);
    assert_eq!(world.actions(), ["Start"]);
}

#[test]
fn a_deleted_workload_is_held_until_its_job_is_restored() {
    let mut world = World::running(JOB);
    world.workload.metadata.deletion_timestamp = Some(Time(NOW));
    assert_eq!(world.actions(), ["Suspend", "Restore", "RemoveFinalizer"]);
}

#[test]
fn an_inactive_workload_neither_starts_nor_is_replaced() {
    let mut world = World::admitted(JOB).edited(&json!({"spec": {"parallelism": 2}}));
    world.workload.spec.active = false;
    assert_eq!(world.actions(), [""; 0]);
}

#[test]
fn a_reserved_workload_keeps_its_kind_of_priority_class() {
    let labels = json!({"metadata": {"labels": { names::PRIORITY_CLASS_LABEL: "high" }}});
    let mut world = World::running(JOB).edited(&labels);
    assert_eq!(world.actions(), [""; 0]);

    world.workload.spec.priority_class_ref = Some(PriorityClassRef::workload_priority_class("low"));
    assert_eq!(world.actions(), ["UpdatePriority"]);
}

#[test]
fn spare_pods_are_reported_once() {
    let status = json!({"status": {"replicatedJobsStatus": [{"name": "a", "succeeded": 1}]}});
    let mut world = World::running(JOB_SET).edited(&status);
    assert_eq!(world.actions(), ["Reclaim"]);
    assert_eq!(world.workload.reclaimable("a"), 3);
}

#[test]
fn a_prebuilt_workload_is_adopted() {
    let mut world = World::admitted(JOB).edited(&prebuilt());
    world.workload.metadata.owner_references = None;
    assert_eq!(world.actions(), ["AdoptWorkload"]);
}

#[test]
fn a_prebuilt_workload_of_another_size_ends_out_of_sync() {
    let mut world = World::admitted(JOB).edited(&prebuilt());
    world.workload.spec.pod_sets[0].count = 2;
    assert_eq!(world.actions(), ["Finish", "RemoveFinalizer"]);
    assert_eq!(world.workload.reason(ConditionType::Finished), Some(Reason::OutOfSync));
}

#[rstest]
#[case::left_alone(json!({}), &[])]
#[case::unsuspended(json!({"spec": {"suspend": false}}), &["Suspend"])]
#[case::repaired(template(&json!({"spec": {"nodeSelector": null}})), &["DeleteWorkload"])]
fn a_job_that_failed_to_start(#[case] changes: Value, #[case] expected: &[&str]) {
    let mut world = World::admitted(JOB).edited(&changes);
    finish(&mut world.workload, Reason::FailedToStart, "", NOW);
    world.workload.metadata.finalizers = None;
    assert_eq!(world.actions(), expected);
}

#[rstest]
#[case::owner_admitted(Some(World::admitted(JOB_SET)), false)]
#[case::owner_waiting(Some(World::waiting(JOB_SET)), true)]
#[case::owner_without_workload(None, true)]
fn a_child_runs_only_under_an_admitted_owner(#[case] owner: Option<World>, #[case] is_suspended: bool) {
    let child = job(JOB, &json!({"spec": {"suspend": false}}));
    let workloads = Vec::from_iter(owner.map(|owner| Arc::new(owner.workload)));
    assert_eq!(plan_for_child(&child, &workloads).is_some(), is_suspended);
}

#[test]
#[traced_test]
fn operators_are_told_why_a_job_stopped() {
    let mut world = World::running(JOB);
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
    let mut world = World::waiting(JOB);
    admit(&mut world.workload, "hdd");

    assert_eq!(world.actions(), ["Finish", "RemoveFinalizer"]);
    assert!(world.job.is_suspended());
    assert!(logs_contain("job cannot start"));
    assert!(logs_contain("nodeSelector key disk"));
}

#[rstest]
#[case::pytorch_job("pytorch_job", &["Start"])]
#[case::tf_job("tf_job", &["Start"])]
#[case::ray_job("ray_job", &["Start"])]
#[case::ray_cluster("ray_cluster", &["Start"])]
#[case::app_wrapper("app_wrapper", &["Start"])]
#[case::train_job("train_job", &["Inject", "Start"])]
fn an_evicted_job_keeps_its_quota_while_active_and_ends_as_it_was_submitted(
    #[case] kind: &str,
    #[case] start: &[&str],
) {
    let mut world = World::admitted(kind);
    let (states, submitted) = (world.job.kind.file.status.clone(), world.job.clone());
    assert_eq!(world.actions(), start);
    assert!(world.directives().iter().all(|it| it.node_selector["spot"] == "yes"));

    world.job.data_mut()["status"] = states.running.write.unwrap();
    evict(&mut world.workload, Reason::Preempted, "", NOW);
    assert_eq!(world.actions(), ["Suspend"]);

    json_patch::merge(&mut world.job.data_mut()["status"], &states.suspended.unwrap().write);
    assert_eq!(world.actions().last(), Some(&"ReleaseQuota"));
    let [before, after] = [&submitted, &world.job].map(|job| job.object.data["spec"].to_string());
    assert_eq!(after.replace(r#""metadata":{},"#, ""), before);
}

#[test]
fn a_train_job_outlives_its_runtime_but_does_not_start_without_it() {
    let mut world = World::admitted("train_job");
    let missing = PodSetError::MissingCompanion { kind: "TrainingRuntime".into(), name: "$job".into() };
    world.job = world.job.beside(&[]);
    assert_eq!(
        queued::plan(&world.job, Some(&world.workload), &flavors),
        Some(Action::AwaitPodSets(missing))
    );

    world.job.set_suspended(false);
    assert_eq!(world.actions(), [""; 0]);
}

#[test]
fn a_respelt_quantity_is_no_change() {
    let cpu = |amount| {
        template(
            &json!({"spec": {"containers": [{"name": "c", "resources": {"requests": {"cpu": amount}}}]}}),
        )
    };
    let workload = waiting_workload(&job(JOB, &cpu("0.5")));
    let actions =
        ["500m", "501m"].map(|amount| queued::plan(&job(JOB, &cpu(amount)), Some(&workload), &flavors));
    assert_eq!(actions, [None, Some(Action::UpdateWorkload)]);
}
