use batch_api::kueue::Workload;
use rstest::rstest;
use serde_json::{Value, from_value, json};

use super::{cluster_queue, workload};
use crate::{
    queueing::fixtures::{self, patched, pod_set},
    runtime::Refusal,
};

/// The fields that the refusals name.
fn fields(faults: &[Refusal]) -> Vec<String> {
    faults.iter().map(|fault| fault.to_string().split(": ").next().unwrap().to_owned()).collect()
}

fn assignments(flavor: &str) -> Value {
    json!([{ "name": "main", "count": 2, "flavors": { "cpu": flavor }, "resourceUsage": { "cpu": 2 } }])
}

fn checks(state: &str, update: &Value) -> Value {
    let check = json!({
        "name": "c", "state": state, "message": "", "lastTransitionTime": "2026-01-01T00:00:00Z",
        "podSetUpdates": [update],
    });
    json!({ "status": { "admissionChecks": [check] } })
}

fn pod_sets(count: i32, cpu: &str) -> Value {
    json!({ "spec": { "podSets": [pod_set("main", count, &json!({ "cpu": cpu }))] } })
}

fn reserved() -> Workload {
    let condition = json!({
        "type": "QuotaReserved", "status": "True", "reason": "QuotaReserved", "message": "",
        "lastTransitionTime": "2026-01-01T00:00:00Z",
    });
    let status = json!({
        "conditions": [condition],
        "admission": { "clusterQueue": "pool", "podSetAssignments": assignments("a") },
        "reclaimablePods": [{ "name": "main", "count": 1 }],
    });
    let workload = patched(&fixtures::workload("x", 2, 0), &json!({ "status": status }));
    patched(&workload, &checks("Ready", &json!({ "name": "main" })))
}

#[rstest]
#[case::priority(json!({ "spec": { "priority": 9, "active": false } }), &[])]
#[case::release(json!({ "status": { "conditions": null, "admission": null, "reclaimablePods": null } }), &[])]
#[case::queue(json!({ "spec": { "queueName": "other" } }), &["spec.queueName"])]
#[case::count(pod_sets(3, "1"), &["spec.podSets[0]"])]
#[case::requests(pod_sets(2, "2"), &["spec.podSets[0]"])]
#[case::flavor(json!({ "status": { "admission": { "podSetAssignments": assignments("b") } } }), &["status.admission"])]
#[case::admission_dropped(json!({ "status": { "admission": null } }), &["status.admission"])]
#[case::reclaimed_pods_taken_back(json!({ "status": { "reclaimablePods": null } }), &["status.reclaimablePods"])]
#[case::ready_check_changes_its_mind(
    checks("Ready", &json!({ "name": "main", "labels": { "a": "b" } })),
    &["status.admissionChecks[0].podSetUpdates"]
)]
#[case::check_starts_over(checks("Pending", &json!({ "name": "main", "labels": { "a": "b" } })), &[])]
#[case::unknown_pod_set(
    checks("Pending", &json!({ "name": "other" })),
    &["status.admissionChecks[0].podSetUpdates[0].name"]
)]
#[case::label_that_no_pod_could_have(
    checks("Pending", &json!({ "name": "main", "labels": { "a": "b c" } })),
    &["status.admissionChecks[0].podSetUpdates[0].labels"]
)]
fn a_reservation_freezes_what_it_was_made_for(#[case] patch: Value, #[case] refused: &[&str]) {
    let old = reserved();
    assert_eq!(fields(&workload::faults(&patched(&old, &patch), Some(&old))), refused);
}

#[rstest]
#[case::other_size(pod_sets(9, "500m"), &[])]
#[case::negative(pod_sets(1, "-1"), &["spec.podSets[0].template.spec.containers[0].resources.requests[cpu]"])]
#[case::no_quantity(pod_sets(1, "lots"), &["spec.podSets[0].template.spec.containers[0].resources.requests[cpu]"])]
#[case::time_limit(json!({ "spec": { "maximumExecutionTimeSeconds": 5 } }), &[])]
fn a_waiting_workload_may_become_anything_valid(#[case] patch: Value, #[case] refused: &[&str]) {
    let old = fixtures::workload("x", 1, 0);
    let new = patched(&old, &patch);
    assert_eq!(fields(&workload::faults(&new, Some(&old))), refused);
    assert_eq!(fields(&workload::faults(&new, None)), refused);
    assert_eq!(workload::faults(&new, Some(&new)), [], "a stored fault must not block other updates");
}

#[rstest]
#[case::valid(&[("a", 1)], json!({}), &[])]
#[case::cohort(&[("a", 1)], json!({ "cohortName": "all" }), &[])]
#[case::negative_quota(&[("a", -1)], json!({}), &["spec.resourceGroups[0].flavors[0].resources[0].nominalQuota"])]
#[case::flavor_twice(&[("a", 1), ("a", 1)], json!({}), &["spec.resourceGroups[0].flavors[1].name"])]
#[case::quota_for_another_resource(
    &[],
    json!({ "resourceGroups": [{
        "coveredResources": ["cpu"],
        "flavors": [{ "name": "a", "resources": [{ "name": "memory", "nominalQuota": 1 }] }],
    }] }),
    &["spec.resourceGroups[0].flavors[0].resources"]
)]
#[case::selector(
    &[("a", 1)],
    json!({ "namespaceSelector": { "matchExpressions": [{ "key": "k", "operator": "Near" }] } }),
    &["spec.namespaceSelector"]
)]
#[case::check_on_a_foreign_flavor(
    &[("a", 1)],
    json!({ "admissionChecksStrategy": { "admissionChecks": [{ "name": "c", "onFlavors": ["b"] }] } }),
    &["spec.admissionChecksStrategy.admissionChecks[0].onFlavors"]
)]
fn a_cluster_queue_is_refused_by_field(
    #[case] flavors: &[(&str, i32)],
    #[case] spec: Value,
    #[case] refused: &[&str],
) {
    assert_eq!(fields(&cluster_queue::faults(&fixtures::cluster_queue(flavors, &spec).spec)), refused);
}

#[rstest]
#[case::valid(json!({ "nodeLabels": { "example.com/zone": "a" }, "tolerations": [{ "operator": "Exists" }] }), &[])]
#[case::label_key(json!({ "nodeLabels": { "a/b/c": "a" } }), &["spec.nodeLabels"])]
#[case::taint_effect(json!({ "nodeTaints": [{ "key": "k", "effect": "Never" }] }), &["spec.nodeTaints[0].effect"])]
#[case::toleration_without_key(json!({ "tolerations": [{ "value": "v" }] }), &["spec.tolerations[0].operator"])]
#[case::topology(json!({ "topologyName": "racks" }), &[])]
fn a_flavor_is_refused_by_field(#[case] spec: Value, #[case] refused: &[&str]) {
    assert_eq!(fields(&cluster_queue::flavor_faults(&from_value(spec).unwrap())), refused);
}
