use batch_api::kueue::Reason;
use rstest::rstest;
use serde_json::{Value, json};

use super::*;
use crate::jobs::fixtures::{job, kind, parse, strings};

impl Job {
    /// The job with these companions, and no other.
    pub(in crate::jobs) fn beside(self, companions: &[Value]) -> Self {
        let each = companions
            .iter()
            .map(|it| (it["kind"].as_str().unwrap().to_owned(), Arc::new(parse(it.clone()))));
        Self { companions: each.collect(), pod_sets: OnceLock::new(), ..self }
    }

    fn counts(&self) -> Vec<(&str, i32)> {
        self.pod_sets().iter().map(|pod_set| (pod_set.name.as_str(), pod_set.count)).collect()
    }
}

fn reclaimable(job: &Job) -> Vec<ReclaimablePod> {
    job.integration().reclaimable_pods(job)
}

fn holds(type_: &str) -> Value {
    let condition = json!({
        "type": type_, "status": "True", "reason": "R", "message": "", "lastTransitionTime": "2025-01-01T00:00:00Z",
    });
    json!({"status": {"conditions": [condition]}})
}

#[rstest]
#[case::job_by_default("job", json!({}), &[("main", 1)])]
#[case::job_by_parallelism("job", json!({"spec": {"parallelism": 3, "completions": 9}}), &[("main", 3)])]
#[case::job_by_completions("job", json!({"spec": {"parallelism": 3, "completions": 2}}), &[("main", 2)])]
#[case::job_set("job_set", json!({}), &[("a", 6)])]
#[case::mpi_job("mpi_job", json!({}), &[("launcher", 1), ("worker", 4)])]
#[case::mpi_job_without_workers("mpi_job", json!({"spec": {"mpiReplicaSpecs": {"Worker": null}}}), &[("launcher", 1)])]
#[case::tf_job("tf_job", json!({"spec": {"tfReplicaSpecs": {"PS": {"replicas": 2, "template": {}}}}}), &[("chief", 1), ("ps", 2), ("worker", 1)])]
#[case::ray_hosts("ray_cluster", json!({"spec": {"workerGroupSpecs": [
    {"groupName": "GPU", "replicas": 2, "numOfHosts": 3, "template": {}},
    {"groupName": "cpu", "replicas": 2, "numOfHosts": 0, "template": {}},
]}}), &[("head", 1), ("gpu", 6), ("cpu", 2)])]
#[case::ray_submitter("ray_job", json!({"spec": {"submissionMode": "K8sJobMode"}}), &[("head", 1), ("workers", 1), ("submitter", 1)])]
#[case::app_wrapper_declared_and_inferred("app_wrapper", json!({"spec": {"components": [
    {"template": {"apiVersion": "v1", "kind": "Service"}},
    {"podSets": [{"path": "template.all[1]", "replicas": 5}], "template": {"all": [null, {"spec": {}}]}},
    {"template": {"apiVersion": "batch/v1", "kind": "Job", "spec": {"parallelism": 3, "completions": 2, "template": {}}}},
]}}), &[("train-0", 5), ("train-1", 2)])]
#[case::train_job("train_job", json!({"spec": {"trainer": {"numNodes": 4}}}), &[("node", 4)])]
fn pod_sets_count_the_pods_that_run_at_once(
    #[case] kind: &str,
    #[case] changes: Value,
    #[case] expected: &[(&str, i32)],
) {
    assert_eq!(job(kind, &changes).counts(), expected);
}

#[rstest]
#[case::job_complete("job", "Complete", Some(Reason::Succeeded))]
#[case::job_failed("job", "Failed", Some(Reason::Failed))]
#[case::job_still_stopping_its_pods("job", "FailureTarget", None)]
#[case::job_set_completed("job_set", "Completed", Some(Reason::Succeeded))]
#[case::job_set_failed("job_set", "Failed", Some(Reason::Failed))]
#[case::mpi_job_succeeded("mpi_job", "Succeeded", Some(Reason::Succeeded))]
#[case::mpi_job_failed("mpi_job", "Failed", Some(Reason::Failed))]
#[case::mpi_job_running("mpi_job", "Running", None)]
fn a_terminal_condition_ends_the_job(
    #[case] kind: &str,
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
    let spare = reclaimable(&job("job", &changes));
    assert_eq!(spare.iter().map(|pods| pods.count).sum::<i32>(), expected);
}

