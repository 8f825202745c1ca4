use k8s_openapi::jiff::Timestamp;
use serde_json::{from_value, json, to_value};

use super::*;
use crate::quantity::Amount;

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

#[test]
fn a_flavor_needs_no_spec() {
    let flavor: ResourceFlavor = from_value(json!({ "metadata": { "name": "plain" } })).unwrap();
    assert_eq!(flavor, ResourceFlavor::new("plain", ResourceFlavorSpec::default()));
}

#[test]
fn a_cluster_queue_reads_bare_numbers_and_takes_the_defaults() {
    let flavors = json!([{ "name": "plain", "resources": [{ "name": "cpu", "nominalQuota": 9 }] }]);
    let queue: ClusterQueue = from_value(json!({
        "metadata": {},
        "spec": { "resourceGroups": [{ "coveredResources": ["cpu"], "flavors": flavors }] },
    }))
    .unwrap();
    assert_eq!(queue.spec.resource_groups[0].flavors[0].resources[0].nominal_quota, Amount::units(9));
    let written = to_value(&queue).unwrap();
    assert_eq!(written["spec"]["queueingStrategy"], "BestEffortFIFO");
    assert_eq!(written["spec"]["flavorFungibility"]["whenCanPreempt"], "TryNextFlavor");
}

#[test]
fn a_hand_written_workload_is_active_with_one_main_pod() {
    let containers = json!([{ "name": "c", "resources": { "requests": { "cpu": 1 } } }]);
    let pod_sets = json!([{ "template": { "spec": { "containers": containers } } }]);
    let workload: Workload = from_value(json!({ "metadata": {}, "spec": { "podSets": pod_sets } })).unwrap();
    assert!(workload.spec.active);
    assert_eq!(workload.pod_set("main").map(|pod_set| pod_set.count), Some(1));
}

#[test]
fn a_priority_class_has_its_value_at_the_top_level() {
    let class =
        WorkloadPriorityClass::new("high", WorkloadPriorityClassSpec { value: 7, ..Default::default() });
    assert_eq!(to_value(class).unwrap()["value"], 7);
}

#[test]
fn the_transition_time_moves_only_with_the_status() {
    let mut workload = Workload::default();
    let mut set = |status, reason: Reason, second| {
        let changed = workload.set_condition(ConditionType::QuotaReserved, status, reason, "", at(second));
        (changed, workload.conditions()[0].last_transition_time.0)
    };
    assert_eq!(set(false, Reason::Pending, 1), (true, at(1)));
    assert_eq!(set(false, Reason::Pending, 2), (false, at(1)));
    assert_eq!(set(false, Reason::Inadmissible, 3), (true, at(1)));
    assert_eq!(set(true, Reason::QuotaReserved, 4), (true, at(4)));
}

#[test]
fn definitions_stay_small() {
    for crd in crds() {
        let size = serde_json::to_vec(&crd).unwrap().len();
        assert!(size < 16_000, "{:?} has {size} bytes", crd.metadata.name);
    }
}

#[test]
fn an_assignment_reads_alike_in_each_of_its_forms() {
    let compact: TopologyAssignment = from_value(json!({
        "levels": ["block", "rack"],
        "slices": [{
            "domainCount": 2,
            "valuesPerLevel": [{"universal": "a"}, {"individual": {"prefix": "r", "suffix": "x", "roots": ["1", "2"]}}],
            "podCounts": {"universal": 3},
        }],
    }))
    .unwrap();
    let [first, second] = ["r1x", "r2x"].map(|rack| ["a".to_owned(), rack.to_owned()]);
    let plain = TopologyAssignment::new(&compact.levels, &[(&first, 3), (&second, 3)]);

    assert_eq!(compact.domains(), plain.domains());
    assert_eq!((plain.domains()[1].selector["rack"].as_str(), plain.domains()[1].pods), ("r2x", 3));
}
