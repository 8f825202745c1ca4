//! Which Pod goes into which domain.

use std::collections::BTreeMap;

use batch_api::kueue::{Domain, TopologyAssignment, Workload, names};
use kube::ResourceExt;

use crate::queueing::PodView;

type Labels = BTreeMap<String, String>;

/// The labels that number the Pods of a pod group, a Kubeflow job and an Indexed Job.
const INDEX_LABELS: [&str; 3] = [
    "kueue.x-k8s.io/pod-group-pod-index",
    "training.kubeflow.org/replica-index",
    "batch.kubernetes.io/job-completion-index",
];
const JOB_INDEX_LABEL: &str = "jobset.sigs.k8s.io/job-index";
const JOB_COUNT_LABEL: &str = "jobset.sigs.k8s.io/replicatedjob-replicas";

/// The domains of one pod set, each with the places that no Pod has yet.
pub(crate) struct Vacancies(Vec<(Domain, i32)>);

impl Vacancies {
    /// `placed` are the selectors of the ungated Pods that have not ended.
    pub(crate) fn new<'a>(assignment: &TopologyAssignment, placed: impl Iterator<Item = &'a Labels>) -> Self {
        let domains = assignment.domains().into_iter();
        let mut free: Vec<_> = domains.map(|domain| (domain.clone(), domain.pods)).collect();
        for selector in placed {
            let selects =
                |domain: &Domain| domain.selector.iter().all(|(key, it)| selector.get(key) == Some(it));
            if let Some((_, places)) = free.iter_mut().find(|(domain, _)| selects(domain)) {
                *places -= 1;
            }
        }
        Self(free)
    }

    /// The selector for a Pod with these labels. Neighbours by index share a domain where they can.
    pub(crate) fn take(&mut self, labels: &Labels) -> Option<Labels> {
        let by_rank = self.rank(labels).and_then(|rank| {
            let mut ends = self.0.iter().scan(0, |end, (domain, _)| {
                *end += i64::from(domain.pods);
                Some(*end)
            });
            ends.position(|end| rank < end)
        });
        let at = by_rank.into_iter().chain(0..self.0.len()).find(|&at| self.0[at].1 > 0)?;
        self.0[at].1 -= 1;
        Some(self.0[at].0.selector.clone())
    }

    fn rank(&self, labels: &Labels) -> Option<i64> {
        let number = |key: &str| labels.get(key)?.parse::<u16>().ok().map(i64::from);
        let pods: i64 = self.0.iter().map(|(domain, _)| i64::from(domain.pods)).sum();
        let of_each_job = number(JOB_COUNT_LABEL).and_then(|jobs| pods.checked_div(jobs)).unwrap_or(0);
        Some(INDEX_LABELS.into_iter().find_map(number)? + number(JOB_INDEX_LABEL).unwrap_or(0) * of_each_job)
    }
}

/// Each Pod that can be ungated, before and after.
pub(super) fn plan<'a>(workload: &Workload, pods: &[&'a PodView]) -> Vec<(&'a PodView, PodView)> {
    let admission = workload.admission().filter(|_| workload.is_admitted() && !workload.is_evicted());
    let has_gate = |pod: &PodView, name| pod.spec.scheduling_gates.iter().any(|gate| gate.name == name);
    let mut ungated = Vec::new();
    for assignment in admission.iter().flat_map(|admission| &admission.pod_set_assignments) {
        let Some(topology) = &assignment.topology_assignment else { continue };
        let is_live_member =
            |pod: &&PodView| !pod.has_ended && pod.pod_set().is_some_and(|it| it.1 == assignment.name);
        let (gated, placed): (Vec<_>, Vec<_>) =
            pods.iter().copied().filter(is_live_member).partition(|pod| has_gate(pod, names::TOPOLOGY_GATE));
        let mut vacancies = Vacancies::new(topology, placed.iter().map(|pod| &pod.spec.node_selector));
        for pod in gated {
            if pod.metadata.deletion_timestamp.is_none()
                && !has_gate(pod, names::ADMISSION_GATE)
                && let Some(selector) = vacancies.take(pod.labels())
            {
                let mut edited = pod.clone();
                edited.spec.node_selector.extend(selector);
                edited.spec.scheduling_gates.retain(|gate| gate.name != names::TOPOLOGY_GATE);
                ungated.push((pod, edited));
            }
        }
    }
    ungated
}
