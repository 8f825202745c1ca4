//! A configuration under which one job only just runs, and each flaw in it that makes the job wait.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Taint;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use objects::kueue::{
    ClusterQueue, ClusterQueueSpec, FlavorQuotas, LocalQueue, LocalQueueSpec, PreemptionPolicy,
    QueueingStrategy, ResourceFlavor, ResourceFlavorSpec, ResourceGroup, ResourceQuota, StopPolicy,
};
use objects::quantity::Amount;
use serde_json::{Value, json};
use strum::{IntoStaticStr, VariantArray};

use super::{GPU, limit_range, mebibytes, only, resources, runtime_class, set};
use crate::prelude::*;

pub(super) const TEAM: &str = "batch-conformance/team";

#[derive(Clone, Copy, PartialEq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub(super) enum Flaw {
    FlavorLabels,
    FlavorTaints,
    FlavorTolerations,
    NoFlavor,
    Quota,
    CoveredResources,
    ResourceGroups,
    ListedFlavors,
    NamespaceSelector,
    NamespaceLabels,
    HeldClusterQueue,
    HeldLocalQueue,
    NoClusterQueue,
    NoLocalQueue,
    LocalQueueTarget,
    CheckFlavors,
    InactiveCheck,
    DefaultRequest,
    Overhead,
    Maximum,
    Minimum,
    ExtraLimitRange,
    /// Behind a job that is too large.
    Strategy,
    /// These two are beside a running job of a lower priority.
    Preemption,
    Priority,
}

/// The objects of a configuration, in the order of their creation.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Part {
    Defaults,
    Bounds,
    ExtraBounds,
    RuntimeClass,
    PriorityClass,
    Flavor,
    SpareFlavor,
    GpuFlavor,
    ClusterQueue,
    LocalQueue,
}

/// Names the cluster-scoped objects of one of two configurations that stand side by side.
#[derive(Clone)]
pub(super) struct Configuration {
    pub prefix: String,
    pub pods: i64,
}

impl Configuration {
    pub fn name(&self, name: &str) -> String {
        format!("{}-{name}", self.prefix)
    }

    /// It needs every part of the configuration.
    pub fn job(&self, kind: Kind, name: &str) -> Draft {
        let job = kind.build(name).queue("main").label(names::PRIORITY_CLASS_LABEL, &self.name("class"));
        job.node_selector(POOL).millicpu(2).pod_spec(|pod| {
            set(&mut resources(pod).limits, "cpu", "2m");
            set(&mut resources(pod).limits, GPU, "1");
            pod.runtime_class_name = Some(self.name("sandbox"));
        })
    }

    pub fn objects(&self, flaws: &Input) -> BTreeMap<Part, Value> {
        let either = |flaw: Flaw, wrong, right| if flaws.has(flaw) { wrong } else { right };
        let defaults = limit_range("defaults", |item| {
            item.default_request = only("memory", either(Flaw::DefaultRequest, "64Mi", "1Mi"));
        });
        let bounds = limit_range("bounds", |item| {
            item.min = only("cpu", either(Flaw::Minimum, "50m", "1m"));
            item.max = only("cpu", either(Flaw::Maximum, "1m", "100m"));
        });
        let class = json!({
            "apiVersion": Resource::WorkloadPriorityClass.api_version,
            "kind": Resource::WorkloadPriorityClass.kind,
            "metadata": {"name": self.name("class")},
            "value": if flaws.has(Flaw::Priority) { 1 } else { 10 },
        });
        let local = LocalQueueSpec {
            cluster_queue: self.name(either(Flaw::LocalQueueTarget, "nowhere", "main")),
            stop_policy: Some(stop_policy(flaws.has(Flaw::HeldLocalQueue))),
            ..LocalQueueSpec::default()
        };
        let spare = ResourceFlavorSpec { node_labels: pool("other"), ..ResourceFlavorSpec::default() };
        let mut objects = BTreeMap::from([
            (Part::Defaults, json!(defaults)),
            (Part::Bounds, json!(bounds)),
            (Part::ExtraBounds, json!(limit_range("extra", |item| item.max = only("cpu", "1m")))),
            (
                Part::RuntimeClass,
                json!(runtime_class(&self.name("sandbox"), either(Flaw::Overhead, "100m", "1m"))),
            ),
            (Part::PriorityClass, class),
            (Part::Flavor, json!(ResourceFlavor::new(&self.name("main"), flavor(flaws)))),
            (Part::SpareFlavor, json!(ResourceFlavor::new(&self.name("spare"), spare))),
            (Part::GpuFlavor, json!(ResourceFlavor::new(&self.name("gpu"), ResourceFlavorSpec::default()))),
            (Part::ClusterQueue, json!(ClusterQueue::new(&self.name("main"), self.cluster_queue(flaws)))),
            (Part::LocalQueue, json!(LocalQueue::new("main", local))),
        ]);
        objects.retain(|part, _| match part {
            Part::ExtraBounds => flaws.has(Flaw::ExtraLimitRange),
            Part::Flavor => !flaws.has(Flaw::NoFlavor),
            Part::ClusterQueue => !flaws.has(Flaw::NoClusterQueue),
            Part::LocalQueue => !flaws.has(Flaw::NoLocalQueue),
            _ => true,
        });
        objects
    }

