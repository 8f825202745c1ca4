//! Watches StatefulSets with their Pods and Workloads, and makes the writes that the plan asks for.

use std::sync::Arc;

use batch_api::kueue::Workload;
use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::jiff::Timestamp;
use kube::{Resource, ResourceExt};

use super::group;
use super::plan::{Action, Snapshot, plan};
use crate::jobs::management::Management;
use crate::jobs::priority;
use crate::pods::PodExt;
use crate::runtime::{Cache, Context, Key, Next, Queue, Result};

const WORKERS: usize = 4;

struct Reconciler {
    context: Context,
    sets: Cache<StatefulSet>,
    pods: Cache<Pod>,
    workloads: Cache<Workload>,
}

pub(super) fn start(context: &Context) {
    let (sets, pods, workloads) = (context.cache(), context.cache(), context.cache());
    let reconciler = Arc::new(Reconciler { context: context.clone(), sets, pods, workloads });

    let queue = Queue::new("statefulset");
    queue.follow(&reconciler.sets, |set| group::is_queued(set).then(|| Key::of(set)));
    queue.follow(&reconciler.pods, Key::of_controller::<StatefulSet>);
    let by_workload = reconciler.sets.index(|set| vec![workload_key(set).to_string()]);
    queue.follow(&reconciler.workloads, move |workload| {
        by_workload.get(&Key::of(workload).to_string()).into_iter().map(|set| Key::of(&*set))
    });
    context.run(queue, WORKERS, move |key| Arc::clone(&reconciler).reconcile(key));
}

fn workload_key(set: &StatefulSet) -> Key {
    Key::new(set.namespace().unwrap_or_default(), group::workload_name(set))
}

impl Reconciler {
    async fn reconcile(self: Arc<Self>, key: Key) -> Result<Next> {
        let Some(set) = self.sets.get(&key).filter(|set| group::is_queued(set)) else {
            return Ok(Next::Done);
        };
        if Management::of(&self.context, &set.metadata).await? != Management::Queued {
            return Ok(Next::Done);
        }
        let (workload_key, now) = (workload_key(&set), Timestamp::now());
        let workload = self.workloads.get(&workload_key);
        let children = self.pods.controlled_by(set.metadata.uid.as_deref().unwrap_or_default());
        let is_member = |pod: &&Pod| pod.group_name() == Some(&workload_key.name);
        let pods: Vec<&Pod> = children.iter().map(Arc::as_ref).filter(is_member).collect();

        let plan = plan(&Snapshot { set: &set, workload: workload.as_deref(), pods: &pods, now });

        if let Some(action) = &plan.workload {
            self.apply(&set, workload.as_deref(), action).await?;
        }
        for (read, edited) in &plan.pods {
            self.pods.patch(read, edited).await?;
        }
        Ok(plan.requeue_at.map_or(Next::Done, |time| Next::After(time.duration_since(now).unsigned_abs())))
    }

    async fn apply(&self, set: &StatefulSet, read: Option<&Workload>, action: &Action) -> Result<()> {
        match (read, action) {
            (_, Action::Create(workload)) if self.is_alive(set).await? => {
                self.workloads.create(&self.prioritized(workload, set).await?).await?
            }
            (Some(read), Action::Prioritize) => {
                self.workloads.patch(read, &self.prioritized(read, set).await?).await?
            }
            (Some(read), Action::Edit(edited)) => self.workloads.patch(read, edited).await?,
            (Some(read), Action::Status(edited)) => self.workloads.patch_status(read, edited).await?,
            _ => return Ok(()),
        };
        Ok(())
    }

    /// Watches have no common order: we may see the Workload go before we see that its StatefulSet has gone.
    async fn is_alive(&self, set: &StatefulSet) -> Result<bool> {
        let stored = self.sets.fetch(&Key::of(set)).await?;
        Ok(stored
            .is_some_and(|stored| stored.uid() == set.uid() && stored.metadata.deletion_timestamp.is_none()))
    }

    async fn prioritized(&self, workload: &Workload, set: &StatefulSet) -> Result<Workload> {
        let class = set.spec.template.spec.as_ref().and_then(|spec| spec.priority_class_name.as_deref());
        let priority = priority::resolve(&self.context, &set.metadata, set.object_ref(&()), class).await?;
        let mut workload = workload.clone();
        (workload.spec.priority_class_ref, workload.spec.priority) = (priority.class, Some(priority.value));
        Ok(workload)
    }
}
