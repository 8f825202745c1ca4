//! Each invariant fires on a bad history, and not on the good one beside it.

use clusters::ClusterName::{Manager, Worker1, Worker2};
use rstest::rstest;
use serde_json::{Value, json};

use super::*;

fn seen(cluster: ClusterName, resource: Resource, name: &str, mut json: Value) -> Version {
    json["apiVersion"] = resource.api_version().into();
    json["kind"] = resource.as_ref().into();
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

/// Of the Job of the same name, with two Pods of one CPU each.
fn workload(name: &str, conditions: &[&str], reclaimable: i32) -> Version {
    let condition = |type_| json!({"type": type_, "status": "True", "reason": "R", "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z"});
    let assignment =
        json!({"name": "main", "count": 2, "flavors": {"cpu": "f"}, "resourceUsage": {"cpu": "2"}});
    let admission = json!({"clusterQueue": "q", "podSetAssignments": [assignment]});
    let owner =
        json!({"apiVersion": "batch/v1", "kind": "Job", "name": name, "uid": format!("manager/Job/{name}")});
    let workload = json!({
        "metadata": {"ownerReferences": [owner]},
        "spec": {"podSets": [{"name": "main", "count": 2, "template": {}}]},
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
#[case::another_job_admitted(vec![job(Manager, false), admitted("b")], Invariant::StartedOnlyWhenAdmitted)]
#[case::over_quota_for_a_moment(
    vec![quota("3"), admitted("a"), admitted("b"), finished("a")],
    Invariant::QuotaIsNeverExceeded
)]
#[case::revived(vec![finished("a"), admitted("a")], Invariant::FinishedStaysFinished)]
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
#[case::start_seen_before_admission(vec![job(Manager, false), admitted("a")])]
#[case::quota_reused_after_the_end(vec![quota("3"), admitted("a"), finished("a"), admitted("b")])]
#[case::quota_reused_after_deletion(vec![quota("3"), admitted("a"), deleted(admitted("a")), admitted("b")])]
#[case::reclaimed_quota_reused(vec![quota("3"), workload("a", &["Admitted"], 1), admitted("b")])]
#[case::quota_lowered(vec![quota("4"), quota("1"), admitted("a"), admitted("b")])]
#[case::moved_after_an_eviction(vec![
    job(Manager, true), job(Worker1, false), workload("a", &["Evicted"], 0),
    job(Worker2, false), deleted(job(Worker1, false)),
])]
fn a_good_history_breaks_none(#[case] history: Vec<Version>) {
    assert_eq!(broken(history), []);
}
