//! Plain Pods that are queued together.

use std::collections::BTreeMap;
use std::convert::identity;

use k8s_openapi::api::core::v1::Pod;
use objects::kueue::Workload;
use objects::kueue::names::{POD_GROUP_NAME_LABEL, POD_GROUP_TOTAL_COUNT_ANNOTATION};

use super::cluster::Cluster;
use super::handle::Handle;
use super::set::Set;
use crate::draft::Draft;
use crate::error::Step;
use crate::expect::{admitted, ungated};
use crate::kinds::Kind;

/// A pod group. Its Pods are named `NAME-0`, `NAME-1` and so on.
#[derive(Clone)]
pub struct PodGroup {
    cluster: Cluster,
    name: String,
    queue: String,
    size: usize,
    changes: BTreeMap<usize, fn(Draft) -> Draft>,
}

impl Cluster {
    /// Describes a group of `size` Pods. None is created yet.
    pub fn pod_group(&self, name: &str, size: usize, queue: impl AsRef<str>) -> PodGroup {
        let (name, queue) = (name.to_owned(), queue.as_ref().to_owned());
        PodGroup { cluster: self.clone(), name, queue, size, changes: BTreeMap::new() }
    }
}

impl PodGroup {
    /// Makes the member with this index differ from the others, to give it another role, say.
    pub fn member(mut self, index: usize, change: fn(Draft) -> Draft) -> Self {
        self.changes.insert(index, change);
        self
    }

    /// A member, to be created as it is or after changes.
    pub fn draft(&self, index: usize) -> Draft {
        let plain = Kind::Pod
            .build(&self.pod_name(index))
            .queue(&self.queue)
            .label(POD_GROUP_NAME_LABEL, &self.name)
            .annotation(POD_GROUP_TOTAL_COUNT_ANNOTATION, &self.size.to_string());
        self.changes.get(&index).copied().unwrap_or(identity)(plain)
    }

    pub async fn add(&self, index: usize) -> Step<Handle<Pod>> {
        Ok(self.cluster.create(self.draft(index)).await?.cast())
    }

    /// Creates all its Pods.
    pub async fn create(self) -> Step<Self> {
        for index in 0..self.size {
            self.add(index).await?;
        }
        Ok(self)
    }

    /// Creates all its Pods, and waits until it is admitted and they are ungated. They stay unbound.
    pub async fn start(self) -> Step<Self> {
        let cluster = self.cluster.clone();
        let start = async {
            let group = self.create().await?;
            group.workload().eventually(admitted()).await?;
            group.pods().at_least(group.size, ungated()).await?;
            Ok(group)
        };
        cluster.set_up("RPL-06", start).await
    }

    /// The barrier for a group that has its Workload: one Pod too many has come and been deleted.
    ///
    /// That Pod is like the member with this index, whose role must be full.
    pub async fn await_controller(&self, like: usize) -> Step {
        let surplus = self.cluster.create(self.draft(like).generate_name()).await?;
        self.cluster.set_up("RPL-08", surplus.gone()).await
    }

    /// The same group on another cluster.
    pub fn on(&self, cluster: &Cluster) -> Self {
        Self { cluster: cluster.clone(), ..self.clone() }
    }

    pub fn pod(&self, index: usize) -> Handle<Pod> {
        self.cluster.find(&self.pod_name(index))
    }

    pub fn pods(&self) -> Set<Pod> {
        self.cluster.labelled(POD_GROUP_NAME_LABEL, &self.name)
    }

    pub fn workload(&self) -> Handle<Workload> {
        self.cluster.find(&self.name)
    }

    fn pod_name(&self, index: usize) -> String {
        format!("{}-{index}", self.name)
    }
}
