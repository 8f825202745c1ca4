//! A LocalQueue with its ClusterQueue and flavors.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Taint;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use objects::kueue::{
    ClusterQueue, ClusterQueueSpec, ConditionType, FlavorQuotas, LocalQueue, LocalQueueSpec,
    PreemptionPolicy, ResourceFlavor, ResourceFlavorSpec, ResourceGroup, ResourceQuota, StopPolicy,
};
use objects::quantity::Amount;
use serde_json::json;

use super::cluster::Cluster;
use super::context::Scenario;
use super::handle::Handle;
use crate::api::{KUEUE, Resource, Target};
use crate::draft::{Draft, toleration};
use crate::error::Step;
use crate::expect::{admitted, is_true, waiting};
use crate::nodes::NodeLabel;

/// More than any scenario asks for.
const AMPLE_MILLICPU: i64 = 1000;

/// A ResourceFlavor and its quota in the queue.
#[derive(Clone, Debug)]
pub struct Flavor {
    name: String,
    spec: ResourceFlavorSpec,
    quota: BTreeMap<String, Amount>,
    /// Of each of its resources.
    pub(super) borrowing_limit: Option<Amount>,
    pub(super) lending_limit: Option<Amount>,
    pub(super) is_shared: bool,
}

impl Flavor {
    /// A flavor with ample CPU.
    pub fn new(name: &str) -> Self {
        Self::of(name, "cpu", Amount::millis(AMPLE_MILLICPU))
    }

    /// A flavor of another resource. Flavors of the same resources form a resource group.
    pub fn of(name: &str, resource: &str, quota: Amount) -> Self {
        Self {
            name: name.to_owned(),
            spec: ResourceFlavorSpec::default(),
            quota: BTreeMap::new(),
            borrowing_limit: None,
            lending_limit: None,
            is_shared: false,
        }
        .quota(resource, quota)
    }

    /// Room for this many Pods of the default size.
    pub fn millicpu(self, millis: i64) -> Self {
        self.quota("cpu", Amount::millis(millis))
    }

    pub fn quota(mut self, resource: &str, quota: Amount) -> Self {
        self.quota.insert(resource.to_owned(), quota);
        self
    }

    pub fn node_label(mut self, (key, value): NodeLabel) -> Self {
        self.spec.node_labels.insert(key.to_owned(), value.to_owned());
        self
    }

    /// Its nodes have this `NoSchedule` taint.
    pub fn taint(mut self, key: &str) -> Self {
        self.spec.node_taints.push(Taint {
            key: key.to_owned(),
            effect: "NoSchedule".to_owned(),
            ..Taint::default()
        });
        self
    }

    pub fn edit(mut self, change: impl FnOnce(&mut ResourceFlavorSpec)) -> Self {
        change(&mut self.spec);
        self
    }

    /// Its Pods are given this toleration.
    pub fn toleration(mut self, key: &str) -> Self {
        self.spec.tolerations.push(toleration(key));
        self
    }
}

type SpecEdit = Box<dyn FnOnce(&mut ClusterQueueSpec)>;

pub struct QueueBuilder {
    cluster: Cluster,
    name: String,
    millicpu: i64,
    flavors: Vec<Flavor>,
    edits: Vec<SpecEdit>,
}

pub struct Queue {
    pub local_queue: Handle<LocalQueue>,
    pub cluster_queue: Handle<ClusterQueue>,
    pub flavors: Vec<Handle<ResourceFlavor>>,
}

impl AsRef<str> for Queue {
    fn as_ref(&self) -> &str {
        self.local_queue.name()
    }
}

impl Cluster {
    /// A queue named `main`, with one plain flavor of the same name and ample quota.
    pub fn queue(&self) -> QueueBuilder {
        let (flavors, edits) = (Vec::new(), Vec::new());
        QueueBuilder {
            cluster: self.clone(),
            name: "main".to_owned(),
            millicpu: AMPLE_MILLICPU,
            flavors,
            edits,
        }
    }

    /// Creates a WorkloadPriorityClass and returns its name.
    pub async fn priority_class(&self, name: &str, value: i32) -> Step<String> {
        let (kind, name) = (Resource::WorkloadPriorityClass.kind, self.unique(name));
        self.create(json!({"apiVersion": KUEUE, "kind": kind, "metadata": {"name": name}, "value": value}))
            .await?;
        Ok(name)
    }
}

impl Scenario {
    /// Gives a queue without CPU this much, and waits until `sentinel` is admitted on it, behind the jobs that wait.
    ///
    /// The barrier before an edit that must admit a waiting job: the scheduler has no retry left to make. Upstream
    /// retries a second after a queue has changed, and loses an edit that arrives during the attempt.
    pub async fn open_queue(&self, queue: &Queue, millicpu: i64, sentinel: Draft) -> Step {
        self.next_second().await;
        let sentinel = queue.local_queue.cluster().create(sentinel.queue(queue)).await?.workload();
        let opening = async {
            sentinel.eventually(waiting()).await?;
            queue.set_millicpu(0, millicpu).await?;
            sentinel.eventually(admitted()).await.map(drop)
        };
        self.manager.set_up("ADM-04", opening).await
    }
}

