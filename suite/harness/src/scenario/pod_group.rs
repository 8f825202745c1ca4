//! Plain Pods that are queued together.

use batch_api::kueue::Workload;
use batch_api::kueue::names::{POD_GROUP_NAME_LABEL, POD_GROUP_TOTAL_COUNT_ANNOTATION};
use k8s_openapi::api::core::v1::Pod;

use super::{Cluster, Draft, Handle, Kind, Set, admitted, ungated};
use crate::Step;

/// A pod group. Its Pods are named `NAME-0`, `NAME-1` and so on.
#[derive(Clone)]
pub struct PodGroup {
    cluster: Cluster,
    name: String,
    queue: String,
    size: usize,
}

impl Cluster {
    /// Describes a group of `size` Pods. None is created yet.
    pub fn pod_group(&self, name: &str, size: usize, queue: impl AsRef<str>) -> PodGroup {
        PodGroup { cluster: self.clone(), name: name.to_owned(), queue: queue.as_ref().to_owned(), size }
    }
}

impl PodGroup {
    /// A member, to be created as it is or after changes.
    pub fn draft(&self, index: usize) -> Draft {
        Kind::Pod
            .build(&self.pod_name(index))
            .queue(&self.queue)
            .label(POD_GROUP_NAME_LABEL, &self.name)
            .annotation(POD_GROUP_TOTAL_COUNT_ANNOTATION, &self.size.to_string())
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
        let group = self.create().await?;
        group.workload().eventually(admitted()).await?;
        group.pods().at_least(group.size, ungated()).await?;
        Ok(group)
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