#[test]
fn a_job_set_spares_the_pods_of_its_completed_jobs() {
    let changes = json!({"status": {"replicatedJobsStatus": [{"name": "a", "succeeded": 1, "active": 1}]}});
    let spare = reclaimable(&job("job_set", &changes));
    assert_eq!(spare, [ReclaimablePod { name: "a".to_owned(), count: 3 }]);
}

#[rstest]
#[case::from_a_template(json!({}), "of-workers")]
#[case::from_the_run_policy(json!({"schedulingPolicy": {"priorityClass": "of-job"}}), "of-job")]
fn an_mpi_job_names_its_priority_class(#[case] run_policy: Value, #[case] expected: &str) {
    let worker = json!({"template": {"spec": {"priorityClassName": "of-workers"}}});
    let changes = json!({"spec": {"runPolicy": run_policy, "mpiReplicaSpecs": {"Worker": worker}}});
    assert_eq!(job("mpi_job", &changes).priority_class(), Some(expected));
}

#[rstest]
#[case::template("job", json!({"spec": {"template": {"spec": {"containers": [{"name": 1}]}}}}), "spec.template.spec.containers[0].name")]
#[case::count("mpi_job", json!({"spec": {"mpiReplicaSpecs": {"Worker": {"replicas": "many"}}}}), "spec.mpiReplicaSpecs.Worker.replicas")]
#[case::path("app_wrapper", json!({"spec": {"components": [{"podSets": [{"path": "template.x"}]}]}}), "spec.components[0].podSets[0].path")]
fn unreadable_pod_sets_name_the_field(#[case] kind: &str, #[case] changes: Value, #[case] expected: &str) {
    let job = job(kind, &changes);
    assert!(
        matches!(job.pod_set_error(), Some(PodSetError::Malformed { field, .. }) if field == expected),
        "{:?}",
        job.pod_set_error()
    );
}

#[test]
fn unknown_fields_survive_new_directives() {
    let own = json!({"new": 1, "spec": {"new": 2, "tolerations": [{"key": "a", "new": 3}]}});
    let mut job = job("job", &json!({"spec": {"new": 0, "template": own}}));
    let mut expected = job.object.data.clone();
    let more = Directives { tolerations: parse(json!([{"key": "b"}])), ..Directives::default() };

    job.set_directives(&[job.pod_sets()[0].directives.clone().merge(more, "").unwrap()]);

    expected["spec"]["template"]["spec"]["tolerations"] = json!([{"key": "a", "new": 3}, {"key": "b"}]);
    assert_eq!(job.object.data, expected);
}

#[rstest]
#[case::sidecar(json!({"spec": {"submissionMode": "SidecarMode"}}), 1, json!({"cpu": "500m", "memory": "200Mi"}))]
#[case::redis_clean_up(json!({"metadata": {"annotations": {"ray.io/ft-enabled": "True"}}}), 0, json!({"cpu": "200m", "memory": "256Mi"}))]
fn a_ray_head_is_charged_for_what_kuberay_adds(
    #[case] changes: Value,
    #[case] container: usize,
    #[case] requests: Value,
) {
    let head = json!(job("ray_job", &changes).pod_sets()[0].template);
    assert_eq!(head["spec"]["containers"][container]["resources"]["requests"], requests);
}