impl QueueBuilder {
    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    pub fn named(self, name: &str) -> Self {
        Self { name: name.to_owned(), ..self }
    }

    /// The quota of the plain flavor: room for this many Pods of the default size.
    pub fn millicpu(self, millicpu: i64) -> Self {
        Self { millicpu, ..self }
    }

    /// Adds a flavor, in place of the plain one.
    pub fn flavor(mut self, flavor: Flavor) -> Self {
        self.flavors.push(flavor);
        self
    }

    /// Requires the admission check with this name.
    pub fn check(self, name: &str) -> Self {
        let name = name.to_owned();
        self.edit(move |spec| spec.add_check(&name, Vec::new()))
    }

    /// Higher priorities preempt lower ones.
    pub fn preempting(self) -> Self {
        self.preemption(PreemptionPolicy::LowerPriority)
    }

    pub fn preemption(self, policy: PreemptionPolicy) -> Self {
        self.edit(move |spec| spec.preemption.get_or_insert_default().within_cluster_queue = Some(policy))
    }

    pub fn edit(mut self, change: impl FnOnce(&mut ClusterQueueSpec) + 'static) -> Self {
        self.edits.push(Box::new(change));
        self
    }

    /// Creates the objects and waits until the LocalQueue is active.
    pub async fn create(self) -> Step<Queue> {
        let cluster = self.cluster.clone();
        let creation = async {
            let queue = self.create_without_waiting().await?;
            queue.local_queue.eventually(is_true(ConditionType::Active)).await?;
            Ok(queue)
        };
        cluster.set_up("ADM-06", creation).await
    }

    pub async fn create_without_waiting(self) -> Step<Queue> {
        let Self { cluster, name, millicpu, mut flavors, edits } = self;
        if flavors.is_empty() {
            flavors.push(Flavor::new(&name).millicpu(millicpu));
        }
        let mut spec = ClusterQueueSpec {
            namespace_selector: Some(LabelSelector::default()),
            resource_groups: resource_groups(&cluster, &flavors),
            ..ClusterQueueSpec::default()
        };
        for edit in edits {
            edit(&mut spec);
        }
        let mut created = Vec::new();
        for flavor in flavors {
            let name = cluster.unique(&flavor.name);
            let is_it = |(on, it): &(_, Target)| {
                (*on, it.resource, &it.name) == (cluster.name(), Resource::ResourceFlavor, &name)
            };
            let exists = flavor.is_shared && cluster.scope.state.lock().outside.iter().any(is_it);
            created.push(if exists {
                cluster.find(&name)
            } else {
                cluster.create(ResourceFlavor::new(&name, flavor.spec)).await?
            });
        }
        let cluster_queue = cluster.create(ClusterQueue::new(&cluster.unique(&name), spec)).await?;
        let spec =
            LocalQueueSpec { cluster_queue: cluster_queue.name().to_owned(), ..LocalQueueSpec::default() };
        Ok(Queue {
            local_queue: cluster.create(LocalQueue::new(&name, spec)).await?,
            cluster_queue,
            flavors: created,
        })
    }
}

impl Queue {
    /// Sets the ClusterQueue's `stopPolicy`, and does not wait for its status.
    pub async fn set_stop_policy(&self, policy: StopPolicy) -> Step {
        self.cluster_queue.edit(|queue| queue.spec.stop_policy = Some(policy)).await.map(drop)
    }

    /// Changes the CPU quota of the flavor at this position.
    pub async fn set_millicpu(&self, flavor: usize, millis: i64) -> Step {
        let name = self.flavors[flavor].name();
        let change = |queue: &mut ClusterQueue| {
            let flavors = queue.spec.resource_groups.iter_mut().flat_map(|group| &mut group.flavors);
            let resources = flavors.filter(|it| it.name == name).flat_map(|it| &mut it.resources);
            resources
                .filter(|it| it.name == "cpu")
                .for_each(|it| it.nominal_quota = Some(Amount::millis(millis)));
        };
        self.cluster_queue.edit(change).await.map(drop)
    }
}

pub(super) fn resource_groups(cluster: &Cluster, flavors: &[Flavor]) -> Vec<ResourceGroup> {
    let mut groups: Vec<ResourceGroup> = Vec::new();
    for flavor in flavors {
        let covered_resources: Vec<_> = flavor.quota.keys().cloned().collect();
        let resources = flavor.quota.iter().map(|(name, &nominal_quota)| ResourceQuota {
            borrowing_limit: flavor.borrowing_limit,
            lending_limit: flavor.lending_limit,
            ..ResourceQuota::new(name, nominal_quota)
        });
        let quotas = FlavorQuotas {
            name: cluster.unique(&flavor.name),
            resources: resources.collect(),
            ..FlavorQuotas::default()
        };
        match groups.iter_mut().find(|group| group.covered_resources == covered_resources) {
            Some(group) => group.flavors.push(quotas),
            None => groups.push(ResourceGroup {
                covered_resources,
                flavors: vec![quotas],
                ..ResourceGroup::default()
            }),
        }
    }
    groups
}
