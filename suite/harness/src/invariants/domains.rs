//! Replays the Pod watch against every topology assignment that each Workload ever had.

use std::collections::{BTreeMap, HashMap};

use k8s_openapi::api::core::v1::Pod;
use objects::kueue::TopologyAssignment;
use objects::kueue::names::{POD_SET_LABEL, WORKLOAD_ANNOTATION};

use super::Evidence;
use crate::api::{Resource, typed};
use crate::error::Step;
use crate::kinds::{Phase, gates, phase};

type Selector = BTreeMap<String, String>;

pub(super) fn misplaced_pod(evidence: &Evidence) -> Step<Option<String>> {
    let mut assigned: BTreeMap<_, BTreeMap<Selector, i32>> = BTreeMap::new();
    for (seen, workload) in &evidence.workloads {
        for pod_set in workload.admission().iter().flat_map(|it| &it.pod_set_assignments) {
            for (domain, pods) in pod_set.topology_assignment.iter().flat_map(TopologyAssignment::domains) {
                let key = (seen.cluster, &seen.meta.namespace, seen.name(), pod_set.name.as_str());
                let most = assigned.entry(key).or_default().entry(domain).or_default();
                *most = pods.max(*most);
            }
        }
    }
    let mut places = HashMap::new();
    for seen in evidence.versions.iter().filter(|version| version.resource == Resource::Pod) {
        let Some((workload, pod_set)) = seen.annotation(WORKLOAD_ANNOTATION).zip(seen.label(POD_SET_LABEL))
        else {
            continue;
        };
        let key = (seen.cluster, &seen.meta.namespace, workload, pod_set);
        let Some(domains) = assigned.get(&key) else { continue };
        let pod: Pod = typed(&seen.json)?;
        places.remove(seen.uid());
        let has_ended =
            seen.deleted || seen.is_terminating() || matches!(phase(&pod), Phase::Succeeded | Phase::Failed);
        if has_ended || !gates(&pod).is_empty() {
            continue;
        }
        let selector = pod.spec.and_then(|spec| spec.node_selector).unwrap_or_default();
        let is_selected =
            |domain: &Selector| domain.iter().all(|(key, value)| selector.get(key) == Some(value));
        let Some((domain, &most)) = domains.iter().find(|(domain, _)| is_selected(domain)) else {
            return Ok(Some(format!(
                "{} has no gate, and selects no domain of its assignment",
                seen.target()
            )));
        };
        places.insert(seen.uid(), (key, domain));
        if places.values().filter(|place| **place == (key, domain)).count()
            > usize::try_from(most).unwrap_or(0)
        {
            return Ok(Some(format!(
                "with {}, {domain:?} has more than the {most} Pods assigned to it",
                seen.target()
            )));
        }
    }
    Ok(None)
}