#[test]
fn the_default_submitter_is_written_out_to_get_its_directives() {
    let mut job = job("ray_job", &json!({"spec": {"submissionMode": "K8sJobMode"}}));
    let spot = Directives { node_selector: strings(&[("spot", "yes")]), ..Directives::default() };
    job.set_directives(&[spot.clone(), spot.clone(), spot]);

    let submitter = &job.object.data["spec"]["submitterPodTemplate"]["spec"];
    assert_eq!(
        (&submitter["nodeSelector"]["spot"], &submitter["restartPolicy"]),
        (&json!("yes"), &json!("Never"))
    );
}

#[rstest]
#[case::plain(json!({}), None)]
#[case::existing_cluster(json!({"clusterSelector": {"a": "b"}, "rayClusterSpec": null}), None)]
#[case::both(json!({"clusterSelector": {"a": "b"}}), Some("spec.clusterSelector"))]
#[case::neither(json!({"rayClusterSpec": null}), Some("spec.rayClusterSpec"))]
#[case::cluster_stays(json!({"shutdownAfterJobFinishes": null}), Some("spec.shutdownAfterJobFinishes"))]
#[case::autoscaling(json!({"rayClusterSpec": {"enableInTreeAutoscaling": true}}), Some("spec.rayClusterSpec.enableInTreeAutoscaling"))]
#[case::second_head(json!({"rayClusterSpec": {"workerGroupSpecs": [{"groupName": "head"}]}}), Some("spec.rayClusterSpec.workerGroupSpecs[0].groupName"))]
#[case::most_groups(json!({"rayClusterSpec": {"workerGroupSpecs": vec![json!({}); 17]}}), None)]
#[case::too_many_groups(json!({"rayClusterSpec": {"workerGroupSpecs": vec![json!({}); 18]}}), Some("spec.rayClusterSpec.workerGroupSpecs"))]
fn a_ray_job_that_would_escape_its_quota_is_refused(#[case] spec: Value, #[case] field: Option<&str>) {
    let job = job("ray_job", &json!({ "spec": spec }));
    let refusals: Vec<_> = job.integration().validate(&job).iter().map(ToString::to_string).collect();
    assert_eq!(
        refusals.iter().map(|it| it.split_once(':').unwrap().0).collect::<Vec<_>>(),
        Vec::from_iter(field)
    );
}

#[test]
fn a_train_job_asks_for_its_runtime_with_its_own_changes() {
    let pod = json!({"spec": {"template": {"spec": {"nodeSelector": {"disk": "ssd"}}}}});
    let patch = json!({"manager": "me", "trainingRuntimeSpec": {"template": {"spec": {"replicatedJobs": [{"name": "node", "template": pod}]}}}});
    let trainer = json!({"resourcesPerNode": {"requests": {"cpu": "2"}}});
    let job = job("train_job", &json!({"spec": {"runtimePatches": [patch], "trainer": trainer}}));

    let pod = &json!(job.pod_sets()[0].template)["spec"];
    assert_eq!(pod["nodeSelector"], json!({"disk": "ssd"}));
    assert_eq!(pod["containers"][0]["resources"], trainer["resourcesPerNode"]);
}

#[rstest]
fn the_status_that_an_operator_writes_is_read_and_can_be_made_idle(
    #[values("mpi_job", "pytorch_job", "tf_job", "ray_job", "ray_cluster", "app_wrapper", "train_job")] name: &str,
) {
    let kind = kind(name);
    let states = &kind.file.status;
    let running = states.running.write.as_ref().unwrap();
    let idle = |status| integration(&kind).idle_status(&kind, "train", status, Timestamp::UNIX_EPOCH);
    let stopped = idle(running);

    assert!(status::is_active(&kind, running) && !status::is_active(&kind, &stopped));
    assert_eq!(idle(&stopped), stopped, "a second round must write nothing");
    assert_eq!([running, &stopped].map(|status| outcome(&kind, status)), [None, None]);
    for (state, reason) in
        states.succeeded.iter().zip([Reason::Succeeded]).chain(states.failed.iter().zip([Reason::Failed]))
    {
        assert_eq!(outcome(&kind, state.write.as_ref().unwrap()).unwrap().reason, reason);
    }
}
