//! Each invariant fires on a bad history, and not on the good one beside it.

use clusters::ClusterName::{self, Manager, Worker1, Worker2};
use objects::kueue::names::{MULTIKUEUE_ORIGIN_LABEL, PREBUILT_WORKLOAD_NAME, QUEUE_NAME_LABEL};
use rstest::rstest;
use serde_json::{Value, json};

use super::*;

fn seen(cluster: ClusterName, resource: Resource, name: &str, mut json: Value) -> Version {
    json["apiVersion"] = resource.api_version.into();
    json["kind"] = resource.kind.into();
    json["metadata"]["name"] = name.into();
    json["metadata"]["uid"] = format!("{cluster}/{resource}/{name}").into();
    Version::new(cluster, resource, json, false)
}

fn deleted(version: Version) -> Version {
    Version { deleted: true, ..version }
}

fn job(cluster: ClusterName, suspend: bool) -> Version {
    let mark = if cluster == Manager { QUEUE_NAME_LABEL } else { MULTIKUEUE_ORIGIN_LABEL };
    let job = json!({"metadata": {"labels": {mark: "main"}}, "spec": {"suspend": suspend, "template": {}}});
    seen(cluster, Resource::Job, "a", job)
}

/// The copy of the Job on `worker1`, running.
fn started_copy() -> Version {
    edited(job(Worker1, false), |job| {
        job["metadata"]["labels"][QUEUE_NAME_LABEL] = "main".into();
        job["metadata"]["annotations"][PREBUILT_WORKLOAD_NAME] = "a".into();
    })
}

fn suspended_by_the_suite() -> Version {
    let owner = json!([{"manager": "suite", "fieldsV1": {"f:spec": {"f:suspend": {}}}}]);
    Version { managed_fields: owner, ..job(Manager, true) }
}

fn edited(mut version: Version, change: impl FnOnce(&mut Value)) -> Version {
    change(&mut version.json);
    Version::new(version.cluster, version.resource, version.json, version.deleted)
}

fn on_worker(mut version: Version) -> Version {
    version.cluster = Worker1;
    edited(version, |json| json["metadata"]["uid"] = format!("remote/{}", json["metadata"]["uid"]).into())
}

/// An admitted Workload with this field changed.
fn admitted_with(pointer: &str, value: Value) -> Version {
    edited(admitted("a"), |workload| *workload.pointer_mut(pointer).unwrap() = value)
}

const ASSIGNMENT: &str = "/status/admission/podSetAssignments/0";