    fn cluster_queue(&self, flaws: &Input) -> ClusterQueueSpec {
        let cpu = if flaws.has(Flaw::Quota) { 0 } else { 3 * self.pods };
        let mut quota = vec![("cpu", Amount::millis(cpu))];
        quota.extend((!flaws.has(Flaw::CoveredResources)).then_some(("memory", mebibytes(8))));
        let flavors: &[_] = if flaws.has(Flaw::ListedFlavors) { &["spare"] } else { &["spare", "main"] };
        let mut resource_groups = vec![self.group(flavors, &quota)];
        if !flaws.has(Flaw::ResourceGroups) {
            resource_groups.push(self.group(&["gpu"], &[(GPU, Amount::units(8))]));
        }
        let team = if flaws.has(Flaw::NamespaceSelector) { "another" } else { "ours" };
        let match_labels = Some([(TEAM.to_owned(), team.to_owned())].into());
        let strategy = if flaws.has(Flaw::Strategy) {
            QueueingStrategy::StrictFifo
        } else {
            QueueingStrategy::BestEffortFifo
        };
        let mut spec = ClusterQueueSpec {
            resource_groups,
            namespace_selector: Some(LabelSelector { match_labels, match_expressions: None }),
            queueing_strategy: Some(strategy),
            stop_policy: Some(stop_policy(flaws.has(Flaw::HeldClusterQueue))),
            ..ClusterQueueSpec::default()
        };
        let policy = if flaws.has(Flaw::Preemption) {
            PreemptionPolicy::Never
        } else {
            PreemptionPolicy::LowerPriority
        };
        spec.preemption.get_or_insert_default().within_cluster_queue = Some(policy);
        let checked = if flaws.has(Flaw::CheckFlavors) { flavors } else { &["spare"] };
        spec.add_check(&self.name("check"), checked.iter().map(|name| self.name(name)).collect());
        spec
    }

    fn group(&self, flavors: &[&str], quota: &[(&str, Amount)]) -> ResourceGroup {
        let resources: Vec<_> =
            quota.iter().map(|&(name, amount)| ResourceQuota::new(name, amount)).collect();
        let quotas =
            |name| FlavorQuotas { name: self.name(name), resources: resources.clone(), ..Default::default() };
        ResourceGroup {
            covered_resources: quota.iter().map(|&(name, _)| name.to_owned()).collect(),
            flavors: flavors.iter().copied().map(quotas).collect(),
            ..ResourceGroup::default()
        }
    }
}

fn stop_policy(is_held: bool) -> StopPolicy {
    if is_held { StopPolicy::Hold } else { StopPolicy::None }
}

fn pool(value: &str) -> BTreeMap<String, String> {
    [(POOL.0.to_owned(), value.to_owned())].into()
}

fn flavor(flaws: &Input) -> ResourceFlavorSpec {
    let taint =
        |key: &str| Taint { key: key.to_owned(), effect: "NoSchedule".to_owned(), ..Taint::default() };
    let mut spec = ResourceFlavorSpec {
        node_labels: pool(if flaws.has(Flaw::FlavorLabels) { "other" } else { POOL.1 }),
        node_taints: vec![taint("reserved")],
        ..ResourceFlavorSpec::default()
    };
    spec.node_labels.insert(ZONE.0.to_owned(), ZONE.1.to_owned());
    spec.node_taints.extend(flaws.has(Flaw::FlavorTaints).then(|| taint("broken")));
    spec.tolerations.extend((!flaws.has(Flaw::FlavorTolerations)).then(|| toleration("reserved")));
    spec
}