/// Of the Job of the same name, with two Pods of one CPU each.
fn workload(name: &str, conditions: &[&str], reclaimable: i32) -> Version {
    let condition = |type_| json!({"type": type_, "status": "True", "reason": "R", "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"});
    let assignment =
        json!({"name": "main", "count": 2, "flavors": {"cpu": "f"}, "resourceUsage": {"cpu": "2"}});
    let admission = json!({"clusterQueue": "q", "podSetAssignments": [assignment]});
    let owner =
        json!({"apiVersion": "batch/v1", "kind": "Job", "name": name, "uid": format!("manager/Job/{name}")});
    let template =
        json!({"spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "1"}}}]}});
    let workload = json!({
        "metadata": {"ownerReferences": [owner]},
        "spec": {"podSets": [{"name": "main", "count": 2, "template": template}], "active": true},
        "status": {
            "conditions": conditions.iter().map(condition).collect::<Vec<_>>(),
            "admission": conditions.contains(&"Admitted").then_some(admission),
            "reclaimablePods": [{"name": "main", "count": reclaimable}],
        },
    });
    seen(Manager, Resource::Workload, name, workload)
}

fn admitted(name: &str) -> Version {
    workload(name, &["Admitted"], 0)
}

fn finished(name: &str) -> Version {
    workload(name, &["Admitted", "Finished"], 0)
}

fn quota(cpu: &str) -> Version {
    let flavors = json!([{"name": "f", "resources": [{"name": "cpu", "nominalQuota": cpu}]}]);
    let spec = json!({"resourceGroups": [{"coveredResources": ["cpu"], "flavors": flavors}]});
    seen(Manager, Resource::ClusterQueue, "q", json!({"spec": spec}))
}

fn broken(history: Vec<Version>) -> Vec<Invariant> {
    let history: Vec<_> = history.into_iter().map(Arc::new).collect();
    let evidence = Evidence::new(&history).unwrap();
    <Invariant as strum::IntoEnumIterator>::iter()
        .filter(|&invariant| evidence.check(invariant).is_err())
        .collect()
}

#[rstest]
#[case::never_admitted(vec![job(Manager, false), workload("a", &[], 0)], Invariant::StartedOnlyWhenAdmitted)]
#[case::another_job_admitted(vec![quota("2"), job(Manager, false), admitted("b")], Invariant::StartedOnlyWhenAdmitted)]
#[case::started_again_after_an_eviction(
    vec![
        quota("2"), admitted("a"), job(Manager, false), workload("a", &["Evicted"], 0),
        job(Manager, true), job(Manager, false),
    ],
    Invariant::StartedOnlyWhenAdmitted
)]
#[case::copy_never_admitted(
    vec![started_copy(), on_worker(workload("a", &[], 0))],
    Invariant::StartedOnlyWhenAdmitted
)]
#[case::copy_of_a_job_without_quota(
    vec![workload("a", &[], 0), on_worker(quota("2")), on_worker(admitted("a")), started_copy()],
    Invariant::StartedOnlyWhenAdmitted
)]
#[case::flavor_that_the_queue_lacks(
    vec![quota("2"), admitted_with(&format!("{ASSIGNMENT}/flavors/cpu"), json!("other"))],
    Invariant::QuotaIsNeverExceeded
)]
#[case::queue_that_does_not_exist(vec![admitted("a")], Invariant::QuotaIsNeverExceeded)]
#[case::usage_understated(
    vec![quota("1"), admitted_with(&format!("{ASSIGNMENT}/resourceUsage/cpu"), json!("1"))],
    Invariant::QuotaIsNeverExceeded
)]
#[case::pod_set_without_an_assignment(
    vec![quota("2"), admitted_with("/status/admission/podSetAssignments", json!([]))],
    Invariant::QuotaIsNeverExceeded
)]
#[case::reserved_nowhere(vec![workload("a", &["QuotaReserved"], 0)], Invariant::QuotaIsNeverExceeded)]
#[case::over_quota_for_a_moment(
    vec![quota("3"), admitted("a"), admitted("b"), finished("a")],
    Invariant::QuotaIsNeverExceeded
)]
#[case::revived(vec![finished("a"), workload("a", &[], 0)], Invariant::FinishedStaysFinished)]
#[case::moved_without_an_eviction(
    vec![job(Manager, true), job(Worker1, false), deleted(job(Worker1, false)), job(Worker2, false)],
    Invariant::OneWorkerAtATime
)]
#[case::left_behind_after_an_eviction(
    vec![job(Manager, true), job(Worker1, false), workload("a", &["Evicted"], 0), job(Worker2, false)],
    Invariant::OneWorkerAtATime
)]
fn a_bad_history_breaks_its_invariant(#[case] history: Vec<Version>, #[case] invariant: Invariant) {
    assert_eq!(broken(history), [invariant]);
}

#[rstest]
#[case::start_seen_before_admission(vec![quota("2"), job(Manager, false), admitted("a")])]
#[case::quota_reused_after_the_end(vec![quota("3"), admitted("a"), finished("a"), admitted("b")])]
#[case::quota_reused_after_deletion(vec![quota("3"), admitted("a"), deleted(admitted("a")), admitted("b")])]
#[case::reclaimed_quota_reused(vec![quota("3"), workload("a", &["Admitted"], 1), admitted("b")])]
#[case::reactivated_before_its_release(
    vec![quota("2"), admitted("a"), admitted_with("/spec/active", json!(false)), admitted("b"), admitted("a")]
)]
#[case::started_again_with_a_new_admission(vec![
    quota("2"), admitted("a"), job(Manager, false), workload("a", &["Evicted"], 0),
    job(Manager, true), job(Manager, false), admitted("a"),
])]
#[case::resumed_after_a_users_suspension(
    vec![quota("2"), admitted("a"), job(Manager, false), suspended_by_the_suite(), job(Manager, false)]
)]
#[case::copy_admitted_on_both_sides(vec![
    quota("2"), workload("a", &["QuotaReserved", "Admitted"], 0),
    on_worker(quota("2")), on_worker(admitted("a")), started_copy(),
])]
#[case::quota_lowered(vec![quota("4"), quota("1"), admitted("a"), admitted("b")])]
#[case::moved_after_an_eviction(vec![
    job(Manager, true), job(Worker1, false), workload("a", &["Evicted"], 0),
    job(Worker2, false), deleted(job(Worker1, false)),
])]
fn a_good_history_breaks_none(#[case] history: Vec<Version>) {
    assert_eq!(broken(history), []);
}
